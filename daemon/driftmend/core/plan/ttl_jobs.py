"""Jobs that their TTL removes. Their absence is no drift, and no recovery either."""

import hashlib

from driftmend.core.objects.health import JOB, Failure
from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.plan.plan import Op, Plan
from driftmend.core.render.intent import Intent, canonical
from driftmend.core.wording import clip


def job_hash(intent: Intent) -> str | None:
    """Stands for this very Job in a status, so a changed one runs again. None for all else."""
    if intent.key.group_kind != JOB:
        return None
    if dig(intent.manifest, "spec", "ttlSecondsAfterFinished") is None:
        return None
    # Only what it runs counts: a new label, such as another shard's, must not run it again.
    digest = hashlib.sha256(canonical(intent.manifest["spec"])).hexdigest()
    return f"{intent.key.ref}@{digest[:12]}"


def has_run(owner: Owner, intent: Intent) -> bool:
    return job_hash(intent) in (owner.status.get("startedJobs") or ())


def stored_failures(owner: Owner) -> dict[str | None, Failure]:
    """By receipt."""
    listed = owner.status.get("failedJobs") or ()
    return {entry["job"]: Failure(entry["reason"], entry["message"]) for entry in listed}


def job_fields(plan: Plan) -> Json:
    """What a status must keep of these Jobs for when they are gone."""
    endings = {
        name: step.live.health.failure if step.live else step.failure
        for step in plan.steps
        if step.intent and step.op is Op.SAME and (name := job_hash(step.intent))
    }
    # An older receipt goes only when nothing could bring its Job back by a mere retry.
    if plan.problems or plan.partial or any(step.op is not Op.SAME for step in plan.steps):
        stored = stored_failures(plan.owner)
        started = plan.owner.status.get("startedJobs") or ()
        endings = {name: stored.get(name) for name in started} | endings
    failed = [
        {"job": name, "reason": failure.reason, "message": clip(failure.message, 1024)}
        for name in sorted(endings)
        if (failure := endings[name])
    ]
    return {"startedJobs": sorted(endings) or None, "failedJobs": failed or None}
