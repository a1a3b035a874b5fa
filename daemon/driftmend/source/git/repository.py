"""Repositories, fetched into a cache and read from it.

Only `fetch` and `ensure` use the network, so a cached commit can be read while its remote is down.
A commit counts as cached once all its files are. A damaged cache is repaired, never read in part.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

import structlog
from cachetools import LRUCache, TTLCache

from driftmend.concurrency import Flights
from driftmend.source.charts.store import ChartStore
from driftmend.source.errors import NoSuchRefError, SourceError
from driftmend.source.git.access import TENANT_PROTOCOLS, Access
from driftmend.source.git.clone import Clone
from driftmend.source.git.command import Git, GitFailed
from driftmend.source.git.commit import CommitTree, Damaged, Recent
from driftmend.source.git.commits import COMMIT, Commits
from driftmend.source.git.login import Login
from driftmend.source.git.store import LONG_SECONDS, Store, digest, remove_unused
from driftmend.source.git.tip import FETCH, tip_of
from driftmend.source.git.url import parse_remote, redact
from driftmend.source.kept import Kept

_ABBREVIATION = re.compile(r"[0-9a-f]{4,63}")
_BAD_REF = re.compile(r"^[-+/]|[\s~^:?*\[\\]|\.\.|@\{|//|[/.]$")
_WHOLE_HISTORY = 2**31 - 1
_TURN_SECONDS = 1
"""How long a fetch waits for the one before it, which may hang."""
_GATHER_SECONDS = 0.1
"""And then for others to join it. Fetches that overlap are a sign that more are to come."""
_CHECKED_SECONDS = 5
"""How long a check of a commit is relied on. Whoever reads it notices damage too."""

T = TypeVar("T")

log = structlog.get_logger()


class GitCache:
    """Several processes may use the same folder.

    A remote has `timeout` seconds to list its refs, and ten times that to send a commit.
    """

    def __init__(
        self,
        folder: Path,
        timeout: float = 60.0,
        *,
        offline: bool = False,
        keeps_runs: bool = False,
    ) -> None:
        self._folder = folder.absolute()
        self._timeout = timeout
        self.charts = ChartStore(
            self._folder.with_name("charts"), offline=offline, keeps_runs=keeps_runs
        )
        """Beside it, for the charts that a repository names."""
        self.remote = Kept(self._folder.with_name("remote"))
        """Remote files, and where the branches of remote bases were last seen."""
        self._repositories: WeakValueDictionary[object, Repository] = WeakValueDictionary()
        self._clones: WeakValueDictionary[Path, Clone] = WeakValueDictionary()

    def clone(self, root: Path) -> Clone:
        """Shared, as a repository is."""
        return self._clones.setdefault(root, Clone(root, self.charts))

    def repository(
        self, url: str, login: Login | None = None, tenant: str | None = None
    ) -> "Repository":
        """Never fails: a bad URL is reported by the methods of the result.

        `tenant` is the namespace of a GitSync that must not act as the daemon. The result is
        shared, with all that it remembers, for as long as anybody holds it.
        """
        repository = self._repositories.get((url, login, tenant))
        if repository is None:
            repository = Repository(url, login, tenant, self._folder, self._timeout, self.charts)
            self._repositories[url, login, tenant] = repository
        return repository


class Repository(Commits):
    """A remote one, with its copy in the cache."""

    def __init__(
        self,
        url: str,
        login: Login | None,
        tenant: str | None,
        cache: Path,
        timeout: float,
        charts: ChartStore,
    ) -> None:
        super().__init__(charts)
        self._url = url
        self._login = login
        self._tenant = tenant
        self._cache = cache
        self._timeout = timeout
        self._flights = Flights[str]()
        self._turns: dict[str, asyncio.Event] = {}
        """For each ref, the end of the latest fetch that has begun."""
        self._checks = Flights[bool]()
        self._checked: TTLCache[str, None] = TTLCache(maxsize=64, ttl=_CHECKED_SECONDS)
        self._recent = Recent()
        self._subjects: LRUCache[str, str] = LRUCache(64)

    @cached_property
    def _git(self) -> Git:
        access = Access(parse_remote(self._url), self._login, self._tenant)
        if self._tenant is not None and access.remote.protocol not in TENANT_PROTOCOLS:
            cause = "an owner outside driftmend-system needs an https, http or ssh address"
            raise SourceError(f"repository {redact(self._url)}: {cause}")
        return Git(access, self._cache / digest(access.clone), self._timeout)

    @cached_property
    def _store(self) -> Store:
        return Store(self._git)

    async def fetch(self, ref: str | None) -> str:
        """The answer is from after this call. Those who call during a fetch share the next."""
        name = ref or "HEAD"
        if COMMIT.fullmatch(name):  # it cannot move
            return await self._flights.join(name, lambda: self._fetch(name))
        before = self._turns.get(name)
        return await self._flights.join((name, before), lambda: self._fetch_after(name, before))

    async def has(self, revision: str) -> bool:
        """Uses no network. Of a branch's history, only the commits that were asked for are here."""
        with self._opened() as store:
            if not COMMIT.fullmatch(revision) or not store.expects(revision):
                return False
            if revision not in self._checked:
                if not await self._checks.join(revision, lambda: _holds(store, revision)):
                    return False
                self._checked[revision] = None
            return True

    async def ensure(self, revision: str) -> None:
        self._check(revision)
        if await self.fetch(revision) != revision:
            raise self._error(f"{revision} is a tag, not a commit")

    async def pin(self, holder: str, revisions: Sequence[str]) -> None:
        """Replaces the commits that `holder` keeps in the cache; none releases it. No network."""
        for revision in revisions:
            self._check(revision)
        with self._opened() as store:
            store.pin(holder, revisions)

    def tree(self, revision: str) -> CommitTree:
        """Of a commit that `has` has just confirmed. Whoever reads it closes it."""
        return CommitTree(self._store.git_dir, revision, self._recent)

    async def subject(self, revision: str) -> str:
        """The first line of the commit's message. Uses no network."""
        self._check(revision)
        if (subject := self._subjects.get(revision)) is None:
            subject = await self._flights.join(("log", revision), lambda: self._subject(revision))
            self._subjects[revision] = subject
        return subject

    async def _subject(self, revision: str) -> str:
        with self._opened() as store:
            shown = await self._git.run(store.git_dir, "log", "-1", "--format=%s", revision, "--")
        return shown.encode(errors="replace").decode()

    async def _reading(self, revision: str, read: Callable[[CommitTree], Awaitable[T]]) -> T:
        """Repairs the cache, once, if reading shows it to be damaged."""
        with self._opened() as store:
            for _ in range(2):
                if not store.expects(revision):
                    raise self._error(f"commit {revision} is not in the cache")
                with suppress(Damaged):
                    return await read(CommitTree(store.git_dir, revision, self._recent))
                async with store.locked():
                    await store.repair(revision)
        raise self._error(f"commit {revision} cannot be read from the cache")

    async def _fetch_after(self, ref: str, before: asyncio.Event | None) -> str:
        if before and not before.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(before.wait(), _TURN_SECONDS)
            await asyncio.sleep(_GATHER_SECONDS)
        ended = self._turns[ref] = asyncio.Event()
        try:
            return await self._fetch(ref)
        finally:
            ended.set()

    async def _fetch(self, ref: str) -> str:
        if _BAD_REF.search(ref) or not ref.isprintable():
            raise self._error(f"{ref!r} is not a valid name for a branch, tag or commit")
        with self._opened():
            lower = ref.lower()
            if COMMIT.fullmatch(lower):
                return lower if await self.has(lower) else await self._download(lower, lower)
            refs = await self._list(ref)
            names = [ref] if _is_full(ref) else [f"refs/heads/{ref}", f"refs/tags/{ref}"]
            found = [name for name in names if name in refs]
            if len(found) > 1:
                # git would take the tag, so anyone who may push a tag could replace the branch.
                raise self._error(f"{ref!r} is both a branch and a tag; use {' or '.join(found)}")
            if found:
                tip = refs.get(f"{found[0]}^{{}}", refs[found[0]])
                return tip if await self.has(tip) else await self._download(found[0], tip)
            return await self._fetch_unlisted(ref)

    async def _fetch_unlisted(self, ref: str) -> str:
        """What is neither a branch nor a tag can only be the start of a commit id."""
        refs, lower = await self._list(None), ref.lower()
        if not refs:
            raise self._error("it is empty; push a commit first")
        if ref == "HEAD":
            raise self._error("its HEAD names a branch that does not exist; give a ref")
        if not _ABBREVIATION.fullmatch(lower):
            raise NoSuchRefError(self._git.about(f"it has no branch or tag {ref!r}"))
        known = [commit for commit in self._store.commits() if commit.startswith(lower)]
        if len(known) == 1 and await self.has(known[0]):
            return known[0]
        return await self._download(lower, next(iter(refs.values())))

    async def _list(self, ref: str | None) -> dict[str, str]:
        """The remote's refs that may be `ref`; for None, all its branches and tags."""
        if ref and _is_full(ref) and (tip := await tip_of(self._git, ref)):
            return {ref: tip}
        only = () if ref and _is_full(ref) else ("--heads", "--tags")
        patterns = (ref, f"{ref}^{{}}") if ref else ()
        listing = await self._git.call(("ls-remote", *only), patterns)
        rows = (line.partition("\t") for line in listing.splitlines())
        return {name: value for value, _, name in rows if COMMIT.fullmatch(value)}

    async def _download(self, name: str, like: str) -> str:
        """`name` is a full ref or a commit id, and `like` the id expected, or any other."""
        store = self._store
        if COMMIT.fullmatch(name):
            await self._list("HEAD")  # a silent remote must not get the long timeout, or the lock
        async with store.locked():
            if (_is_full(name) or COMMIT.fullmatch(name)) and await store.holds(like):
                return like  # another process got it meanwhile
            await store.create(like)
            try:
                revision = await self._transfer(name)
            except GitFailed:
                if not await store.repair(like):
                    raise
                revision = await self._transfer(name)
            try:
                await store.trim()
                await asyncio.to_thread(remove_unused, self._cache)
            except (SourceError, OSError) as error:
                log.warning("cannot trim the Git cache", cause=str(error))
            return revision

    async def _transfer(self, name: str) -> str:
        if _is_full(name):
            await self._get(1, f"+{name}:refs/incoming")
            return await self._keep("refs/incoming", f"{name} does not name a commit")
        if COMMIT.fullmatch(name):
            # Some servers hand out only what a ref names; the search below works on those too.
            with suppress(GitFailed):
                await self._get(1, f"+{name}:refs/incoming")
                return await self._keep("refs/incoming", f"{name} is not a commit")
        everything = ("+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*")
        await self._get(_WHOLE_HISTORY, *everything)
        return await self._keep(name, f"it has no commit {name}, or more than one that starts so")

    async def _get(self, depth: int, *refspecs: str) -> None:
        async def attempt(*options: str) -> None:
            command = (*FETCH, "--prune", *options)
            await self._git.call(command, refspecs, self._store.git_dir, 10 * self._timeout)

        try:
            await attempt(f"--depth={depth}")
        except GitFailed as error:
            if "does not support shallow" not in str(error):
                raise
            await attempt()

    async def _keep(self, name: str, otherwise: str) -> str:
        run, git_dir = self._git.run, self._store.git_dir
        try:
            revision = await run(git_dir, "rev-parse", "--verify", f"{name}^{{commit}}")
            # A fetch that was cut short can leave a commit without its files.
            whole = ("rev-list", "--objects", "--no-walk", "--quiet", revision)
            await run(git_dir, *whole, timeout=LONG_SECONDS)
        except GitFailed:
            raise GitFailed(self._git.about(otherwise)) from None
        await self._store.keep(revision)
        self._checked[revision] = None
        return revision

    @contextmanager
    def _opened(self) -> Iterator[Store]:
        try:
            self._store.open()
            yield self._store
        except OSError as error:
            cause = f"cannot use the Git cache {self._cache}: {error.strerror}"
            raise SourceError(cause) from error

    def _error(self, cause: str) -> SourceError:
        return SourceError(self._git.about(cause))


async def _holds(store: Store, revision: str) -> bool:
    if await store.holds(revision):
        return True
    async with store.locked():
        await store.repair(revision)
    return await store.holds(revision)


def _is_full(ref: str) -> bool:
    return ref == "HEAD" or ref.startswith("refs/")
