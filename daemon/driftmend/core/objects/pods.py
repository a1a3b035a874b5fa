"""Which pods are a workload's, and why they do not come up.

A kubelet alternates between two or three states for one fault. Each fault has one wording here,
without the pod's name, so that a status does not change while the fault stays the same.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from driftmend.core.objects.health import STATEFUL_SET, Failure, condition
from driftmend.core.objects.health.verdict import is_unseen
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.ownership import annotation, controller_of
from driftmend.core.objects.paths import dig, dig_as, dig_time

SCHEDULING_GRACE = timedelta(minutes=2)
"""Time for a cluster autoscaler to add a node."""

_STABLE = timedelta(minutes=10)
"""After a run this long, a kubelet forgets a container's crashes."""
_SLACK = timedelta(seconds=5)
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
    return next(filter(None, (container_cause(each, now) for each in containers_of(pod))), None)


def containers_of(pod: Json) -> list[Json]:
    """The status of each container, init containers first."""
    listed = (dig_as(list, pod, "status", name) for name in _CONTAINERS)
    return [found for statuses in listed for found in statuses if isinstance(found, dict)]


def container_cause(container: Json, now: datetime) -> Failure | None:
    name = f"container {container.get('name')}"
    waiting = dig_as(dict, container, "state", "waiting")
    reason = dig_as(str, waiting, "reason")
    if reason in _PULLING:
        return Failure("ImagePullBackOff", f"{name} cannot pull {container.get('image')}")
    if reason in _STUCK:
        return Failure(reason, f"{name}: {waiting.get('message', reason)}")
    ended = dig_as(dict, container, "state", "terminated")
    ended = ended or dig_as(dict, container, "lastState", "terminated")
    if reason == "CrashLoopBackOff" or _is_between_back_offs(container, ended, now):
        if ended.get("reason") == "OOMKilled":
            return Failure("OOMKilled", f"{name} keeps running out of memory")
        code = f" with code {ended['exitCode']}" if "exitCode" in ended else ""
        return Failure("CrashLoopBackOff", f"{name} keeps exiting{code}")
    return None


def _is_between_back_offs(container: Json, ended: Json, now: datetime) -> bool:
    """A crash loop also passes through running and terminated. Old restarts are no crash loop."""
    again = dig_as(int, container, "restartCount") > 1 and ended.get("exitCode")
    if not again or container.get("ready") or dig(container, "state", "waiting") is not None:
        return False
    began, end = dig_time(ended, "startedAt"), dig_time(ended, "finishedAt")
    lasted = end - began if began and end else None
    if lasted is not None and lasted >= _STABLE:
        return False
    if (running := dig_time(container, "state", "running", "startedAt")) is None:
        return True
    if end is None or lasted is None or now - end >= _STABLE:
        return False
    return now - running < lasted + _SLACK  # it has not outlived its last run yet


def is_left_behind(pod: Json, workload: Json) -> bool:
    """A StatefulSet does not replace a pod of an old template while that pod is not ready."""
    if Key.of(workload).group_kind != STATEFUL_SET or is_unseen(workload):
        return False
    wanted = dig(workload, "status", "updateRevision")
    if not wanted or dig(pod, "metadata", "labels", "controller-revision-hash") in (wanted, None):
        return False
    ordinal = pod["metadata"]["name"].rpartition("-")[2]
    first = dig_as(int, workload, "spec", "ordinals", "start")
    first += dig_as(int, workload, "spec", "updateStrategy", "rollingUpdate", "partition")
    return ordinal.isdecimal() and int(ordinal) >= first  # one below the partition stays as it is


def workload_cause_among(pods: Sequence[Json], workload: Json, now: datetime) -> Failure | None:
    """What is wrong with the current template comes first."""
    if cause := cause_among((pod for pod in pods if not is_left_behind(pod, workload)), now):
        return cause
    for pod in sorted(pods, key=lambda each: each["metadata"]["name"]):
        if cause := cause_among([pod], now):
            remedy = f"delete Pod {pod['metadata']['name']}, which still has an old template"
            return Failure(cause.reason, f"{cause.message}; {remedy}")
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
    if workload.get("kind") == "ReplicationController":
        selector = {"matchLabels": selector}
    terms = [f"{name}={value}" for name, value in (selector.get("matchLabels") or {}).items()]
    return ",".join(sorted(terms + list(map(_term, selector.get("matchExpressions") or ()))))


def _term(expression: Json) -> str:
    name, operator = expression["key"], expression["operator"]
    if operator in ("In", "NotIn"):
        return f"{name} {operator.lower()} ({','.join(sorted(expression['values']))})"
    return f"{'!' if operator == 'DoesNotExist' else ''}{name}"
