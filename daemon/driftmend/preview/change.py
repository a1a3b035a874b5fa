"""The files of a change: those in a working directory, or those of a commit."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Origin
from driftmend.core.wording import short
from driftmend.preview.matching import Place, SelectionError, path_of, with_spec
from driftmend.source.charts.store import ChartStore
from driftmend.source.contents import Contents
from driftmend.source.errors import SourceError, invalid
from driftmend.source.folder import DiskTree, read_path
from driftmend.source.git.clone import ignored_in, remotes_of
from driftmend.source.git.repository import GitCache
from driftmend.source.settings import Settings
from driftmend.source.snapshot import CommitFiles, Snapshot
from driftmend.source.tree import Tree, plain

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Change:
    """As the user names it. Either `folder` or `repo` is set, or neither."""

    folder: Path | None = None
    repo: str | None = None
    ref: str | None = None
    path: str | None = None
    default_namespace: str | None = None
    name: str | None = None
    fields: Json = field(default_factory=dict)
    """Of a GitSync's spec, in place of its own."""


@dataclass(frozen=True, slots=True)
class Files:
    place: Place
    root: Path | None = None
    """The top of the working directory."""
    is_checkout: bool = False
    commit: CommitFiles | None = None
    ignored: frozenset[str] = frozenset()

    @property
    def revision(self) -> str | None:
        return self.commit.revision if self.commit else None

    def describe(self, sync: Owner) -> str:
        what = f"commit {short(self.revision)}" if self.revision else "the working directory"
        return f"{path_of(sync)} in {what}" if path_of(sync) else what

    def standing_for(self, sync: Owner) -> Owner:
        """A directory outside Git is a copy of the GitSync's repository, or else of its path."""
        assert self.root is not None
        if os.path.isfile(self.root / self.place.path):
            raise SelectionError(
                f"one file cannot stand for all of {sync.key}; give a directory, or a checkout"
            )
        is_top = not self.place.path and os.path.exists(self.root / path_of(sync))
        return sync if is_top else with_spec(sync, path=self.place.path)

    async def at(self, ref: str | None, git: GitCache) -> "Files":
        commits = git.clone(self.root) if self.root else git.repository(self.place.addresses[0])
        return replace(self, commit=CommitFiles(commits, await commits.fetch(ref)))

    async def as_committed(self) -> "Files":
        """Without what Git ignores, unless the user has named a part of just that."""
        ignored = await ignored_in(self.root) if self.root and self.is_checkout else frozenset()
        named = next((at for at in ignored if f"{self.place.path}/".startswith(f"{at}/")), None)
        if named is not None:
            ignored = frozenset(at for at in ignored if not f"{at}/".startswith(f"{named}/"))
        return replace(self, ignored=ignored)

    def snapshot(self, git: GitCache) -> Snapshot:
        if self.commit:
            return self.commit
        assert self.root is not None
        return WorkingFolder(self.root, self.is_checkout, git.charts, self.ignored)


@dataclass(frozen=True, slots=True)
class WorkingFolder:
    root: Path
    is_checkout: bool
    charts: ChartStore
    ignored: frozenset[str]

    async def read(self, path: str, exclude: Sequence[str], settings: Settings) -> Contents:
        # The path may come from a GitSync in the change itself, which nobody has reviewed yet.
        if (inside := _inside(self.root, plain(path), strict=self.is_checkout)) is None:
            cause = "the path must stay in the repository, and must not have '..'"
            return Contents(problems=(invalid(cause, Origin(path)),))
        top = self.root if settings.ignore else None  # its rules are written from there
        return await read_path(inside, exclude, self.charts, settings, top, self.ignored)

    async def with_tree(self, read: Callable[[Tree], T]) -> T:
        shown = _inside(self.root, "", strict=False) or self.root
        return await asyncio.to_thread(lambda: read(DiskTree(shown, self.root, self.ignored)))


@dataclass(frozen=True, slots=True)
class GivenPath:
    """A file or a directory, under the name by which the user gave it."""

    path: Path
    around: Snapshot
    charts: ChartStore

    async def read(self, path: str, exclude: Sequence[str], settings: Settings) -> Contents:
        return await read_path(self.path, exclude, self.charts, settings)

    async def with_tree(self, read: Callable[[Tree], T]) -> T:
        return await self.around.with_tree(read)


async def locate(change: Change, *, with_remotes: bool = True) -> Files:
    below = plain(change.path or "")
    if change.repo:
        remotes = await remotes_of(Path(change.repo)) if change.repo.startswith("/") else ()
        return Files(Place((change.repo, *remotes), below))
    root, path, is_checkout = _split(change.folder or Path())
    if change.ref and not is_checkout:
        raise SourceError(f"{root} is not in a Git checkout, so --ref needs --repo")
    if change.path is not None:
        path = plain(f"{path}/{below}") if change.folder else below
    remotes = await remotes_of(root) if is_checkout and with_remotes else ()
    return Files(Place((str(root), *remotes), path), root, is_checkout)


def _split(given: Path) -> tuple[Path, str, bool]:
    """The top of the checkout, or else the directory itself, and the way from there."""
    real = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
    checkout = next((at for at in (real, *real.parents) if os.path.exists(at / ".git")), None)
    root = checkout or (real if real.is_dir() else real.parent)
    return root, "/".join(real.relative_to(root).parts), checkout is not None


def _inside(root: Path, path: str, *, strict: bool) -> Path | None:
    if not path.isprintable() or {"..", ".git"} & set(path.split("/")):
        return None
    real = Path(os.path.realpath(root / path))
    if strict and (not real.is_relative_to(root) or ".git" in real.relative_to(root).parts):
        return None
    is_near = root.is_relative_to(Path.cwd()) or Path.cwd().is_relative_to(root)
    return Path(os.path.relpath(root / path)) if is_near else root / path
