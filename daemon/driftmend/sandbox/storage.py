"""The simulated provisioner, which serves every StorageClass. No volume holds any data.

Kubernetes' own controller does the binding. It asks for a volume by an annotation on the
PersistentVolumeClaim, and marks the volume Released once that claim is gone.
"""

from driftmend.core.diff.estimate import amount
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.paths import dig
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import tolerating
from driftmend.sandbox.reporting import NODE, report

CLAIMS = Endpoint(Type("v1", "PersistentVolumeClaim"), "persistentvolumeclaims")
VOLUMES = Endpoint(Type("v1", "PersistentVolume"), "persistentvolumes", namespaced=False)
CLASSES = Endpoint(Type("storage.k8s.io/v1", "StorageClass"), "storageclasses", namespaced=False)

_DRIVER = "sandbox.driftmend.dev"
_WANTED_FROM = "volume.kubernetes.io/storage-provisioner"
_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"

DEFAULT_CLASS: Json = {
    "metadata": {
        "name": "standard",
        "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
    },
    "provisioner": _DRIVER,
    "allowVolumeExpansion": True,
}


class Claims:
    endpoint = CLAIMS

    def __init__(self, client: Client) -> None:
        self._client = client

    def is_due(self, claim: Json) -> bool:
        if "deletionTimestamp" in claim["metadata"]:
            return False
        if not claim["spec"].get("volumeName"):
            return bool(_annotation(claim, _WANTED_FROM))
        size = dig(claim, "status", "capacity", "storage")
        return size not in (None, _request(claim)) and _is_less(size, _request(claim))

    async def act(self, claim: Json) -> bool:
        if name := claim["spec"].get("volumeName"):
            grown = {"capacity": {"storage": _request(claim)}}
            await self._client.patch(VOLUMES, _volume_key(name), {"spec": grown}, manager=NODE)
            await report(self._client, CLAIMS, claim, grown)
            return True
        if (storage_class := await _class_of(self._client, claim)) is None:
            return False
        with tolerating(409):  # made already, and about to be bound
            await self._client.create(VOLUMES, _volume_for(claim, storage_class), manager=NODE)
        return True


class Volumes:
    endpoint = VOLUMES

    def __init__(self, client: Client) -> None:
        self._client = client

    def is_due(self, volume: Json) -> bool:
        return (
            dig(volume, "status", "phase") == "Released"
            and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
            and bool(_annotation(volume, _PROVISIONED_BY))
            and "deletionTimestamp" not in volume["metadata"]
        )

    async def act(self, volume: Json) -> bool:
        uid, version = volume["metadata"]["uid"], volume["metadata"]["resourceVersion"]
        await self._client.delete(VOLUMES, Key.of(volume), uid=uid, resource_version=version)
        return True


async def unusable(client: Client, namespace: str, name: str) -> str | None:
    """Why a Pod cannot be scheduled with this claim, in the scheduler's words; "" if it can soon.

    As the scheduler does, this lets a claim go ahead that waits for its first consumer.
    """
    key = Key("", CLAIMS.type.kind, namespace, name)
    if (claim := await client.get(CLAIMS, key)) is None:
        return f'persistentvolumeclaim "{name}" not found'
    if "deletionTimestamp" in claim["metadata"]:
        return f'persistentvolumeclaim "{name}" is being deleted'
    if dig(claim, "status", "phase") == "Bound":
        return None
    if dig(await _class_of(client, claim), "volumeBindingMode") != "WaitForFirstConsumer":
        return "pod has unbound immediate PersistentVolumeClaims"
    if not _annotation(claim, _SELECTED_NODE):
        patch = {"metadata": {"annotations": {_SELECTED_NODE: NODE}}}
        await client.patch(CLAIMS, key, patch, manager="kube-scheduler")
    return ""


async def _class_of(client: Client, claim: Json) -> Json | None:
    legacy = _annotation(claim, "volume.beta.kubernetes.io/storage-class")
    name = legacy or claim["spec"].get("storageClassName")
    key = Key("storage.k8s.io", CLASSES.type.kind, "", name)
    return await client.get(CLASSES, key) if name else None


def _volume_for(claim: Json, storage_class: Json) -> Json:
    metadata = claim["metadata"]
    name = f"pvc-{metadata['uid']}"
    return {
        "metadata": {
            "name": name,
            "annotations": {_PROVISIONED_BY: _annotation(claim, _WANTED_FROM)},
        },
        "spec": {
            "capacity": {"storage": _request(claim)},
            "accessModes": claim["spec"]["accessModes"],
            "volumeMode": claim["spec"]["volumeMode"],
            "storageClassName": storage_class["metadata"]["name"],
            "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
            "claimRef": {
                "apiVersion": "v1",
                "kind": CLAIMS.type.kind,
                **{field: metadata[field] for field in ("namespace", "name", "uid")},
            },
            "csi": {"driver": _DRIVER, "volumeHandle": name},
        },
    }


def _is_less(size: str, other: str) -> bool:
    return (amount(size) or 0) < (amount(other) or 0)


def _volume_key(name: str) -> Key:
    return Key("", VOLUMES.type.kind, "", name)


def _request(claim: Json) -> str:
    size: str = claim["spec"]["resources"]["requests"]["storage"]
    return size


def _annotation(manifest: Json, name: str) -> str | None:
    value: str | None = dig(manifest, "metadata", "annotations", name)
    return value
