"""The files of a repository at one moment: a commit, or a working directory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from driftmend.source.contents import Contents
from driftmend.source.git.commits import Commits
from driftmend.source.git.repository import Repository
from driftmend.source.settings import Settings
from driftmend.source.tree import Tree

T = TypeVar("T")


class Snapshot(Protocol):
    """Paths are from the top of the repository."""

    async def read(self, path: str, exclude: Sequence[str], settings: Settings) -> Contents: ...

    async def with_tree(self, read: Callable[[Tree], T]) -> T:
        """`read` runs in a thread."""


@dataclass(frozen=True, slots=True)
class CommitFiles:
    repository: Commits
    revision: str

    async def read(self, path: str, exclude: Sequence[str], settings: Settings) -> Contents:
        return await self.repository.read(self.revision, path, exclude, settings)

    async def with_tree(self, read: Callable[[Tree], T]) -> T:
        return await self.repository.with_tree(self.revision, read)


@dataclass(frozen=True, slots=True)
class FetchedFiles(CommitFiles):
    repository: Repository
