"""Many GitSyncs of one repository, each of an overlay on the same kustomize base."""

from bench import contenders
from bench.cliffs import syncs
from bench.cliffs.cliff import Cliff
from bench.harness import Bench
from driftmend.core.objects.identity import Json
from driftmend.programs.fetch import program

FIRST_SYNC, ONE_CHANGE, PRUNE = "first sync", "a commit that changes one", "a prune in the base"

_IN_THE_BASE = 5


async def _run(bench: Bench, step: str, size: int) -> None:
    """Each commit is announced to every GitSync, by a trigger."""
    names = [f"app-{number}" for number in range(size)]
    files = _base(_IN_THE_BASE) | {f"{name}/kustomization.yaml": _overlay(name) for name in names}
    path = {"PATH": f"{(await program('kustomize', pinned=True)).parent}:/usr/bin:/bin"}
    async with (
        bench.site() as site,
        contenders.daemon(site, *syncs.NO_SCHEDULED_RUNS, variables=path) as daemon,
    ):
        git = syncs.repository(site.box.folder / "overlays", files)
        overlays = [syncs.gitsync(name, git.folder, name) for name in names]
        await syncs.serving(daemon)
        changed = _overlay(names[0]) | {"commonAnnotations": {"changed": "yes"}}
        for label, change in (
            (FIRST_SYNC, {}),
            (ONE_CHANGE, {f"{names[0]}/kustomization.yaml": changed}),
            (PRUNE, _base(_IN_THE_BASE - 1)),
        ):
            syncs.write(git.folder, change)
            revision = git.commit(label)
            watch = await syncs.Stopwatch.started(bench, daemon, step, size)
            await (syncs.trigger if change else syncs.create)(site, overlays)
            await syncs.applied(site, daemon, size, revision)
            await watch.record(label)


def _base(count: int) -> dict[str, Json]:
    objects = {f"part-{n}.yaml": syncs.config_map(f"part-{n}") for n in range(count)}
    files = objects | {"kustomization.yaml": {"resources": list(objects)}}
    return {f"base/{name}": content for name, content in files.items()}


def _overlay(name: str) -> Json:
    return {"resources": ["../base"], "namePrefix": f"{name}-"}


OVERLAYS = Cliff("overlays", "GitSyncs whose overlays share one kustomize base", 20, _run)
