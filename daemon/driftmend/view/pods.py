"""A pod in a few words."""

from datetime import UTC, datetime

from driftmend.core.objects.health import health_of
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig
from driftmend.core.objects.pods import cause_of, containers_of
from driftmend.view.rows import State

LONG_AFTER = datetime.max.replace(tzinfo=UTC)
"""A status gives the scheduler time before it calls a pod stuck. A person wants to know now."""


def pod_state(pod: Json) -> tuple[State, str, str]:
    """Its state, a reason and a message."""
    if "deletionTimestamp" in pod["metadata"]:
        return State.PROGRESSING, "Terminating", ""
    if cause := cause_of(pod, LONG_AFTER):
        return State.DEGRADED, cause.reason, cause.message
    health = health_of(pod)
    if health.failure:
        ends = (dig(container, "state", "terminated") or {} for container in containers_of(pod))
        if end := next((end for end in ends if end.get("exitCode")), None):
            reason = "OOMKilled" if end.get("reason") == "OOMKilled" else "Error"
            return State.DEGRADED, reason, f"a container exited with code {end['exitCode']}"
        return State.DEGRADED, health.failure.reason, health.failure.message
    if health.ready:
        return State.READY, "", ""
    waits = (dig(container, "state", "waiting", "reason") for container in containers_of(pod))
    phase = dig(pod, "status", "phase") or "Pending"
    return State.PROGRESSING, next(filter(None, waits), phase.replace("Running", "NotReady")), ""
