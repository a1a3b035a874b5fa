"""Reads from the CRD of an owner what roles, upgrades and removal need to know."""

from driftmend.core.objects.identity import BUILT_IN_OWNERS, CRD, GroupKind, Json, Type
from driftmend.core.objects.ownership import annotation
from driftmend.kube.cluster import Cluster
from driftmend.kube.installed import CHILDREN


def group_kind(crd: Json) -> GroupKind:
    return GroupKind(crd["spec"]["group"], crd["spec"]["names"]["kind"])


def stored_version(crd: Json) -> Json:
    versions: list[Json] = crd["spec"]["versions"]
    return next(version for version in versions if version["storage"])


def stored_type(crd: Json) -> Type:
    group, kind = group_kind(crd)
    return Type(f"{group}/{stored_version(crd)['name']}", kind)


def plural_of(crd: Json) -> str:
    return str(crd["spec"]["names"]["plural"])


def is_namespaced(crd: Json) -> bool:
    return bool(crd["spec"]["scope"] == "Namespaced")


def version_names(crd: Json) -> list[str]:
    return [version["name"] for version in crd["spec"]["versions"]]


def is_scalable(crd: Json) -> bool:
    return any("scale" in each.get("subresources", ()) for each in crd["spec"]["versions"])


async def installed_crds(cluster: Cluster) -> list[Json]:
    """Those of every kind of owner in the cluster, whether or not its stack is loaded here."""
    return [
        crd
        async for page in cluster.client.pages(await cluster.discovery.endpoint(CRD))
        for crd in page["items"]
        if annotation(crd, CHILDREN) is not None or group_kind(crd) in BUILT_IN_OWNERS
    ]
