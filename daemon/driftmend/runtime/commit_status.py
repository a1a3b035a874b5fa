"""Posts the commit statuses that reconciles have stored. It holds up no reconcile.

Each post leaves a receipt in the GitSync's status. What has none is posted, by whichever process
leads, and nothing else is. So a restart repeats nothing and an outage loses nothing.
"""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import structlog
from cachetools import LRUCache

from driftmend.controller.clock import Clock
from driftmend.controller.queue import WorkQueue
from driftmend.core.backoff import Backoff
from driftmend.core.objects.identity import GITSYNC, NAMESPACE, SYSTEM_NAMESPACE, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.problems import DriftmendError, internal_error
from driftmend.core.render.intent import canonical
from driftmend.core.status.stored import items_at
from driftmend.core.wording import short
from driftmend.forge.client import NO_SUCH_COMMIT, Credentials, post
from driftmend.forge.project import Project, project_of
from driftmend.forge.status import CommitStatus, ForgeError, State
from driftmend.kube.client import Client
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import NAMESPACES
from driftmend.kube.errors import ApiError, ClusterError, tolerating
from driftmend.metrics import COMMIT_STATUSES
from driftmend.owners.gitsync.spec import Forge, spec_of
from driftmend.owners.gitsync.status import without_secrets
from driftmend.owners.gitsync.verdicts import DELIVERY, stored_statuses
from driftmend.owners.shared.kind import identity_of
from driftmend.owners.shared.logins import read_secret
from driftmend.owners.shared.references import References
from driftmend.reconcile.events import emit
from driftmend.reconcile.registry import Registry
from driftmend.source.git.url import identity

log = structlog.get_logger()

Explain = Callable[[Cluster, Client, Owner], Awaitable[str]]
"""The sentence of `why`, from reads in that cluster. The client is the daemon's own."""

_RETRIES = Backoff(1, 300)
_WORKERS = 1000
"""They only wait. With few, one Git host that hangs would hold up the others."""
_EXPLAIN_TIMEOUT = 10
_FIELD = "spec.commitStatus.secretRef"


@dataclass(slots=True)
class _Progress:
    """A GitSync's part of its `OwnerState`."""

    posted: set[str]
    """The receipts. They are ahead of the status while that cannot be written."""
    sentences: dict[str, str] = field(default_factory=dict)
    """By receipt, so that a retry does not read the pods again."""
    queued_for: object = None
    failures: int = 0


@dataclass(slots=True)
class _Account:
    """One token on one Git host. Its requests go one at a time, and share its rate limit."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    refusal: str = ""
    limited_until: float = 0


class CommitStatuses:
    def __init__(
        self,
        cluster: Cluster,
        registry: Registry,
        references: References,
        clock: Clock,
        explain: Explain | None,
    ) -> None:
        """The guard of `cluster` says whether this process leads."""
        self.queue = WorkQueue(self._deliver, _WORKERS)
        self._cluster = cluster
        self._registry = registry
        self._without_secrets = partial(without_secrets, cluster.cache, references)
        self._clock = clock
        self._explain = explain
        self._explaining = asyncio.Semaphore(4)  # one commit can break every GitSync at once
        self._accounts = LRUCache[tuple[object, str], _Account](_WORKERS)
        self._cluster_id: str | None = None

    def note(self, _: Owner, sync: Owner) -> None:
        """A listener for the status writer, which calls it after each reconcile."""
        receipts = sorted(by_receipt(sync)) if sync.key.group_kind == GITSYNC.group_kind else []
        if not receipts or (receipts == _stored_receipts(sync) and not _stored_error(sync)):
            return
        # After a failure, only news cuts the wait for the next try short.
        progress = self._progress_of(sync)
        news = (receipts, sync.generation, sync.status.get("lastHandledTrigger"))
        if progress.queued_for != news:
            progress.queued_for, progress.failures = news, 0
            self.queue.add(sync.key)

    async def finish(self, seconds: float) -> None:
        """Waits for the posts under way. Any that are left are for the next process."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.queue.idle(), seconds)

    def _progress_of(self, sync: Owner) -> _Progress:
        state = self._registry.state_of(sync)
        progress: _Progress = state.posting or _Progress(set(_stored_receipts(sync)))
        state.posting = progress
        return progress

    async def _deliver(self, key: Key) -> None:
        self.queue.add_later(key, None)  # an earlier try's timer would cut the next wait short
        sync = self._registry.served_owner(key)
        if sync is None or not by_receipt(sync):
            return
        progress, cause, wait = self._progress_of(sync), "", 0.0
        try:
            await self._post_all(sync, progress)
        except _OutdatedError:
            progress.queued_for = None
            return
        except DriftmendError as error:
            cause, wait = str(error), error.wait if isinstance(error, ForgeError) else 0
        except Exception as error:  # a bug here must not end the daemon
            cause = internal_error(error)
            log.error("task crashed", task=f"commit status of {key}", exc_info=error)
        if cause:
            COMMIT_STATUSES.labels("failed").inc()
        if await self._record(sync, progress, cause) and not cause:
            progress.queued_for, progress.failures = None, 0
        else:
            self.queue.add_later(key, max(wait, _RETRIES.delay(progress.failures)))
            progress.failures += 1

    async def _post_all(self, sync: Owner, progress: _Progress) -> None:
        statuses, spec = by_receipt(sync), spec_of(sync)
        progress.posted &= statuses.keys()
        progress.sentences = {r: text for r, text in progress.sentences.items() if r in statuses}
        if progress.posted == statuses.keys() or not (forge := spec.commit_status):
            return
        await self._check_due(sync.key, next(iter(statuses)))  # a standby reports no error either
        project = project_of(forge.provider, spec.repo, forge.api_url, spec.ref)
        login, context = await self._credentials(sync, forge), await self._context(sync)
        has_access = False
        for receipt, status in statuses.items():
            if receipt in progress.posted:
                continue
            if receipt not in progress.sentences:
                progress.sentences[receipt] = await self._sentence(sync, status)
            told = status._replace(message=progress.sentences[receipt])
            about = {"owner": sync.key.ref, "revision": short(status.revision)}
            try:
                async with self._turn(project, login):
                    await self._check_due(sync.key, receipt)
                    await post(project, login, context, told)
            except ForgeError as error:
                # It has just taken a newer one, so this commit is gone, as after a force-push.
                if not has_access or error.code not in NO_SUCH_COMMIT[project.provider]:
                    raise
                COMMIT_STATUSES.labels("dropped").inc()
                log.warning("a commit status is dropped", **about, cause=str(error))
            else:
                has_access = True
                COMMIT_STATUSES.labels("sent").inc()
                log.info("commit status posted", **about, state=status.state.value)
            progress.posted.add(receipt)

    @asynccontextmanager
    async def _turn(self, project: Project, login: Credentials) -> AsyncIterator[None]:
        account = self._accounts.setdefault((project.api, login.token), _Account())
        async with account.turn:
            if (wait := account.limited_until - self._clock.monotonic()) > 0:
                raise ForgeError(account.refusal, wait=wait)
            try:
                yield
            except ForgeError as error:
                account.refusal = str(error)
                account.limited_until = self._clock.monotonic() + error.wait
                raise

    async def _check_due(self, key: Key, receipt: str) -> None:
        try:
            if guard := self._cluster.client.guard:
                await guard()
        except ClusterError as error:
            raise _OutdatedError from error
        if not (sync := self._registry.served_owner(key)) or receipt not in by_receipt(sync):
            raise _OutdatedError

    async def _credentials(self, sync: Owner, forge: Forge) -> Credentials:
        own, key = self._cluster.acting_as(identity_of(sync)), forge.secret_ref.key(sync.key)
        try:
            data = await read_secret(own, sync, forge.secret_ref, _FIELD)
        except ApiError as error:
            raise ForgeError(f"cannot read {key}, named in {_FIELD}: {error}") from None
        return Credentials.from_secret(str(key), data)

    async def _context(self, sync: Owner) -> str:
        """A cluster is known by the UID of kube-system, which a confined daemon may not read."""
        if self._cluster_id is None:
            found = None
            with tolerating(403):
                if not self._cluster.cache.scope.namespace:
                    key = Key(*NAMESPACE.group_kind, "", "kube-system")
                    found = await self._cluster.client.get(NAMESPACES, key)
            self._cluster_id = dig_as(str, found, "metadata", "uid")
        return context_of(sync.key, self._cluster_id or sync.uid or "")

    async def _sentence(self, sync: Owner, status: CommitStatus) -> str:
        """`why` speaks of the present, so it explains only the failure that the GitSync has now."""
        is_present = (
            status.state is State.FAILURE
            and status.revision == sync.status.get("fetchedRevision")
            and sync.condition("Degraded").get("status") == "True"
            and not sync.status.get("fetchError")
        )
        if not is_present or self._explain is None:
            return status.message
        try:
            async with self._explaining, asyncio.timeout(_EXPLAIN_TIMEOUT):
                own = self._cluster.acting_as(identity_of(sync))
                sentence = await self._explain(own, self._cluster.client, sync)
        except (DriftmendError, TimeoutError) as error:
            cause = str(error) or "no answer in time"
            log.warning("cannot explain a failure", owner=sync.key.ref, cause=cause)
        except Exception as error:  # the commit must turn red all the same
            log.error("task crashed", task=f"explaining {sync.key}", exc_info=error)
        else:
            return self._without_secrets(sync, sentence) or status.message
        return status.message

    async def _record(self, sync: Owner, progress: _Progress, cause: str) -> bool:
        """Stores the receipts, and tells of a failure once. False if they are not stored."""
        cluster = self._cluster
        cause = cause and self._without_secrets(sync, cause)
        if cause and cause != _stored_error(sync):
            log.warning("cannot post a commit status", owner=sync.key.ref, cause=cause)
            await emit(cluster.client, sync, "CommitStatusFailed", cause, warning=True)
        delivery = {"posted": sorted(progress.posted)} | ({"error": cause} if cause else {})
        if delivery == sync.status.get(DELIVERY):
            return True
        patch: list[Json] = [
            {"op": "test", "path": "/metadata/uid", "value": sync.uid},
            {"op": "add", "path": f"/status/{DELIVERY}", "value": delivery},
        ]
        try:
            endpoint = await cluster.discovery.endpoint(sync.type)
            answer = await cluster.client.patch(endpoint, sync.key, patch, subresource="status")
        except ClusterError as error:
            log.warning("cannot record a commit status", owner=sync.key.ref, cause=str(error))
            return False
        cluster.cache.learn(answer)
        return True


class _OutdatedError(Exception):
    """Another process leads, or the status has changed. The next reconcile takes it up."""


def context_of(sync: Key, cluster_id: str) -> str:
    """The name of a GitSync's status among a commit's others. GitLab allows 255 characters."""
    name = sync.name if sync.namespace == SYSTEM_NAMESPACE else f"{sync.namespace}/{sync.name}"
    name = name if len(name) <= 200 else f"{name[:180]}-{_digest(name)}"
    return f"driftmend/{name}/{cluster_id[:8]}"


def by_receipt(sync: Owner) -> dict[str, CommitStatus]:
    """A receipt holds for one Git host, so a corrected address gets every status."""
    if not (forge := dig_as(dict, sync.spec, "commitStatus")):
        return {}
    repo = identity(dig_as(str, sync.spec, "repo"))
    place = [forge.get("provider"), forge.get("apiUrl"), repo]
    return {
        _digest([*place, each.revision, each.state.value, each.serial]): each
        for each in stored_statuses(sync)
    }


def _stored_receipts(sync: Owner) -> list[str]:
    return items_at(str, sync.status, DELIVERY, "posted")


def _stored_error(sync: Owner) -> str:
    return dig_as(str, sync.status, DELIVERY, "error")


def _digest(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()[:16]
