"""Runs for good: leads or stands by, ticks, and knows its own health."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import structlog

from driftmend.controller.controller import Why
from driftmend.core.backoff import Backoff
from driftmend.core.cron import parse_schedule
from driftmend.engine.stamps import stamps
from driftmend.kube.config import in_pod
from driftmend.kube.errors import ClusterError, is_passing
from driftmend.reconcile.apply import Observer
from driftmend.runtime.commit_status import Explain
from driftmend.runtime.gauges import Gauges
from driftmend.runtime.notify import Notifier
from driftmend.runtime.reload import reload_on_change
from driftmend.runtime.runtime import Runtime, open_runtime
from driftmend.runtime.settings import Settings
from driftmend.runtime.webhooks import Webhooks

log = structlog.get_logger()

_BEAT = parse_schedule("@every 5s")
_OUTAGE = Backoff(0.2, 5)
_DEAD_SCHEDULER = 120
_DEAD_WATCH = 300
_STUCK_RECONCILE = 1800
"""Seconds, and more than a reconcile can wait for Git."""


class Daemon:
    def __init__(self, runtime: Runtime) -> None:
        self.cluster = runtime.cluster
        self.runtime = runtime
        self.metrics = Gauges(runtime)
        self.webhooks = Webhooks(runtime)
        self._clock = runtime.clock
        self._lease = runtime.lease
        self._started = False
        self._last_beat = self._clock.monotonic()
        self._tick_failure: ClusterError | None = None
        self._failure: ClusterError | None = None
        self._checking: asyncio.Task[None] | None = None
        self._reloading: asyncio.Task[None] | None = None
        self._lease_changed = asyncio.Event()
        self._stamps = stamps(runtime.engine.sources) if runtime.settings.reload else {}

    def readiness_errors(self) -> list[str]:
        """Why the daemon cannot do its work at the moment. A restart would not help."""
        failures = [*self.cluster.cache.failures, self._tick_failure, self._lease.failure]
        found = sorted({str(failure) for failure in (*failures, self._failure) if failure})
        return found if self._started else ["still starting", *found]

    def liveness_errors(self, now: float) -> list[str]:
        """What only a restart can fix. `now` is on the monotonic clock."""
        found = [
            f"the watch on {kind} is dead" for kind in self.cluster.cache.silent(now - _DEAD_WATCH)
        ]
        if self._started and (
            now - self._last_beat > _DEAD_SCHEDULER or not self.runtime.ticker.running
        ):
            found.append("the scheduler is dead")
        for queue in self.runtime.controller.queues.values():
            found += [
                f"the pass over {key} is stuck"
                for key in queue.begun_before(now - _STUCK_RECONCILE)
            ]
        return found

    async def serve(
        self, until: Awaitable[object], prepare: Callable[[], Awaitable[object]] | None = None
    ) -> None:
        """`prepare` runs once the cluster has answered, and before anything is reconciled."""
        self.runtime.background.spawn(self._run(prepare))
        await self.runtime.background.beside(until)

    async def _run(self, prepare: Callable[[], Awaitable[object]] | None) -> None:
        runtime = self.runtime
        await self._patiently(self._lease.read)
        before = self._lease.version
        await self._patiently(runtime.load)
        if prepare:
            await self._patiently(prepare)
        await self._patiently(self._lease.read)
        untouched = self._lease.version == before
        await self._patiently(self._lease.claim)
        if untouched and self._lease.is_held:  # nobody has written since we began to load
            runtime.term = self._lease.term
        runtime.keep_lease(self._lease_changed.set)
        runtime.ticker.set("tick", runtime.settings.schedule, self._tick)
        runtime.ticker.set("pulse", _BEAT, self._beat)
        runtime.ticker.start()
        if runtime.settings.reload:
            runtime.background.spawn(reload_on_change(runtime, self._stamps))
        self._last_beat, self._started = self._clock.monotonic(), True
        while True:
            self._lease_changed.clear()
            if self._lease.is_held:
                await self._lead()
            else:
                runtime.pause()
                log.info("standing by", leader=self._lease.other and self._lease.other.identity)
            await self._lease_changed.wait()

    async def _patiently(self, work: Callable[[], Awaitable[object]]) -> None:
        """Waits out an outage, since a pod that exits would only be restarted in a loop.

        A person at a terminal whose cluster has never answered is told at once.
        """
        for attempt in itertools.count():
            try:
                await work()
            except ClusterError as error:
                expected = self.cluster.client.transport.has_answered or in_pod()
                if not self._started and not (expected and is_passing(error)):
                    raise
                if str(error) != str(self._failure):
                    log.warning("waiting for the cluster", cause=str(error))
                self._failure = error
                await asyncio.sleep(_OUTAGE.delay(attempt))
            else:
                self._failure = None
                return

    async def _lead(self) -> None:
        runtime, term = self.runtime, self._lease.term
        if term != runtime.term:
            await self._patiently(runtime.start_afresh)
            runtime.term = term
        runtime.resume()
        self.metrics.last_check = self._clock.now().timestamp()
        server = self.cluster.client.transport.server
        log.info("serving", cluster=server, schedule=str(runtime.settings.schedule))

    async def _beat(self) -> None:
        self._last_beat = self._clock.monotonic()
        if self._reloading is None or self._reloading.done():
            reload = self._patiently(self.runtime.load)
            self._reloading = self.runtime.background.detach(reload, "loading the kinds")

    async def _tick(self) -> None:
        if self._checking is None or self._checking.done():  # ticks never overlap
            self._checking = self.runtime.background.detach(self._check(), "scheduled check")

    async def _check(self) -> None:
        try:
            await self.cluster.cache.refresh()
            has_new_fields = await self.runtime.crds.were_updated()
        except ClusterError as error:
            log.error("tick failed", cause=str(error))
            self._tick_failure = error
        else:
            self._tick_failure = None
            log.debug("tick")
            self.metrics.last_check = self._clock.now().timestamp()
            may_write = has_new_fields or self.runtime.settings.heartbeat is not None
            self.runtime.check_all(Why.WOKEN if may_write else Why.CHANGED)


@asynccontextmanager
async def open_daemon(
    settings: Settings, observer: Observer, explain: Explain | None = None
) -> AsyncIterator[Daemon]:
    async with AsyncExitStack() as stack:
        notifier = None
        if url_file := settings.notify_url_file:
            notifier = Notifier(url_file, tells_deployed=settings.notify_deployed)
            # It ends after the runtime, so it has the last statuses and does not hold the Lease.
            await stack.enter_async_context(notifier.outbox.sending())
        opening = open_runtime(settings, observer, explain, is_daemon=True)
        runtime = await stack.enter_async_context(opening)
        if notifier:
            runtime.status.listeners.append(notifier.tell)
            stack.callback(notifier.outbox.hurry)
        yield Daemon(runtime)
