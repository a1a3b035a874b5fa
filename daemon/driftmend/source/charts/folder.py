"""A chart that is a directory of a tree, with the directories that it depends on."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig_as
from driftmend.core.wording import brief
from driftmend.source import limits
from driftmend.source.charts.package import (
    Budget,
    Files,
    mapping_in,
    metadata_of,
    text_at,
    too_deep,
)
from driftmend.source.charts.values import merged
from driftmend.source.charts.versions import Range, is_exact, version_of
from driftmend.source.errors import Refusal
from driftmend.source.filters import Filters
from driftmend.source.tree import Entry, Mode, Tree
from driftmend.source.yaml import stream

_UPDATE = "run `helm dependency update`, and commit Chart.lock"


class Dependency(NamedTuple):
    name: str
    version: str
    repository: str


@dataclass(slots=True)
class Gatherer:
    """Nothing outside `top` is read, wherever a link leads."""

    tree: Tree
    top: str = ""
    used: set[str] = field(default_factory=set)
    """The directories and the single files that it has read."""
    _budget: Budget = field(default_factory=Budget)
    _filters: Filters | None = None

    def chart(self, path: str, depth: int = 0) -> dict[str, bytes]:
        if depth > limits.SUBCHART_DEPTH:
            raise too_deep()
        folder = self._find(path)
        if folder.mode is not Mode.FOLDER or not self.tree.child(folder, "Chart.yaml"):
            raise Refusal(f"{self.tree.show(path)} is not a directory with a Chart.yaml")
        self.used.add(folder.path)
        files = dict(self._files(folder, "", self._ignoring(folder), ()))
        for at, each in enumerate(dependencies(files)):
            if each.repository.startswith("file://"):
                place = posixpath.join(folder.path, each.repository.removeprefix("file://"))
                if not is_vendored(files, "", each):
                    inner = self.chart(place, depth + 1)
                    files |= {f"charts/local-{at}/{name}": data for name, data in inner.items()}
        return files

    def file(self, path: str) -> bytes:
        entry = self._find(path)
        if entry.mode is not Mode.FILE:
            raise Refusal(f"{self.tree.show(path)} is not a file")
        self.used.add(entry.path)
        return self._read(entry)

    def _find(self, path: str) -> Entry:
        shown = self.tree.show(path)
        if posixpath.isabs(path) or posixpath.normpath(path).split("/")[0] == "..":
            raise Refusal(f"{shown} is absolute or leaves the repository")
        try:
            entry = self.tree.find(path)
        except Refusal as refusal:
            raise Refusal(f"{shown}: {refusal}") from None
        if entry is None:
            raise Refusal(f"{shown} does not exist")
        if not f"{entry.path}/".startswith(posixpath.join(self.top, "")):
            raise Refusal(f"{shown} leads out of {self.tree.show(self.top)}")
        return entry

    def _read(self, entry: Entry) -> bytes:
        self._filters = self._filters or Filters(self.tree)
        try:
            self._filters.check(entry.path)
            data = self.tree.stored(entry)
            stream.refuse_filtered(data)
        except Refusal as refusal:
            raise Refusal(f"{self.tree.show(entry.path)}: {refusal}") from None
        self._budget.spend(size=len(data))
        return data

    def _ignoring(self, folder: Entry) -> Callable[[str], bool]:
        lines = ["/templates/.?*", ".git"]
        if entry := self.tree.child(folder, ".helmignore"):
            text = self._read(self._find(entry.path)).decode("utf-8-sig", errors="replace")
            lines += map(str.strip, text.splitlines())
        try:
            return GitIgnoreSpec.from_lines(lines).match_file
        except ValueError:
            place = self.tree.show(posixpath.join(folder.path, ".helmignore"))
            raise Refusal(f"{place} has a pattern that is not valid") from None

    def _files(
        self, folder: Entry, way: str, is_ignored: Callable[[str], bool], above: tuple[str, ...]
    ) -> Iterator[tuple[str, bytes]]:
        if folder.path in above or len(above) > limits.NESTING:
            raise Refusal(f"{self.tree.show(folder.path)}: symlinks form a loop")
        for name in sorted(self.tree.names(folder)):
            if is_ignored(way + name):
                continue
            self._budget.spend(files=1)
            entry = self._find(posixpath.join(folder.path, name))
            if entry.mode is Mode.FILE:
                yield way + name, self._read(entry)
            elif not is_ignored(f"{way}{name}/"):
                yield from self._files(entry, f"{way}{name}/", is_ignored, (*above, folder.path))


def dependencies(files: Files, folder: str = "", *, locked: bool = False) -> list[Dependency]:
    """`folder` is that of a subchart, with its slash. Old charts have requirements.yaml."""
    names = ("Chart.lock", "requirements.lock") if locked else ("Chart.yaml", "requirements.yaml")
    return [
        Dependency(*(text_at(entry, name) for name in Dependency._fields))
        for file in names
        for entry in dig_as(list, mapping_in(files, folder + file), "dependencies")
    ]


def subcharts(files: Files, folder: str) -> list[str]:
    """Their directories, each with its slash."""
    start, depth = f"{folder}charts/", folder.count("/") + 2
    paths = (path for path in files if path.startswith(start) and path.count("/") == depth)
    return [path.removesuffix("Chart.yaml") for path in paths if path.endswith("/Chart.yaml")]


def defaults_of(files: Files, folder: str = "") -> Json:
    """Its values, laid over those of each subchart under its name and its aliases."""
    listed = dig_as(list, mapping_in(files, f"{folder}Chart.yaml"), "dependencies")
    below: Json = {}
    for inner in subcharts(files, folder):
        name, values = metadata_of(files, inner).name, defaults_of(files, inner)
        aliases = (text_at(each, "alias") for each in listed if text_at(each, "name") == name)
        below |= dict.fromkeys((name, *aliases), values)
    return merged(below, mapping_in(files, f"{folder}values.yaml"))


def is_vendored(files: Files, folder: str, dependency: Dependency) -> bool:
    wanted = Range(dependency.version)
    for found in (metadata_of(files, each) for each in subcharts(files, folder)):
        if found.name == dependency.name and wanted.best([found.version]):
            return True
    return False


def to_fetch(files: Files, folder: str = "") -> Iterator[tuple[str, Dependency]]:
    """The dependencies that flattened files lack, each at its locked version, with its chart."""
    for each in dependencies(files, folder):
        is_remote = each.repository and not each.repository.startswith("file://")
        if is_remote and not is_vendored(files, folder, each):
            yield folder, _locked(files, folder, each)
    for inner in subcharts(files, folder):
        if ".tgz.d/" not in inner:  # an archive holds all that it needs
            yield from to_fetch(files, inner)


def _locked(files: Files, folder: str, dependency: Dependency) -> Dependency:
    what, wanted = f"the dependency {brief(dependency.name)}", Range(dependency.version)
    if dependency.repository.startswith(("@", "alias:")):
        raise Refusal(f"Chart.yaml: {what} names its repository by an alias; write the URL")
    locks = dependencies(files, folder, locked=True)
    for lock in locks:
        is_same = lock._replace(version="") == dependency._replace(version="")
        if is_same and (version := version_of(lock.version)) and wanted.allows(version):
            return lock
    if is_exact(dependency.version):  # a lock could say no more
        return dependency
    fault = "is out of date for" if locks else "is missing, and it must choose a version of"
    raise Refusal(f"Chart.lock {fault} {what}; {_UPDATE}")
