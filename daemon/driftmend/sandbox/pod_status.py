"""What the simulated node reports about a Pod. No container ever runs."""

import ipaddress
import zlib

from driftmend.core.objects.identity import Json

_POD_NETWORK = ipaddress.ip_network("10.128.0.0/9")
_LISTS = {"initContainers": "initContainerStatuses", "containers": "containerStatuses"}
_INITIALIZING: Json = {"reason": "PodInitializing"}
_REPORTED = "Reported by the sandbox's simulated node; no container runs."
_WAITS = "The sandbox's simulated node waits: "

Lacks = dict[str | None, str]
"""What each container lacks for its environment, and under None what the volumes lack."""


def settled(pod: Json) -> bool:
    """Whether the status already speaks of the Pod's images. One set by hand is then kept."""
    status = pod.get("status", {})
    if status.get("phase") in ("Succeeded", "Failed") or pod["spec"].get("schedulingGates"):
        return True
    return _names_its_images(pod) and not status.get("message", "").startswith(_WAITS)


def says_the_same(pod: Json, status: Json) -> bool:
    return _names_its_images(pod) and pod["status"].get("message") == status["message"]


def unschedulable(reason: str, now: str) -> Json:
    condition = _condition("PodScheduled", "Unschedulable", now)
    return {"conditions": [condition | {"message": f"0/1 nodes are available: {reason}."}]}


def status_of(pod: Json, lacks: Lacks, now: str) -> Json:
    inits, mains = pod["spec"].get("initContainers", []), pod["spec"]["containers"]
    faults = {each["name"]: _fault(each, lacks) for each in inits + mains}
    initialized = not any(faults[each["name"]] for each in inits)
    started = not any(faults.values())
    owners = pod["metadata"].get("ownerReferences", [])
    done = started and any(owner["kind"] == "Job" for owner in owners)

    init_statuses = []
    blocked = _INITIALIZING if None in lacks and inits else None
    for container in inits:
        fault = faults[container["name"]]
        is_sidecar = container.get("restartPolicy") == "Always"
        init_statuses.append(_container(container, now, blocked or fault, done or not is_sidecar))
        blocked = _INITIALIZING if fault else blocked

    unready = None if started and not done else "PodCompleted" if done else "ContainersNotReady"
    address = str(_POD_NETWORK[zlib.crc32(pod["metadata"]["uid"].encode()) % 2**23])
    return {
        "phase": "Succeeded" if done else "Running" if started else "Pending",
        "message": _WAITS + "; ".join(lacks.values()) if lacks else _REPORTED,
        "startTime": now,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": [
            _condition("PodScheduled", None, now),
            _condition("Initialized", None if initialized else "ContainersNotInitialized", now),
            _condition("ContainersReady", unready, now),
            _condition("Ready", unready, now),
        ],
        "initContainerStatuses": init_statuses,
        "containerStatuses": [
            _container(each, now, blocked or faults[each["name"]], done) for each in mains
        ],
    }


def _fault(container: Json, lacks: Lacks) -> Json | None:
    """Why a container waits. A kubelet mounts, then pulls, then makes the environment."""
    if None in lacks:
        return {"reason": "ContainerCreating"}
    if (image := container["image"]).partition("@")[0].endswith(":missing"):
        message = f'Back-off pulling image "{image}": ErrImagePull: not found (simulated)'
        return {"reason": "ImagePullBackOff", "message": message}
    if lack := lacks.get(container["name"]):
        return {"reason": "CreateContainerConfigError", "message": lack}
    return None


def _container(container: Json, now: str, waiting: Json | None, done: bool) -> Json:
    state: Json
    if waiting:
        state = {"waiting": waiting}
    elif done:
        times = {"startedAt": now, "finishedAt": now}
        state = {"terminated": {"exitCode": 0, "reason": "Completed", **times}}
    else:
        state = {"running": {"startedAt": now}}
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "state": state,
        "ready": "running" in state,
        "started": "running" in state,
        "restartCount": 0,
    }


def _condition(name: str, why_not: str | None, now: str) -> Json:
    status = {"status": "False", "reason": why_not} if why_not else {"status": "True"}
    return {"type": name, "lastTransitionTime": now, **status}


def _names_its_images(pod: Json) -> bool:
    return all(
        _images(pod["spec"].get(containers, [])) == _images(pod.get("status", {}).get(statuses, []))
        for containers, statuses in _LISTS.items()
    )


def _images(containers: list[Json]) -> dict[str, str]:
    return {container["name"]: container["image"] for container in containers}
