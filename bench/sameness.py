"""Checks that every contender leaves the same objects behind as driftmend."""

from deepdiff import DeepDiff

from bench.workload import DEPLOYMENTS, MEMCACHEDS, NAMESPACE, SERVICES
from driftmend.core.objects.identity import Json
from driftmend.core.problems import DriftmendError
from driftmend.kube.client import Client
from driftmend.kube.transport import Request

_COMPARED = 1000
"""Objects of each kind. Any beyond these are only counted."""


async def stored(client: Client, count: int) -> dict[str, Json]:
    """The resources and their children, without what differs from cluster to cluster."""
    found: dict[str, Json] = {}
    for endpoint in (MEMCACHEDS, DEPLOYMENTS, SERVICES):
        request = Request("GET", endpoint.collection(NAMESPACE), {"limit": str(_COMPARED)})
        page, kind = await client.send(request), endpoint.type.kind
        if (made := len(page["items"]) + page["metadata"].get("remainingItemCount", 0)) != count:
            raise DriftmendError(f"expected {count} of {kind}, but found {made}")
        found |= {f"{kind}/{item['metadata']['name']}": _lasting(item) for item in page["items"]}
    return found


def _lasting(item: Json) -> Json:
    for name in ("uid", "resourceVersion", "creationTimestamp", "managedFields"):
        item["metadata"].pop(name, None)
    for reference in item["metadata"].get("ownerReferences", ()):
        del reference["uid"]
    item["status"].pop("remembered", None)  # driftmend's digest, which holds uids
    for condition in item["status"].get("conditions", ()):
        del condition["lastTransitionTime"]
    return item


def require_same(ours: dict[str, Json], theirs: dict[str, Json]) -> None:
    for name in sorted(ours.keys() | theirs.keys()):
        if ours.get(name) != theirs.get(name):
            difference = DeepDiff(ours.get(name), theirs.get(name))
            raise DriftmendError(f"{name} is not as driftmend makes it: {difference}")
