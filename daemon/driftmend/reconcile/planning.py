"""Asks the kind and the planner in turn for one plan. The daemon and a preview both do so."""

from collections.abc import Sequence
from dataclasses import replace

from driftmend.core.plan.gate import Held, Rules, gate
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.core.wording import listing
from driftmend.planner.memory import Memory
from driftmend.planner.planner import Planner
from driftmend.planner.subject import Subject
from driftmend.reconcile.kind import Context, Desired


async def desired_of(context: Context) -> Desired:
    if context.fault:
        return Desired(Render(problems=(Problem(Reason.INVALID_MANIFEST, context.fault),)))
    return await context.kind.desired(context)


async def plan_for(
    planner: Planner, context: Context, desired: Desired, only_to_show: Memory | None = None
) -> Plan:
    """A plan that will not be applied is made with a memory of its own, `only_to_show`."""
    kind, render = context.kind, desired.render
    subject = _subject(context, only_to_show)
    wanted = {intent.type for intent in render.intents} if render and not render.problems else ()
    observed = await planner.observe(subject, wanted)
    render = render or await kind.render(context, observed.children)
    plan = await planner.plan(subject, render, observed)
    handover = await kind.handover(context, desired, plan)
    if handover.released:
        plan = await planner.plan(subject, render, observed, handover.released)
    return handover.applied_to(plan)


def _subject(context: Context, only_to_show: Memory | None = None) -> Subject:
    owner, kind = context.owner, context.kind
    # A blind create saves a read, but one that is bound to fail would be a write on each start.
    is_failing = owner.condition("Synced").get("status") == "False"
    read_first = only_to_show is not None or context.inherited.read_only or is_failing
    memory = only_to_show or context.state.memory
    return Subject(owner, context.target, memory, kind.child_kinds(owner), kind.adopts, read_first)


async def pending_steps(
    planner: Planner, context: Context, desired: Desired
) -> tuple[list[Problem], list[Held]]:
    """Why a newer revision waits, if one does, and the steps that it would take."""
    state = context.state
    if desired.waiting is None:
        state.pending_memory = None
        return [], []
    render, why = desired.waiting
    state.pending_memory = state.pending_memory or Memory()
    plan = await plan_for(planner, context, replace(desired, render=render), state.pending_memory)
    steps = would_be_taken(plan, context.kind.rules(context, desired))
    told = replace(why, message=f"{why.message}; {described(steps)}")
    return [told], [Held(step, why) for step in steps]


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
