"""Whether a child works, by its own status.

Messages hold no counter that moves during a rollout: each change of one would cost a status write.
A custom resource's status may be any JSON at all, so no rule trusts the type of what it reads.
"""

from collections.abc import Callable
from dataclasses import dataclass

from driftmend.core.objects.identity import CRD, GroupKind, Json, Key
from driftmend.core.objects.paths import dig, dig_as

DEPLOYMENT = GroupKind("apps", "Deployment")
STATEFUL_SET = GroupKind("apps", "StatefulSet")
DAEMON_SET = GroupKind("apps", "DaemonSet")
JOB = GroupKind("batch", "Job")
WORKLOADS = frozenset({DEPLOYMENT, STATEFUL_SET, DAEMON_SET, JOB})


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str
    """In CamelCase, such as `ImagePullBackOff`."""
    message: str


@dataclass(frozen=True, slots=True)
class Health:
    available: bool | None = True
    """None until the child's controller has said."""
    waiting: str | None = None
    """What is under way."""
    failure: Failure | None = None
    has_pods: bool = False
    """It is not ready and has pods, which may know why."""

    @property
    def ready(self) -> bool:
        return bool(self.available) and not self.waiting and not self.failure


HEALTHY = Health()
UNREADABLE = "Unreadable"
"""The reason for an object that is past our limits, or whose status makes no sense."""
_UNSEEN = "its controller has not seen the change yet"
_ROLLING = "the rollout is under way"
_STARTING = "pods are not ready yet"


def health_of(manifest: Json) -> Health:
    if "deletionTimestamp" in manifest["metadata"]:
        return Health(False, "it is being deleted")
    return _RULES.get(Key.of(manifest).group_kind, _by_conditions)(manifest)


def condition(manifest: Json, name: str) -> Json:
    listed = dig_as(list, manifest, "status", "conditions")
    return next((found for found in listed if dig(found, "type") == name), {})


def _is(found: Json, status: str = "True") -> bool:
    return found.get("status") == status


def _failure(found: Json, default: str) -> Failure:
    return Failure(dig_as(str, found, "reason") or default, dig_as(str, found, "message"))


def _count(manifest: Json, name: str) -> int:
    return dig_as(int, manifest, "status", name)


def _is_behind(manifest: Json) -> bool:
    return _count(manifest, "observedGeneration") < int(manifest["metadata"].get("generation", 0))


def _deployment(manifest: Json) -> Health:
    wanted = manifest["spec"].get("replicas", 1)
    pods, updated, up = (
        _count(manifest, name) for name in ("replicas", "updatedReplicas", "availableReplicas")
    )
    available = wanted == 0 or (_is(condition(manifest, "Available")) and up > 0)
    if _is_behind(manifest):
        return Health(available, _ROLLING, has_pods=pods > 0)
    progress, refusal = condition(manifest, "Progressing"), condition(manifest, "ReplicaFailure")
    if _is(refusal):
        return Health(available, failure=_failure(refusal, "ReplicaFailure"))
    if progress.get("reason") == "ProgressDeadlineExceeded":
        return Health(available, failure=_failure(progress, ""), has_pods=pods > 0)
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


def job_failure(manifest: Json) -> Failure | None:
    failed = condition(manifest, "Failed")
    return _failure(failed, "JobFailed") if _is(failed) else None


def _job(manifest: Json) -> Health:
    if failure := job_failure(manifest):
        return Health(failure=failure)
    if _is(condition(manifest, "Complete")) or manifest["spec"].get("suspend"):
        return HEALTHY
    return Health(waiting="it has not finished", has_pods=_count(manifest, "active") > 0)


def _claim(manifest: Json) -> Health:
    phase = dig(manifest, "status", "phase")
    if phase == "Lost":
        return Health(False, failure=Failure("ClaimLost", "its volume is gone"))
    return HEALTHY if phase == "Bound" else Health(waiting="it is not bound to a volume")


def _service(manifest: Json) -> Health:
    balanced = dig(manifest, "spec", "type") == "LoadBalancer"
    if balanced and not dig(manifest, "status", "loadBalancer", "ingress"):
        return Health(waiting="its load balancer has no address")
    return HEALTHY


def _definition(manifest: Json) -> Health:
    if _is(names := condition(manifest, "NamesAccepted"), "False"):
        return Health(failure=_failure(names, "NamesNotAccepted"))
    established = _is(condition(manifest, "Established"))
    return HEALTHY if established else Health(waiting="it is not established")


def _pod(manifest: Json) -> Health:
    phase = dig(manifest, "status", "phase")
    if phase == "Failed":
        return Health(False, failure=_failure(manifest["status"], "PodFailed"))
    done = phase == "Succeeded" or _is(condition(manifest, "Ready"))
    return HEALTHY if done else Health(False, _STARTING)


def _by_conditions(manifest: Json) -> Health:
    """Our own kinds, and any other that follows kstatus. An object without a status is healthy."""
    ready, stated = condition(manifest, "Ready"), condition(manifest, "Available")
    for found in (ready, stated):
        if isinstance(found.get("status"), dict | list):
            message = f"the status of its {found['type']} condition is not True, False or Unknown"
            return Health(None, failure=Failure(UNREADABLE, message))
    available = {"True": True, "False": False}.get(stated.get("status", "True"))
    observed = dig(manifest, "status", "observedGeneration")
    if isinstance(observed, int) and _is_behind(manifest):
        return Health(available if observed > 0 else False, _UNSEEN)
    if _is(ready):
        return HEALTHY
    for name in ("Stalled", "Degraded"):
        if _is(found := condition(manifest, name)):
            return Health(available, failure=_failure(found, name))
    if ready or _is(condition(manifest, "Reconciling")):
        return Health(available, "it is not ready yet")
    return Health(False, "it is not available") if available is False else HEALTHY


_RULES: dict[GroupKind, Callable[[Json], Health]] = {
    DEPLOYMENT: _deployment,
    STATEFUL_SET: _stateful_set,
    DAEMON_SET: _daemon_set,
    JOB: _job,
    CRD.group_kind: _definition,
    GroupKind("", "PersistentVolumeClaim"): _claim,
    GroupKind("", "Service"): _service,
    GroupKind("", "Pod"): _pod,
}
