"""Which files under a path are read, and how. Working folders and commits both come through."""

import asyncio
import posixpath
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from driftmend.core.problems import Origin
from driftmend.source import limits
from driftmend.source.build import kustomization, kustomize
from driftmend.source.build.kustomization import Inputs
from driftmend.source.build.kustomize import Build
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal, invalid
from driftmend.source.exclude import exclusion
from driftmend.source.memo import Known, Memo
from driftmend.source.tree import Entry, Mode, Tree
from driftmend.source.yaml.objects import read_objects, too_many_objects

_ENDINGS = (".yaml", ".yml", ".json")


class _OverLimit(Exception):
    """Ends the whole read, where a Refusal ends one file."""


async def read_tree(
    open_tree: Callable[[], AbstractContextManager[Tree]],
    path: str,
    exclude: Sequence[str],
    memo: Memo,
) -> Contents:
    walk = _Walk(exclude, memo)

    def scan() -> bool:
        with open_tree() as tree:
            return walk.start(tree, path)

    try:
        if not await asyncio.to_thread(scan):
            return Contents(missing=True)
        for build in walk.builds:
            known, lasting = await kustomize.run(build)
            if lasting:
                known = memo.put(build.inputs.file, build.inputs.version, known)
            walk.add(known)
    except _OverLimit as limit:
        return Contents(problems=(invalid(str(limit), Origin(walk.shown)),))
    return Contents.join(walk.parts)


class _Walk:
    def __init__(self, exclude: Sequence[str], memo: Memo) -> None:
        self.parts: list[Contents] = []
        self.builds: list[Build] = []
        self.shown = ""
        self._exclude = exclude
        self._memo = memo
        self._kustomizations: list[Inputs] = []
        self._plain: dict[int, str] = {}
        self._names = self._size = self._objects = 0

    def start(self, tree: Tree, path: str) -> bool:
        """False if the path does not exist."""
        self._tree, self._top, self.shown = tree, path, tree.show(path)
        try:
            self._excluded = exclusion(self._exclude, path if tree.is_repository else "")
            if posixpath.basename(path) in kustomization.NAMES and tree.find(path):
                path = posixpath.dirname(path)
            entry = tree.find(path)
            if entry is None:
                parent = tree.find(posixpath.dirname(path))
                name = posixpath.basename(path)
                if parent and parent.mode is Mode.FOLDER and tree.child(parent, name):
                    raise _dangling()
                return False
            if entry.mode is Mode.FOLDER:
                self._folder(entry, "", ())
            else:
                self._file(entry, path)
        except Refusal as refusal:
            self._refuse(refusal, path)
        self._plan_builds()
        return True

    def add(self, known: Known) -> None:
        self.parts.append(known.contents)
        self._objects += len(known.contents.documents)
        if self._objects > limits.OBJECTS:
            raise _OverLimit(too_many_objects())
        self._count(known.size)

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > limits.TOTAL_BYTES:
            most = limits.TOTAL_BYTES // limits.MIB
            raise _OverLimit(f"more manifests than the limit of {most} MiB; split the path")

    def _folder(self, folder: Entry, below: str, above: tuple[str, ...]) -> None:
        """`below` is the way from the top as the user sees it, with links not resolved."""
        if folder.path in above:
            raise Refusal("symlinks form a loop")
        if len(above) > limits.NESTING:
            raise Refusal(f"folders are nested deeper than the limit of {limits.NESTING} levels")
        if file := kustomization.file_in(self._tree, folder):
            self._kustomizations.append(kustomization.gather(self._tree, folder, file))
            return
        names = sorted(self._tree.names(folder))
        if "Chart.yaml" in names:
            cause = "Helm charts are not supported; commit the output of `helm template`, and"
            chart = posixpath.join(self._top, below, "Chart.yaml")
            self._refuse(Refusal(f"{cause} keep the chart outside the path"), chart)
            return
        self._names += len(names)
        if self._names > limits.FILES:
            raise _OverLimit(f"more files than the limit of {limits.FILES:,}; narrow the path")
        for name in names:
            way = posixpath.join(below, name)
            try:
                if not name.startswith(".") and not self._excluded(way):
                    self._child(folder, name, way, (*above, folder.path))
            except Refusal as refusal:
                self._refuse(refusal, posixpath.join(self._top, way))

    def _child(self, folder: Entry, name: str, way: str, above: tuple[str, ...]) -> None:
        entry = self._tree.child(folder, name)
        is_manifest = name.lower().endswith(_ENDINGS)
        files = (Mode.FILE, Mode.LINK) if is_manifest else (Mode.FILE,)
        if entry and entry.mode not in files and self._excluded(f"{way}/"):
            return
        if entry and entry.mode in (Mode.LINK, Mode.SUBMODULE):
            entry = self._tree.find(entry.path)
        if entry is None:
            raise _dangling()
        if entry.mode is Mode.FOLDER:
            self._folder(entry, way, above)
        elif is_manifest:
            self._file(entry, posixpath.join(self._top, way))

    def _file(self, entry: Entry, path: str) -> None:
        file = self._tree.show(path)
        known = self._memo.get(file, entry.version)
        if known is None:
            data = self._tree.read(entry)
            known = self._memo.put(file, entry.version, Known(read_objects(data, file), len(data)))
        self._plain[len(self.parts)] = entry.path
        self.add(known)

    def _plan_builds(self) -> None:
        # Like a base, a file that a kustomization lists arrives through it alone.
        borrowed = {file for inputs in self._kustomizations for file in inputs.borrowed}
        self.parts = [p for at, p in enumerate(self.parts) if self._plain.get(at) not in borrowed]
        bases = {base for inputs in self._kustomizations for base in inputs.bases}
        for inputs in self._kustomizations:
            if inputs.folder in bases and not inputs.problems:
                continue  # its objects arrive through the overlay that uses it
            if inputs.is_component and not inputs.problems and self._names:
                warning = f"{inputs.file}: skipped, as no kustomization here uses this Component"
                self.parts.append(Contents(warnings=(warning,)))
            elif not inputs.problems and (known := self._memo.get(inputs.file, inputs.version)):
                self.add(known)
            elif isinstance(prepared := kustomize.prepare(self._tree, inputs), Build):
                self.builds.append(prepared)
                self._count(sum(map(len, prepared.data.values())))
            else:
                self.parts.append(prepared)

    def _refuse(self, refusal: Refusal, path: str) -> None:
        self.parts.append(Contents(problems=(refusal.problem(self._tree.show(path)),)))


def _dangling() -> Refusal:
    return Refusal("this symlink points to nothing")
