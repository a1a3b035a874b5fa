"""Why a workload's pods do not come up.

A kubelet alternates between two or three states for one fault. Each fault has one wording here,
without the pod's name, so that a status does not change while the fault stays the same.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from driftmend.core.objects.health import Failure, condition
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig

SCHEDULING_GRACE = timedelta(minutes=2)
"""Time for a cluster autoscaler to add a node."""

_PULLING = ("ErrImagePull", "ImagePullBackOff")
_STUCK = (
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "InvalidImageName",
    "RunContainerError",
)


def cause_among(pods: Iterable[Json], now: datetime) -> Failure | None:
    causes = (cause_of(pod, now) for pod in pods if "deletionTimestamp" not in pod["metadata"])
    return min(filter(None, causes), key=lambda c: (c.reason, c.message), default=None)


def cause_of(pod: Json, now: datetime) -> Failure | None:
    status = pod.get("status") or {}
    if status.get("phase") in ("Succeeded", "Failed"):
        return None  # its controller has replaced it, or says itself that it gave up
    scheduled = condition(pod, "PodScheduled")
    if scheduled.get("reason") == "Unschedulable":
        since = scheduled.get("lastTransitionTime") or pod["metadata"]["creationTimestamp"]
        if now - datetime.fromisoformat(since) >= SCHEDULING_GRACE:
            return Failure("Unschedulable", f"no node can run a pod: {scheduled.get('message')}")
    containers = [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
    return next(filter(None, map(_container_cause, containers)), None)


def _container_cause(container: Json) -> Failure | None:
    name = f"container {container['name']}"
    waiting = dig(container, "state", "waiting") or {}
    reason = waiting.get("reason")
    if reason in _PULLING:
        return Failure("ImagePullBackOff", f"{name} cannot pull {container.get('image')}")
    if reason in _STUCK:
        return Failure(reason, f"{name}: {waiting.get('message', reason)}")
    ended = dig(container, "state", "terminated") or dig(container, "lastState", "terminated") or {}
    again = container.get("restartCount", 0) > 1 and ended.get("exitCode")
    if reason == "CrashLoopBackOff" or (again and not container.get("ready")):
        if ended.get("reason") == "OOMKilled":
            return Failure("OOMKilled", f"{name} keeps running out of memory")
        code = f" with code {ended['exitCode']}" if "exitCode" in ended else ""
        return Failure("CrashLoopBackOff", f"{name} keeps exiting{code}")
    return None
