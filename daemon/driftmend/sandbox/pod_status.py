"""What the simulated node reports about a Pod. No container ever runs."""

import ipaddress
import zlib

from driftmend.core.objects.identity import Json

_POD_NETWORK = ipaddress.ip_network("10.128.0.0/9")
_LISTS = {"initContainers": "initContainerStatuses", "containers": "containerStatuses"}


def settled(pod: Json) -> bool:
    """Whether the status already speaks of the Pod's images. One set by hand is then kept."""
    status = pod.get("status", {})
    if status.get("phase") in ("Succeeded", "Failed") or pod["spec"].get("schedulingGates"):
        return True
    return all(
        _images(pod["spec"].get(containers, [])) == _images(status.get(statuses, []))
        for containers, statuses in _LISTS.items()
    )


def status_of(pod: Json, now: str) -> Json:
    inits, mains = pod["spec"].get("initContainers", []), pod["spec"]["containers"]
    initialized = not any(map(_is_missing, inits))
    pulled = initialized and not any(map(_is_missing, mains))
    owners = pod["metadata"].get("ownerReferences", [])
    done = pulled and any(owner["kind"] == "Job" for owner in owners)

    init_statuses, blocked = [], False
    for container in inits:
        is_sidecar = container.get("restartPolicy") == "Always"
        init_statuses.append(_container(container, now, blocked, done or not is_sidecar))
        blocked = blocked or _is_missing(container)

    unready = None if pulled and not done else "PodCompleted" if done else "ContainersNotReady"
    address = str(_POD_NETWORK[zlib.crc32(pod["metadata"]["uid"].encode()) % 2**23])
    return {
        "phase": "Succeeded" if done else "Running" if pulled else "Pending",
        "message": "Reported by the sandbox's simulated node; no container runs.",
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
        "containerStatuses": [_container(each, now, blocked, done) for each in mains],
    }


def _container(container: Json, now: str, blocked: bool, done: bool) -> Json:
    image = container["image"]
    state: Json
    if blocked:
        state = {"waiting": {"reason": "PodInitializing"}}
    elif _is_missing(container):
        message = f'Back-off pulling image "{image}": ErrImagePull: not found (simulated)'
        state = {"waiting": {"reason": "ImagePullBackOff", "message": message}}
    elif done:
        times = {"startedAt": now, "finishedAt": now}
        state = {"terminated": {"exitCode": 0, "reason": "Completed", **times}}
    else:
        state = {"running": {"startedAt": now}}
    return {
        "name": container["name"],
        "image": image,
        "imageID": "",
        "state": state,
        "ready": "running" in state,
        "started": "running" in state,
        "restartCount": 0,
    }


def _condition(name: str, why_not: str | None, now: str) -> Json:
    status = {"status": "False", "reason": why_not} if why_not else {"status": "True"}
    return {"type": name, "lastTransitionTime": now, **status}


def _is_missing(container: Json) -> bool:
    image: str = container["image"]
    return image.partition("@")[0].endswith(":missing")


def _images(containers: list[Json]) -> dict[str, str]:
    return {container["name"]: container["image"] for container in containers}
