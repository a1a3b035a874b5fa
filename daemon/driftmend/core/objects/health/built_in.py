"""The health of Kubernetes' own kinds.

Messages hold no counter that moves during a rollout: each change of one would cost a status write.
"""

from collections.abc import Callable

from driftmend.core.objects.health.verdict import (
    HEALTHY,
    Failure,
    Health,
    condition,
    failure_in,
    is_set,
    troubled,
)
from driftmend.core.objects.identity import CRD, GroupKind, Json
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import dig, dig_as

DEPLOYMENT = GroupKind("apps", "Deployment")
STATEFUL_SET = GroupKind("apps", "StatefulSet")
DAEMON_SET = GroupKind("apps", "DaemonSet")
JOB = GroupKind("batch", "Job")
REPLICA_SETS = (GroupKind("apps", "ReplicaSet"), GroupKind("", "ReplicationController"))
WORKLOADS = frozenset({DEPLOYMENT, STATEFUL_SET, DAEMON_SET, JOB, *REPLICA_SETS})
POD = GroupKind("", "Pod")

_ROLLING = "the rollout is in progress"
_STARTING = "pods are not ready yet"


def _count(manifest: Json, name: str) -> int:
    return dig_as(int, manifest, "status", name)


def _is_behind(manifest: Json) -> bool:
    return _count(manifest, "observedGeneration") < int(manifest["metadata"].get("generation", 0))


def _deployment(manifest: Json) -> Health:
    wanted = manifest["spec"].get("replicas", 1)
    pods, updated, up = (
        _count(manifest, name) for name in ("replicas", "updatedReplicas", "availableReplicas")
    )
    available = wanted == 0 or (is_set(condition(manifest, "Available")) and up > 0)
    if _is_behind(manifest):
        return Health(available, _ROLLING, has_pods=pods > 0)
    progress, refusal = condition(manifest, "Progressing"), condition(manifest, "ReplicaFailure")
    if is_set(refusal):
        return Health(available, failure=failure_in(refusal, "ReplicaFailure"))
    if progress.get("reason") == "ProgressDeadlineExceeded":
        return Health(available, failure=failure_in(progress, ""), has_pods=pods > 0)
    if updated < wanted or pods > wanted or pods > updated or up < updated:
        paused = manifest["spec"].get("paused") and updated < wanted
        return Health(available, "the rollout is paused" if paused else _ROLLING, has_pods=pods > 0)
    return HEALTHY if available else Health(False, _ROLLING)


def _stateful_set(manifest: Json) -> Health:
    wanted = manifest["spec"].get("replicas", 1)
    pods, up = _count(manifest, "replicas"), _count(manifest, "availableReplicas")
    strategy = manifest["spec"].get("updateStrategy") or {}
    to_update = wanted - (dig(strategy, "rollingUpdate", "partition") or 0)
    rolling = strategy.get("type") != "OnDelete" and _count(manifest, "updatedReplicas") < to_update
    if _is_behind(manifest) or rolling or up < wanted or pods > wanted:
        # A StatefulSet states no minimum, and replaces one pod at a time.
        return Health(up >= max(wanted - 1, min(wanted, 1)), _ROLLING, has_pods=pods > 0)
    return HEALTHY


def _daemon_set(manifest: Json) -> Health:
    wanted, up = _count(manifest, "desiredNumberScheduled"), _count(manifest, "numberAvailable")
    on_delete = dig(manifest, "spec", "updateStrategy", "type") == "OnDelete"
    rolling = not on_delete and _count(manifest, "updatedNumberScheduled") < wanted
    if _is_behind(manifest) or rolling or up < wanted:
        return Health(up > 0, _ROLLING, has_pods=wanted > 0)
    return HEALTHY


def _replica_set(manifest: Json) -> Health:
    wanted = manifest["spec"].get("replicas", 1)
    pods, up = _count(manifest, "replicas"), _count(manifest, "availableReplicas")
    available = up >= min(wanted, 1)
    if not _is_behind(manifest) and is_set(refusal := condition(manifest, "ReplicaFailure")):
        return Health(available, failure=failure_in(refusal, "ReplicaFailure"))
    if _is_behind(manifest) or up < wanted or pods > wanted:
        return Health(available, _STARTING, has_pods=pods > 0)
    return HEALTHY


def job_failure(manifest: Json) -> Failure | None:
    failed = condition(manifest, "Failed")
    return failure_in(failed, "JobFailed") if is_set(failed) else None


def _job(manifest: Json) -> Health:
    if failure := job_failure(manifest):
        return Health(failure=failure)
    if is_set(condition(manifest, "Complete")) or manifest["spec"].get("suspend"):
        return HEALTHY
    return Health(waiting="it has not finished", has_pods=_count(manifest, "active") > 0)


def _claim(manifest: Json) -> Health:
    phase = dig(manifest, "status", "phase")
    if phase == "Lost":
        return Health(False, failure=Failure("ClaimLost", "its volume is gone"))
    if phase == "Bound":
        return HEALTHY
    name = annotation(manifest, "volume.beta.kubernetes.io/storage-class")
    name = name or dig_as(str, manifest, "spec", "storageClassName")
    is_needed = annotation(manifest, "volume.kubernetes.io/selected-node")
    is_needed = is_needed or dig(manifest, "spec", "volumeName")
    return Health(waiting="it is not bound to a volume", storage_class="" if is_needed else name)


def _service(manifest: Json) -> Health:
    balanced = dig(manifest, "spec", "type") == "LoadBalancer"
    given = dig(manifest, "status", "loadBalancer", "ingress")
    if balanced and not (given or dig(manifest, "spec", "externalIPs")):
        return Health(waiting="its load balancer has no address")
    return HEALTHY


def _autoscaler(manifest: Json) -> Health:
    for name in ("AbleToScale", "ScalingActive"):
        found = condition(manifest, name)
        if is_set(found, "False") and not _is_idle(failure := failure_in(found, "CannotScale")):
            return troubled(failure, found)
    return HEALTHY


def _is_idle(why: Failure) -> bool:
    """Its target is scaled to zero, or has no usage figures, as after each rollout."""
    lacks_figures = why.reason.endswith("ResourceMetric") and "missing request" not in why.message
    return lacks_figures or why.reason == "ScalingDisabled"


def _definition(manifest: Json) -> Health:
    if is_set(names := condition(manifest, "NamesAccepted"), "False"):
        return Health(failure=failure_in(names, "NamesNotAccepted"))
    established = is_set(condition(manifest, "Established"))
    return HEALTHY if established else Health(waiting="it is not established")


def _pod(manifest: Json) -> Health:
    phase = dig(manifest, "status", "phase")
    if phase == "Failed":
        return Health(False, failure=failure_in(manifest["status"], "PodFailed"))
    done = phase == "Succeeded" or is_set(condition(manifest, "Ready"))
    return HEALTHY if done else Health(False, _STARTING, has_pods=True)


BUILT_IN: dict[GroupKind, Callable[[Json], Health]] = {
    DEPLOYMENT: _deployment,
    STATEFUL_SET: _stateful_set,
    DAEMON_SET: _daemon_set,
    JOB: _job,
    CRD.group_kind: _definition,
    GroupKind("", "PersistentVolumeClaim"): _claim,
    GroupKind("", "Service"): _service,
    GroupKind("autoscaling", "HorizontalPodAutoscaler"): _autoscaler,
    POD: _pod,
    **dict.fromkeys(REPLICA_SETS, _replica_set),
}
