"""The part of a status that only a GitSync has."""

from collections.abc import Iterable

from driftmend.core.objects.identity import Json, Type
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.plan.gate import Gated, Rules, gate
from driftmend.core.plan.plan import Op, Plan
from driftmend.core.status.conditions import Findings, judge
from driftmend.core.wording import clip, listing
from driftmend.owners.gitsync.history import was_ready
from driftmend.owners.gitsync.stored import prune_guard, recorded_kinds

MOST_FAILURES = 10


def before_applying(plan: Plan) -> Json:
    """What a crash must not lose: the kinds to look in, and the number of children so far."""
    sync = plan.owner
    wanted = (step.type for step in plan.steps if step.key.group_kind not in plan.unread)
    kinds = _kinds([*recorded_kinds(sync), *wanted])
    counts = sync.status.get("counts") or {}
    if plan.children and not sync.status.get("kinds"):  # left by an earlier GitSync of this name
        counts = counts | {"applied": len(plan.children)}
    return {"kinds": kinds, "counts": counts or None}


def after_applying(plan: Plan, gated: Gated, findings: Findings, stored: Json) -> Json:
    """`stored` are the fields that this pass stored before applying."""
    sync, revision = plan.owner, stored.get("enforcedRevision")
    fields: Json = {
        "failures": [
            {"reason": problem.reason.value, "message": clip(str(problem), 1024)}
            for problem in findings.problems[:MOST_FAILURES]
        ]
        or None
    }
    if findings.health is None or plan.children is None:
        return fields
    complete = revision is not None and not plan.problems and not gated.held
    intended = sum(step.intent is not None for step in plan.steps)
    fields["counts"] = {
        "children": len(plan.children),
        "ready": sum(
            key == sync.key or findings.health.get(key, live.health).ready
            for key, live in plan.children.items()
        ),
        "failed": len(
            {key for key, health in findings.health.items() if health.failure}
            | {step.key for step in plan.steps if step.problem}
        ),
        "applied": intended if complete else dig(sync.status, "counts", "applied") or None,
    }
    if complete:
        # A kind is dropped only now, when it is certain that no child of it is left.
        types = [*(live.type for live in plan.children.values()), *(s.type for s in plan.steps)]
        fields |= {"revision": revision, "kinds": _kinds(types)}
        if revision and stored.get("history") and judge(findings)[0].status:
            fields["history"] = was_ready(stored["history"], revision)
    return fields


def was_ready_at(sync: Owner, revision: str | None) -> bool:
    ready = sync.condition("Ready")
    current = ready.get("observedGeneration") == sync.generation
    return current and ready.get("status") == "True" and sync.status.get("revision") == revision


def outlook(plan: Plan) -> str:
    """What a commit that waits would do."""
    kept = {step.key for step in gate(plan, Rules(prune_guard(plan.owner, None))).kept}
    doings = [
        f"{op.value} {listing(sorted(keys))}"
        for op in (Op.CREATE, Op.UPDATE, Op.REPLACE, Op.DELETE)
        if (
            keys := [str(step.key) for step in plan.steps if step.op is op and step.key not in kept]
        )
    ]
    details = [step.drift for step in plan.steps if step.changes][:3]
    return "; ".join([f"it would {', and '.join(doings) or 'change nothing'}", *details])


def _kinds(types: Iterable[Type]) -> list[str] | None:
    """One version of each kind: the last given."""
    return sorted(str(each) for each in {t.group_kind: t for t in types}.values()) or None
