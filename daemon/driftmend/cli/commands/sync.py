"""`driftmend sync`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import click

from driftmend.cli.explain import explain
from driftmend.cli.loop import run_tuned
from driftmend.cli.options import Duration, common, option
from driftmend.cli.options.gitsync import gitsync
from driftmend.cli.options.scope import scope
from driftmend.cli.output.progress import progress
from driftmend.cli.output.steps import DONE, say_done, say_step
from driftmend.cli.output.terminal import fail, say
from driftmend.core.duration import format_duration
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op, Step
from driftmend.core.wording import plural
from driftmend.install.bootstrap import SyncRequest, ensure_gitsync
from driftmend.runtime import once
from driftmend.runtime.once import Result
from driftmend.runtime.runtime import open_runtime
from driftmend.runtime.settings import Settings


@click.command()
@gitsync
@option("--wait", type=Duration(), help="Also wait this long for every owner to be Ready.")
@scope
@common
def sync(request: SyncRequest | None, wait: timedelta | None, settings: Settings) -> None:
    """Fetch Git, reconcile every owner, and exit.

    It exits 0 when all was applied, even if pods are still starting, and 1 when something failed
    or a prune is held. If a daemon is the leader, it triggers that daemon and waits.

    \b
    Example:
      driftmend sync --repo ./deploy --path clusters/prod --wait 5m
    """
    settings = replace(settings, watch=wait is not None)
    with progress("Syncing"):
        succeeded = run_tuned(sync_once(settings, request, wait))
    if not succeeded:
        raise SystemExit(1)


async def sync_once(
    settings: Settings, request: SyncRequest | None, wait: timedelta | None
) -> bool:
    counts: Counter[Op] = Counter()

    def show(owner: Owner, step: Step) -> None:
        counts[step.op] += 1
        say_step(owner, step)

    async with open_runtime(settings, show, explain, is_daemon=False) as parts:
        if request and (op := await ensure_gitsync(parts.cluster, request)) is not Op.SAME:
            say_done(op, request.key)
        result = await once.sync(parts, wait)
    done = ", ".join(f"{counts[op]} {DONE[op]}" for op in Op if counts[op]) or "Nothing changed"
    _summarize(
        result,
        f"The daemon {result.daemon} is the leader, and did the work" if result.daemon else done,
    )
    errors = [*map(str, parts.engine.load_problems), *_errors(result, wait)]
    for error in errors:
        fail(error)
    return not errors


def _summarize(result: Result, done: str) -> None:
    if not result.owners:
        say("There is no GitSync or resource to reconcile. Pass --repo to create a GitSync.")
        return
    ready = sum(live.health.ready for live in result.owners)
    say(f"{done}. {ready} of {plural(len(result.owners), 'owner')} Ready.")
    for live in result.owners:
        synced = Owner.of(live.manifest).condition("Synced")
        if synced.get("status") == "False" and live.key not in result.failures:
            say(f"{live.key}: {synced['reason']}: {synced['message']}", "yellow")


def _errors(result: Result, wait: timedelta | None) -> Iterator[str]:
    for key, lines in sorted(result.failures.items()):
        yield from (f"{key}: {line}" for line in lines)
    for live in result.owners:
        late = f"{live.key} is not Ready after {format_duration(wait)}" if wait else str(live.key)
        if live.key in result.unfinished:
            yield f"{late}: its reconcile has not finished"
        elif wait and not live.health.ready and live.key not in result.failures:
            ready = Owner.of(live.manifest).condition("Ready")
            yield f"{late}: {ready.get('message', live.health.waiting)}"
