"""A fresh control plane without a controller manager, and ways to observe it."""

import asyncio
import re
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import orjson

from bench.results import DRY_RUN, LEASE, WATCH
from bench.workload import DEPLOYMENTS, MEMCACHED, MEMCACHEDS, NAMESPACE
from driftmend.controller.leader import LEASES
from driftmend.core.objects.identity import CHART, GITSYNC, Json
from driftmend.core.objects.lease import lease_key
from driftmend.core.problems import DriftmendError
from driftmend.install import base
from driftmend.kube.cluster import Cluster, open_cluster
from driftmend.kube.config import Target
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.transport import Request
from driftmend.kube.watch import Watch
from driftmend.sandbox.control_plane import Sandbox

# The API server sends itself requests too, but none for these.
_COUNTED = frozenset(
    {"memcacheds", "gitsyncs", "charts", "deployments", "services", "secrets", "pods", "events"}
)
_TOTAL = re.compile(
    r'^apiserver_request_total\{.*dry_run="(\w*)".*,resource="(\w*)".*,verb="(\w+)".*\} (\S+)$',
    re.M,
)
_OPEN = re.compile(
    r'^apiserver_longrunning_requests\{.*,resource="(\w*)".*,verb="WATCH".*\} (\S+)$', re.M
)
_CPU = re.compile(r"^process_cpu_seconds_total (\S+)$", re.M)


@dataclass(frozen=True, slots=True)
class Site:
    box: Sandbox
    cluster: Cluster

    async def requests(self) -> Counter[str]:
        """By verb, so far. Watches and the Lease are left to `upkeep`."""
        if not (totals := _TOTAL.findall(await self._metrics())):
            raise DriftmendError("the API server's /metrics has no apiserver_request_total")
        counts = Counter[str]()
        for dry_run, resource, verb, count in totals:
            if resource in _COUNTED and verb != WATCH:
                counts[DRY_RUN if dry_run else verb] += int(float(count))
        return counts

    async def open_watches(self) -> Counter[str]:
        """By resource."""
        return _open_in(await self._metrics())

    @asynccontextmanager
    async def upkeep(self, resources: Collection[str]) -> AsyncIterator[Counter[str]]:
        """After the block: the watches opened on these resources, and the daemon's Lease renewals.

        The API server watches Services too, so it may add one watch in five minutes.
        """
        counts, key = Counter[str](), lease_key()
        renewals, name = _Renewals(counts), f"metadata.name={key.name}"
        watch = Watch(self.cluster.client, LEASES, renewals, dict, key.namespace, fields=name)
        await watch.relist()
        before = await self._watches_opened(resources)
        following = asyncio.create_task(watch.follow())
        try:
            yield counts
        finally:
            following.cancel()
        counts[WATCH] = await self._watches_opened(resources) - before

    async def _watches_opened(self, resources: Collection[str]) -> int:
        """The total has a watch only once it has ended."""
        counts = _open_in(metrics := await self._metrics())
        for _, resource, verb, count in _TOTAL.findall(metrics):
            if verb == WATCH:
                counts[resource] += int(float(count))
        return sum(counts[resource] for resource in resources)

    async def server_cpu(self) -> float:
        if not (found := _CPU.search(await self._metrics())):
            raise DriftmendError("the API server's /metrics has no process_cpu_seconds_total")
        return float(found[1])

    async def _metrics(self) -> str:
        return (await self.cluster.client.transport.send(Request("GET", "/metrics"))).decode()

    @asynccontextmanager
    async def statuses(
        self, count: int, endpoint: Endpoint = MEMCACHEDS, field: str = "conditions"
    ) -> AsyncIterator[asyncio.Event]:
        """An event that is set once so many resources have this field in their status."""
        written = _Written(count, field)
        watch = Watch(self.cluster.client, endpoint, written, written.pack)
        await watch.relist()
        following = asyncio.create_task(watch.follow())
        try:
            yield written.complete
        finally:
            following.cancel()

    @asynccontextmanager
    async def replicas(self) -> AsyncIterator[Callable[[str, int], Awaitable[None]]]:
        """A function that waits for the next change that leaves a Deployment with that count."""
        client, path = self.cluster.client, DEPLOYMENTS.collection(NAMESPACE)
        page = await client.send(Request("GET", path, {"limit": "1"}))
        params = {"watch": "true", "resourceVersion": page["metadata"]["resourceVersion"]}

        async def until(name: str, count: int) -> None:
            async with asyncio.timeout(60):
                async for line in lines:
                    if (event := orjson.loads(line))["type"] == "ERROR":
                        break
                    seen = event["object"]
                    if (seen["metadata"]["name"], seen["spec"]["replicas"]) == (name, count):
                        return
            raise DriftmendError("the watch on Deployments broke off")

        async with aclosing(client.transport.lines(Request("GET", path, params), 300)) as lines:
            await anext(lines)
            yield until


def _open_in(metrics: str) -> Counter[str]:
    if not (gauges := _OPEN.findall(metrics)):
        raise DriftmendError("the API server's /metrics has no apiserver_longrunning_requests")
    counts = Counter[str]()
    for resource, count in gauges:
        counts[resource] += int(float(count))
    return counts


@dataclass(frozen=True, slots=True)
class _Renewals:
    counts: Counter[str]

    def replace(self, items: list[Json], resource_version: str) -> None:
        pass

    def changed(self, item: Json) -> None:
        self.counts[LEASE] += 1

    def deleted(self, item: Json) -> None:
        pass


class _Written:
    def __init__(self, count: int, field: str) -> None:
        self.complete = asyncio.Event()
        self._count = count
        self._field = field
        self._names: set[str] = set()

    def pack(self, manifest: Json) -> tuple[str, bool]:
        return manifest["metadata"]["name"], bool(manifest["status"].get(self._field))

    def replace(self, items: list[tuple[str, bool]], resource_version: str) -> None:
        for item in items:
            self.changed(item)

    def changed(self, item: tuple[str, bool]) -> None:
        if item[1]:
            self._names.add(item[0])
        if len(self._names) == self._count:
            self.complete.set()

    def deleted(self, item: tuple[str, bool]) -> None:
        self._names.discard(item[0])


@asynccontextmanager
async def fresh_site(definitions: Sequence[Json]) -> AsyncIterator[Site]:
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}
    with tempfile.TemporaryDirectory(prefix="driftmend-bench-") as folder:
        async with (
            Sandbox(Path(folder), controllers=False, pinned=True) as box,
            open_cluster(Target(box.kubeconfig)) as cluster,
        ):
            for manifest in (namespace, *definitions):
                await base.put(cluster, manifest)
            await base.until_served(cluster, [GITSYNC, CHART, MEMCACHED])
            yield Site(box, cluster)
