"""The sentence of `why`, for a commit status. `view` lies above `runtime`, so it is passed down."""

from driftmend.core.objects.owner import Owner
from driftmend.kube.client import Client
from driftmend.kube.cluster import Cluster
from driftmend.view.definitions import read_definitions
from driftmend.view.reader import Reader
from driftmend.view.report import report_on


async def explain(cluster: Cluster, daemon: Client, owner: Owner) -> str:
    """Only the kinds are read as the daemon, since a tenant may not read their CRDs."""
    reader = Reader(cluster, await read_definitions(daemon))
    return (await report_on(reader, owner)).why.sentence
