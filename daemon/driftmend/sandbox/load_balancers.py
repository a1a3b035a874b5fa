"""The simulated cloud gives each LoadBalancer Service an address, at which nothing answers."""

import ipaddress
import zlib

from driftmend.core.objects.identity import Json, Type
from driftmend.core.objects.paths import dig
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.sandbox.reporting import report

_NETWORK = ipaddress.ip_network("198.18.0.0/15")  # reserved for tests, by RFC 2544


class LoadBalancers:
    endpoint = Endpoint(Type("v1", "Service"), "services")

    def __init__(self, client: Client) -> None:
        self._client = client

    def is_due(self, service: Json) -> bool:
        has_address = dig(service, "status", "loadBalancer", "ingress")
        return service["spec"].get("type") == "LoadBalancer" and not has_address

    async def act(self, service: Json) -> bool:
        index = zlib.crc32(service["metadata"]["uid"].encode()) % _NETWORK.num_addresses
        status = {"loadBalancer": {"ingress": [{"ip": str(_NETWORK[index])}]}}
        await report(self._client, self.endpoint, service, status)
        return True
