"""Asks the server whether it would create an object, were the old one of that name gone."""

from ipaddress import ip_address, ip_network

from driftmend.core.diff.immutable import beside, named_addresses
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig_as
from driftmend.core.render.intent import Intent
from driftmend.kube.client import Client
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, tolerating

_NETWORKING = "/apis/networking.k8s.io/v1"


async def refusal_of_new(cluster: Cluster, intent: Intent, live: Json) -> ApiError | None:
    endpoint, new = await cluster.discovery.endpoint(intent.type), beside(live, intent.manifest)
    try:
        await cluster.client.create(endpoint, new, dry_run=True)
    except ApiError as error:
        if not error.is_name_taken:
            return error
    for address in named_addresses(new):
        if fault := await _unavailable(cluster.client, address):
            cause = {"field": "spec.clusterIP", "message": f"{address} {fault}"}
            return ApiError(422, {"details": {"causes": [cause]}})
    return None


async def _unavailable(client: Client, text: str) -> str | None:
    """A dry run allocates no address. A tenant, or a server before 1.33, cannot tell either."""
    address = ip_address(text)
    with tolerating(403):
        if await client.find(f"{_NETWORKING}/ipaddresses/{address}"):
            return "is already allocated"
        listed = dig_as(list, await client.find(f"{_NETWORKING}/servicecidrs"), "items")
        ranges = [cidr for each in listed for cidr in dig_as(list, each, "spec", "cidrs")]
        if ranges and not any(address in ip_network(cidr, strict=False) for cidr in ranges):
            return f"is outside the range for Services, {', '.join(ranges)}"
    return None
