"""The kinds of owner that a cluster serves.

They come from discovery, which every user may read. The CRDs only add to it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from driftmend.concurrency import each
from driftmend.control.kinds import Catalog, read_catalog
from driftmend.core.objects.identity import BUILT_IN_OWNERS, CRD, GroupKind, Key, Type
from driftmend.core.objects.paths import dig
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import tolerating
from driftmend.kube.installed import children_of

_CRDS = Endpoint(CRD, "customresourcedefinitions", namespaced=False)


@dataclass(frozen=True, slots=True)
class Definition:
    endpoint: Endpoint
    children: Sequence[Type] | None = None
    """None if the CRD may not be read."""
    replicas_path: str | None = None


@dataclass(frozen=True, slots=True)
class Definitions:
    catalog: Catalog = field(default_factory=lambda: Catalog([], []))
    owners: Mapping[GroupKind, Definition] = field(default_factory=dict)
    far_reaching: frozenset[GroupKind] = frozenset(BUILT_IN_OWNERS)
    """The kinds whose descendants may be in any namespace."""


async def read_definitions(client: Client) -> Definitions:
    catalog = await read_catalog(client)
    found = await each(list(catalog.owners.values()), lambda kind: _define(client, kind.endpoint))
    owners = {each.endpoint.type.group_kind: each for each in found}
    return Definitions(catalog, owners, far_reaching(owners))


def far_reaching(owners: Mapping[GroupKind, Definition]) -> frozenset[GroupKind]:
    """GitSyncs, Charts, and the kinds whose stacks make any of these."""
    made = {kind: {t.group_kind for t in its.children or ()} for kind, its in owners.items()}
    found = frozenset(BUILT_IN_OWNERS)
    while more := {kind for kind in made.keys() - found if made[kind] & found}:
        found |= more
    return found


async def _define(client: Client, endpoint: Endpoint) -> Definition:
    name = f"{endpoint.plural}.{endpoint.type.group_kind.group}"
    crd = None
    with tolerating(403):
        crd = await client.get(_CRDS, Key(*CRD.group_kind, "", name))
    if crd is None:
        return Definition(endpoint)
    paths = (dig(v, "subresources", "scale", "specReplicasPath") for v in crd["spec"]["versions"])
    return Definition(endpoint, children_of(crd), next(filter(None, paths), None))
