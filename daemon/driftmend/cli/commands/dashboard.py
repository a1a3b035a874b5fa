"""`driftmend dashboard`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import click
from aiohttp import web

from driftmend.cli.loop import on_interrupt
from driftmend.cli.options import Address, Decorator, cluster, common, option
from driftmend.cli.output.progress import progress
from driftmend.cli.output.terminal import say
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target
from driftmend.network import is_loopback
from driftmend.view.definitions import read_definitions
from driftmend.web.dashboard import mount, read_token
from driftmend.web.server import listening

token_file = option(
    "--dashboard-token-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file with the token that the dashboard asks for. Needed on any address but loopback.",
)


def listen_option(what: str) -> Decorator:
    default = "127.0.0.1:8080"
    told = f"Where to serve {what}. :PORT is every IPv4 and IPv6 address. Default: {default}."
    return option("--listen", type=Address(), default=default, help=told)


@click.command()
@listen_option("it")
@token_file
@cluster
@common
def dashboard(
    listen: tuple[str, int],
    dashboard_token_file: Path | None,
    target: Target,
    namespace: str | None,
) -> None:
    """Serve the read-only dashboard, with your own kubeconfig.

    It needs no daemon, and shows only what you may read.

    \b
    Example:
      driftmend dashboard --context prod --listen 127.0.0.1:9000
    """
    token = read_token(dashboard_token_file)
    if token is None and not is_loopback(listen[0]):
        where = listen[0] or f":{listen[1]}"
        raise click.UsageError(f"{where} is not loopback, so it needs --dashboard-token-file")
    asyncio.run(_serve(target, namespace, listen, token))


async def _serve(
    target: Target, namespace: str | None, listen: tuple[str, int], token: str | None
) -> None:
    async with open_cluster(target) as reached:
        with progress("Reaching the cluster"):
            await read_definitions(reached.client)
        app = web.Application()
        mount(app, reached, host=listen[0], token=token, namespace=namespace)
        async with announced(app, *listen) as stop:
            await stop.wait()


@asynccontextmanager
async def announced(app: web.Application, host: str, port: int) -> AsyncIterator[asyncio.Event]:
    """Serves the dashboard and says where. Ctrl-C sets the event."""
    async with listening(app, host, port, "--listen") as address:
        stop = asyncio.Event()
        on_interrupt(stop.set)
        say(f"The dashboard is at {address}/ until you press Ctrl-C.")
        yield stop
