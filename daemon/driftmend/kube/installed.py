"""What the cluster's copies of our CRDs say."""

from collections.abc import Iterable

import structlog

from driftmend.core.objects.identity import CRD, GroupKind, Json, Key, Type
from driftmend.core.objects.ownership import annotation
from driftmend.core.render.kind import Kind
from driftmend.core.wording import listing
from driftmend.kube.cluster import Cluster
from driftmend.kube.discovery import Discovery
from driftmend.kube.errors import ApiError, ClusterError, UnknownKindError

log = structlog.get_logger()

CHILDREN = "driftmend.dev/children"
"""On a CRD: every kind of child that its stack ever declared, so none is left behind unseen."""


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


def lacks_status(kind: Type) -> str:
    return (
        f"the CRD of {kind.kind} has no status subresource, so no status can be written; "
        "run `driftmend install` to restore it"
    )


def ever_declared(kind: Kind, stored_crd: Json | None) -> list[Type]:
    stored = annotation(stored_crd, CHILDREN) or "" if stored_crd else ""
    now = {each.group_kind for each in kind.children}
    former = (Type.parse(text) for text in stored.split(",") if text)
    return [*kind.children, *(each for each in former if each.group_kind not in now)]


async def declared_children(cluster: Cluster, kinds: Iterable[Kind]) -> dict[GroupKind, list[Type]]:
    may_read = cluster.cache.scope.namespace is None  # no Role can grant a CRD
    endpoint, declared = await cluster.discovery.endpoint(CRD), {}
    for kind in kinds:
        try:
            stored = await cluster.client.get(endpoint, Key.of(kind.crd)) if may_read else None
        except ApiError as error:
            if error.code != 403:
                raise
            stored = None
            log.warning(
                "children of kinds that a stack no longer declares go unseen", cause=str(error)
            )
        declared[kind.type.group_kind] = ever_declared(kind, stored)
    return declared
