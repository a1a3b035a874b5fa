"""A commit that changes one file, in a small and a large repository on one cluster."""

import time
from collections import Counter
from pathlib import Path

import yaml

from bench import contenders, previews
from bench.harness import Bench
from bench.process import timed
from bench.results import DRIFTMEND, Run
from bench.site import Site
from bench.workload import memcached, size_of
from driftmend.core.objects.identity import GITSYNC, SYSTEM_NAMESPACE, Key
from driftmend.runtime.triggers import send_trigger
from driftmend.sandbox.scratch_repo import ScratchRepo


class _Repository:
    """One Memcached a file, and the GitSync that applies them."""

    def __init__(self, parent: Path, name: str, files: int) -> None:
        self.name, self.files = name, files
        self._sizes = [size_of(number) for number in range(files)]
        (draft := parent / f"{name}-draft").mkdir()
        for number in range(files):
            self._write(draft, number)
        self.git = ScratchRepo(parent / name, draft)
        self.git.commit("Add the caches")
        self.sync = {
            "apiVersion": GITSYNC.api_version,
            "kind": GITSYNC.kind,
            "metadata": {"name": name, "namespace": SYSTEM_NAMESPACE},
            "spec": {"repo": str(self.git.folder)},
        }

    def resize(self, turn: int) -> tuple[str, int]:
        """Commits another size for one resource, and returns its name and that size."""
        number = turn % self.files
        self._sizes[number] = self._sizes[number] % 3 + 1
        name = self._write(self.git.folder, number)
        self.git.commit(f"Resize {name}")
        return name, self._sizes[number]

    def _write(self, folder: Path, number: int) -> str:
        name = f"{self.name}-{number}"
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(memcached(name, self._sizes[number])))
        return name


async def commits(
    bench: Bench, site: Site, sizes: tuple[int, int], repeats: int, rounds: int
) -> None:
    few = _Repository(site.box.folder, "few", sizes[0])
    many = _Repository(site.box.folder, "many", sizes[1])
    endpoint = await site.cluster.discovery.endpoint(GITSYNC)
    for repo in (few, many):
        await site.cluster.client.create(endpoint, repo.sync, manager="bench")
    # No scheduled run may find a commit before its trigger does.
    async with contenders.daemon(site, "--schedule", "@every 24h") as daemon:
        async with site.statuses(sum(sizes)) as written:
            await timed(written.wait(), daemon)
        await daemon.settle()
        async with site.replicas() as until:
            for turn in range(repeats):
                for repo in (many, few) if turn % 2 else (few, many):
                    name, size = repo.resize(turn)
                    before, cpu, began = await site.requests(), daemon.cpu(), time.monotonic()
                    await send_trigger(site.cluster, GITSYNC, Key.of(repo.sync))
                    await until(name, size)
                    seconds = time.monotonic() - began
                    for _ in range(2):  # a GitSync rests before it rolls up its children's health
                        await daemon.settle()
                    requests = dict(await site.requests() - before - Counter(PATCH=1))
                    costs = (seconds, daemon.cpu() - cpu, daemon.megabytes, requests)
                    bench.record(Run(f"commit-{repo.name}", DRIFTMEND, repo.files, *costs))
    many.resize(repeats)
    for _ in range(rounds):
        await previews.driftmend_preview(bench, site, many.git.folder, many.files)
        await previews.pulumi_preview(bench, "preview")
