"""`driftmend run`."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import structlog

from driftmend.cli.allocator import keep_trimming, return_large_blocks
from driftmend.cli.commands.dashboard import listen_option, token_file
from driftmend.cli.explain import explain
from driftmend.cli.loop import on_interrupt, run_tuned
from driftmend.cli.options import Address, Duration, common, option
from driftmend.cli.options.gitsync import gitsync
from driftmend.cli.options.scope import DEFAULT_SCHEDULE, scope
from driftmend.cli.output.steps import log_step
from driftmend.core.cron import ScheduleError, parse_schedule
from driftmend.install.bootstrap import SyncRequest, ensure_gitsync
from driftmend.runtime.daemon import open_daemon
from driftmend.runtime.settings import Settings
from driftmend.web.dashboard import mount, read_token
from driftmend.web.server import listening, probes
from driftmend.web.webhook import webhooks


@click.command()
@gitsync
@option(
    "--schedule",
    metavar="CRON",
    default=DEFAULT_SCHEDULE,
    help=f"Five-field cron, @hourly and the like, or @every 30s. Default: {DEFAULT_SCHEDULE}.",
)
@option("--timezone", metavar="ZONE", default="UTC", help="The schedule's. Default: UTC.")
@option("--no-watch", is_flag=True, help="Act only at start and on ticks.")
@option("--reload", is_flag=True, help="Load stacks and policies again when their files change.")
@option(
    "--status-heartbeat",
    "heartbeat",
    type=Duration(),
    help="Write status.lastCheckedTime at most this often. Off by default, as it costs writes.",
)
@listen_option("the probes, /metrics and the dashboard")
@option("--webhook-listen", type=Address(), help="Where to accept webhooks. Default: nowhere.")
@option(
    "--notify-url-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file with the URL to tell when an owner becomes Degraded or recovers.",
)
@option(
    "--notify-deployed",
    is_flag=True,
    help="Also tell that URL when a commit that changed a GitSync's objects is Ready.",
)
@option(
    "--lease-duration",
    type=Duration(),
    default="15s",
    help="How long a standby waits for a silent leader. Default: 15s.",
)
@token_file
@scope
@common
def run(
    request: SyncRequest | None,
    schedule: str,
    timezone: str,
    no_watch: bool,
    listen: tuple[str, int],
    webhook_listen: tuple[str, int] | None,
    dashboard_token_file: Path | None,
    settings: Settings,
    **more_settings: Any,
) -> None:
    """Run the daemon.

    On each tick it looks for new commits and checks every owner. Between ticks it mends drift as
    soon as it happens.

    \b
    Example:
      driftmend run --repo https://git.example/acme/deploy.git --schedule '*/5 * * * *'
    """
    try:
        ticks = parse_schedule(schedule, timezone)
    except ScheduleError as error:
        raise click.UsageError(str(error)) from None
    settings = replace(settings, schedule=ticks, watch=not no_watch, **more_settings)
    if settings.notify_deployed and not settings.notify_url_file:
        raise click.UsageError("--notify-deployed needs --notify-url-file")
    return_large_blocks()
    run_tuned(_run(settings, request, listen, webhook_listen, dashboard_token_file))


async def _run(
    settings: Settings,
    request: SyncRequest | None,
    listen: tuple[str, int],
    webhook_listen: tuple[str, int] | None,
    token: Path | None,
) -> None:
    log, stop = structlog.get_logger(), asyncio.Event()
    async with AsyncExitStack() as stack:
        # An exec plugin may wait for a sign-in that never comes.
        opening = asyncio.create_task(
            stack.enter_async_context(open_daemon(settings, log_step, explain))
        )
        on_interrupt(partial(_stop, stop, opening))
        await asyncio.wait([opening])
        if opening.cancelled():
            log.info("stopping")
            return
        daemon = opening.result()
        site, only = probes(daemon), settings.confined_to
        mount(site, daemon.cluster, host=listen[0], token=read_token(token), namespace=only)
        address = await stack.enter_async_context(listening(site, *listen, "--listen"))
        log.info("listening", address=address)
        if webhook_listen:
            calls = daemon.webhooks
            app = webhooks(calls.secret, calls.fetch_now, calls.is_enabled)
            hooks = await stack.enter_async_context(
                listening(app, *webhook_listen, "--webhook-listen")
            )
            log.info("accepting webhooks", address=hooks)
        prepare = partial(ensure_gitsync, daemon.cluster, request) if request else None
        daemon.runtime.background.spawn(keep_trimming())
        await daemon.serve(stop.wait(), prepare)
        log.info("stopping")


def _stop(stop: asyncio.Event, opening: asyncio.Future[Any]) -> None:
    stop.set()
    opening.cancel()
