"""Children that are suspended one by one. They keep their owner from being Synced, but not Ready.

A child that is itself an owner is not among them: its suspension is about what lies below it.
"""

from collections.abc import Iterator

from driftmend.core.objects.annotations import SUSPEND
from driftmend.core.objects.identity import Key
from driftmend.core.plan.gate import Gated, Held, suspended
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.problems import Problem


def suspended_in(plan: Plan) -> frozenset[Key]:
    return frozenset(step.key for step in plan.steps if _is_suspended(plan, step))


def _is_suspended(plan: Plan, step: Step) -> bool:
    return step.live is not None and SUSPEND in step.live.controls and not plan.is_owner(step.key)


def held_otherwise(plan: Plan, gated: Gated) -> list[Held]:
    """The held steps, but for those of suspended children."""
    return [h for h in gated.held if not (h.is_suspended_itself and _is_suspended(plan, h.step))]


def without_drift(plan: Plan) -> Iterator[Problem]:
    """A suspension is told even while it holds nothing, or it would be forgotten."""
    for step in plan.steps:
        if step.live and step.op is Op.SAME and _is_suspended(plan, step):
            yield suspended(step.key, step.live.controls[SUSPEND], subject=step.key)


def hides_a_change(plan: Plan, gated: Gated) -> bool:
    """Whether a suspension keeps a change from a child. Then Ready does not show that it works."""
    return len(held_otherwise(plan, gated)) < len(gated.held)
