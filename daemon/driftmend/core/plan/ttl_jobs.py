"""Jobs that their TTL removes. Their absence is no drift, and no recovery either."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from driftmend.core.objects.health import JOB, Failure, condition
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.render.intent import Intent, canonical
from driftmend.core.render.quoted import quotable, scrubbed_failure
from driftmend.core.status.remembered import Remembered
from driftmend.core.wording import clip

TTL = "ttlSecondsAfterFinished"


def has_ttl(manifest: Json) -> bool:
    return Key.of(manifest).group_kind == JOB and dig(manifest, "spec", TTL) is not None


def job_hash(intent: Intent) -> str | None:
    """Stands for this very Job in a status, so a changed one runs again. None for all else."""
    if intent.key.group_kind != JOB or intent.hook or not has_ttl(intent.manifest):
        return None
    # Only what it runs counts: a new label, such as another shard's, must not run it again.
    digest = hashlib.sha256(canonical(intent.manifest["spec"])).hexdigest()
    return f"{intent.key.ref}@{digest[:12]}"


def has_run(owner: Owner, intent: Intent, last: Step | None) -> bool:
    """`last` is its step in the last plan: it may be gone before the status has recorded it."""
    if (name := job_hash(intent)) is None:
        return False
    was_seen = bool(last and last.op is Op.SAME and last.intent == intent)
    return was_seen or name in (owner.status.get("startedJobs") or ())


def with_failures(
    owner: Owner, steps: Sequence[Step], seen: Mapping[Key, Failure]
) -> tuple[Step, ...]:
    """The steps, with the failure of each Job that has failed and is gone."""
    stored = _stored_failures(owner)

    def noted(step: Step) -> Step:
        if not (step.has_expired and step.intent):
            return step
        return replace(step, failure=seen.get(step.key) or stored.get(job_hash(step.intent)))

    return tuple(map(noted, steps) if seen or stored else steps)


def result_of(job: Json) -> Json | None:
    """What a stack may still read of a Job once it is gone. None while it runs."""
    if not any(condition(job, name).get("status") == "True" for name in ("Complete", "Failed")):
        return None
    return {"uid": job["metadata"].get("uid"), "status": job["status"]}


def job_results(plan: Plan, known: Mapping[str, Json]) -> dict[str, Json]:
    live = {
        name: result_of(step.live.manifest)
        for step in plan.steps
        if step.intent and step.live and step.op is Op.SAME and (name := job_hash(step.intent))
    }
    found = {name: live.get(name, known.get(name)) for name in _endings(plan)}
    return {name: result for name, result in found.items() if result}


def as_it_ended(owner: Owner, intent: Intent, seen: Mapping[str, Json]) -> Live | None:
    """Stands in for a Job that is gone. One whose end nobody saw counts as having succeeded."""
    name = job_hash(intent) or ""
    result = seen.get(name) or Remembered.stored(owner.status).jobs.get(name)
    job = intent.manifest
    if result is None:
        if not has_run(owner, intent, None) or name in _stored_failures(owner):
            return None
        complete = [{"type": "Complete", "status": "True"}]
        result = {
            "status": {"succeeded": job["spec"].get("completions", 1), "conditions": complete}
        }
    version = hashlib.sha256(canonical(result)).hexdigest()
    job["metadata"] |= {"uid": result.get("uid", ""), "resourceVersion": version}
    return Live(job | {"status": result["status"]})


def job_fields(plan: Plan) -> Json:
    """What a status must keep of these Jobs for when they are gone."""
    endings = _endings(plan)
    failed = [
        {"job": name, "reason": failure.reason, "message": clip(failure.message, 1024)}
        for name in sorted(endings)
        if (failure := endings[name])
    ]
    return {"startedJobs": sorted(endings) or None, "failedJobs": failed or None}


def _endings(plan: Plan) -> dict[str, Failure | None]:
    endings = {
        name: _failure_of(plan, step.live) if step.live else step.failure
        for step in plan.steps
        if step.intent and step.op is Op.SAME and (name := job_hash(step.intent))
        if step.live or not step.skipped
    }
    # An older entry goes only when nothing could bring its Job back by a mere retry.
    if plan.problems or plan.partial or any(step.op is not Op.SAME for step in plan.steps):
        stored = _stored_failures(plan.owner)
        started = plan.owner.status.get("startedJobs") or ()
        return {name: stored.get(name) for name in started} | endings
    return endings


def _failure_of(plan: Plan, job: Live) -> Failure | None:
    failure = plan.health_of(job).failure
    return failure and scrubbed_failure(failure, quotable(job.manifest))


def _stored_failures(owner: Owner) -> dict[str | None, Failure]:
    listed = owner.status.get("failedJobs") or ()
    return {entry["job"]: Failure(entry["reason"], entry["message"]) for entry in listed}
