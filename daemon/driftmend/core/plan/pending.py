"""What a revision that waits would do."""

from collections.abc import Sequence

from driftmend.core.plan.gate import Rules, gate
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.wording import listing


def would_be_taken(plan: Plan, rules: Rules) -> list[Step]:
    kept = {step.key for step in gate(plan, rules).kept}
    return [step for step in plan.steps if step.op is not Op.SAME and step.key not in kept]


def described(steps: Sequence[Step]) -> str:
    doings = [
        f"{op.value} {listing(sorted(names))}"
        for op in Op
        if (names := [str(step.key) for step in steps if step.op is op])
    ]
    details = [step.drift for step in steps if step.changes][:3]
    return "; ".join([f"it would {', and '.join(doings) or 'change nothing'}", *details])
