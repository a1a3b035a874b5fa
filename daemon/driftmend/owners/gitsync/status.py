"""The part of a status that only a GitSync has."""

from collections.abc import Iterable, Mapping

from driftmend.core.objects.health import Health
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.plan.gate import Gated
from driftmend.core.plan.plan import Plan
from driftmend.core.status.conditions import Findings, judge
from driftmend.core.status.suspended import held_otherwise, hides_a_change
from driftmend.core.wording import clip
from driftmend.owners.gitsync import history
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import Fetch, enforced_revision, recorded_kinds

MOST_FAILURES = 10


def fetched(sync: Owner, fetch: Fetch) -> Json:
    revision = fetch.revision or enforced_revision(sync)
    return {"fetchedRevision": revision, "fetchError": fetch.error and fetch.error.message}


def enforcing(sync: Owner, revision: str) -> Json:
    return {"enforcedRevision": revision, "enforcedSource": spec_of(sync).digest}


def before_applying(plan: Plan) -> Json:
    """What a crash must not lose: the kinds to look in, and the number of children so far."""
    sync = plan.owner
    steps = (step for step in plan.steps if step.key.group_kind not in plan.unread)
    wanted = (step.type for step in steps if not step.left_by)
    kinds = _kinds([*recorded_kinds(sync), *wanted])
    counts = sync.status.get("counts") or {}
    if plan.children and not sync.status.get("kinds"):  # left by an earlier GitSync of this name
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
    if revision is None or plan.problems or held_otherwise(plan, gated):
        return fields
    # The commit is applied in full. Only now is it certain that a kind has no child left.
    types = [live.type for live in plan.children.values()]
    types += (step.type for step in plan.steps if not step.left_by)
    fields |= {"revision": revision, "kinds": _kinds(types)}
    fields["counts"]["applied"] = sum(step.intent is not None for step in plan.steps)
    if stored.get("history") and judge(findings)[0].status and not hides_a_change(plan, gated):
        fields["history"] = history.was_ready(stored["history"], revision)
    return fields


def was_ready_at(sync: Owner, revision: str) -> bool:
    ready = sync.condition("Ready")
    current = ready.get("observedGeneration") == sync.generation
    return current and ready.get("status") == "True" and sync.status.get("revision") == revision


def _counts(plan: Plan, health: Mapping[Key, Health]) -> Json:
    sync, children = plan.owner, plan.children or {}
    ready = (
        key == sync.key or health.get(key, live.health).ready for key, live in children.items()
    )
    failed = {key for key, its in health.items() if its.failure}
    failed |= {step.key for step in plan.steps if step.problem}
    applied = dig(sync.status, "counts", "applied") or None
    return {
        "children": len(children),
        "ready": sum(ready),
        "failed": len(failed),
        "applied": applied,
    }


def _kinds(types: Iterable[Type]) -> list[str] | None:
    """One version of each kind: the last given."""
    return sorted(str(each) for each in {t.group_kind: t for t in types}.values()) or None
