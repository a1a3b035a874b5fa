"""Hands keys to a job: each key once however often it is added, and never twice at a time."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from driftmend.controller.clock import Clock

K = TypeVar("K", bound=Hashable)


class WorkQueue(Generic[K]):
    """`spacing` is the least time between two jobs for one key; additions meanwhile coalesce."""

    def __init__(
        self,
        job: Callable[[K], Awaitable[None]],
        workers: int,
        spacing: float = 0.0,
        clock: Clock | None = None,
    ) -> None:
        self._job = job
        self._workers = workers
        self._spacing = spacing
        self._clock = clock or Clock()
        self._urgent: OrderedDict[K, None] = OrderedDict()
        self._bulk: OrderedDict[K, None] = OrderedDict()
        self._busy: dict[K, bool] = {}
        """Keys in work or resting after it, and whether each was added again meanwhile."""
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._soon: dict[K, asyncio.TimerHandle] = {}
        self._running: dict[K, float] = {}
        self._closed = False
        self._wake = asyncio.Event()
        self._idle = asyncio.Event()
        self._idle.set()

    def __len__(self) -> int:
        return len(self._urgent) + len(self._bulk)

    @property
    def is_idle(self) -> bool:
        """Nothing is queued or in work. Keys that wait for a timer do not count."""
        return self._idle.is_set()

    def begun_before(self, moment: float) -> list[K]:
        """Keys in work since before then, on the monotonic clock."""
        return [key for key, began in self._running.items() if began < moment]

    async def idle(self) -> None:
        await self._idle.wait()

    def add(self, key: K, *, bulk: bool = False) -> None:
        """A fresh change goes ahead of every key that a bulk check has queued."""
        if self._closed:
            return
        if timer := self._soon.pop(key, None):
            timer.cancel()
        if key in self._busy:
            self._busy[key] = True
        elif not bulk:
            self._bulk.pop(key, None)
            self._urgent[key] = None
        elif key not in self._urgent:
            self._bulk[key] = None
        self._idle.clear()
        self._wake.set()

    def add_soon(self, key: K, delay: float) -> None:
        """Within `delay`, or with the next `add`. Until then the queue is not idle."""
        is_coming = self._busy.get(key) or key in self._urgent or key in self._soon
        if not (is_coming or self._closed):
            self._soon[key] = asyncio.get_running_loop().call_later(delay, self.add, key)
            self._idle.clear()

    def add_later(self, key: K, delay: float | None) -> None:
        """Replaces the key's timer. None only cancels it."""
        if timer := self._timers.pop(key, None):
            timer.cancel()
        if delay is not None:
            self._timers[key] = asyncio.get_running_loop().call_later(delay, self._due, key)

    def close(self) -> None:
        """Starts no more jobs; `run` returns once those in work are done."""
        self._closed = True
        self._wake.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as jobs:
            while not self._closed:
                while len(self) and len(self._running) < self._workers:
                    key, _ = (self._urgent or self._bulk).popitem(last=False)
                    self._busy[key] = False
                    self._running[key] = self._clock.monotonic()
                    jobs.create_task(self._work(key))
                self._wake.clear()
                await self._wake.wait()

    def _due(self, key: K) -> None:
        del self._timers[key]
        self.add(key)

    async def _work(self, key: K) -> None:
        try:
            await self._job(key)
        finally:
            del self._running[key]
            self._wake.set()
        if self._spacing:
            await asyncio.sleep(self._spacing)
        if self._busy.pop(key):
            self.add(key)
        if not (self._busy or self._soon or len(self)):
            self._idle.set()
