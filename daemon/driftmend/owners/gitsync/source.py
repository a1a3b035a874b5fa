"""One GitSync's dealings with Git: its login, its fetches, and the commits that it has read."""

import asyncio
import itertools
from collections.abc import Mapping, Sequence
from functools import partial

import structlog

from driftmend.core.objects.annotations import pending_trigger
from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError, Problem, Reason, internal_error
from driftmend.core.render.intent import Render
from driftmend.core.wording import short
from driftmend.kube.errors import UnreachableError
from driftmend.metrics import GIT_FETCHES
from driftmend.owners.gitsync.commits import Commits, Services
from driftmend.owners.gitsync.select import Commit
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import Fetch, enforced_revision, stored_fetch
from driftmend.owners.shared.logins import (
    MissingSecretError,
    login_name,
    read_login,
    read_secret,
    remotes_of,
    tenant_of,
)
from driftmend.owners.shared.spec import Reference, shared_faults
from driftmend.source.errors import SourceError
from driftmend.source.git.login import Login
from driftmend.source.git.repository import GitCache, Repository
from driftmend.source.remote.remotes import Remotes
from driftmend.source.snapshot import FetchedFiles
from driftmend.translate.resource import Resource

log = structlog.get_logger()

_RETRIES = 5
"""After a failed fetch. Then the schedule decides, so a night's deploy never slips to noon."""
_EARLIER_TIMEOUT = 10
"""Seconds to fetch an earlier commit that the cache has lost. A deploy waits for it."""


class GitSource:
    def __init__(self, services: Services, git: GitCache) -> None:
        self.commits = Commits(services)
        self._cluster = services.cluster
        self._git = git
        self._fetch: Fetch | None = None
        self._numbers, self._number = itertools.count(), 0
        self._retries_left = 0
        self._login: Login | None = None
        self._unreadable: dict[tuple[str, str], Commit] = {}
        """By revision and the digest of the spec."""
        self._remotes: tuple[object, Remotes] | None = None
        self._signatures: dict[tuple[str, int], Problem | None] = {}
        self._pinned: tuple[Repository, list[str]] | None = None

    def last_fetch(self, sync: Owner) -> Fetch | None:
        """None when the GitSync has changed, or was triggered, since."""
        fetch = self._fetch
        if fetch is None or fetch.generation < sync.generation:
            fetch = stored_fetch(sync)
        return fetch if fetch and pending_trigger(sync) in (None, fetch.trigger) else None

    async def fetch(self, sync: Owner, *, is_retry: bool = False) -> Fetch:
        """Asks Git for the newest commit. The next reconcile acts on the answer."""
        is_current = self._fetch and self._fetch.generation == sync.generation
        earlier = self._fetch if is_current else stored_fetch(sync)
        revision, error = earlier.revision if earlier else None, None
        number = next(self._numbers)
        try:
            newest = await self.newest(sync)
        except Exception as cause:
            error = _problem(Reason.SOURCE_UNAVAILABLE, cause, sync)
            self._retries_left = self._retries_left - 1 if is_retry else _RETRIES
        else:
            if newest != revision:
                log.info("fetched", owner=sync.key.ref, revision=short(newest))
                self._remotes = None  # a new commit may name other remotes
            elif self._remotes and await self._remotes[1].refresh():
                self.commits.keep(())
            revision = newest
        GIT_FETCHES.labels("failed" if error else "ok").inc()
        fetch = Fetch(sync.generation, revision, error, pending_trigger(sync))
        if self._fetch and number < self._number and self.last_fetch(sync) is self._fetch:
            return self._fetch  # one that began later has overtaken it
        if self._fetch is earlier or self.last_fetch(sync) is None or self._is_as_new(fetch):
            self._fetch, self._number = fetch, number
            self._signatures.clear()  # the list of signers may have changed too
        return fetch

    async def newest(self, sync: Owner) -> str:
        """Fetches the newest commit, without making it the one to enforce."""
        await self._log_in(sync)
        return await self._repository(sync).fetch(spec_of(sync).ref)

    def retry(self, sync: Owner) -> bool:
        """Drops what could not be read. True if the last fetch failed and is worth repeating."""
        self.commits.drop_failures()
        self._unreadable.clear()
        self._signatures.clear()
        failed = bool(self._fetch and self._fetch.error)
        return failed and (self._retries_left > 0 or enforced_revision(sync) is None)

    async def verified(self, sync: Owner, revision: str) -> Commit:
        """A commit whose signature is refused is not even parsed."""
        if fault := await self._refused_signature(sync, revision):
            return Commit(revision, Render(problems=(fault,)))
        return await self.commit(sync, revision)

    async def commit(self, sync: Owner, revision: str) -> Commit:
        if faults := shared_faults(sync):
            problems = (Problem(Reason.INVALID_MANIFEST, text) for _, text in faults)
            return Commit(revision, Render(problems=tuple(problems)))
        if known := self._unreadable.get(slot := (revision, spec_of(sync).digest)):
            return known
        try:
            files = partial(self._files, sync, revision)
            return await self.commits.commit(sync, revision, files, self._remotes_of(sync))
        except UnreachableError:
            raise
        except DriftmendError as error:
            problem = _problem(Reason.SOURCE_UNAVAILABLE, error, sync)
            return self._unreadable.setdefault(slot, Commit(revision, Render(problems=(problem,))))

    async def declared(self, sync: Owner) -> Mapping[Key, Resource]:
        """Flux's resources in the commit in force, or else in the newest. It reports any fault."""
        revision = enforced_revision(sync) or sync.status.get("fetchedRevision")
        if (
            not revision
            or shared_faults(sync)
            or (revision, spec_of(sync).digest) in self._unreadable
        ):
            return {}
        if revision != enforced_revision(sync) and await self._refused_signature(sync, revision):
            return {}
        try:
            files = partial(self._files, sync, revision)
            return await self.commits.declared(sync, revision, files, self._remotes_of(sync))
        except SourceError as error:
            log.warning("cannot see what a GitSync declares", owner=sync.key.ref, cause=str(error))
            return {}

    async def earlier(self, sync: Owner, revision: str) -> Render | None:
        """The objects of a commit that is only compared with. None if they cannot be had."""
        try:
            if revision not in self.commits:
                async with asyncio.timeout(_EARLIER_TIMEOUT):
                    await self._holding(sync, revision)
            files = (await self.commit(sync, revision)).files
            cause = next(map(str, files.problems), None)
        except UnreachableError:
            raise
        except (DriftmendError, TimeoutError) as error:
            cause = str(error) or "no answer in time"
        if cause is None:
            return files
        log.warning("cannot read an earlier commit", owner=sync.key.ref, cause=cause)
        return None

    async def keep(self, sync: Owner, in_use: Sequence[str], history: Sequence[str]) -> None:
        """Keeps these commits through a force-push, and lets go of all others."""
        repository = self._repository(sync)
        self.commits.keep(in_use)
        self._unreadable = {s: c for s, c in self._unreadable.items() if s[0] in in_use}
        revisions = sorted({*in_use, *history})
        if revisions and self._pinned and self._pinned[0] is not repository:
            await self.unpin(sync.key)
        # What is no longer needed goes with the next new commit, which saves a write.
        if not set(revisions).issubset(self._pinned[1] if self._pinned else ()):
            self._pinned = (repository, revisions)
            await _pin(repository, sync.key, revisions)

    async def unpin(self, holder: Key) -> None:
        if self._pinned:
            await _pin(self._pinned[0], holder, [])
            self._pinned = None

    def _is_as_new(self, fetch: Fetch) -> bool:
        """A slow fetch that began before an edit or a trigger must not undo the one after it."""
        held = self._fetch
        return held is None or (held.generation, held.trigger) == (fetch.generation, fetch.trigger)

    async def _log_in(self, sync: Owner) -> None:
        if reference := spec_of(sync).secret_ref:
            self._login = await read_login(self._cluster, sync, reference)

    def _repository(self, sync: Owner) -> Repository:
        """Until the Secret has been read, it can read the cache but not fetch."""
        spec, login = spec_of(sync), None
        if spec.secret_ref:
            name = login_name(sync, spec.secret_ref)
            login = self._login if self._login and self._login.name == name else Login(name)
        return self._git.repository(spec.repo, login, tenant_of(sync))

    async def _holding(self, sync: Owner, revision: str) -> Repository:
        if not await self._repository(sync).has(revision):
            await self._log_in(sync)
            await self._repository(sync).ensure(revision)
        return self._repository(sync)

    async def _files(self, sync: Owner, revision: str) -> FetchedFiles:
        return FetchedFiles(await self._holding(sync, revision), revision)

    def _remotes_of(self, sync: Owner) -> Remotes:
        if self._remotes is None or self._remotes[0] != sync.generation:
            self._remotes = (
                sync.generation,
                remotes_of(sync, spec_of(sync), self._git, self._cluster),
            )
        return self._remotes[1]

    async def _refused_signature(self, sync: Owner, revision: str) -> Problem | None:
        slot, verify = (revision, sync.generation), spec_of(sync).verify
        if verify and slot not in self._signatures:
            self._signatures[slot] = await self._signature_fault(sync, revision, verify.secret_ref)
        return self._signatures.get(slot)

    async def _signature_fault(self, sync: Owner, revision: str, keys: Reference) -> Problem | None:
        try:
            signers = await read_secret(self._cluster, sync, keys, "spec.verify.secretRef")
            fault = await (await self._holding(sync, revision)).verify(revision, signers)
        except UnreachableError:
            raise
        except DriftmendError as error:
            lead = f"commit {short(revision)} cannot be verified: "
            return _problem(Reason.SIGNATURE_INVALID, error, sync, lead)
        return Problem(Reason.SIGNATURE_INVALID, fault) if fault else None


def _problem(reason: Reason, error: Exception, sync: Owner, lead: str = "") -> Problem:
    if isinstance(error, MissingSecretError):
        return Problem(reason, f"{lead}{error}", related=error.key, field=error.field)
    if isinstance(error, DriftmendError):
        return Problem(reason, f"{lead}{error}")
    log.error("fetch crashed", owner=sync.key.ref, exc_info=error)
    return Problem(reason, internal_error(error))


async def _pin(repository: Repository, holder: Key, revisions: list[str]) -> None:
    try:
        await repository.pin(holder.ref, revisions)
    except SourceError as error:
        log.warning("cannot pin commits in the Git cache", owner=holder.ref, cause=str(error))
