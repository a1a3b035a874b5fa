"""Skips the render of an owner whose stored status still holds. The daemon and a preview both do.

The render is put off, not dropped. Once something moves, the owner is first rendered as it stood,
since plans go by the last desired state: to name drift, and to correct it while a change waits.
"""

from driftmend.core.plan.plan import Op, Plan
from driftmend.core.status.stored import stored_omitted
from driftmend.core.status.verdict import MOST_READS, Basis, is_upheld, stored_reads
from driftmend.kube.errors import ApiError
from driftmend.planner.planner import Planner
from driftmend.reconcile.kind import Context


async def standing(planner: Planner, context: Context) -> Basis | None:
    """What the stored verdict rests on, if all of it is as it was."""
    owner, kind = context.owner, context.kind.recallable()
    if not (kind and (code := kind.code)) or context.fault or owner.deleting:
        return None
    if (keys := stored_reads(owner.status)) is None or stored_omitted(owner, "advisories"):
        return None
    observed = await planner.observe(context.subject())
    if observed.unread:
        return None
    children = observed.children
    try:
        reads = {k: children.get(k) or await kind.look_up(context, k) for k in keys}
    except ApiError:  # the render meets it too, and reports it
        return None
    basis = Basis(code, owner, context.inherited, children, planner.autoscalers, reads)
    return basis if is_upheld(basis) else None


def basis_of(context: Context, plan: Plan) -> Basis | None:
    """Of a plan that leaves nothing to do. None if it rests on more than a digest can cover."""
    kind, children = context.kind.recallable(), plan.children
    if not (kind and (code := kind.code)) or children is None:
        return None
    if (reads := kind.reads(context, children)) is None or len(reads) > MOST_READS:
        return None
    for step in plan.steps:
        is_watched = step.key in children or (step.has_expired and not step.skipped)
        if step.op is not Op.SAME or step.note or not is_watched:
            return None
    autoscaled = {step.key for step in plan.steps if step.autoscaled}
    return Basis(code, plan.owner, context.inherited, children, autoscaled, reads)


async def catch_up(context: Context) -> None:
    """Gives the planner the memory that it would have, had no render been skipped."""
    state, kind = context.state, context.kind.recallable()
    if kind and (stood := state.stood):
        # Other code may want something else, which must not pass for what is in force.
        render = await kind.render_as_it_stood(context, stood)
        if stood.code == kind.code:
            state.memory.assume(render, stood.children)
    state.stood = None
