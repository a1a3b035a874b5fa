"""Everything that a kustomization refers to.

kustomize has no switch against remote bases, and follows `../` as far as it leads. So each
reference is checked here first, and kustomize is given a copy of just these files. A remote base is
a folder of that copy.

Flux lets a file lie outside its kustomization's folder by turning kustomize's own guard off. Here
the guard stays on: the file is copied into the folder, and the kustomization points to the copy.
"""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import Path, dig, dig_as
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.render.intent import canonical
from driftmend.source import limits
from driftmend.source.build.helm_charts import HelmChart, declared
from driftmend.source.build.merge import overlaid_with
from driftmend.source.builder import Inputs
from driftmend.source.charts.store import NotCachedError
from driftmend.source.errors import Refusal, SourceError, invalid
from driftmend.source.tree import ROOT, Entry, Mode, Tree
from driftmend.source.yaml import stream

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class Role(Enum):
    RESOURCE = auto()
    PLUGIN = auto()
    PATCH = auto()
    DATA = auto()


_MAY_BE_FOLDERS = (Role.RESOURCE, Role.PLUGIN)
_MAY_BE_INLINE = (Role.PLUGIN, Role.PATCH)
# Field names are in lower case, as kustomize reads them in any case. Lists on the way are entered.
_REFERENCES = {
    Role.RESOURCE: ("resources", "bases", "components"),
    Role.PLUGIN: ("generators", "transformers", "validators"),
    Role.PATCH: ("patchesstrategicmerge", "patches.path", "patchesjson6902.path"),
    Role.DATA: (
        *("crds", "configurations", "openapi.path", "replacements.path"),
        *("configmapgenerator.files", "configmapgenerator.envs", "configmapgenerator.env"),
        *("secretgenerator.files", "secretgenerator.envs", "secretgenerator.env"),
    ),
}
_PLUGIN_REFERENCES = {
    Role.PATCH: ("paths",),
    Role.DATA: ("path", "files", "envs", "env", "targetfilepath", "replacements.path"),
}
# Anything more could rewrite a plugin's settings after they were checked.
_PLUGIN_FOLDER_FIELDS = {"apiversion", "kind", "metadata", "resources", "bases"}
_UNFETCHED = ".unfetched"
_OTHER_HELM = "HelmChartInflationGenerator is not supported; list the chart in helmCharts"
_DOWNLOAD = re.compile(r"https?:", re.IGNORECASE)
_URL = re.compile(r"(git::)?[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_GIT_ADDRESS = re.compile(r"(?i:git::)?(?i:github\.com|[a-z][a-z0-9-]*@[^/:]*)[/:][^?]*(/|\.git)")
"""A host, and then two parts or `.git`. So `app@v2/base` is a folder."""


@dataclass(slots=True)
class Kustomization(Inputs):
    manifests: set[str] = field(default_factory=set)
    """Those files that must be YAML."""
    rewritten: dict[str, bytes] = field(default_factory=dict)
    """Kustomizations that point to copies."""
    charts: dict[str, HelmChart] = field(default_factory=dict)
    """Each under the path at which the build will look for its objects."""
    is_generated: bool = False
    """The folder has no kustomization of its own."""
    unfetched: list[str] = field(default_factory=list)
    """Warnings of remote bases and charts that it is built without, being offline."""
    has_variables: bool = False


def file_in(tree: Tree, folder: Entry) -> str | None:
    found = [name for name in NAMES if tree.child(folder, name)]
    if len(found) > 1:
        raise Refusal(f"it has both {found[0]} and {found[1]}; keep one")
    return posixpath.join(folder.path, found[0]) if found else None


def gather(
    tree: Tree, folder: Entry, file: str | None, overlay: Json | None = None
) -> Kustomization:
    """`overlay` has fields to add to the kustomization. Without a `file`, they are all of it."""
    inputs = Kustomization(folder, tree.show(file or folder.path), is_generated=file is None)
    inputs.settings += [canonical(overlay).decode()] if overlay else []
    own = file or posixpath.join(folder.path, NAMES[0])
    _Gatherer(tree, inputs, overlay or {}).kustomization(own, Role.RESOURCE, ())
    return inputs


class _Gatherer:
    def __init__(self, tree: Tree, inputs: Kustomization, overlay: Json) -> None:
        self._overlay = overlay
        self._tree = tree
        self._inputs = inputs
        self._seen: set[tuple[str, Role, str]] = set()

    def kustomization(self, file: str, role: Role, above: tuple[str, ...]) -> None:
        """`above` holds the folders that led here or, for plugins, the one that runs them."""
        folder = posixpath.dirname(file)
        if self._is_repeat(file, role, above[0] if role is Role.PLUGIN else ""):
            return
        shown, is_top = self._tree.show(file), len(self._seen) == 1
        try:
            settings, origin = self._settings(file, is_top)
        except Refusal as refusal:
            self._inputs.problems.append(refusal.problem(shown))
            return
        if not above and settings.get("kind") == "Component":
            cause = "skipped, as no kustomization here uses this Component"
            self._inputs.unused_warning = f"{shown}: {cause}"
        self._check_fields(settings, role, origin)
        repointed = is_top and bool(self._overlay)
        for given, at, text in list(_references(settings, _REFERENCES)):
            its_role = Role.PLUGIN if role is Role.PLUGIN else given
            starts_plugins = its_role is Role.PLUGIN and role is not Role.PLUGIN
            trail = (folder,) if starts_plugins else (*above, folder)
            if copy := self._follow(text, its_role, folder, trail, origin, at):
                # What comes before the path is the KEY= of a generator's file.
                holder = dig(settings, *at[:-1])
                holder[at[-1]] = str(holder[at[-1]]).removesuffix(text) + copy
                repointed = True
        if self._take_charts(settings, folder, origin) or repointed:
            self._inputs.rewritten[file] = stream.as_json_in_yaml(_without_unfetched(settings))

    def _settings(self, file: str, is_top: bool) -> tuple[Json, Origin]:
        if is_top and self._inputs.is_generated:
            return overlaid_with({}, self._overlay), Origin(self._inputs.file)
        settings, line, locate = self._parse(file)
        origin = Origin(self._tree.show(file), line, locate)
        return overlaid_with(settings, self._overlay) if is_top else settings, origin

    def _parse(self, file: str) -> stream.Parsed:
        entry = self._reach(file)
        if entry is None or entry.mode is not Mode.FILE:
            raise Refusal("this is not a file")
        documents = list(stream.parse(self._tree.read(entry)))
        if len(documents) != 1 or not isinstance(documents[0].value, dict):
            raise Refusal("a kustomization must be one YAML mapping", 1)
        return documents[0]

    def _check_fields(self, settings: dict[str, Any], role: Role, origin: Origin) -> None:
        for name, value in settings.items():
            if name.casefold() == "helmchartinflationgenerator" and value:
                self._refuse(_OTHER_HELM, origin.at((name,)))
            elif role is Role.PLUGIN and name.casefold() not in _PLUGIN_FOLDER_FIELDS:
                cause = "a folder of transformers or generators may only list resources"
                self._refuse(cause, origin.at((name,)))

    def _take_charts(self, settings: dict[str, Any], folder: str, origin: Origin) -> bool:
        """Puts a file among its resources for each of its `helmCharts`. True if it has any."""
        names = [name for name in settings if name.casefold() == "helmcharts"]
        resources = next((name for name in settings if name.casefold() == "resources"), "resources")
        for name in names:
            listed = settings.pop(name) or []
            for position, entry in enumerate(listed if isinstance(listed, list) else [None]):
                place = origin.at((name, position))
                try:
                    chart = declared(self._tree, folder, settings, entry, place)
                except Refusal as refusal:
                    self._refuse(str(refusal), place)
                    continue
                file = f".chart-{len(self._inputs.charts)}.yaml"
                self._inputs.charts[posixpath.join(folder, file)] = chart
                self._inputs.settings.append(chart.fingerprint)
                settings[resources] = [*dig_as(list, settings, resources), file]
        return bool(names)

    def _follow(
        self, text: str, role: Role, folder: str, above: tuple[str, ...], origin: Origin, at: Path
    ) -> str | None:
        """Returns the path that must stand in place of `text`. `at` is empty in a plugin."""
        try:
            if self._is_remote(text, role, folder):
                return self._follow_remote(text, role, folder, above, in_plugin=not at)
            if role not in _MAY_BE_INLINE or not ("\n" in text or text.startswith("{")):
                return self._follow_path(text, role, folder, above, in_plugin=not at)
            if role is Role.PLUGIN:
                self._plugins(text.encode(), above[0], origin.at(at))
        except Refusal as refusal:
            self._refuse(str(refusal), origin.at(at))
        except NotCachedError as error:
            self._inputs.unfetched.append(f"{origin.at(at)}: {error}, so it is left unexpanded")
            return _UNFETCHED
        except SourceError as error:
            self._inputs.problems.append(
                Problem(Reason.SOURCE_UNAVAILABLE, str(error), origin.at(at))
            )
        return None

    def _is_remote(self, text: str, role: Role, folder: str) -> bool:
        """kustomize tries a download, then a local file, then a repository, then a local folder."""
        if _DOWNLOAD.match(text):
            return True
        if not (_URL.match(text) or (role in _MAY_BE_FOLDERS and _GIT_ADDRESS.match(text))):
            return False
        local = self._tree.find(posixpath.normpath(posixpath.join(folder, text)))
        if local and local.mode is Mode.FOLDER and not _URL.match(text):
            raise Refusal(f"kustomize takes this for a Git address; write ./{text} for the folder")
        return local is None or local.mode is not Mode.FILE

    def _follow_remote(
        self, text: str, role: Role, folder: str, above: tuple[str, ...], in_plugin: bool
    ) -> str:
        if in_plugin:
            raise Refusal("remote bases and files are not supported in a plugin's settings")
        path = self._tree.remote(text, role in _MAY_BE_FOLDERS)
        way = posixpath.relpath(path, folder or ".")
        return self._follow_path(way, role, folder, above, False, self._tree.part_of(path)) or way

    def _follow_path(
        self,
        text: str,
        role: Role,
        folder: str,
        above: tuple[str, ...],
        in_plugin: bool,
        remote: str = "",
    ) -> str | None:
        path = posixpath.normpath(posixpath.join(folder, text))
        part_of = self._tree.part_of
        is_inside = part_of(path) == (remote or part_of(folder)) and path.split("/")[0] != ".."
        if posixpath.isabs(text) or not is_inside:
            raise Refusal("this path is absolute or leaves the repository")
        entry = self._reach(path)
        if entry is None:
            # What stands in place of a generator's file may be a misplaced secret.
            name = repr(self._tree.show(path) if remote else text[:200])
            raise Refusal(f"{'this file' if role is Role.DATA else name} does not exist")
        if entry.mode is Mode.FOLDER:
            self._base(entry, role, above)
            return None
        is_outside = not path.startswith(posixpath.join(folder, ""))
        if is_outside and in_plugin:
            raise Refusal("a plugin's file must lie in or below its kustomization's folder")
        if role in (Role.RESOURCE, Role.PATCH):
            self._inputs.manifests.add(entry.path)
        elif role is Role.PLUGIN and not self._is_repeat(path, role, above[0]):
            self._plugins(self._tree.read(entry), above[0], Origin(self._tree.show(path)))
        return self._borrow(entry, path, folder, role) if is_outside else None

    def _borrow(self, entry: Entry, path: str, folder: str, role: Role) -> str:
        # The file keeps its name, which a generator takes for the key.
        place = hashlib.sha256(ascii(path).encode()).hexdigest()[:12]
        copy = f".borrowed-{place}/{posixpath.basename(path)}"
        self._inputs.files[posixpath.join(folder, copy)] = entry
        if role is not Role.DATA:
            self._inputs.includes.add(entry.path)
        return copy

    def _base(self, folder: Entry, role: Role, above: tuple[str, ...]) -> None:
        if role not in _MAY_BE_FOLDERS:
            raise Refusal("this must name a file, not a folder")
        if folder.path in above or len(above) >= limits.NESTING:
            raise Refusal("the kustomizations include each other in a cycle")
        file = file_in(self._tree, folder)
        if file is None:
            raise Refusal(f"the folder {self._tree.show(folder.path)} has no kustomization.yaml")
        self._inputs.includes.add(folder.path)
        self.kustomization(file, role, above)

    def _plugins(self, data: bytes, folder: str, origin: Origin) -> None:
        # kustomize reads these with another parser, which must find the paths that we find.
        for settings, _, _ in stream.parse(data, strict=True):
            builtin = isinstance(settings, dict) and settings.get("apiVersion") == "builtin"
            if not builtin or "items" in settings:
                raise Refusal("kustomize plugins are not supported, except apiVersion: builtin")
            if str(settings.get("kind")).startswith("Helm"):
                raise Refusal(_OTHER_HELM)
            for role, _, text in _references(settings, _PLUGIN_REFERENCES):
                self._follow(text, role, folder, (folder,), origin, ())

    def _reach(self, path: str) -> Entry | None:
        """Finds a path, and notes the file at its end and the linked folders on the way."""
        entry = ROOT
        for name in path.split("/"):
            step = posixpath.normpath(posixpath.join(entry.path, name))
            found = self._tree.find(step)
            if found is None:
                return None
            if self._tree.part_of(found.path) != self._tree.part_of(path):
                raise Refusal("a symlink leaves the repository")
            entry = found
            if entry.mode is Mode.FILE:
                self._inputs.files[step] = entry
            elif step not in (".", entry.path):
                self._inputs.links[step] = entry.path
        return entry

    def _is_repeat(self, *visit: Any) -> bool:
        repeat = visit in self._seen
        self._seen.add(visit)
        return repeat

    def _refuse(self, message: str, origin: Origin) -> None:
        self._inputs.problems.append(invalid(message, origin))


def _without_unfetched(settings: Json) -> Json:
    return {
        name: [each for each in value if each != _UNFETCHED] if isinstance(value, list) else value
        for name, value in settings.items()
    }


def _references(
    settings: Any, table: dict[Role, tuple[str, ...]]
) -> Iterator[tuple[Role, Path, str]]:
    for role, fields in table.items():
        for names in fields:
            for path, text in _strings(settings, names.split("."), ()):
                if names.endswith("files"):
                    text = text.split("=", 1)[-1]
                if text:
                    yield role, path, text


def _strings(value: Any, names: list[str], path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from _strings(item, names, (*path, position))
    elif isinstance(value, dict) and names:
        for key, item in value.items():
            if key.casefold() == names[0]:
                yield from _strings(item, names[1:], (*path, key))
    elif not names and not isinstance(value, dict | None):
        yield path, str(value)
