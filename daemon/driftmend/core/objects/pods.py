"""Which pods are a workload's, and why they do not come up.

A kubelet alternates between two or three states for one fault. Each fault has one wording here,
without the pod's name, so that a status does not change while the fault stays the same.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from driftmend.core.objects.health import Failure, condition
from driftmend.core.objects.identity import Json
from driftmend.core.objects.ownership import annotation, controller_of
from driftmend.core.objects.paths import dig, dig_as, dig_time

SCHEDULING_GRACE = timedelta(minutes=2)
"""Time for a cluster autoscaler to add a node."""

_REVISION = "deployment.kubernetes.io/revision"
_CONTAINERS = ("initContainerStatuses", "containerStatuses")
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
    if dig(pod, "status", "phase") in ("Succeeded", "Failed"):
        return None  # its controller has replaced it, or says itself that it gave up
    scheduled = condition(pod, "PodScheduled")
    if scheduled.get("reason") == "Unschedulable":
        since = dig_time(scheduled, "lastTransitionTime") or dig_time(
            pod, "metadata", "creationTimestamp"
        )
        if since and now - since >= SCHEDULING_GRACE:
            return Failure("Unschedulable", f"no node can run a pod: {scheduled.get('message')}")
    return next(filter(None, map(container_cause, containers_of(pod))), None)


def containers_of(pod: Json) -> list[Json]:
    """The status of each container, init containers first."""
    listed = (dig_as(list, pod, "status", name) for name in _CONTAINERS)
    return [found for statuses in listed for found in statuses if isinstance(found, dict)]


def container_cause(container: Json) -> Failure | None:
    name = f"container {container.get('name')}"
    waiting = dig_as(dict, container, "state", "waiting")
    reason = dig_as(str, waiting, "reason")
    if reason in _PULLING:
        return Failure("ImagePullBackOff", f"{name} cannot pull {container.get('image')}")
    if reason in _STUCK:
        return Failure(reason, f"{name}: {waiting.get('message', reason)}")
    ended = dig_as(dict, container, "state", "terminated")
    ended = ended or dig_as(dict, container, "lastState", "terminated")
    again = dig_as(int, container, "restartCount") > 1 and ended.get("exitCode")
    if reason == "CrashLoopBackOff" or (again and not container.get("ready")):
        if ended.get("reason") == "OOMKilled":
            return Failure("OOMKilled", f"{name} keeps running out of memory")
        code = f" with code {ended['exitCode']}" if "exitCode" in ended else ""
        return Failure("CrashLoopBackOff", f"{name} keeps exiting{code}")
    return None


def controller_uid(manifest: Json) -> str | None:
    controller = controller_of(manifest)
    return controller.uid if controller else None


def rollouts(deployment: Json, replica_sets: Iterable[Json]) -> dict[str | None, bool]:
    """For the uid of each ReplicaSet that is this Deployment's, whether it is the current one."""
    return {
        each["metadata"]["uid"]: annotation(each, _REVISION) == annotation(deployment, _REVISION)
        for each in replica_sets
        if controller_uid(each) == deployment["metadata"]["uid"]
    }


def selector_text(workload: Json) -> str:
    selector = dig(workload, "spec", "selector") or {}
    terms = [f"{name}={value}" for name, value in (selector.get("matchLabels") or {}).items()]
    return ",".join(sorted(terms + list(map(_term, selector.get("matchExpressions") or ()))))


def _term(expression: Json) -> str:
    name, operator = expression["key"], expression["operator"]
    if operator in ("In", "NotIn"):
        return f"{name} {operator.lower()} ({','.join(sorted(expression['values']))})"
    return f"{'!' if operator == 'DoesNotExist' else ''}{name}"
