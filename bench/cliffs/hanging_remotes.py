"""A commit that prunes, while the remotes of other GitSyncs hang."""

import asyncio

from bench import contenders
from bench.cliffs import syncs
from bench.cliffs.cliff import Cliff
from bench.cliffs.git_host import git_host
from bench.harness import Bench
from bench.process import timed
from bench.site import Site
from bench.workload import NAMESPACE
from driftmend.core.objects.identity import Key, Type
from driftmend.kube.endpoint import Endpoint

UPDATE, UPDATE_BESIDE_A_PRUNE, DELETE = "an update", "an update beside a prune", "the delete"

_CONFIG_MAPS = Endpoint(Type("v1", "ConfigMap"), "configmaps")


async def _run(bench: Bench, step: str, size: int) -> None:
    names = [f"other-{number}" for number in range(size)]
    async with (
        bench.site() as site,
        git_host(site.box.folder) as host,
        contenders.daemon(site, *syncs.NO_SCHEDULED_RUNS) as daemon,
    ):
        folder = site.box.folder
        files = {f"{name}.yaml": syncs.config_map(name) for name in ("settings", "old", "more")}
        git = syncs.repository(folder / "own", files)
        git.commit("Add the settings")
        own = syncs.gitsync("own", git.folder)
        others = syncs.repository(
            folder / "others", {f"{name}/map.yaml": syncs.config_map(name) for name in names}
        )
        others.commit("Add the others")
        for name in names:  # to driftmend, each address is another remote
            (folder / name).symlink_to(others.folder)
        await syncs.create(
            site, [own, *(syncs.gitsync(name, f"{host.address}/{name}", name) for name in names)]
        )
        await timed(syncs.until(site, size + 1, lambda status: status.get("revision")), daemon)

        host.hangs = True
        for label in (UPDATE, UPDATE_BESIDE_A_PRUNE):
            syncs.write(git.folder, {"settings.yaml": syncs.config_map("settings", label)})
            if label == UPDATE_BESIDE_A_PRUNE:
                (git.folder / "old.yaml").unlink()
            revision = git.commit(label)
            watch = await syncs.Stopwatch.started(bench, daemon, step, size)
            await syncs.trigger(site, [own])
            await timed(_until_set(site, label), daemon)
            await watch.record(label)
        await syncs.applied(site, daemon, 1, revision)
        await watch.record(DELETE)


async def _until_set(site: Site, value: str) -> None:
    key = Key("", "ConfigMap", NAMESPACE, "settings")
    while True:
        found = await site.cluster.client.get(_CONFIG_MAPS, key)
        if found and found["data"]["key"] == value:
            return
        await asyncio.sleep(0.02)


HANGING_REMOTES = Cliff(
    "hanging-remotes", "A commit that prunes, beside GitSyncs whose remotes hang", 4, _run
)
