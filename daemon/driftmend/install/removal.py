"""Takes the daemon out of a cluster. Owners and their children stay."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable

from driftmend.core.objects.identity import SYSTEM_NAMESPACE, Json, Key, Type
from driftmend.core.objects.paths import dig
from driftmend.core.plan.plan import Op
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import listing
from driftmend.install import rbac
from driftmend.install.daemon import Done
from driftmend.install.parts import LABEL, NAME, cron_job, daemon, monitoring
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import PODS
from driftmend.kube.errors import tolerating

_STOPPED_WITHIN = 120


async def remove_daemon(cluster: Cluster) -> AsyncIterator[Done]:
    permissions = rbac.daemon_rbac([], {})
    # A daemon that syncs its own manifests would put them back, so it loses the means first.
    # Its Role goes last, with which it releases the Lease.
    bindings = [each for each in permissions if Type.of(each) == rbac.CLUSTER_ROLE_BINDING]
    running = [*monitoring(), cron_job(), *reversed(daemon(NAME))]
    async for done in remove(cluster, [rbac.cluster_admin_binding(), *bindings, *running]):
        yield done
    await _until_stopped(cluster)
    async for done in remove(
        cluster, [rbac.cluster_admin_binding(), *running, *reversed(permissions)]
    ):
        yield done


async def remove(cluster: Cluster, parts: Iterable[Json]) -> AsyncIterator[Done]:
    """Leaves an object that has one of our names but not our label."""
    for part in parts:
        key, endpoint = Key.of(part), await cluster.discovery.any_version(Type.of(part))
        stored = await cluster.client.get(endpoint, key) if endpoint else None
        if not endpoint or not stored or dig(stored, "metadata", "labels", LABEL) != NAME:
            continue
        with tolerating(404):
            await cluster.client.delete(endpoint, key, uid=stored["metadata"]["uid"])
        yield Op.DELETE, key


async def _until_stopped(cluster: Cluster) -> None:
    deadline, selector = time.monotonic() + _STOPPED_WITHIN, f"{LABEL}={NAME}"
    while pods := [
        pod["metadata"]["name"]
        for pod in await cluster.client.items(PODS, SYSTEM_NAMESPACE, selector)
        if dig(pod, "status", "phase") not in ("Succeeded", "Failed")
    ]:
        if time.monotonic() > deadline:
            raise DriftmendError(
                f"after {_STOPPED_WITHIN} s, {SYSTEM_NAMESPACE} still has the pods "
                f"{listing(pods)}; if you copied the Deployment, as for a shard, delete the copy, "
                "and run this again when they are gone"
            )
        await asyncio.sleep(0.3)
