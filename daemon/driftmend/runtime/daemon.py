"""Runs for good: leads or stands by, ticks, and knows its own health."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import structlog

from driftmend.core.cron import parse_schedule
from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.core.objects.owner import Owner
from driftmend.kube.config import in_pod
from driftmend.kube.errors import ClusterError, is_passing
from driftmend.metrics import State
from driftmend.owners.gitsync.source import read_secret
from driftmend.reconcile.converge import Observer
from driftmend.runtime.notify import Notifier
from driftmend.runtime.runtime import Runtime, open_runtime
from driftmend.runtime.settings import Settings
from driftmend.runtime.triggers import send_trigger

log = structlog.get_logger()

_PULSE = parse_schedule("@every 5s")
_DEAD_SCHEDULER = 120
_DEAD_WATCH = 300
_STUCK_PASS = 1800
"""Seconds, and more than a pass can wait for Git."""


class Daemon:
    def __init__(self, parts: Runtime) -> None:
        self.cluster = parts.cluster
        self.dispatcher = parts.dispatcher
        self._parts = parts
        self._lease = parts.lease
        self._started = False
        self._pulse = time.monotonic()
        self._tick_failure: ClusterError | None = None
        self._failure: ClusterError | None = None
        self._checking: asyncio.Task[None] | None = None
        self._reloading: asyncio.Task[None] | None = None
        self._lease_changed = asyncio.Event()
        queues = dict(zip(("gitsyncs", "resources"), self.dispatcher.queues, strict=True))
        self.metrics = State(
            lambda: self._lease.is_held, lambda: {name: len(q) for name, q in queues.items()}
        )
        self.dispatcher.watchers.append(self.metrics)
        if url_file := parts.settings.notify_url_file:
            notifier = Notifier(url_file)
            parts.pipeline.status.listeners.append(notifier.tell)
            parts.background.spawn(notifier.run())

    def readiness_errors(self) -> list[str]:
        """Why the daemon cannot do its work at the moment. A restart would not help."""
        failures = [*self.cluster.cache.failures, self._tick_failure, self._lease.failure]
        found = sorted({str(failure) for failure in (*failures, self._failure) if failure})
        return found if self._started else ["still starting", *found]

    def liveness_errors(self, now: float) -> list[str]:
        """What only a restart can mend. `now` is on the monotonic clock."""
        found = [
            f"the watch on {kind} is dead" for kind in self.cluster.cache.silent(now - _DEAD_WATCH)
        ]
        if self._started and (
            now - self._pulse > _DEAD_SCHEDULER or not self._parts.ticker.running
        ):
            found.append("the scheduler is dead")
        for queue in self.dispatcher.queues:
            found += [
                f"the pass over {key} is stuck" for key in queue.begun_before(now - _STUCK_PASS)
            ]
        return found

    async def serve(
        self, stop: asyncio.Event, prepare: Callable[[], Awaitable[object]] | None = None
    ) -> None:
        """`prepare` runs once the cluster has answered, and before anything is reconciled."""
        stopped = asyncio.create_task(stop.wait())
        self._parts.background.spawn(self._run(prepare))
        await self._parts.background.beside(stopped)

    def is_hooked(self, key: Key) -> bool:
        return self._hooked(key) is not None

    async def webhook_secret(self, key: Key) -> bytes | None:
        sync = self._hooked(key)
        return (await read_secret(self.cluster, sync, "webhook")).get("token") if sync else None

    def look_now(self, key: Key) -> None:
        if self._lease.is_held:
            self._parts.looks.request(key)
        else:
            self._parts.background.spawn(self._pass_on(key))

    async def _pass_on(self, key: Key) -> None:
        try:
            await send_trigger(self.cluster, GITSYNC, key)
        except ClusterError as error:
            log.warning("cannot pass a webhook on to the leader", owner=key.ref, cause=str(error))

    def _hooked(self, key: Key) -> Owner | None:
        live = self.cluster.cache.get(key) if self.dispatcher.serves(key) else None
        sync = Owner.of(live.manifest) if live else None
        return sync if sync and sync.spec.get("webhook") else None

    async def _run(self, prepare: Callable[[], Awaitable[object]] | None) -> None:
        parts = self._parts
        await self._patiently(self._lease.look)
        before = self._lease.version
        await self._patiently(parts.load)
        if prepare:
            await self._patiently(prepare)
        await self._patiently(self._lease.look)
        untouched = self._lease.version == before
        await self._patiently(self._lease.claim)
        if untouched and self._lease.is_held:  # nobody has written since we began to load
            parts.term = self._lease.term
        parts.keep_lease(self._lease_changed.set)
        parts.ticker.set("tick", parts.settings.schedule, self._tick)
        parts.ticker.set("pulse", _PULSE, self._beat)
        parts.ticker.start()
        self._pulse, self._started = time.monotonic(), True
        while True:
            self._lease_changed.clear()
            if self._lease.is_held:
                await self._lead()
            else:
                self.dispatcher.pause()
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
                await asyncio.sleep(min(0.2 * 2 ** min(attempt, 10), 5))
            else:
                self._failure = None
                return

    async def _lead(self) -> None:
        parts, term = self._parts, self._lease.term
        if term != parts.term:
            await self._patiently(parts.start_afresh)
            parts.term = term
        self.dispatcher.resume()
        self.metrics.last_check = time.time()
        server = self.cluster.client.transport.server
        log.info("serving", cluster=server, schedule=str(parts.settings.schedule))

    async def _beat(self) -> None:
        self._pulse = time.monotonic()
        if self._reloading is None or self._reloading.done():
            self._reloading = self._parts.background.spawn(self._patiently(self._parts.load))

    async def _tick(self) -> None:
        if self._checking is None or self._checking.done():  # ticks never overlap
            self._checking = self._parts.background.spawn(self._check())

    async def _check(self) -> None:
        try:
            await self.cluster.cache.refresh()
        except ClusterError as error:
            log.error("tick failed", cause=str(error))
            self._tick_failure = error
        else:
            self._tick_failure = None
            log.debug("tick")
            self.metrics.last_check = time.time()
            self.dispatcher.check_all(thoroughly=self._parts.settings.heartbeat is not None)


@asynccontextmanager
async def open_daemon(settings: Settings, observer: Observer) -> AsyncIterator[Daemon]:
    async with open_runtime(settings, observer, is_daemon=True) as parts:
        yield Daemon(parts)
