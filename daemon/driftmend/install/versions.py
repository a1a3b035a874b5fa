"""Moves the stored resources of a kind to the version that its CRD now stores.

All versions of a kind have one schema, so a write that changes nothing converts an object. Each
step may be repeated: an `install` that was cut short is finished by the next.
"""

import asyncio
import base64
import hashlib
from functools import partial

from driftmend.concurrency import each
from driftmend.core.backoff import Backoff
from driftmend.core.objects.identity import CRD, Json, Key, Type
from driftmend.core.objects.paths import dig_as
from driftmend.core.wording import plural
from driftmend.install.base import MANAGER
from driftmend.install.definitions import plural_of, stored_type, stored_version, version_names
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import Endpoint, root_of
from driftmend.kube.errors import ApiError, ClusterError, tolerating
from driftmend.kube.writes import setting_managed_fields

_UNTIL_STORING = Backoff(0.05, 2).delays(20)
_TRIES = 10


async def move_stored(cluster: Cluster, manifest: Json) -> str | None:
    """For a CRD that has been applied. Says what it has done, if anything."""
    if (crd := await _in_cluster(cluster, manifest)) is None:
        return None
    kind, version = stored_type(crd), stored_version(crd)["name"]
    if set(dig_as(list, crd, "status", "storedVersions")) <= {version}:
        return None
    await _until_storing(cluster, crd)
    endpoint = await cluster.discovery.endpoint(kind)
    keys = [Key.of(item) for item in await cluster.client.items(endpoint)]

    async def move(key: Key) -> None:
        try:
            with tolerating(404):
                await cluster.client.patch(endpoint, key, {}, manager=MANAGER)
        except ApiError as error:
            advice = "both versions are served, so remove the cause and install again"
            raise ClusterError(f"cannot move {key} to {version}: {error}; {advice}") from error

    await each(keys, move)
    done, crds = {"status": {"storedVersions": [version]}}, await cluster.discovery.endpoint(CRD)
    await cluster.client.patch(crds, Key.of(crd), done, subresource="status", manager=MANAGER)
    return f"{kind.kind}: {plural(len(keys), 'resource')} moved to {version}"


async def before_change(cluster: Cluster, manifest: Json) -> None:
    """The server refuses to apply to an object whose managedFields name a version that is gone."""
    if (crd := await _in_cluster(cluster, manifest)) is None:
        return
    group, kept = crd["spec"]["group"], version_names(manifest)
    if going := {f"{group}/{name}" for name in version_names(crd) if name not in kept}:
        endpoint = await cluster.discovery.endpoint(stored_type(crd))
        await each(
            await cluster.client.items(endpoint), partial(_relabel, cluster, endpoint, going)
        )


async def _relabel(cluster: Cluster, endpoint: Endpoint, going: set[str], item: Json) -> None:
    key, version = Key.of(item), {"apiVersion": endpoint.type.api_version}
    for _ in range(_TRIES):
        entries = dig_as(list, item, "metadata", "managedFields")
        if not any(entry.get("apiVersion") in going for entry in entries):
            return
        entries = [e | version if e.get("apiVersion") in going else e for e in entries]
        patch = setting_managed_fields(item["metadata"]["resourceVersion"], entries)
        with tolerating(404, 409):
            await cluster.client.patch(endpoint, key, patch, manager=MANAGER)
            return
        item = await cluster.client.get(endpoint, key) or {}
    raise ClusterError(f"{key} keeps changing, so its CRD was left as it is; install again")


async def _in_cluster(cluster: Cluster, manifest: Json) -> Json | None:
    if Type.of(manifest) != CRD:
        return None
    return await cluster.client.get(await cluster.discovery.endpoint(CRD), Key.of(manifest))


async def _until_storing(cluster: Cluster, crd: Json) -> None:
    """For a moment after the CRD has changed, the server still writes the former version."""
    kind = stored_type(crd)
    wanted = base64.b64encode(hashlib.sha256(str(kind).encode()).digest()[:8]).decode()
    for delay in _UNTIL_STORING:
        listing = await cluster.client.find(root_of(kind.api_version)) or {}
        for entry in listing.get("resources", ()):
            if (
                entry["name"] == plural_of(crd)
                and entry.get("storageVersionHash", wanted) == wanted
            ):
                return
        await asyncio.sleep(delay)
    raise ClusterError(f"the server does not store {kind} yet; install again")
