"""Asks the server whether it would create an object, were the old one of that name gone."""

from ipaddress import ip_address, ip_network

from driftmend.core.diff.immutable import beside, named_addresses
from driftmend.core.objects.identity import SERVICE, Json, Key
from driftmend.core.objects.paths import dig_as
from driftmend.core.render.intent import Intent
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, tolerating

_NETWORKING = "/apis/networking.k8s.io/v1"
_TAKEN = "is already allocated"


async def refusal_of_new(cluster: Cluster, intent: Intent, live: Json) -> ApiError | None:
    endpoint, new = await cluster.discovery.endpoint(intent.type), beside(live, intent.manifest)
    try:
        await cluster.client.create(endpoint, new, dry_run=True)
    except ApiError as error:
        if not error.is_name_taken:
            return error
    for address in named_addresses(new):
        if fault := await _unavailable(cluster, address, Key.of(live).namespace):
            cause = {"field": "spec.clusterIP", "message": f"{address} {fault}"}
            return ApiError(422, {"details": {"causes": [cause]}})
    return None


async def _unavailable(cluster: Cluster, text: str, namespace: str) -> str | None:
    """A dry run allocates no address, so it accepts one that is in use."""
    client, address = cluster.client, ip_address(text)
    with tolerating(403):
        listed = dig_as(list, await client.find(f"{_NETWORKING}/servicecidrs"), "items")
        if ranges := [cidr for each in listed for cidr in dig_as(list, each, "spec", "cidrs")]:
            if not any(address in ip_network(cidr, strict=False) for cidr in ranges):
                return f"is outside the range for Services, {', '.join(ranges)}"
            return _TAKEN if await client.find(f"{_NETWORKING}/ipaddresses/{address}") else None
    # A server before 1.33 has neither kind, and few users may read them.
    services = await _visible_services(cluster, namespace)
    in_use = {ip_address(each) for service in services for each in named_addresses(service)}
    return _TAKEN if address in in_use else None


async def _visible_services(cluster: Cluster, namespace: str) -> list[Json]:
    endpoint = await cluster.discovery.endpoint(SERVICE)
    for scope in ("", namespace):
        with tolerating(403):
            return await cluster.client.items(endpoint, scope)
    return []
