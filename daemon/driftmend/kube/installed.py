"""What the cluster's copies of our CRDs say."""

from collections.abc import Iterable

from driftmend.core.objects.identity import CRD, Json, Key, Type
from driftmend.core.objects.ownership import annotation
from driftmend.core.render.kind import Kind
from driftmend.core.wording import listing
from driftmend.kube.cluster import Cluster
from driftmend.kube.discovery import Discovery
from driftmend.kube.errors import ApiError, ClusterError, UnknownKindError
from driftmend.kube.transport import Request

CHILDREN = "driftmend.dev/children"
"""On a CRD: every kind of child that its stack ever declared, so none is left behind unseen."""
READS = "driftmend.dev/reads"
BINDS = "driftmend.dev/binds"
"""On a CRD: what else its stack needs, for the role that `install` generates."""


async def require_installed(discovery: Discovery, kinds: Iterable[Type]) -> None:
    missing = []
    for kind in kinds:
        try:
            endpoint = await discovery.endpoint(kind)
        except UnknownKindError:
            missing.append(kind.kind)
        else:
            if "status" not in endpoint.subresources:
                raise ClusterError(lacks_status(kind))
    if missing:
        names = listing(missing, len(missing))
        remedy = "run `driftmend install`, or for kinds of your own `install --stacks DIR`"
        raise ClusterError(f"the cluster has no CRD for {names}; {remedy}")


async def unavailable(cluster: Cluster, kind: Type) -> str | None:
    """Why the objects of this kind cannot be listed, as before an `install` that adds it."""
    try:
        path = (await cluster.discovery.endpoint(kind)).collection(
            cluster.cache.scope.namespace or ""
        )
        await cluster.client.send(Request("GET", path, {"limit": "1"}))
    except UnknownKindError:
        return "the cluster has no CRD for it"
    except ApiError as error:
        if error.code not in (403, 404):
            raise
        return str(error)
    return None


def lacks_status(kind: Type) -> str:
    return (
        f"the CRD of {kind.kind} has no status subresource, so no status can be written; "
        "run `driftmend install` to restore it"
    )


def listed_on(crd: Json, name: str) -> list[str]:
    return [text for text in (annotation(crd, name) or "").split(",") if text]


def children_of(crd: Json) -> list[Type]:
    return list(map(Type.parse, listed_on(crd, CHILDREN)))


def reads_of(crd: Json) -> list[Type]:
    return list(map(Type.parse, listed_on(crd, READS)))


def ever_declared(kind: Kind, stored_crd: Json | None) -> list[Type]:
    now = {each.group_kind for each in kind.children}
    former = children_of(stored_crd or {})
    return [*kind.children, *(each for each in former if each.group_kind not in now)]


async def stored_crd(cluster: Cluster, ours: Json) -> Json | None:
    """The cluster's copy. None also for a daemon in one namespace: no Role can grant a CRD."""
    if cluster.cache.scope.namespace:
        return None
    return await cluster.client.get(await cluster.discovery.endpoint(CRD), Key.of(ours))
