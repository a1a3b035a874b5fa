"""`driftmend sync`."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from driftmend.cli.commands.run import DEFAULT_SCHEDULE
from driftmend.cli.options import (
    Duration,
    cluster,
    common,
    confinement,
    gitsync,
    head_start,
    kinds_and_policies,
    option,
    placed,
    sharding,
)
from driftmend.cli.output.progress import progress
from driftmend.cli.output.terminal import fail, say
from driftmend.core.duration import format_duration
from driftmend.core.objects.owner import Owner
from driftmend.core.wording import plural

if TYPE_CHECKING:
    from driftmend.core.plan.plan import Step
    from driftmend.engine.code import Code
    from driftmend.install.bootstrap import SyncRequest
    from driftmend.kube.config import Target
    from driftmend.runtime.once import Result
    from driftmend.runtime.settings import Settings


@click.command()
@head_start
@gitsync
@option("--wait", type=Duration(), help="Also wait this long for every owner to be Ready.")
@sharding
@confinement
@kinds_and_policies
@cluster
@common
def sync(
    request: "SyncRequest | None",
    wait: timedelta | None,
    shard: str,
    watch_namespace: str | None,
    code: "Code",
    target: "Target",
    namespace: str | None,
) -> None:
    """Fetch Git, reconcile every owner, and exit.

    It exits 0 when all was applied, even if pods are still starting, and 1 when something failed
    or a prune is held. While a daemon leads, it triggers that daemon and waits.

    \b
    Example:
      driftmend sync --repo ./deploy --path clusters/prod --wait 5m
    """
    from driftmend.cli.loop import run_tuned
    from driftmend.core.cron import parse_schedule
    from driftmend.programs.folders import cache_folder
    from driftmend.runtime.settings import Settings

    request = placed(request, namespace, watch_namespace, shard)
    schedule, git_cache = parse_schedule(DEFAULT_SCHEDULE), cache_folder() / "git"
    settings = Settings(
        target,
        schedule,
        git_cache,
        namespace,
        watch=wait is not None,
        code=code,
        confined_to=watch_namespace,
        shard=shard,
    )
    with progress("Syncing"):
        succeeded = run_tuned(sync_once(settings, request, wait))
    if not succeeded:
        raise SystemExit(1)


async def sync_once(
    settings: "Settings", request: "SyncRequest | None", wait: timedelta | None
) -> bool:
    from driftmend.cli.output.steps import DONE, say_done, say_step
    from driftmend.core.plan.plan import Op
    from driftmend.install.bootstrap import ensure_gitsync
    from driftmend.runtime import once
    from driftmend.runtime.runtime import open_runtime

    counts: Counter[Op] = Counter()

    def show(owner: Owner, step: "Step") -> None:
        counts[step.op] += 1
        say_step(owner, step)

    async with open_runtime(settings, show, is_daemon=False) as parts:
        if request and (op := await ensure_gitsync(parts.cluster, request)) is not Op.SAME:
            say_done(op, request.key)
        result = await once.sync(parts, wait)
    done = ", ".join(f"{counts[op]} {DONE[op]}" for op in Op if counts[op]) or "Nothing changed"
    _summarize(
        result, f"The daemon {result.daemon} leads, and did the work" if result.daemon else done
    )
    errors = [*map(str, parts.engine.load_problems), *_errors(result, wait)]
    for error in errors:
        fail(error)
    return not errors


def _summarize(result: "Result", done: str) -> None:
    if not result.owners:
        say("There is no GitSync or resource to reconcile. Pass --repo to create a GitSync.")
        return
    ready = sum(live.health.ready for live in result.owners)
    say(f"{done}. {ready} of {plural(len(result.owners), 'owner')} Ready.")
    for live in result.owners:
        synced = Owner.of(live.manifest).condition("Synced")
        if synced.get("status") == "False" and live.key not in result.failures:
            say(f"{live.key}: {synced['reason']}: {synced['message']}", "yellow")


def _errors(result: "Result", wait: timedelta | None) -> Iterator[str]:
    for key, lines in sorted(result.failures.items()):
        yield from (f"{key}: {line}" for line in lines)
    for live in result.owners:
        late = f"{live.key} is not Ready after {format_duration(wait)}" if wait else str(live.key)
        if live.key in result.unfinished:
            yield f"{late}: its pass has not finished"
        elif wait and not live.health.ready and live.key not in result.failures:
            ready = Owner.of(live.manifest).condition("Ready")
            yield f"{late}: {ready.get('message', live.health.waiting)}"
