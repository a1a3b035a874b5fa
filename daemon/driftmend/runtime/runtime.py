"""The only wiring: the parts that a daemon and a single sync have in common, put together."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

import structlog

from driftmend.concurrency import each, enter_together
from driftmend.controller.clock import Clock
from driftmend.controller.controller import Controller, Why
from driftmend.controller.leader import Lease
from driftmend.controller.scheduler import Scheduler
from driftmend.controller.tasks import Background
from driftmend.core.objects.identity import BUILT_IN_OWNERS, GroupKind, Key, Type
from driftmend.core.objects.lease import lease_key
from driftmend.core.objects.owner import Owner
from driftmend.engine.engine import Engine
from driftmend.kube.cluster import Cluster, open_cluster
from driftmend.kube.errors import ClusterError
from driftmend.kube.installed import require_installed, unavailable
from driftmend.kube.reads import Reads
from driftmend.kube.scope import Scope
from driftmend.metrics import API_REQUESTS
from driftmend.owners.chart.kind import ChartKind
from driftmend.owners.gitsync.kind import GitSyncKind
from driftmend.owners.shared.poller import Poller
from driftmend.owners.shared.references import References
from driftmend.owners.stack import StackKind
from driftmend.planner.autoscalers import AUTOSCALERS
from driftmend.planner.planner import Planner
from driftmend.planner.render import Renderer
from driftmend.reconcile.apply import Observer
from driftmend.reconcile.controls import inherited_by
from driftmend.reconcile.kind import OwnerKind
from driftmend.reconcile.pods import PodChecks
from driftmend.reconcile.reconciler import OwnerReconciler
from driftmend.reconcile.registry import Registry
from driftmend.reconcile.routing import route
from driftmend.reconcile.status import StatusWriter
from driftmend.runtime.commit_status import CommitStatuses, Explain
from driftmend.runtime.crds import CrdCheck
from driftmend.runtime.settings import Settings
from driftmend.source.git.repository import GitCache

log = structlog.get_logger()

_GRACE = 20
"""Seconds for the writes in flight to finish, within a pod's default 30."""
_POSTING_GRACE = 2
"""Seconds for a Git host to answer, so that the next leader does not post the same again."""
_SEEN_BY_EVERY_SHARD = frozenset({*BUILT_IN_OWNERS, *AUTOSCALERS})
"""They bear on the owners of any shard: by dependencies, handovers, suspension and replicas."""


class Runtime:
    def __init__(
        self,
        settings: Settings,
        cluster: Cluster,
        engine: Engine,
        background: Background,
        observer: Observer,
        explain: Explain | None,
        *,
        is_daemon: bool,
    ) -> None:
        self.settings = settings
        self.cluster = cluster
        """Its writes need no Lease. Those of the reconciler do."""
        self.engine = engine
        self.background = background
        self.clock = Clock()
        self.scheduler = Scheduler()
        key = lease_key(settings.confined_to, settings.shard)
        self.lease = Lease(cluster.client, key, settings.lease_duration, is_daemon=is_daemon)
        self.term = 0
        """The term of the Lease that the owners' states belong to."""
        self.overtaken = asyncio.Event()
        """Somebody else took the Lease before this single sync did."""
        self._is_daemon = is_daemon
        self._claiming = asyncio.Lock()
        self._keeper: asyncio.Task[None] | None = None
        self._unavailable: dict[GroupKind, str | None] = {}
        self._workers: list[asyncio.Task[None]] = []
        cluster.client.transport.on_reply = _count

        self.registry = registry = Registry(cluster.cache, settings.namespace)
        calls = (self._wake, lambda key: self.controller.enqueue(key))
        self.poller = Poller(registry, background, self.scheduler, settings.schedule, *calls)
        watch = background.detach if settings.watch else None
        self._reads = Reads(cluster, watch, lambda key: self.controller.changed(key))
        self._references = References(background if settings.watch else None, self._wake)
        self._program: dict[str, str] = {}
        for kind in (*self._built_in_kinds(), *self._stack_kinds()):
            registry.add(kind)
        self.status = StatusWriter(registry, settings.heartbeat, is_daemon=is_daemon)
        self.crds = CrdCheck(cluster, registry, self.status)
        self._planner = Planner(cluster, engine, registry.kinds, registry.memo_of)
        guarded = cluster.guarded(self._may_write)
        self.commit_statuses = CommitStatuses(
            guarded, registry, self._references, self.clock, explain
        )
        self.status.listeners += (self.commit_statuses.note, self._pass_up)
        background.spawn(self.commit_statuses.queue.run())
        self.pods = PodChecks(
            cluster.client, self.clock, background, self._wake, self._is_leading, settings.watch
        )
        parts = (guarded, registry, self._planner, self.status, self.pods)
        reconciler = OwnerReconciler(*parts, self.clock, observer, self._is_leading)
        self.controller: Controller = Controller(
            reconciler,
            self.clock,
            lanes={StackKind.lane, *(kind.lane for kind in registry.kinds.values())},
            lane_of=lambda key: registry.kinds.get(key.group_kind, StackKind).lane,
            timers=settings.watch,
        )
        cluster.cache.listeners.append(partial(route, cluster.cache, registry, self.controller))

    def _built_in_kinds(self) -> list[OwnerKind]:
        program, schedule = self._program, self.settings.schedule
        program |= self.engine.fingerprints
        if self._is_daemon:
            program |= {"schedule": str(schedule), "timezone": schedule.timezone}
        cluster, git = self.cluster, GitCache(self.settings.git_cache)
        renderer = Renderer(self.engine, cluster.discovery)
        references = self._references
        gitsyncs = GitSyncKind(
            cluster, git, renderer, self.poller, references, program, is_daemon=self._is_daemon
        )
        charts = ChartKind(
            cluster, git, renderer, gitsyncs, self.poller, references, is_daemon=self._is_daemon
        )
        return [gitsyncs, charts]

    def _stack_kinds(self) -> list[OwnerKind]:
        stacks = self.engine.kinds.values()
        served = (each for each in stacks if each.namespaced or not self.settings.confined_to)
        return [
            StackKind(each, self.engine, self._reads.get, partial(self._unstorable, each.type))
            for each in served
        ]

    def _unstorable(self, kind: Type) -> set[str]:
        return self.status.unstorable[kind.group_kind]

    async def reload(self) -> None:
        """Takes up the stacks and policies as their files are now. Raises for a fault in them."""
        former = await self.engine.reload()
        self.background.detach(former.retire(), "stopping the old workers")
        self._program |= self.engine.fingerprints
        stacks, kinds = self._stack_kinds(), self.registry.kinds
        for name in kinds.keys() - BUILT_IN_OWNERS - self.engine.kinds.keys():
            del kinds[name]
        for kind in stacks:
            self.registry.add(kind)
        try:
            await each(stacks, lambda kind: kind.load(self.cluster))
            await self.crds.check(stacks)
        finally:
            self.check_all(Why.WOKEN)

    async def load(self) -> None:
        """May be repeated, which also takes up a kind whose CRD was removed and is back."""
        cache, kinds = self.cluster.cache, self.registry.kinds.values()
        missing = [kind for kind in kinds if not cache.has_all(kind.type.group_kind)]
        if missing := [k for k in missing if not k.is_optional or await self._is_available(k)]:
            await require_installed(self.cluster.discovery, [kind.type for kind in missing])
            await self._planner.autoscalers.load()
            await each(missing, lambda kind: kind.load(self.cluster))
            await self.crds.check(missing)
            await asyncio.gather(
                each(missing, lambda kind: cache.track(kind.type, whole=True)),
                each([kind for kind in missing if kind.recallable()], self._load_children),
            )
        if not self._workers:
            queues = self.controller.queues.values()
            self._workers = [self.background.spawn(queue.run()) for queue in queues]

    async def _load_children(self, kind: OwnerKind) -> None:
        """Beside their owners, since listing is most of a restart."""
        cache, owners = self.cluster.cache, self.registry.kinds
        with suppress(ClusterError):  # each owner meets it again, and reports it
            if found := await cache.sample(kind.type):
                kinds = kind.child_kinds(Owner.of(found))
                await each([its for its in kinds if its.group_kind not in owners], cache.track)

    async def _is_available(self, kind: OwnerKind) -> bool:
        name, cause = kind.type.group_kind, await unavailable(self.cluster, kind.type)
        if cause and self._unavailable.get(name) != cause:
            hint = "`driftmend install` adds its CRD and the permissions"
            log.warning("a kind is not served", kind=name.kind, cause=cause, hint=hint)
        self._unavailable[name] = cause
        return cause is None

    def resume(self) -> None:
        self.controller.is_active = True
        self.check_all(Why.WOKEN)

    def pause(self) -> None:
        """No new reconcile begins until `resume`."""
        self.controller.is_active = False

    def check_all(self, why: Why = Why.CHANGED) -> None:
        """Enqueues every owner, and retries what has failed. A state without an owner then goes."""
        served = (live.key for live in self.registry.owners())
        for key in dict.fromkeys([*served, *self.registry.states]):
            self.controller.enqueue(key, why | Why.RETRY, bulk=True)

    async def start_afresh(self) -> None:
        """Another writer may have moved on, and what we remember would take the cluster back."""
        self.pause()
        await self.controller.idle()
        self.controller.forget()
        for key, state in list(self.registry.states.items()):
            if state.was_reconciled or state.private:  # else it only holds Jobs that we saw fail
                await self.registry.drop(key)
        await self.cluster.cache.refresh(everything=True)

    def keep_lease(self, on_change: Callable[[], None]) -> None:
        self._keeper = self._keeper or self.background.spawn(self.lease.keep(on_change))

    async def close(self) -> None:
        """Finishes the writes in flight, and only then lets the next leader in."""
        self.scheduler.stop()
        for queue in self.controller.queues.values():
            queue.close()
        if self._workers:
            await asyncio.wait(self._workers, timeout=_GRACE)
        await self.commit_statuses.finish(_POSTING_GRACE)
        await self.background.stop()
        await self.lease.release()

    def _pass_up(self, before: Owner, owner: Owner) -> None:
        """Those above may wait for it to take in a commit or new values.

        That can leave its own status, or that of its parent, as it was.
        """
        has_moved = owner.key.group_kind in BUILT_IN_OWNERS and before.status != owner.status
        if self._references.has_caught_up(owner.key) or has_moved:
            for key in inherited_by(owner, self.cluster.cache, self.registry.kinds).owners[:-1]:
                self._wake(key)

    def _wake(self, key: Key) -> None:
        self.controller.enqueue(key, Why.WOKEN)

    def _is_leading(self) -> bool:
        return self.controller.is_active

    async def _may_write(self) -> None:
        # A single sync takes the Lease only once it has something to write, and only if nobody
        # has had it since the sync began to read.
        if not self._is_daemon and not self.lease.is_held:
            async with self._claiming:
                if not self.lease.is_held and not self.overtaken.is_set():
                    await self._claim_if_untouched()
        # A reconcile that began in an earlier term must not go on in this one.
        if not self.lease.is_held or self.lease.term != self.term:
            raise ClusterError("this process does not hold the Lease, so it writes nothing")

    def _check_term(self) -> None:
        if self.lease.other or self.lease.term != self.term:
            self.overtaken.set()

    async def _claim_if_untouched(self) -> None:
        seen = self.lease.version
        await self.lease.read()
        if self.lease.version == seen and await self.lease.claim():
            self.term = self.lease.term
            self.keep_lease(self._check_term)
        else:
            self.pause()
            self.overtaken.set()


def _count(method: str, code: int) -> None:
    API_REQUESTS.labels(method, code).inc()


@asynccontextmanager
async def open_runtime(
    settings: Settings, observer: Observer, explain: Explain | None = None, *, is_daemon: bool
) -> AsyncIterator[Runtime]:
    async with AsyncExitStack() as stack:
        background = Background()
        spawn = background.spawn if settings.watch else None
        scope = Scope(settings.confined_to, settings.shard, _SEEN_BY_EVERY_SHARD)
        engine, cluster = await enter_together(
            stack, settings.code.engine(), open_cluster(settings.target, spawn, scope)
        )
        for problem in engine.load_problems:
            log.error("a stack did not load", cause=str(problem))
        runtime = Runtime(
            settings, cluster, engine, background, observer, explain, is_daemon=is_daemon
        )
        stack.push_async_callback(runtime.close)
        yield runtime
