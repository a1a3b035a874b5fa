"""What a converged cluster costs: drift, a restart and an idle scheduled run."""

import asyncio
import random
import re
import time
from collections import Counter

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from bench import contenders
from bench.harness import Bench
from bench.process import Process, timed
from bench.results import DRIFTMEND, Run, percentile
from bench.site import Site
from bench.workload import DEPLOYMENTS, NAMESPACE, name_of, size_of
from driftmend.core.objects.identity import Key
from driftmend.core.problems import DriftmendError

_BETWEEN_EDITS = 0.02
_PERIOD = 10
"""Of the restarted daemon's schedule, in seconds."""
_LAST_CHECK = "driftmend_last_check_timestamp_seconds"


async def drift(bench: Bench, site: Site, process: Process, count: int, edits: int) -> None:
    """Scales Deployments by hand, one at a time and each only once. The edit is on the clock."""
    samples, edit = [], {"spec": {"replicas": 9}}
    async with site.replicas() as until:
        before, cpu = await site.requests(), process.cpu()
        for number in random.Random(0).sample(range(count), min(edits, count)):
            await asyncio.sleep(_BETWEEN_EDITS)
            key, began = Key("apps", "Deployment", NAMESPACE, name_of(number)), time.monotonic()
            await site.cluster.client.patch(DEPLOYMENTS, key, edit, manager="kubectl-patch")
            await until(key.name, size_of(number))
            samples.append(time.monotonic() - began)
    await process.settle()
    requests = dict(await site.requests() - before - Counter(PATCH=len(samples)))
    p99, cpu = percentile(samples, 99), process.cpu() - cpu
    bench.record(Run("drift", process.name, count, p99, cpu, process.megabytes, requests, samples))


async def restart_and_idle(bench: Bench, site: Site, count: int) -> None:
    before, others = await site.requests(), await site.open_watches()
    async with (
        aiohttp.ClientSession(raise_for_status=True) as http,
        contenders.daemon(site, "--schedule", f"@every {_PERIOD}s") as daemon,
    ):
        seconds = await timed(all_checked(http, daemon, count), daemon)
        await daemon.settle()
        cpu, after = daemon.cpu(), await site.requests()
        requests = dict(after - before)
        bench.record(Run("restart", DRIFTMEND, count, seconds, cpu, daemon.megabytes, requests))

        # Any whole period holds one scheduled run. Metrics cost CPU, so none is read within it.
        checked = (await _metrics(http, daemon))[_LAST_CHECK]
        async with site.upkeep(await site.open_watches() - others) as upkeep:
            cpu = daemon.cpu()
            await asyncio.sleep(_PERIOD)
            cpu = daemon.cpu() - cpu
        daemon.sample()
        if (await _metrics(http, daemon))[_LAST_CHECK] == checked:
            raise DriftmendError(f"the daemon had no scheduled run within {_PERIOD} s")
        requests = dict(await site.requests() - after + upkeep)
        bench.record(Run("idle", DRIFTMEND, count, _PERIOD, cpu, daemon.megabytes, requests))


async def all_checked(http: aiohttp.ClientSession, daemon: Process, count: int) -> None:
    while True:
        metrics = await _metrics(http, daemon)
        # An owner has its five conditions in this gauge once a reconcile over it has ended.
        left = count - metrics.get("driftmend_owners", 0) / 5
        if left <= 0 and not metrics["driftmend_queue_depth"]:
            return
        await asyncio.sleep(min(max(left / 20_000, 0.05), 0.5))


async def _metrics(http: aiohttp.ClientSession, daemon: Process) -> dict[str, float]:
    """Each metric's sum over its labels. Empty until the daemon listens."""
    sums: dict[str, float] = {}
    if address := re.search(r"listening.*(http://127\.0\.0\.1:\d+)\b", daemon.log.read_text()):
        async with http.get(f"{address[1]}/metrics") as response:
            for family in text_string_to_metric_families(await response.text()):
                for sample in family.samples:
                    sums[sample.name] = sums.get(sample.name, 0) + sample.value
    return sums
