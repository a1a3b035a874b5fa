"""What the cliffs about GitSyncs share: making them, and waiting until they have a commit."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from bench.harness import Bench
from bench.process import Process, timed
from bench.results import Run
from bench.site import Site
from bench.workload import NAMESPACE
from driftmend.concurrency import each
from driftmend.core.objects.identity import GITSYNC, SYSTEM_NAMESPACE, Json, Key
from driftmend.runtime.triggers import send_trigger
from driftmend.sandbox.scratch_repo import ScratchRepo

NO_SCHEDULED_RUNS = ("--schedule", "@every 24h")
"""No scheduled run may find a commit before its trigger does."""


def config_map(name: str, value: str = "one") -> Json:
    metadata = {"name": name}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"key": value}}


def gitsync(name: str, repo: object, path: str = ".") -> Json:
    return {
        "apiVersion": GITSYNC.api_version,
        "kind": GITSYNC.kind,
        "metadata": {"name": name, "namespace": SYSTEM_NAMESPACE},
        "spec": {"repo": str(repo), "path": path, "defaultNamespace": NAMESPACE},
    }


def write(folder: Path, files: Mapping[str, Json]) -> None:
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(yaml.safe_dump(content))


def repository(folder: Path, files: Mapping[str, Json]) -> ScratchRepo:
    """The files are not committed yet."""
    write(draft := folder.with_name(f"{folder.name}-draft"), files)
    return ScratchRepo(folder, draft)


async def serving(daemon: Process) -> None:
    """Its start is no part of what is measured."""

    async def logged() -> None:
        while "serving" not in daemon.log.read_text():  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    await timed(logged(), daemon)


async def create(site: Site, syncs: Sequence[Json]) -> None:
    endpoint = await site.cluster.discovery.endpoint(GITSYNC)
    await each(syncs, lambda sync: site.cluster.client.create(endpoint, sync, manager="bench"))


async def trigger(site: Site, syncs: Sequence[Json]) -> None:
    await each(syncs, lambda sync: send_trigger(site.cluster, GITSYNC, Key.of(sync)))


async def until(site: Site, count: int, holds: Callable[[Json], object]) -> None:
    """Waits until this holds for the status of so many GitSyncs."""
    endpoint = await site.cluster.discovery.endpoint(GITSYNC)
    while True:
        syncs = await site.cluster.client.items(endpoint, SYSTEM_NAMESPACE)
        if sum(bool(holds(sync.get("status") or {})) for sync in syncs) >= count:
            return
        await asyncio.sleep(0.05 + count / 400)


async def applied(site: Site, daemon: Process, count: int, revision: str) -> None:
    await timed(until(site, count, lambda status: status.get("revision") == revision), daemon)


@dataclass(frozen=True, slots=True)
class Stopwatch:
    """What the daemon has spent since it was last at rest."""

    bench: Bench
    daemon: Process
    step: str
    size: int
    cpu: float
    began: float

    @classmethod
    async def started(cls, bench: Bench, daemon: Process, step: str, size: int) -> "Stopwatch":
        await daemon.settle()
        return cls(bench, daemon, step, size, daemon.cpu(), time.monotonic())

    async def record(self, label: str, git_bytes: int | None = None) -> None:
        """The time until now, and the CPU until the daemon is at rest again."""
        seconds, daemon = time.monotonic() - self.began, self.daemon
        for _ in range(2):  # a GitSync rests between two reconciles
            await daemon.settle()
        costs = (seconds, daemon.cpu() - self.cpu, daemon.megabytes)
        self.bench.record(Run(self.step, label, self.size, *costs, git_bytes=git_bytes))
