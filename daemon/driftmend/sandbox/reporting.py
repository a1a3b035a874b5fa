"""How the simulated node writes a status."""

from driftmend.core.objects.identity import Json, Key
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint

NODE = "simulated-node"
"""The name of the node, and of its field manager."""


async def report(client: Client, endpoint: Endpoint, manifest: Json, status: Json) -> None:
    """Fails with a conflict unless the object is still as it was seen."""
    version = manifest["metadata"]["resourceVersion"]
    patch = {"metadata": {"resourceVersion": version}, "status": status}
    await client.patch(endpoint, Key.of(manifest), patch, subresource="status", manager=NODE)
