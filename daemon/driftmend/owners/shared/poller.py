"""When each owner fetches: on its schedule, on a webhook, and after a fetch that failed.

A fetch runs beside the queue, so that drift is still corrected while a remote hangs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from driftmend.controller.scheduler import Scheduler
from driftmend.controller.tasks import Background
from driftmend.core.cron import Schedule, ScheduleError, parse_schedule
from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.owners.shared.spec import shared_spec
from driftmend.reconcile.registry import Registry
from driftmend.reconcile.state import OwnerState


@dataclass(frozen=True, slots=True)
class Poller:
    registry: Registry
    background: Background
    scheduler: Scheduler
    default: Schedule
    wake: Callable[[Key], None]
    """For news of the source."""
    enqueue: Callable[[Key], None]
    """For work that has ended, which is no news."""

    def schedule(self, owner: Owner) -> Problem | None:
        """Puts the owner on its schedule, or says why it has none."""
        spec, default = shared_spec(owner), self.default
        try:
            schedule = parse_schedule(
                spec.schedule or default.expression, spec.timezone or default.timezone
            )
        except ScheduleError as error:
            self.unschedule(owner.key)
            return Problem(Reason.INVALID_MANIFEST, str(error))
        self.scheduler.set(owner.key.ref, schedule, partial(self._on_schedule, owner.key))
        return None

    def unschedule(self, key: Key) -> None:
        self.scheduler.remove(key.ref)

    def begin(self, owner: Owner, *, is_retry: bool = False) -> bool:
        """False if a fetch is under way, since they never overlap."""
        state = self.registry.state_of(owner)
        if state.task and not state.task.done():
            return False
        work = self._fetch(owner, state, is_retry)
        state.task = self.background.detach(work, f"fetch for {owner.key}")
        return True

    def request(self, key: Key) -> None:
        """A fetch that begins after now. One under way may have missed the push."""
        if (owner := self.registry.served_owner(key)) and not self.begin(owner):
            self.registry.state_of(owner).fetch_again = True

    async def _on_schedule(self, key: Key) -> None:
        if owner := self.registry.served_owner(key):
            self.begin(owner)

    async def _fetch(self, owner: Owner, state: OwnerState, is_retry: bool) -> None:
        kind = self.registry.kinds[owner.key.group_kind]
        await kind.fetch(owner, is_retry=is_retry)
        self.wake(owner.key)
        while state.fetch_again and (newer := self.registry.served_owner(owner.key)):
            state.fetch_again = False
            await kind.fetch(newer)
            self.wake(owner.key)
