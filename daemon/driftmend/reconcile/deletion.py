"""The finalizer by which a GitSync with `deletionPolicy: Delete` takes its children with it."""

from driftmend.core.objects.owner import Owner
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError
from driftmend.owners.gitsync.stored import FINALIZER
from driftmend.reconcile.status import SupersededError

_MANAGER = "driftmend-finalizer"


async def set_finalizer(cluster: Cluster, sync: Owner, wanted: bool) -> Owner:
    stored = sync.manifest["metadata"].get("finalizers") or []
    if (FINALIZER in stored) == wanted:
        return sync
    finalizers = [name for name in stored if name != FINALIZER] + [FINALIZER] * wanted
    patch = {"metadata": {"resourceVersion": sync.resource_version, "finalizers": finalizers}}
    endpoint = await cluster.discovery.endpoint(sync.type)
    try:
        answer = await cluster.client.patch(endpoint, sync.key, patch, manager=_MANAGER)
    except ApiError as error:
        if error.code not in (404, 409):
            raise
        await cluster.read(sync.type, sync.key)
        raise SupersededError from error
    if sync.deleting:  # the answer shows the object as it was before it went
        await cluster.read(sync.type, sync.key)
    else:
        cluster.cache.learn(answer)
    return Owner.of(answer)
