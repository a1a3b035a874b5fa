"""What a status records of children that may be of any kind: the kinds, counts and revision."""

from collections.abc import Iterable, Mapping

from driftmend.core.objects.health import Health
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.plan.gate import Gated
from driftmend.core.plan.plan import Plan
from driftmend.core.status.conditions import Findings
from driftmend.core.status.schema import ROLLOUT, number, record, text, texts, typed
from driftmend.core.status.suspended import held_otherwise
from driftmend.core.wording import clip

MOST_FAILURES = 10

CHILDREN_STATUS = {
    "kinds": texts("The kinds that its children may have."),
    "counts": record(
        "Numbers of children.",
        children=number("Children that exist."),
        ready=number("Children that are healthy."),
        failed=number("Children that were refused or are failing."),
        applied=number("Children in `revision`. prune.maxPercent is a share of these."),
    ),
    "failures": typed(
        "array",
        f"The first {MOST_FAILURES} problems that block the sync.",
        items=record(
            "One failure.",
            reason=text("A reason of the Synced condition."),
            message=text("Where it failed, and why."),
        ),
    ),
    "rollout": ROLLOUT,
}


def recorded_kinds(owner: Owner) -> list[Type]:
    return [Type.parse(text) for text in owner.status.get("kinds") or ()]


def before_applying(plan: Plan) -> Json:
    """What a crash must not lose: the kinds to look in, and the number of children so far."""
    owner = plan.owner
    steps = (step for step in plan.steps if step.key.group_kind not in plan.unread)
    wanted = (step.type for step in steps if not step.left_by)
    kinds = _kinds([*recorded_kinds(owner), *wanted])
    counts = owner.status.get("counts") or {}
    if plan.children and not owner.status.get("kinds"):  # left by an earlier owner of this name
        counts = counts | {"applied": len(plan.children)}
    return {"kinds": kinds, "counts": counts or None}


def after_applying(plan: Plan, gated: Gated, findings: Findings, stored: Json) -> Json:
    """`stored` are the fields that this reconcile stored before applying."""
    failures = [
        {"reason": problem.reason.value, "message": clip(str(problem), 1024)}
        for problem in findings.problems[:MOST_FAILURES]
    ]
    fields: Json = {"failures": failures or None}
    if findings.health is None or plan.children is None:
        return fields
    revision = stored.get("enforcedRevision")
    fields["counts"] = _counts(plan, findings.health)
    awaits_hooks = plan.rollout is not None and bool(plan.rollout.awaited)
    if revision is None or plan.problems or awaits_hooks or held_otherwise(plan, gated):
        return fields
    # The revision is applied in full. Only now is it certain that a kind has no child left.
    types = [live.type for live in plan.children.values()]
    types += (step.type for step in plan.steps if not step.left_by)
    fields |= {"revision": revision, "kinds": _kinds(types)}
    fields["counts"]["applied"] = sum(step.intent is not None for step in plan.steps)
    return fields


def was_ready_at(owner: Owner, revision: str) -> bool:
    ready = owner.condition("Ready")
    current = ready.get("observedGeneration") == owner.generation
    return current and ready.get("status") == "True" and owner.status.get("revision") == revision


def _counts(plan: Plan, health: Mapping[Key, Health]) -> Json:
    owner, children = plan.owner, plan.children or {}
    ready = (
        key == owner.key or health.get(key, live.health).ready for key, live in children.items()
    )
    failed = {key for key, its in health.items() if its.failure}
    failed |= {step.key for step in plan.steps if step.problem}
    applied = dig(owner.status, "counts", "applied") or None
    return {
        "children": len(children),
        "ready": sum(ready),
        "failed": len(failed),
        "applied": applied,
    }


def _kinds(types: Iterable[Type]) -> list[str] | None:
    """One version of each kind: the last given."""
    return sorted(str(each) for each in {t.group_kind: t for t in types}.values()) or None
