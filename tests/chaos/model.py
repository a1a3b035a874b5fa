"""The test's own model of what Git says, as manifests and as read back from live objects."""

import base64
from typing import NamedTuple

from tests.support import manifests
from tests.support.cluster import Object

RESOURCES = ("Memcached", "Module")
CONTROLLERS = ("Deployment", "StatefulSet")
WORKLOADS = (*RESOURCES, *CONTROLLERS)
REPLACEABLE = (*CONTROLLERS, "Secret")
CLAIM = "PersistentVolumeClaim"


class Wish(NamedTuple):
    """One object in Git. `text` is its image, or else a value in it."""

    kind: str
    text: str
    replicas: int = 0
    shape: int = 0
    """Goes into an immutable field, so a new one takes a replace."""
    config: str = ""
    """The ConfigMap without which its pods do not start."""


Model = dict[str, Wish]


def kinds_of(wish: Wish) -> tuple[str, ...]:
    """Of the object and of its children, which have its name."""
    return (wish.kind, "Deployment", "Service") if wish.kind in RESOURCES else (wish.kind,)


def manifest_of(name: str, wish: Wish) -> Object:
    match wish.kind:
        case "ConfigMap":
            body = manifests.configmap(name, key=wish.text)
        case "Secret":
            body = manifests.secret(name, key=wish.text) | {"type": f"example.com/{wish.shape}"}
        case "Service":
            body = manifests.service(name, selector={"app": wish.text})
        case "PersistentVolumeClaim":
            body = manifests.manifest("v1", CLAIM, name, None, spec=_storage(1))
            body["metadata"]["labels"] = {"key": wish.text}
        case "Deployment":
            body = _deployment(name, wish)
        case "StatefulSet":
            body = _stateful_set(name, wish)
        case "Memcached":
            body = manifests.memcached(name, image=wish.text, size=wish.replicas)
        case "Module":
            ports = [{"name": "http", "containerPort": 8080}]
            body = manifests.module(name, image=wish.text, replicas=wish.replicas, ports=ports)
    return manifests.annotated(body, replace="true") if wish.kind in REPLACEABLE else body


def as_wish(kind: str, live: Object) -> Wish:
    spec = live.get("spec", {})
    match kind:
        case "ConfigMap":
            return Wish(kind, " ".join(live["data"].values()))
        case "Secret":
            text = base64.b64decode(live["data"]["key"]).decode()
            return Wish(kind, text, shape=int(live["type"].rpartition("/")[2]))
        case "Service":
            return Wish(kind, " ".join(spec["selector"].values()))
        case "PersistentVolumeClaim":
            return Wish(kind, live["metadata"]["labels"]["key"])
        case "Memcached":
            return Wish(kind, spec["image"], spec["size"])
        case "Module":
            return Wish(kind, spec["image"], spec["workerSettings"]["replicas"])
        case "StatefulSet":
            size = spec["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"]
            shape = int(size.removesuffix("Mi")) - 1
        case "Deployment":
            terms = spec["selector"].get("matchExpressions", [{"values": [0]}])
            shape = int(terms[0]["values"][0])
    pod = spec["template"]["spec"]
    return Wish(kind, pod["containers"][0]["image"], spec["replicas"], shape, config_of(pod))


def config_of(pod_spec: Object) -> str:
    sources = pod_spec["containers"][0].get("envFrom", [{}])
    return sources[0].get("configMapRef", {}).get("name", "")


def _workload(name: str, wish: Wish) -> Object:
    config = {"envFrom": [{"configMapRef": {"name": wish.config}}]} if wish.config else {}
    container = {"image": wish.text} | config
    return manifests.deployment(name, container=container, replicas=wish.replicas)


def _deployment(name: str, wish: Wish) -> Object:
    """The selector of an even shape still matches the pods from before; an odd one's does not."""
    body, odd = _workload(name, wish), wish.shape % 2
    term = {"key": "shape", "operator": "In" if odd else "NotIn", "values": [str(wish.shape)]}
    body["spec"]["selector"]["matchExpressions"] = [term]
    if odd:
        body["spec"]["template"]["metadata"]["labels"]["shape"] = str(wish.shape)
    return body


def _stateful_set(name: str, wish: Wish) -> Object:
    body = _workload(name, wish) | {"kind": "StatefulSet"}
    body["spec"] |= {
        "serviceName": name,
        # With OrderedReady, a pod that cannot pull stays until a person deletes it.
        "podManagementPolicy": "Parallel",
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": _storage(wish.shape + 1)}],
    }
    return body


def _storage(size: int) -> Object:
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": f"{size}Mi"}}}
