"""A working folder as a commit of it would be: the commit that is checked out, with the edits.

What has not been edited comes from the commit. So it has the line ends that Git stores, is there
also in a sparse checkout, and shares its builds with any other commit that has it.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from driftmend.source.contents import Contents
from driftmend.source.folder import DiskTree
from driftmend.source.settings import Settings
from driftmend.source.snapshot import CommitFiles
from driftmend.source.tree import Entry, Layer, Mode, Tree

T = TypeVar("T")


class EditedFiles:
    def __init__(self, commit: CommitFiles, root: Path, edited: Collection[str]) -> None:
        """`edited` are the files that were changed, added or deleted."""
        self.disk = DiskTree(root)
        self.edited = edited
        self.folders: dict[str, set[str]] = defaultdict(set)
        """Those on the way to an edited file, each with the names that lead there."""
        for path in edited:
            while path:
                path, name = posixpath.split(path)
                self.folders[path].add(name)
        self._commit = commit

    async def read(self, path: str, exclude: Sequence[str], settings: Settings) -> Contents:
        edited = replace(settings, edits=lambda tree: _Edited(tree, self))
        return await self._commit.read(path, exclude, edited)

    async def with_tree(self, read: Callable[[Tree], T]) -> T:
        return await self._commit.with_tree(lambda tree: read(_Edited(tree, self)))


class _Edited(Layer):
    """An entry without a version is on disk alone."""

    def __init__(self, below: Tree, edits: EditedFiles) -> None:
        super().__init__(below)
        self._edits = edits

    def names(self, folder: Entry) -> list[str]:
        committed = self.below.names(folder) if _is_committed(folder) else []
        touched = self._edits.folders.get(folder.path, set())
        left = (name for name in sorted(touched) if self.child(folder, name))
        return [*(name for name in committed if name not in touched), *left]

    def child(self, folder: Entry, name: str) -> Entry | None:
        path, edits = posixpath.join(folder.path, name), self._edits
        on_disk = edits.disk.child(folder, name) if path in edits.edited else None
        if on_disk and on_disk.mode is not Mode.FOLDER:
            return on_disk
        committed = self.below.child(folder, name) if _is_committed(folder) else None
        if path not in edits.folders:
            return None if path in edits.edited else committed
        entry = (
            committed if committed and committed.mode is Mode.FOLDER else Entry(path, Mode.FOLDER)
        )
        return entry if self.names(entry) else None  # Git keeps no empty folder

    def read(self, entry: Entry) -> bytes:
        return (self.below if entry.version else self._edits.disk).read(entry)

    def stored(self, entry: Entry) -> bytes:
        return self.read(entry)


def _is_committed(folder: Entry) -> bool:
    return bool(folder.version) or not folder.path
