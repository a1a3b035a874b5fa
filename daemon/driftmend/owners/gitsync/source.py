"""One GitSync's dealings with Git: its login, its fetches, and the commits that it has read."""

import asyncio
import base64
from collections.abc import Sequence

import structlog

from driftmend.core.objects.annotations import pending_trigger
from driftmend.core.objects.identity import SECRET, SYSTEM_NAMESPACE, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError, Problem, Reason, internal_error
from driftmend.core.render.intent import Render
from driftmend.core.wording import short
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import UnreachableError
from driftmend.metrics import GIT_FETCHES
from driftmend.owners.gitsync.select import Commit
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import Fetch, enforced_revision, stored_fetch
from driftmend.owners.shared.spec import Reference
from driftmend.planner.render import FileMemo, Renderer
from driftmend.source.errors import SourceError
from driftmend.source.git.login import Login
from driftmend.source.git.repository import GitCache, Repository

log = structlog.get_logger()

_RETRIES = 5
"""After a failed fetch. Then the schedule decides, so a night's deploy never slips to noon."""
_EARLIER_TIMEOUT = 10
"""Seconds to fetch an earlier commit that the cache has lost. A deploy waits for it."""


class MissingSecretError(SourceError):
    def __init__(self, key: Key, field: str) -> None:
        super().__init__(f"{key}, named in {field}, does not exist")
        self.key = key
        self.field = field


async def read_secret(
    cluster: Cluster, sync: Owner, reference: Reference, field: str
) -> dict[str, bytes]:
    """It is always in the GitSync's own namespace."""
    key = Key(*SECRET.group_kind, sync.key.namespace, reference.name)
    found = await cluster.client.get(await cluster.discovery.endpoint(SECRET), key)
    if found is None:
        raise MissingSecretError(key, field)
    return {name: base64.b64decode(value) for name, value in (found.get("data") or {}).items()}


class GitSource:
    def __init__(self, cluster: Cluster, git: GitCache, renderer: Renderer) -> None:
        self._cluster = cluster
        self._git = git
        self._renderer = renderer
        self._fetch: Fetch | None = None
        self._retries_left = 0
        self._login: Login | None = None
        self._commits: dict[tuple[str, str], Commit] = {}
        """By revision and the digest of the spec."""
        self._scope_changes = cluster.discovery.scope_changes
        self._intents: FileMemo = {}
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
        try:
            newest = await self.newest(sync)
        except Exception as cause:
            error = _problem(Reason.SOURCE_UNAVAILABLE, cause, sync)
            self._retries_left = self._retries_left - 1 if is_retry else _RETRIES
        else:
            if newest != revision:
                log.info("fetched", owner=sync.key.ref, revision=short(newest))
            revision = newest
        GIT_FETCHES.labels("failed" if error else "ok").inc()
        fetch = Fetch(sync.generation, revision, error, pending_trigger(sync))
        if self._fetch is earlier or self.last_fetch(sync) is None or self._is_as_new(fetch):
            self._fetch = fetch
            self._signatures.clear()  # the list of signers may have changed too
        return fetch

    async def newest(self, sync: Owner) -> str:
        """Fetches the newest commit, without making it the one to enforce."""
        await self._log_in(sync)
        return await self._repository(sync).fetch(spec_of(sync).ref)

    def retry(self, sync: Owner) -> bool:
        """Drops what could not be read. True if the last fetch failed and is worth repeating."""
        self._commits = {
            slot: commit
            for slot, commit in self._commits.items()
            if not commit.files.problems and not commit.files.guessed
        }
        self._signatures.clear()
        failed = bool(self._fetch and self._fetch.error)
        return failed and (self._retries_left > 0 or enforced_revision(sync) is None)

    async def verified(self, sync: Owner, revision: str) -> Commit:
        """A commit whose signature is refused is not even parsed."""
        slot, verify = (revision, sync.generation), spec_of(sync).verify
        if verify and slot not in self._signatures:
            self._signatures[slot] = await self._signature_fault(sync, revision, verify.secret_ref)
        if fault := self._signatures.get(slot):
            return Commit(revision, Render(problems=(fault,)))
        return await self.commit(sync, revision)

    async def commit(self, sync: Owner, revision: str) -> Commit:
        if self._scope_changes != self._cluster.discovery.scope_changes:
            self._scope_changes, self._commits = self._cluster.discovery.scope_changes, {}
        slot = (revision, spec_of(sync).digest)
        if (known := self._commits.get(slot)) is None:
            known = self._commits[slot] = await self._read(sync, revision)
        return known

    async def earlier(self, sync: Owner, revision: str) -> Render | None:
        """The objects of a commit that is only compared with. None if they cannot be had."""
        try:
            if (revision, spec_of(sync).digest) not in self._commits:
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
        digest, repository = spec_of(sync).digest, self._repository(sync)
        slots = [(revision, digest) for revision in in_use]
        self._commits = {slot: self._commits[slot] for slot in slots if slot in self._commits}
        revisions = sorted({*in_use, *history})
        if self._pinned != (repository, revisions) and revisions:
            if self._pinned and self._pinned[0] is not repository:
                await self.unpin(sync.key)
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
            values = await read_secret(self._cluster, sync, reference, "spec.secretRef")
            self._login = Login.from_secret(f"{sync.key.namespace}/{reference.name}", values)

    def _repository(self, sync: Owner) -> Repository:
        """Until the Secret has been read, it can read the cache but not fetch."""
        spec, namespace, login = spec_of(sync), sync.key.namespace, None
        if spec.secret_ref:
            name = f"{namespace}/{spec.secret_ref.name}"
            login = self._login if self._login and self._login.name == name else Login(name)
        tenant = None if namespace == SYSTEM_NAMESPACE else namespace
        return self._git.repository(spec.repo, login, tenant)

    async def _holding(self, sync: Owner, revision: str) -> Repository:
        if not await self._repository(sync).has(revision):
            await self._log_in(sync)
            await self._repository(sync).ensure(revision)
        return self._repository(sync)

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

    async def _read(self, sync: Owner, revision: str) -> Commit:
        spec = spec_of(sync)
        try:
            repository = await self._holding(sync, revision)
            contents = await repository.read(revision, spec.path or ".", spec.exclude or ())
            subject = await repository.subject(revision)
        except UnreachableError:
            raise
        except DriftmendError as error:
            problem = _problem(Reason.SOURCE_UNAVAILABLE, error, sync)
            return Commit(revision, Render(problems=(problem,)))
        for warning in contents.warnings:
            log.warning(warning, owner=sync.key.ref)
        files = await self._renderer.from_files(
            sync.key, contents, spec.default_namespace, sync.shard, self._intents
        )
        return Commit(revision, files, contents.missing, subject)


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
