"""One repository's place in the cache.

    lock        held by whoever changes git/
    git/        a bare, shallow repository with refs/kept/COMMIT for each whole commit
    used/COMMIT an empty file for each of those, dated by its last use
    pins/HOLDER the commits that one holder needs

The last two lie outside git/ so that they outlive its corruption.
"""

import asyncio
import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import structlog

from driftmend.programs.locking import try_lock
from driftmend.source.errors import SourceError
from driftmend.source.git.command import Git, GitFailed

SPARE_COMMITS = 20
"""Unpinned commits that stay. Trimming starts at twice as many."""
GRACE_SECONDS = 600.0
"""How long a commit is safe after its last use: time enough to pin it."""
UNUSED_SECONDS = 30 * 24 * 3600.0
LONG_SECONDS = 600.0
"""For work that grows with the repository."""

log = structlog.get_logger()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]


class Store:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._folder = git.folder
        self.git_dir = git.folder / "git"

    def open(self) -> None:
        cache = self._folder.parent
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = cache.stat()
        if status.st_uid != os.geteuid():
            raise SourceError(f"the Git cache {cache} belongs to another user")
        if status.st_mode & 0o077:
            cache.chmod(0o700)
        for name in ("used", "pins"):
            (self._folder / name).mkdir(parents=True, exist_ok=True)
        os.utime(self._folder)

    def commits(self) -> list[str]:
        return os.listdir(self._folder / "used")

    def pin(self, holder: str, revisions: Sequence[str]) -> None:
        file = self._folder / "pins" / digest(holder)
        text = "\n".join(sorted(set(revisions)))
        if not text:
            file.unlink(missing_ok=True)
        elif not file.exists() or file.read_text(errors="replace") != text:
            with tempfile.NamedTemporaryFile("w", dir=self._folder, delete=False) as draft:
                draft.write(text)
            os.replace(draft.name, file)

    def expects(self, revision: str) -> bool:
        """Whether the commit should be here. Counts as a use of it."""
        try:
            os.utime(self._folder / "used" / revision)
        except FileNotFoundError:
            return False
        return True

    async def holds(self, revision: str) -> bool:
        if not self.expects(revision):
            return False
        try:
            await self._git.run(self.git_dir, "cat-file", "-e", f"refs/kept/{revision}^{{tree}}")
        except GitFailed:
            return False
        return True

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """The system lets go of this lock when its process dies. The methods below need it."""
        deadline = time.monotonic() + 2 * LONG_SECONDS
        while (lock := try_lock(self._folder / "lock")) is None:
            if time.monotonic() > deadline:
                raise SourceError(self._git.about("another process keeps its cache locked"))
            await asyncio.sleep(0.02)
        try:
            await asyncio.to_thread(self._clear_leftovers)
            yield
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # a forked child may share the descriptor
            lock.close()

    def _clear_leftovers(self) -> None:
        """What a killed git left behind. A living one would hold our lock."""
        for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*", "gc.pid"):
            for file in self.git_dir.glob(pattern):
                file.unlink(missing_ok=True)

    async def create(self, like: str) -> None:
        """`like` is any object id of the remote, whose length tells its hash function."""
        if not self.git_dir.exists():
            await self._init(self.git_dir, like)

    async def _init(self, git_dir: Path, like: str) -> None:
        hashing = "sha1" if len(like) == 40 else "sha256"
        await self._git.run(git_dir, "init", "--bare", "--template=", f"--object-format={hashing}")

    async def keep(self, revision: str) -> None:
        await self._git.run(self.git_dir, "update-ref", f"refs/kept/{revision}", revision)
        (self._folder / "used" / revision).touch()

    async def repair(self, like: str) -> bool:
        """Rebuilds a damaged cache around the commits that are still whole. False if sound."""
        with suppress(GitFailed):
            check = ("fsck", "--no-dangling", "--no-progress")
            await self._git.run(self.git_dir, *check, timeout=LONG_SECONDS)
            if all([await self._is_kept(revision) for revision in self.commits()]):
                return False
        log.warning("rebuilding a damaged Git cache", folder=str(self._folder))
        fresh = self._folder / "rebuilt"
        await asyncio.to_thread(_remove, fresh)
        await self._init(fresh, like)
        for revision in self.commits():
            try:
                await self._salvage(revision, fresh)
            except GitFailed as error:
                log.warning("a commit must be fetched again", revision=revision, cause=str(error))
                (self._folder / "used" / revision).unlink()
        await asyncio.to_thread(_remove, self.git_dir)
        fresh.rename(self.git_dir)
        return True

    async def _is_kept(self, revision: str) -> bool:
        name = f"refs/kept/{revision}^{{commit}}"
        return await self._git.run(self.git_dir, "rev-parse", "--verify", name) == revision

    async def _salvage(self, revision: str, fresh: Path) -> None:
        run = self._git.run
        old = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(self.git_dir / "objects")}
        listing = ("rev-list", "--objects", "--no-object-names", "--no-walk", revision)
        objects = await run(fresh, *listing, env=old, timeout=LONG_SECONDS)
        base = fresh / "objects/pack/pack"
        packing = ("pack-objects", "--quiet", "--no-reuse-object", str(base))
        pack = await run(fresh, *packing, feed=f"{objects}\n", env=old, timeout=LONG_SECONDS)
        try:
            for name in pack.split():
                await run(fresh, "verify-pack", f"{base}-{name}.idx", timeout=LONG_SECONDS)
        except GitFailed:
            for name in pack.split():
                for file in base.parent.glob(f"pack-{name}.*"):
                    file.unlink()
            raise
        with (fresh / "shallow").open("a") as shallow:
            shallow.write(f"{revision}\n")
        await run(fresh, "update-ref", f"refs/kept/{revision}", revision)

    async def trim(self) -> None:
        used = self._folder / "used"
        pinned = set()
        for pin in (self._folder / "pins").iterdir():
            with suppress(FileNotFoundError):  # released this moment
                pinned.update(pin.read_text(errors="replace").split())
        spare = sorted(((used / name).stat().st_mtime, name) for name in {*self.commits()} - pinned)
        cutoff = time.time() - GRACE_SECONDS
        old = [name for when, name in spare[:-SPARE_COMMITS] if when <= cutoff]
        if len(old) < SPARE_COMMITS:
            return
        for name in old:
            (used / name).unlink()
        kept = {f"refs/kept/{name}" for name in self.commits()}
        refs = await self._git.run(self.git_dir, "for-each-ref", "--format=%(refname)")
        deletions = "".join(f"delete {ref}\n" for ref in refs.split("\n") if ref not in kept)
        await self._git.run(self.git_dir, "update-ref", "--stdin", feed=deletions)
        await self._git.run(self.git_dir, "gc", "--quiet", "--prune=now", timeout=LONG_SECONDS)


def remove_unused(cache: Path) -> None:
    """Removes the repositories that nobody has pinned, or asked for in a long time."""
    for pins in cache.glob(f"{'[0-9a-f]' * 32}/pins"):
        with suppress(FileNotFoundError):  # another process got there first
            idle = time.time() - pins.parent.stat().st_mtime
            if idle > UNUSED_SECONDS and not any(pins.iterdir()):
                shutil.rmtree(pins.parent)


def _remove(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)
