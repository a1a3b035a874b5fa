"""The other objects without which a pod does not start, or an Ingress does not serve."""

from collections.abc import Iterator
from typing import Any

from driftmend.core.objects.identity import GroupKind, Json, Key
from driftmend.core.objects.paths import dig, dig_as

_CONFIG_MAP, _SECRET, _ACCOUNT = "ConfigMap", "Secret", "ServiceAccount"
_REFERENCES = {
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), _CONFIG_MAP),
    **dict.fromkeys(("secret", "secretRef", "secretKeyRef", "nodePublishSecretRef"), _SECRET),
    "imagePullSecrets": _SECRET,
    "tls": _SECRET,
    "persistentVolumeClaim": "PersistentVolumeClaim",
}
_NAMES = ("name", "secretName", "claimName")

_CLUSTER_SCOPED = {
    "priorityClassName": GroupKind("scheduling.k8s.io", "PriorityClass"),
    "runtimeClassName": GroupKind("node.k8s.io", "RuntimeClass"),
    "volumeName": GroupKind("", "PersistentVolume"),
}

NEEDED = frozenset(GroupKind("", kind) for kind in (*_REFERENCES.values(), _ACCOUNT)).union(
    _CLUSTER_SCOPED.values()
)


def needs_of(manifest: Json) -> set[Key]:
    """By the fields of a pod's spec, wherever they stand, as custom kinds use the same ones."""
    namespace = manifest["metadata"].get("namespace", "")
    found = set()
    for field, value in fields_in(manifest.get("spec")):
        if field == "serviceAccountName" and isinstance(value, str) and value != "default":
            found.add(Key("", _ACCOUNT, namespace, value))
        elif field in _CLUSTER_SCOPED and isinstance(value, str):
            found.add(Key(*_CLUSTER_SCOPED[field], "", value))
        elif (kind := _REFERENCES.get(field)) and not dig(value, "optional"):
            place = dig_as(str, value, "namespace") or namespace
            names = (dig_as(str, value, each) for each in _NAMES)
            found |= {Key("", kind, place, name) for name in names if name}
    return found


def fields_in(value: Any) -> Iterator[tuple[str, Any]]:
    """Every value at any depth, with the name of its field. A list stands for its items."""
    left = [("", value)]
    while left:
        field, value = left.pop()
        if isinstance(value, list):
            left += ((field, item) for item in value)
            continue
        yield field, value
        if isinstance(value, dict):
            left += value.items()


def may_start_pods(manifest: Json) -> bool:
    """Of a pod or a built-in workload. One that is scaled to zero may be scaled up."""
    if "deletionTimestamp" in manifest["metadata"]:
        return False
    match manifest["kind"]:
        case "Pod":
            return dig(manifest, "status", "phase") not in ("Succeeded", "Failed")
        case "ReplicaSet":  # a Deployment keeps its past ones at zero
            return bool(dig(manifest, "spec", "replicas") != 0)
        case "Job":
            listed = dig_as(list, manifest, "status", "conditions")
            ended = (each for each in listed if dig(each, "type") in ("Complete", "Failed"))
            return not any(each.get("status") == "True" for each in ended)
    return True
