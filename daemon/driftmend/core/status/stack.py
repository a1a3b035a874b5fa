"""The part of a status that only a stack's resource has."""

from collections.abc import Mapping
from dataclasses import replace

from driftmend.core.objects.health import WORKLOADS
from driftmend.core.objects.identity import Json
from driftmend.core.objects.live import Live
from driftmend.core.objects.pods import selector_text
from driftmend.core.plan.dependencies import applied_after
from driftmend.core.plan.plan import Plan
from driftmend.core.plan.ttl_jobs import job_results
from driftmend.core.render.generated import store_of
from driftmend.core.render.kind import Kind
from driftmend.core.status.remembered import Remembered


def resource_fields(plan: Plan, kind: Kind, ended_jobs: Mapping[str, Json]) -> Json:
    fields, before = scale_fields(plan) if kind.scale else {}, Remembered.stored(plan.owner.status)
    has_store = bool(plan.report.generated) and store_of(plan.owner.key) in (plan.children or {})
    now = Remembered(
        applied_after(plan, goes_on=False),
        job_results(plan, {**before.jobs, **ended_jobs}),
        before.has_generated or has_store,
        before.conditions if plan.problems else [each.type for each in plan.report.conditions],
    )
    if not plan.problems:
        # An output that is not known for now, as while its child is made again, keeps its value.
        earlier = plan.owner.status.get("outputs") or {} if plan.partial else {}
        outputs = {k: v for k, v in {**earlier, **plan.exports}.items() if v is not None}
        fields |= {**plan.report.status, "outputs": outputs or None}
    return fields | now.fields


def fields_before_apply(plan: Plan) -> Json:
    before, applied = Remembered.stored(plan.owner.status), applied_after(plan, goes_on=True)
    return replace(before, applied=applied).fields if applied != before.applied else {}


def scale_fields(plan: Plan) -> Json:
    """What `/scale` reports: the pods of the workload named as the owner, or else of the first."""
    if plan.children is None:
        return {}
    keys = [step.key for step in plan.steps if step.intent] or sorted(plan.children)
    candidates = [plan.children[k] for k in keys if k in plan.children and plan.runs_pods(k)]
    candidates.sort(key=lambda live: live.key.name != plan.owner.key.name)
    return _scale_of(candidates[0]) if candidates else {"replicas": 0, "readyReplicas": 0}


def _scale_of(workload: Live) -> Json:
    manifest = workload.manifest
    status = manifest.get("status") or {}
    native = workload.key.group_kind in WORKLOADS
    return {
        "replicas": status.get("replicas", 0),
        "readyReplicas": status.get("readyReplicas", 0),
        "selector": selector_text(manifest) if native else status.get("selector"),
    }
