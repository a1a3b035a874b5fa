"""Looks for what an unfinished replace has left behind. See `core/plan/orphans.py`."""

from collections.abc import Sequence

import structlog

from driftmend.core.objects.health import DEPLOYMENT
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.plan.orphans import is_orphan, makes_orphans, stored_orphaning, will_be_adopted
from driftmend.core.plan.plan import Op, Step
from driftmend.kube.endpoint import PODS, REPLICA_SETS
from driftmend.kube.errors import ApiError
from driftmend.planner.subject import Subject

log = structlog.get_logger()


async def orphan_steps(subject: Subject, steps: Sequence[Step]) -> list[Step]:
    """A delete for each orphan that nothing will adopt. It updates `memory.orphaning`."""
    memory, found = subject.memory, []
    unfinished = {step.key for step in steps if makes_orphans(step)}
    for workload in sorted((stored_orphaning(subject.owner) | memory.orphaning) - unfinished):
        # The cache may not know of a delete whose answer was lost.
        old = await subject.cluster.read(Type(f"{workload.group}/v1", workload.kind), workload)
        listed = await _candidates(subject, workload)
        orphans = [each for each in listed or () if is_orphan(each, workload, old)]
        if orphans or (old.deleting if old else listed is None):
            unfinished.add(workload)
        its = next((step for step in steps if step.key == workload), None)
        for live in (Live(each) for each in orphans if not will_be_adopted(each, its)):
            refusal = memory.steps[live.key].step.problem if live.key in memory.steps else None
            found.append(Step(Op.DELETE, live.key, live=live, problem=refusal, left_by=workload))
    memory.orphaning = frozenset(unfinished)
    return found


async def _candidates(subject: Subject, workload: Key) -> list[Json] | None:
    """None if they may not be listed."""
    endpoint = REPLICA_SETS if workload.group_kind == DEPLOYMENT else PODS
    try:
        return await subject.cluster.client.items(endpoint, workload.namespace)
    except ApiError as error:
        if not error.lacks_permission:
            raise
        log.warning(
            "cannot check for pods left by an unfinished replace",
            child=workload.ref,
            cause=str(error),
        )
        return None
