"""A fetch that finds nothing new, from a repository with many pull requests."""

from bench import contenders
from bench.cliffs import syncs
from bench.cliffs.cliff import Cliff
from bench.cliffs.git_host import git_host
from bench.harness import Bench
from bench.process import timed

DEFAULT_REF = "a fetch of the default ref"


async def _run(bench: Bench, step: str, size: int) -> None:
    async with (
        bench.site() as site,
        git_host(site.box.folder) as host,
        contenders.daemon(site, *syncs.NO_SCHEDULED_RUNS) as daemon,
    ):
        git = syncs.repository(site.box.folder / "busy", {"map.yaml": syncs.config_map("settings")})
        revision = git.commit("Add the settings")
        refs = "".join(f"{revision} refs/pull/{number}/head\n" for number in range(size))
        (git.folder / ".git" / "packed-refs").write_text(refs)
        sync = syncs.gitsync("busy", f"{host.address}/busy")
        await syncs.create(site, [sync])
        await syncs.applied(site, daemon, 1, revision)

        watch = await syncs.Stopwatch.started(bench, daemon, step, size)
        host.bytes_sent = 0
        await syncs.trigger(site, [sync])
        await timed(syncs.until(site, 1, lambda status: status.get("lastHandledTrigger")), daemon)
        await watch.record(DEFAULT_REF, git_bytes=host.bytes_sent)


PULL_REQUESTS = Cliff("pull-requests", "Pull-request refs in a GitSync's repository", 2000, _run)
