"""Walks a tree below a path, and has builders turn what it finds into objects.

Working directories and commits both come through here, so they are read alike. All inputs are found
before any is built, since one build may include another's files. What a builder takes is not
looked into, and inputs that did not change give the very same Documents again.
"""

import asyncio
import posixpath
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from driftmend.core.problems import Origin
from driftmend.source import limits
from driftmend.source.builder import Builder, Built, Combine, Deferred, Found, Inputs
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal, invalid
from driftmend.source.exclude import exclusion
from driftmend.source.filters import Filters
from driftmend.source.memo import Memo
from driftmend.source.sops.secrecy import Decrypted
from driftmend.source.tree import Entry, Mode, Tree
from driftmend.source.yaml.objects import too_many_objects

_DANGLING = "this symlink points to nothing"


class _OverLimit(Exception):
    """Ends the whole read, where a Refusal ends one file."""


async def read_tree(
    tree: AbstractContextManager[Tree],
    path: str,
    exclude: Sequence[str],
    builders: Sequence[Builder[Any]],
    memo: Memo,
    combine: Combine | None = None,
) -> Contents:
    """The tree is entered and left within a thread, which outlives a cancelled read."""
    read = _Read(path, builders, memo)
    try:
        if not await asyncio.to_thread(read.scan, tree, exclude, combine):
            return Contents(missing=True)
        for inputs, build, decrypted in read.deferred:
            read.add(memo.put(inputs.file, inputs.digest(), decrypted.hidden_in(await build.run())))
    except _OverLimit as limit:
        return Contents(problems=(invalid(str(limit), Origin(read.shown)),))
    contents = Contents.join(read.parts)
    for builder in builders:
        if builder.has_links(contents):
            contents = await asyncio.to_thread(read.link, tree, builder, contents)
    return contents


class _Read:
    def __init__(self, top: str, builders: Sequence[Builder[Any]], memo: Memo) -> None:
        self.parts: list[Contents] = []
        self.deferred: list[tuple[Inputs, Deferred, Decrypted]] = []
        self._top = top
        self._memo = memo
        self._found: dict[Builder[Any], list[Inputs]] = {builder: [] for builder in builders}
        self._endings = tuple(ending for builder in builders for ending in builder.endings)
        self._names = self._size = self._objects = 0

    def scan(
        self, tree: AbstractContextManager[Tree], exclude: Sequence[str], combine: Combine | None
    ) -> bool:
        """Does all that needs the tree. False if the path does not exist."""
        with tree as self._tree:
            self.shown = self._tree.show(self._top)
            self._filters = Filters(self._tree)
            try:
                self._excluded = exclusion(exclude, self._top if self._tree.is_repository else "")
                if (entry := self._start()) is None:
                    return False
                self._visit(entry, "", ())
                found = (
                    combine(self._tree, entry, self._separate()) if combine else self._separate()
                )
            except Refusal as refusal:
                self._refuse(refusal, self._tree.show(self._top))
                found = self._separate()
            new = (inputs.entry for _, inputs in found if not self._memo.knows(inputs.file))
            self._tree.expect([entry for entry in new if entry.mode is Mode.FILE])
            self._memo.note_files((self._top, *exclude), {inputs.file for _, inputs in found})
            for builder, inputs in found:
                self._build(builder, inputs)
        return True

    def link(
        self, tree: AbstractContextManager[Tree], builder: Builder[Any], contents: Contents
    ) -> Contents:
        with tree as opened:
            return builder.link(opened, contents, self._top)

    def add(self, built: Built) -> None:
        self.parts.append(built.contents)
        self._objects += len(built.contents.documents)
        if self._objects > limits.OBJECTS:
            raise _OverLimit(too_many_objects())
        self._count(built.size)

    def _separate(self) -> Found:
        """The builds that no other includes."""
        found = [(builder, inputs) for builder, its in self._found.items() for inputs in its]
        included = {path for _, inputs in found for path in inputs.includes}
        return [(by, its) for by, its in found if its.problems or its.entry.path not in included]

    def _start(self) -> Entry | None:
        """What the path names."""
        folder, name = posixpath.split(self._top)
        entry, parent = self._tree.find(self._top), self._tree.find(folder)
        if entry and any(name in builder.markers for builder in self._found):
            self._top = folder
            return parent
        if not entry and parent and parent.mode is Mode.FOLDER and self._tree.child(parent, name):
            raise Refusal(_DANGLING)
        return entry

    def _visit(self, entry: Entry, way: str, above: tuple[str, ...]) -> None:
        """`way` leads from the top to the entry as the user sees it, with links not resolved."""
        if entry.mode is Mode.FOLDER and entry.path in above:
            raise Refusal("symlinks form a loop")
        if entry.mode is Mode.FOLDER and len(above) > limits.NESTING:
            raise Refusal(
                f"directories are nested deeper than the limit of {limits.NESTING} levels"
            )
        path = posixpath.join(self._top, way) if way else self._top
        for builder, found in self._found.items():
            if inputs := builder.inputs(self._tree, entry, path):
                found.append(inputs)
                return
        self._descend(entry, way, (*above, entry.path))

    def _descend(self, folder: Entry, below: str, above: tuple[str, ...]) -> None:
        names = sorted(self._tree.names(folder))
        self._names += len(names)
        if self._names > limits.FILES:
            raise _OverLimit(f"more files than the limit of {limits.FILES:,}; narrow the path")
        for name in names:
            way = posixpath.join(below, name)
            if not name.startswith(".") and not self._excluded(way):
                try:
                    if entry := self._child(folder, name, way):
                        self._visit(entry, way, above)
                except Refusal as refusal:
                    self._refuse(refusal, self._tree.show(posixpath.join(self._top, way)))

    def _child(self, folder: Entry, name: str, way: str) -> Entry | None:
        """The file or directory behind a name, if it is to be read."""
        entry = self._tree.child(folder, name)
        is_manifest = name.lower().endswith(self._endings)
        files = (Mode.FILE, Mode.LINK) if is_manifest else (Mode.FILE,)
        if entry and entry.mode not in files and self._excluded(f"{way}/"):
            return None
        if entry and entry.mode in (Mode.LINK, Mode.SUBMODULE):
            entry = self._tree.find(entry.path)
        if entry is None:
            raise Refusal(_DANGLING)
        return entry if is_manifest or entry.mode is Mode.FOLDER else None

    def _build(self, builder: Builder[Any], inputs: Inputs) -> None:
        # No name has been listed if the path itself is what a builder took.
        if inputs.unused_warning and not inputs.problems and self._names:
            self.parts.append(Contents(warnings=(inputs.unused_warning,)))
            return
        if self._refuse_filtered(inputs):  # before the memo, which knows no attributes
            return
        if self._tree.decrypts:
            inputs.settings.append("decrypted")
        digest = inputs.digest()
        if known := self._memo.get(inputs.file, digest):
            self.add(known)
            return
        try:
            built = builder.build(self._tree, inputs)
            decrypted = Decrypted(self._tree, inputs)
        except Refusal as refusal:
            self._refuse(refusal, inputs.file)
            return
        if isinstance(built, Deferred):
            self.deferred.append((inputs, built, decrypted))
            self._count(built.size)
        else:
            self.add(self._memo.put(inputs.file, digest, decrypted.hidden_in(built)))

    def _refuse_filtered(self, inputs: Inputs) -> bool:
        before = len(self.parts)
        for entry in inputs.files.values():
            try:
                self._filters.check(entry.path)
            except Refusal as refusal:
                self._refuse(refusal, self._tree.show(entry.path))
        return len(self.parts) > before

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > limits.TOTAL_BYTES:
            most = limits.TOTAL_BYTES // limits.MIB
            raise _OverLimit(f"more manifests than the limit of {most} MiB; split the path")

    def _refuse(self, refusal: Refusal, file: str) -> None:
        self.parts.append(Contents(problems=(refusal.problem(file),)))
