"""ConfigMaps of 900 kB, all changed by each commit. Memory must not grow with the commits."""

import asyncio
from pathlib import Path

from bench import contenders
from bench.cliffs.cliff import Cliff
from bench.harness import Bench
from bench.process import timed
from bench.results import Run
from bench.site import Site
from bench.workload import NAMESPACE
from driftmend.cli.allocator import TRIM_SECONDS
from driftmend.core.objects.identity import GITSYNC, SYSTEM_NAMESPACE, Key
from driftmend.core.objects.paths import dig
from driftmend.runtime.triggers import send_trigger
from driftmend.sandbox.scratch_repo import ScratchRepo

_LINES = 9000
"""Of 100 bytes each."""
_MEASURED = (2, 20)
_SYNC = Key(*GITSYNC.group_kind, SYSTEM_NAMESPACE, "large")


async def _run(bench: Bench, step: str, size: int) -> None:
    async with bench.site() as site:
        (draft := site.box.folder / "draft").mkdir()
        _write(draft, size, 1)
        repo = ScratchRepo(site.box.folder / "large", draft)
        commit = repo.commit("Add the ConfigMaps")
        sync = {
            "apiVersion": GITSYNC.api_version,
            "kind": GITSYNC.kind,
            "metadata": {"name": _SYNC.name, "namespace": _SYNC.namespace},
            "spec": {"repo": str(repo.folder)},
        }
        endpoint = await site.cluster.discovery.endpoint(GITSYNC)
        await site.cluster.client.create(endpoint, sync, manager="bench")
        async with contenders.daemon(site, "--schedule", "@every 24h") as daemon:
            await timed(_applied(site, commit), daemon)
            for number in range(2, max(_MEASURED) + 1):
                _write(repo.folder, size, number)
                commit = repo.commit(f"Change every ConfigMap, {number}")
                await send_trigger(site.cluster, GITSYNC, _SYNC)
                seconds = await timed(_applied(site, commit), daemon)
                if number in _MEASURED:
                    await daemon.settle()
                    await asyncio.sleep(TRIM_SECONDS)
                    await daemon.settle()
                    daemon.megabytes = 0  # what it has now, and not its peak
                    daemon.sample()
                    label = f"after {number} commits"
                    bench.record(Run(step, label, size, seconds, daemon.cpu(), daemon.megabytes))


def _write(folder: Path, count: int, turn: int) -> None:
    for number in range(count):
        line = f"    {f'commit {turn} of {number} ':.<99}\n"
        (folder / f"large-{number}.yaml").write_text(
            "apiVersion: v1\nkind: ConfigMap\n"
            f"metadata: {{name: large-{number}, namespace: {NAMESPACE}}}\n"
            f"data:\n  text: |\n{line * _LINES}"
        )


async def _applied(site: Site, commit: str) -> None:
    endpoint = await site.cluster.discovery.endpoint(GITSYNC)
    while dig(await site.cluster.client.get(endpoint, _SYNC), "status", "revision") != commit:  # noqa: ASYNC110
        await asyncio.sleep(0.1)


LARGE_VALUES = Cliff(
    "large-values", "ConfigMaps of 900 kB, all changed by each commit", usual=5, run=_run
)
