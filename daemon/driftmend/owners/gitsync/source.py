"""One GitSync's dealings with Git: its login, its looks, and the commits that it has read."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import structlog

from driftmend.core.objects.annotations import pending_trigger
from driftmend.core.objects.identity import SECRET, SYSTEM_NAMESPACE, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.problems import DriftmendError, Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import UnreachableError
from driftmend.metrics import GIT_FETCHES
from driftmend.owners.gitsync.select import short
from driftmend.owners.gitsync.stored import Look, Source, enforced_revision, source_of, stored_look
from driftmend.planner.render import Renderer
from driftmend.source.errors import SourceError
from driftmend.source.git.login import Login
from driftmend.source.git.repository import GitCache, Repository

log = structlog.get_logger()

_RETRIES = 5
"""After a failed look. Then the next tick decides, so a night's deploy never slips to noon."""


@dataclass(frozen=True, slots=True)
class Commit:
    files: Render
    missing: bool = False
    """The path does not exist in it."""
    subject: str = ""

    @property
    def names(self) -> set[Key]:
        """The objects in it, also when some other file is broken."""
        return {intent.key for intent in self.files.intents}


async def read_secret(cluster: Cluster, sync: Owner, *field: str) -> dict[str, bytes]:
    """The Secret that `spec.<field>.secretRef` names, always in the GitSync's own namespace."""
    key = Key(*SECRET.group_kind, sync.key.namespace, dig(sync.spec, *field, "secretRef", "name"))
    found = await cluster.client.get(await cluster.discovery.endpoint(SECRET), key)
    if found is None:
        raise SourceError(
            f"{key}, named in {'.'.join(('spec', *field, 'secretRef'))}, does not exist"
        )
    return {name: base64.b64decode(value) for name, value in (found.get("data") or {}).items()}


class SyncSource:
    def __init__(self, cluster: Cluster, git: GitCache, renderer: Renderer) -> None:
        self._cluster = cluster
        self._git = git
        self._renderer = renderer
        self._look: Look | None = None
        self._retries_left = 0
        self._login: Login | None = None
        self._commits: dict[tuple[str, Source], Commit] = {}
        self._signatures: dict[tuple[str, int], Problem | None] = {}
        self._pinned: tuple[Repository, list[str]] | None = None

    def last_look(self, sync: Owner) -> Look | None:
        """None when the GitSync has changed, or was triggered, since."""
        look = self._look
        if look is None or look.generation < sync.generation:
            look = stored_look(sync)
        return look if look and pending_trigger(sync) in (None, look.trigger) else None

    async def look(self, sync: Owner, *, again: bool = False) -> Look:
        """Asks Git for the newest commit. The next pick acts on the answer."""
        earlier = self._look if self._look and self._look.generation == sync.generation else None
        earlier = earlier or stored_look(sync)
        revision, cause = earlier.revision if earlier else None, None
        try:
            revision = await self.newest(sync)
        except DriftmendError as error:
            cause = str(error)
            self._retries_left = self._retries_left - 1 if again else _RETRIES
        GIT_FETCHES.labels("failed" if cause else "ok").inc()
        if revision and revision != (earlier and earlier.revision):
            log.info("fetched", owner=sync.key.ref, revision=short(revision))
        look = Look(sync.generation, revision, cause, pending_trigger(sync))
        if self._look is earlier or self.last_look(sync) is None or self._is_newer(look):
            self._look = look
            self._signatures.clear()  # the list of signers may have changed too
        return look

    async def newest(self, sync: Owner) -> str:
        """Fetches the newest commit, without making it the one to enforce."""
        await self._log_in(sync)
        return await self._repository(sync).fetch(sync.spec.get("ref"))

    def retry(self, sync: Owner) -> bool:
        """Forgets what could not be read. True if the last look failed and is worth repeating."""
        self._commits = {
            slot: c
            for slot, c in self._commits.items()
            if not c.files.problems and not c.files.guessed
        }
        self._signatures.clear()
        failed = bool(self._look and self._look.error)
        return failed and (self._retries_left > 0 or enforced_revision(sync) is None)

    async def commit(self, sync: Owner, revision: str) -> Commit:
        source = source_of(sync)
        if (known := self._commits.get((revision, source))) is None:
            known = self._commits[revision, source] = await self._read(sync, revision, source)
        return known

    async def signature_fault(self, sync: Owner, revision: str) -> Problem | None:
        slot = (revision, sync.generation)
        if not sync.spec.get("verify"):
            return None
        if slot not in self._signatures:
            try:
                keys = await read_secret(self._cluster, sync, "verify")
                await self._fetched(sync, revision)
                fault = await self._repository(sync).verify(revision, keys)
            except UnreachableError:
                raise
            except DriftmendError as error:
                fault = f"commit {short(revision)} cannot be verified: {error}"
            self._signatures[slot] = Problem(Reason.SIGNATURE_INVALID, fault) if fault else None
        return self._signatures[slot]

    async def keep(self, sync: Owner, in_use: Sequence[str], history: Sequence[str]) -> None:
        """Keeps these commits through a force-push, and lets go of all others."""
        source, repository = source_of(sync), self._repository(sync)
        slots = [(revision, source) for revision in in_use]
        self._commits = {slot: self._commits[slot] for slot in slots if slot in self._commits}
        revisions = sorted({*in_use, *history})
        if self._pinned != (repository, revisions) and revisions:
            if self._pinned and self._pinned[0] is not repository:
                await self.release(sync.key)
            self._pinned = (repository, revisions)
            await _pin(repository, sync.key, revisions)

    async def release(self, holder: Key) -> None:
        if self._pinned:
            await _pin(self._pinned[0], holder, [])
            self._pinned = None

    def _is_newer(self, look: Look) -> bool:
        """A slow look that began before an edit or a trigger must not undo the one after it."""
        held = self._look
        return held is None or (held.generation, held.trigger) == (look.generation, look.trigger)

    def _login_name(self, sync: Owner) -> str | None:
        name = dig(sync.spec, "secretRef", "name")
        return f"{sync.key.namespace}/{name}" if name else None

    async def _log_in(self, sync: Owner) -> None:
        if name := self._login_name(sync):
            self._login = Login.from_secret(name, await read_secret(self._cluster, sync))

    def _repository(self, sync: Owner) -> Repository:
        """Until the Secret has been read, it can read the cache but not fetch."""
        name, namespace = self._login_name(sync), sync.key.namespace
        known = self._login if self._login and self._login.name == name else None
        login = known or Login(name) if name else None
        tenant = None if namespace == SYSTEM_NAMESPACE else namespace
        return self._git.repository(sync.spec["repo"], login, tenant)

    async def _fetched(self, sync: Owner, revision: str) -> Repository:
        if not await self._repository(sync).has(revision):
            await self._log_in(sync)
            await self._repository(sync).ensure(revision)
        return self._repository(sync)

    async def _read(self, sync: Owner, revision: str, source: Source) -> Commit:
        try:
            repository = await self._fetched(sync, revision)
            contents = await repository.read(revision, source.path, source.exclude)
            subject = await repository.subject(revision)
        except UnreachableError:
            raise
        except DriftmendError as error:
            return Commit(Render(problems=(Problem(Reason.SOURCE_UNAVAILABLE, str(error)),)))
        for warning in contents.warnings:
            log.warning(warning, owner=sync.key.ref)
        files = await self._renderer.from_files(
            sync.key, contents, source.default_namespace, sync.shard
        )
        return Commit(files, contents.missing, subject)


async def _pin(repository: Repository, holder: Key, revisions: list[str]) -> None:
    try:
        await repository.pin(holder.ref, revisions)
    except SourceError as error:
        log.warning("cannot pin commits in the Git cache", owner=holder.ref, cause=str(error))


class Sources:
    """The source of each GitSync. One that is deleted and made again starts afresh."""

    def __init__(self, cluster: Cluster, git: GitCache, renderer: Renderer) -> None:
        self._new = partial(SyncSource, cluster, git, renderer)
        self._sources: dict[Key, tuple[str | None, SyncSource]] = {}

    def of(self, sync: Owner) -> SyncSource:
        known = self._sources.get(sync.key)
        if known is None or known[0] != sync.uid:
            known = self._sources[sync.key] = (sync.uid, self._new())
        return known[1]

    async def forget(self, key: Key) -> None:
        if known := self._sources.pop(key, None):
            await known[1].release(key)
