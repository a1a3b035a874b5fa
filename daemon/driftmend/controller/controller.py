"""Calls a reconciler with a key, and acts on the result.

A key is reconciled when it is enqueued, when something that it read has changed, when its
`requeue_at` has come, and after a backoff if it failed. Nothing that one reconcile raises reaches
another key.
"""

import asyncio
from collections.abc import Callable, Collection, Iterable
from enum import Flag, auto
from typing import NamedTuple, Protocol

import structlog

from driftmend.controller.clock import Clock
from driftmend.controller.queue import WorkQueue
from driftmend.controller.reads import ReadIndex
from driftmend.core.backoff import Backoff
from driftmend.core.objects.identity import Key
from driftmend.core.record import record

log = structlog.get_logger()

_WORKERS = 32
_BACKOFF = Backoff(1, 300)
_BURST = 0.1
_SLACK = 0.01
"""Seconds by which a timer is late on purpose, so that the clock has surely passed its time."""


class Why(Flag):
    """Why a key is reconciled. The reasons of a key that waits in the queue add up."""

    CHANGED = 0
    """The object or one of its children has changed, or may have."""
    WOKEN = auto()
    """Something else has, so their versions do not tell whether there is work to do."""
    RETRY = auto()
    """What has failed is to be tried again."""


@record
class Result:
    requeue_at: float | None = None
    """When to reconcile again even if nothing changes, on the monotonic clock."""
    failed: bool = False
    """Retry after a backoff."""
    reads: frozenset[Key] = frozenset()
    """Reconcile again when one of these objects changes, appears or goes."""
    wakes: Collection[Key] = ()
    """Keys to reconcile now."""


class Reconciler(Protocol):
    async def reconcile(self, key: Key, why: Why) -> Result: ...


class Lane(NamedTuple):
    """A queue with workers of its own, so that slow keys in one never hold up another."""

    name: str
    spacing: float = 0.0
    """The least number of seconds between two reconciles of a key. Events meanwhile coalesce."""


class _Failing(NamedTuple):
    retries: int
    retry_at: float


class Controller:
    def __init__(
        self,
        reconciler: Reconciler,
        clock: Clock,
        lanes: Iterable[Lane],
        lane_of: Callable[[Key], Lane],
        *,
        timers: bool = True,
    ) -> None:
        """Without `timers`, neither a backoff nor `requeue_at` brings a key back."""
        self.is_active = False
        """While it is not, no reconcile begins and what is enqueued is ignored."""
        self.queues = {
            lane.name: WorkQueue(self._work, _WORKERS, lane.spacing, clock) for lane in lanes
        }
        self._reconciler = reconciler
        self._clock = clock
        self._lane_of = lane_of
        self._timers = timers
        self._reads = ReadIndex()
        self._why: dict[Key, Why] = {}
        self._failing: dict[Key, _Failing] = {}

    @property
    def is_idle(self) -> bool:
        return all(queue.is_idle for queue in self.queues.values())

    async def idle(self) -> None:
        while not self.is_idle:
            await asyncio.gather(*(queue.idle() for queue in self.queues.values()))

    def enqueue(self, key: Key, why: Why = Why.CHANGED, *, bulk: bool = False) -> None:
        """A `bulk` key waits behind every fresh change."""
        if self.is_active:
            if why:
                self._why[key] = why | self._why.get(key, Why.CHANGED)
            self._queue(key).add(key, bulk=bulk)

    def enqueue_soon(self, key: Key) -> None:
        """For news that comes in bursts, and that one reconcile can take in together."""
        if self.is_active:
            self._queue(key).add_soon(key, _BURST)

    def changed(self, key: Key) -> None:
        """Wakes whoever has read this object."""
        for reader in self._reads.changed(key):
            self.enqueue(reader, Why.WOKEN)

    def forget(self) -> None:
        """Drops what earlier results said. Each key that matters must be enqueued again."""
        self._reads, self._failing = ReadIndex(), {}

    def _queue(self, key: Key) -> WorkQueue[Key]:
        return self.queues[self._lane_of(key).name]

    async def _work(self, key: Key) -> None:
        why = self._why.pop(key, Why.CHANGED)
        if not self.is_active:
            return
        failing = self._failing.get(key)
        if failing and failing.retry_at <= self._clock.monotonic():
            why |= Why.RETRY
        with self._reads.recording(key) as changed_meanwhile:
            try:
                result = await self._reconciler.reconcile(key, why)
            except Exception:
                log.exception("pass crashed", owner=key.ref)
                result = Result(failed=True)
        self._reads.set(key, result.reads)
        if result.reads and not result.reads.isdisjoint(changed_meanwhile):
            self.enqueue(key, Why.WOKEN)
        for other in result.wakes:
            self.enqueue(other, Why.WOKEN)
        self._set_timer(key, result.requeue_at, self._retry_at(key, result, why))

    def _retry_at(self, key: Key, result: Result, why: Why) -> float | None:
        last = self._failing.pop(key, None)
        if not result.failed:
            return None
        # A reconcile that an event brought about was no retry, so the backoff stays as it is.
        if last is None or Why.RETRY in why:
            retries = last.retries + 1 if last else 0
            last = _Failing(retries, self._clock.monotonic() + _BACKOFF.delay(retries))
        self._failing[key] = last
        return last.retry_at

    def _set_timer(self, key: Key, *times: float | None) -> None:
        due = min((time for time in times if time is not None), default=None)
        if due is None or not self._timers:
            self._queue(key).add_later(key, None)
        else:
            self._queue(key).add_later(key, due - self._clock.monotonic() + _SLACK)
