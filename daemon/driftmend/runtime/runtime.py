"""The parts that a daemon and a single sync have in common, put together."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import structlog

from driftmend.concurrency import each, enter_together
from driftmend.controller.leader import Lease
from driftmend.controller.tasks import Background
from driftmend.controller.ticks import Ticker
from driftmend.core.objects.identity import GITSYNC
from driftmend.core.objects.lease import lease_key
from driftmend.engine import Engine
from driftmend.kube.cluster import Cluster, open_cluster
from driftmend.kube.errors import ClusterError
from driftmend.kube.installed import require_installed
from driftmend.kube.scope import Scope
from driftmend.metrics import API_REQUESTS
from driftmend.owners.gitsync.poller import Looks
from driftmend.reconcile.converge import Observer
from driftmend.reconcile.dispatch import Dispatcher
from driftmend.reconcile.pipeline import Pipeline
from driftmend.runtime.settings import Settings
from driftmend.source.git.repository import GitCache

log = structlog.get_logger()

_GRACE = 20
"""Seconds for the writes in flight to finish, within a pod's default 30."""


class Runtime:
    def __init__(
        self,
        settings: Settings,
        cluster: Cluster,
        engine: Engine,
        background: Background,
        observer: Observer,
        *,
        is_daemon: bool,
    ) -> None:
        self.settings = settings
        self.cluster = cluster
        """Its writes need no Lease. Those of the pipeline do."""
        self.engine = engine
        self.background = background
        self.ticker = Ticker()
        key = lease_key(settings.confined_to, settings.shard)
        self.lease = Lease(cluster.client, key, settings.lease_duration, is_daemon=is_daemon)
        self.term = 0
        """The term of the Lease that what we remember belongs to."""
        self.overtaken = asyncio.Event()
        """Somebody else took the Lease before this single sync did."""
        self._is_daemon = is_daemon
        self._claiming = asyncio.Lock()
        self._keeper: asyncio.Task[None] | None = None
        self._workers: list[asyncio.Task[None]] = []
        cluster.client.transport.on_reply = _count
        git = GitCache(settings.git_cache)
        self.pipeline = Pipeline(
            cluster.guarded(self._may_write), engine, git, observer, settings, is_daemon=is_daemon
        )
        self.looks = Looks(
            cluster.cache,
            self.pipeline.sources,
            background,
            self.ticker,
            settings.schedule,
            lambda key: self.dispatcher.wake(key),
        )
        self.dispatcher: Dispatcher = Dispatcher(
            cluster.cache,
            self.pipeline,
            self.looks,
            frozenset(engine.kinds),
            namespace=settings.namespace,
            timers=settings.watch,
        )

    async def load(self) -> None:
        """May be repeated, which also takes up a kind whose CRD was removed and is back."""
        kinds = [GITSYNC, *(kind.type for kind in self.engine.kinds.values())]
        if missing := [kind for kind in kinds if not self.cluster.cache.has_all(kind.group_kind)]:
            await require_installed(self.cluster.discovery, missing)
            await self.pipeline.planner.load()
            await each(missing, lambda kind: self.cluster.cache.track(kind, whole=True))
        if not self._workers:
            self._workers = [self.background.spawn(one.run()) for one in self.dispatcher.queues]

    async def start_afresh(self) -> None:
        """Another writer may have moved on, and what we remember would take the cluster back."""
        self.dispatcher.pause()
        await self.dispatcher.forget_all()
        await self.cluster.cache.refresh(everything=True)

    def keep_lease(self, on_change: Callable[[], None]) -> None:
        self._keeper = self._keeper or self.background.spawn(self.lease.keep(on_change))

    async def close(self) -> None:
        """Finishes the writes in flight, and only then lets the next leader in."""
        self.ticker.stop()
        for queue in self.dispatcher.queues:
            queue.close()
        if self._workers:
            await asyncio.wait(self._workers, timeout=_GRACE)
        await self.background.stop()
        await self.lease.release()

    async def _may_write(self) -> None:
        # A single sync takes the Lease only once it has something to write, and only if nobody
        # has had it since the sync began to read.
        if not self._is_daemon and not self.lease.is_held:
            async with self._claiming:
                if not self.lease.is_held and not self.overtaken.is_set():
                    await self._claim_if_untouched()
        # A pass that began in an earlier term must not go on in this one.
        if not self.lease.is_held or self.lease.term != self.term:
            raise ClusterError("this process does not hold the Lease, so it writes nothing")

    def _check_term(self) -> None:
        if self.lease.other or self.lease.term != self.term:
            self.overtaken.set()

    async def _claim_if_untouched(self) -> None:
        seen = self.lease.version
        await self.lease.look()
        if self.lease.version == seen and await self.lease.claim():
            self.term = self.lease.term
            self.keep_lease(self._check_term)
        else:
            self.dispatcher.pause()
            self.overtaken.set()


def _count(method: str, code: int) -> None:
    API_REQUESTS.labels(method, code).inc()


@asynccontextmanager
async def open_runtime(
    settings: Settings, observer: Observer, *, is_daemon: bool
) -> AsyncIterator[Runtime]:
    async with AsyncExitStack() as stack:
        background = Background()
        spawn = background.spawn if settings.watch else None
        engine, cluster = await enter_together(
            stack,
            settings.code.engine(),
            open_cluster(settings.target, spawn, Scope(settings.confined_to, settings.shard)),
        )
        for problem in engine.load_problems:
            log.error("a stack did not load", cause=str(problem))
        parts = Runtime(settings, cluster, engine, background, observer, is_daemon=is_daemon)
        stack.push_async_callback(parts.close)
        yield parts
