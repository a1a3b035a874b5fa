"""Gates a plan in the knowledge of what its deletes would do.

A survey costs lists, and a delete can be held for weeks. So what was found is remembered while it
holds a step, and is never trusted to allow one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from driftmend.core.backoff import Backoff
from driftmend.core.objects.identity import GroupKind, Key
from driftmend.core.plan.gate import Gated, Rules, gate
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.prune import is_meant_to_stay
from driftmend.core.plan.reach import Reach
from driftmend.kube.cluster import Cluster
from driftmend.planner.memory import Memory, Surveyed, version_of
from driftmend.planner.subject import KnownKind
from driftmend.planner.survey import Survey

_INTERVALS = Backoff(0.5, 60, 1.5)
"""Pods are not watched, so what they keep is asked about again."""


class Consequences:
    def __init__(self, cluster: Cluster, kinds: Mapping[GroupKind, KnownKind]) -> None:
        self.on_forbidden: Callable[[str], None] | None = None
        """If set, it is told of a list that this user may not make, which then holds nothing."""
        self._cluster = cluster
        self._kinds = kinds

    async def gated(
        self, plan: Plan, rules: Rules, memory: Memory, now: float
    ) -> tuple[Plan, Gated]:
        steps = [step for step in plan.steps if _would_delete(step, plan, rules)]
        earlier = memory.surveys
        memory.surveys = {step.key: earlier[step.key] for step in steps if step.key in earlier}
        if not steps:
            return plan, gate(plan, rules)
        survey = Survey(self._cluster, self._kinds, plan)
        known = {key for key, last in memory.surveys.items() if _holds(last, key, plan, now)}
        plan = await self._surveyed(
            plan, [s for s in steps if s.key not in known], survey, memory, now
        )
        gated = gate(plan, rules)
        if doubtful := [step for step in gated.allowed if step.key in known]:
            plan = await self._surveyed(plan, doubtful, survey, memory, now)
            gated = gate(plan, rules)
        return plan, gated

    async def _surveyed(
        self, plan: Plan, steps: Sequence[Step], survey: Survey, memory: Memory, now: float
    ) -> Plan:
        surveys = memory.surveys
        for step in steps:
            reach, last = self._excused(await survey.reach(step), survey), surveys.get(step.key)
            repeats = last.repeats + 1 if last and last.reach == reach else 0
            expires = now + _INTERVALS.delay(repeats) if reach.users else None
            surveys[step.key] = Surveyed(reach, _versions(step.key, reach, plan), repeats, expires)
        known = (
            replace(s, reach=surveys[s.key].reach) if s.key in surveys else s for s in plan.steps
        )
        return replace(plan, steps=tuple(known))

    def _excused(self, reach: Reach, survey: Survey) -> Reach:
        if self.on_forbidden is None or not survey.refusals:
            return reach
        forbidden = [kind for (kind, _), error in survey.refusals.items() if error.code == 403]
        for kind in forbidden:
            self.on_forbidden(kind.kind)
        return replace(reach, unseen="") if len(forbidden) == len(survey.refusals) else reach


def _would_delete(step: Step, plan: Plan, rules: Rules) -> bool:
    if step.is_prune:
        is_undecided = step.problem is not None and step.problem.is_wait
        return not is_undecided and not is_meant_to_stay(step, plan, rules.prune)
    return step.op is Op.REPLACE and step.live is not None and not step.runs_anew


def _holds(last: Surveyed, key: Key, plan: Plan, now: float) -> bool:
    is_recent = last.expires is None or now < last.expires
    return is_recent and last.versions == _versions(key, last.reach, plan)


def _versions(key: Key, reach: Reach, plan: Plan) -> tuple[str | None, ...]:
    """Of the children that a survey is about."""
    keys = {key, *(each for found in (*reach.users, *reach.takes) for each in found.lineage)}
    children = plan.children or {}
    return tuple(version_of(children[each]) for each in sorted(keys) if each in children)
