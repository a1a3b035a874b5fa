"""Plans, gates and applies one owner's children, wave by wave, until no step is left to run."""

import time
from collections.abc import Awaitable, Callable, Container
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from driftmend.core.objects.annotations import HOLD, inherited_controls
from driftmend.core.objects.identity import GroupKind, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan import flapping
from driftmend.core.plan.flapping import Flapping
from driftmend.core.plan.gate import Gated, Rules, gate
from driftmend.core.plan.order import FOUNDATIONS, next_wave
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.kube.cluster import Cluster
from driftmend.planner.lineage import standing_of
from driftmend.planner.planner import Planner
from driftmend.reconcile.apply import Applier
from driftmend.reconcile.status import SupersededError

_TRIES = 5
"""Of one child in one pass. A conflict costs a try."""

Observer = Callable[[Owner, Step], None]


class Converged(NamedTuple):
    plan: Plan
    """The last one, which shows how things stand."""
    gated: Gated
    applied: list[Step]


class Converger:
    def __init__(
        self, cluster: Cluster, planner: Planner, kinds: Container[GroupKind], observer: Observer
    ) -> None:
        self._cluster = cluster
        self._planner = planner
        self._kinds = kinds
        self._observer = observer
        self._fights: dict[Key, dict[Key, Flapping]] = {}

    async def converge(
        self,
        owner: Owner,
        rules: Rules,
        files: Render | None,
        prepare: Callable[[Plan], Awaitable[Owner]],
    ) -> Converged:
        """`prepare` runs before the first write to a child, and returns the owner to go on with."""
        tries: dict[Key, int] = {}
        editors: dict[Key, tuple[str, ...]] = {}
        done: list[Step] = []
        go_on = self._sentry(owner)
        while True:
            plan = await self._planner.plan(owner, rules.inherited, files)
            plan = self._with_stand_offs(plan, tries)
            gated = gate(plan, rules)
            if not (wave := next_wave(gated.allowed)):
                return Converged(self._with_fights(plan), gated, done)
            if not tries:
                owner = await prepare(plan)
            for step in wave:
                tries[step.key] = tries.get(step.key, 0) + 1
                editors[step.key] = step.editors or editors.get(step.key, ())
            # A try that took a hand edit over and then met a conflict has erased who made it.
            wave = [replace(step, editors=editors[step.key]) for step in wave]
            applier = Applier(self._cluster, self._planner, owner)
            applied = await applier.apply(wave, go_on, partial(self._note, owner))
            done += applied
            if any(step.key.group_kind in FOUNDATIONS for step in applied):
                self._planner.retry(owner.key)  # the server may now accept what it refused

    def resumes_at(self, owner: Key) -> float | None:
        """When the earliest stand-off ends, on the monotonic clock."""
        now = time.monotonic()
        ongoing = [fight for fight in self._fights.get(owner, {}).values() if fight.problem]
        ends = (end for fight in ongoing for end in (fight.resumes_at, fight.ends_at))
        return min((end for end in ends if end > now), default=None)

    def forget(self, owner: Key) -> None:
        self._fights.pop(owner, None)

    def _sentry(self, owner: Owner) -> Callable[[], None]:
        """Stops a long pass as soon as its owner is suspended, rolled back, moved or deleted."""
        cache, seen = self._cluster.cache, owner.resource_version

        def steering(one: Owner) -> tuple[object, ...]:
            return (
                one.uid,
                one.deleting,
                one.shard,
                one.annotation(HOLD),
                inherited_controls(one.manifest),
            )

        def check() -> None:
            nonlocal seen
            live = cache.get(owner.key)
            if live is None or (
                live.resource_version != seen
                and steering(Owner.of(live.manifest)) != steering(owner)
            ):
                raise SupersededError
            seen = live.resource_version
            if not owner.deleting and standing_of(owner, cache, self._kinds).read_only:
                raise SupersededError

        return check

    def _with_fights(self, plan: Plan) -> Plan:
        """A mend after a pause is no recovery until it has held."""
        ongoing, now = self._fights.get(plan.owner.key, {}), time.monotonic()
        unsettled = [f.problem for f in ongoing.values() if f.problem and now < f.ends_at]
        return replace(plan, problems=(*plan.problems, *unsettled)) if unsettled else plan

    def _with_stand_offs(self, plan: Plan, tries: dict[Key, int]) -> Plan:
        ongoing, now = self._fights.get(plan.owner.key, {}), time.monotonic()

        def checked(step: Step) -> Step:
            if step.op is Op.SAME or step.problem:
                return step
            if tries.get(step.key, 0) >= _TRIES:
                message = f"{step.key} changed {_TRIES} times while it was being applied"
                return replace(step, problem=Problem(Reason.APPLY_FAILED, message))
            if fight := flapping.undone(ongoing.pop(step.key, None), step, now):
                ongoing[step.key] = fight
                if now < fight.resumes_at:
                    ongoing[step.key] = replace(fight, problem=flapping.backoff_problem(step))
                    return replace(step, problem=ongoing[step.key].problem)
            return step

        return replace(plan, steps=tuple(map(checked, plan.steps)))

    def _note(self, owner: Owner, step: Step) -> None:
        self._observer(owner, step)
        if step.op is Op.DELETE:
            self._fights.get(owner.key, {}).pop(step.key, None)
        elif owner.condition("Synced"):
            ongoing = self._fights.setdefault(owner.key, {})
            ongoing[step.key] = flapping.mended(ongoing.get(step.key), step, time.monotonic())
