"""When each GitSync fetches: on its schedule, on a webhook, and after a fetch that failed.

A fetch runs beside the queue, so that drift is still corrected while a remote hangs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from driftmend.controller.tasks import Background
from driftmend.controller.ticks import Ticker
from driftmend.core.cron import Schedule, ScheduleError, parse_schedule
from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.owners.gitsync.handover import Names
from driftmend.owners.gitsync.source import GitSource
from driftmend.owners.gitsync.spec import spec_of
from driftmend.reconcile.registry import Registry


@dataclass(slots=True)
class SyncState:
    """A GitSync's own part of its `OwnerState`."""

    source: GitSource
    fetch_again: bool = False
    peer_names: tuple[object, list[Names]] | None = None
    """What the other GitSyncs name, and for which situation they were asked."""


@dataclass(frozen=True, slots=True)
class Poller:
    registry: Registry
    new_source: Callable[[], GitSource]
    background: Background
    ticker: Ticker
    default: Schedule
    wake: Callable[[Key], None]

    def state_of(self, sync: Owner) -> SyncState:
        state = self.registry.state_of(sync)
        private: SyncState = state.private or SyncState(self.new_source())
        state.private = private
        return private

    def schedule(self, sync: Owner) -> Problem | None:
        """Puts the GitSync on its schedule, or says why it has none."""
        spec, default = spec_of(sync), self.default
        try:
            schedule = parse_schedule(
                spec.schedule or default.expression, spec.timezone or default.timezone
            )
        except ScheduleError as error:
            self.unschedule(sync.key)
            return Problem(Reason.INVALID_MANIFEST, str(error))
        self.ticker.set(sync.key.ref, schedule, partial(self._tick, sync.key))
        return None

    def unschedule(self, key: Key) -> None:
        self.ticker.remove(key.ref)

    def begin(self, sync: Owner, *, is_retry: bool = False) -> bool:
        """False if a fetch is under way, since they never overlap."""
        state = self.registry.state_of(sync)
        if state.task and not state.task.done():
            return False
        work = self._fetch(sync, self.state_of(sync), is_retry)
        state.task = self.background.detach(work, f"fetch for {sync.key}")
        return True

    def request(self, key: Key) -> None:
        """A fetch that begins after now. One under way may have missed the push."""
        if (sync := self.registry.served_owner(key)) and not self.begin(sync):
            self.state_of(sync).fetch_again = True

    async def _tick(self, key: Key) -> None:
        if sync := self.registry.served_owner(key):
            self.begin(sync)

    async def _fetch(self, sync: Owner, state: SyncState, is_retry: bool) -> None:
        await state.source.fetch(sync, is_retry=is_retry)
        self.wake(sync.key)
        while state.fetch_again and (newer := self.registry.served_owner(sync.key)):
            state.fetch_again = False
            await state.source.fetch(newer)
            self.wake(sync.key)
