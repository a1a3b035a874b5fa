"""When each GitSync looks for a new commit.

A look runs beside the queue, so that drift is still mended while a remote hangs.
"""

import asyncio
from collections.abc import Callable
from functools import partial

from driftmend.controller.tasks import Background
from driftmend.controller.ticks import Ticker
from driftmend.core.cron import Schedule, ScheduleError, parse_schedule
from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.kube.cache import Cache
from driftmend.owners.gitsync.source import Sources


class Looks:
    def __init__(
        self,
        cache: Cache,
        sources: Sources,
        background: Background,
        ticker: Ticker,
        default: Schedule,
        on_answer: Callable[[Key], None],
    ) -> None:
        self._cache = cache
        self._sources = sources
        self._background = background
        self._ticker = ticker
        self._default = default
        self._on_answer = on_answer
        self._under_way: dict[Key, asyncio.Task[None]] = {}
        self._once_more: set[Key] = set()

    def follow(self, sync: Owner) -> tuple[Problem, ...]:
        """Puts the GitSync on its schedule, or says why it has none."""
        expression = sync.spec.get("schedule") or self._default.expression
        try:
            schedule = parse_schedule(
                expression, sync.spec.get("timezone") or self._default.timezone
            )
        except ScheduleError as error:
            self._ticker.remove(sync.key.ref)
            return (Problem(Reason.INVALID_MANIFEST, str(error)),)
        self._ticker.set(sync.key.ref, schedule, partial(self._tick, sync.key))
        return ()

    def begin(self, sync: Owner, *, again: bool = False) -> None:
        if sync.key not in self._under_way:  # ticks never overlap
            self._under_way[sync.key] = self._background.spawn(self._look(sync, again))

    def request(self, key: Key) -> None:
        """A look that begins after now. One under way may have missed the push, so one follows."""
        if key in self._under_way:
            self._once_more.add(key)
        elif live := self._cache.get(key):
            self.begin(Owner.of(live.manifest))

    async def finished(self) -> None:
        while self._under_way:
            await asyncio.wait(list(self._under_way.values()))

    def forget(self, key: Key) -> None:
        self._ticker.remove(key.ref)
        self._once_more.discard(key)
        if task := self._under_way.pop(key, None):
            task.cancel()

    async def _tick(self, key: Key) -> None:
        if live := self._cache.get(key):
            self.begin(Owner.of(live.manifest))

    async def _look(self, sync: Owner, again: bool) -> None:
        await self._sources.of(sync).look(sync, again=again)
        del self._under_way[sync.key]
        self._on_answer(sync.key)
        if sync.key in self._once_more:
            self._once_more.remove(sync.key)
            self.request(sync.key)
