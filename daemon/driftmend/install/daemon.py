"""Puts the daemon into a cluster, or lists what that would take."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from driftmend.core.objects.identity import SECRET, GroupKind, Json, Key, Type
from driftmend.core.objects.paths import dig
from driftmend.core.plan.plan import Op
from driftmend.install import rbac
from driftmend.install.base import put
from driftmend.install.bootstrap import SyncRequest
from driftmend.install.definitions import group_kind, installed_crds
from driftmend.install.parts import daemon, monitoring
from driftmend.kube.cluster import Cluster
from driftmend.kube.installed import children_of, reads_of

Done = tuple[Op, Key]
Update = Done | str
"""A step that was taken, or a sentence for the user."""


@dataclass(frozen=True, slots=True)
class DaemonOptions:
    image: str
    cluster_admin: bool | None = None
    """None leaves it as the cluster has it."""


def roles(crds: Sequence[Json], plurals: rbac.Plurals) -> list[Json]:
    guarded = rbac.privileged(crds)
    each = (rbac.user_roles(crd, is_privileged=group_kind(crd) in guarded) for crd in crds)
    for_users = [role for its in each for role in its]
    return [*rbac.daemon_rbac(crds, plurals), *for_users]


def daemon_manifests(crds: Sequence[Json], options: DaemonOptions) -> list[Json]:
    """All that can be known without a cluster."""
    admin = [rbac.cluster_admin_binding()] if options.cluster_admin else []
    return [*roles(crds, {}), *admin, *daemon(options.image)]


async def install_daemon(cluster: Cluster, options: DaemonOptions) -> AsyncIterator[Update]:
    """The CRDs must be there already."""
    # The image may hold kinds that this command has not loaded. They must keep their permissions.
    crds = await installed_crds(cluster)
    for manifest in roles(crds, await _plurals(cluster, crds)):
        yield await put(cluster, manifest), Key.of(manifest)
    if update := await _set_cluster_admin(cluster, options.cluster_admin):
        yield update
    for manifest in daemon(options.image):
        yield await put(cluster, manifest), Key.of(manifest)
    for manifest in monitoring():
        if await cluster.discovery.any_version(Type.of(manifest)):
            yield await put(cluster, manifest), Key.of(manifest)
        else:
            yield f"{Key.of(manifest)} is left out, as the cluster has no CRD for it"


async def missing_secret(cluster: Cluster, request: SyncRequest) -> str | None:
    name = dig(dict(request.spec), "secretRef", "name")
    if not name:
        return None
    key = Key(*SECRET.group_kind, request.namespace, name)
    if await cluster.client.get(await cluster.discovery.endpoint(SECRET), key):
        return None
    return (
        f"{key} does not exist yet, and nothing is synced until it does; create it with "
        f"`kubectl -n {key.namespace} create secret generic {name} --from-file=password=FILE`, "
        "or with identity and known_hosts for SSH"
    )


async def _set_cluster_admin(cluster: Cluster, cluster_admin: bool | None) -> Update | None:
    binding = rbac.cluster_admin_binding()
    key, endpoint = Key.of(binding), await cluster.discovery.endpoint(Type.of(binding))
    if cluster_admin:
        return await put(cluster, binding), key
    stored = await cluster.client.get(endpoint, key)
    if stored is None:
        return None
    if cluster_admin is None:
        return "the daemon stays cluster-admin; pass --rbac kinds to take that away"
    await cluster.client.delete(endpoint, key, uid=stored["metadata"]["uid"])
    return Op.DELETE, key


async def _plurals(cluster: Cluster, crds: Sequence[Json]) -> dict[GroupKind, str]:
    kinds = {child for crd in crds for child in (*children_of(crd), *reads_of(crd))}
    found = [await cluster.discovery.any_version(kind) for kind in kinds]
    return {each.type.group_kind: each.plural for each in found if each}
