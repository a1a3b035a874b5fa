"""`driftmend uninstall`."""

import asyncio

import click

from driftmend.cli.options import cluster, common, option
from driftmend.cli.output.progress import progress
from driftmend.cli.output.steps import say_done
from driftmend.cli.output.terminal import say
from driftmend.install.daemon import Update
from driftmend.install.orphaning import delete_crds
from driftmend.install.removal import remove_daemon
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target


@click.command()
@option(
    "--delete-crds",
    is_flag=True,
    help="Also delete the CRDs and every owner, after orphaning their children.",
)
@cluster
@common
def uninstall(delete_crds: bool, target: Target, namespace: str | None) -> None:
    """Remove the daemon and keep every workload.

    The driftmend-system namespace stays, with its Secrets. It is safe to repeat.

    \b
    Example:
      driftmend uninstall
    """
    if namespace:
        raise click.UsageError("uninstall applies to the whole cluster; leave out -n")
    with progress("Uninstalling"):
        asyncio.run(_uninstall(target, delete_crds))


def say_update(update: Update) -> None:
    if isinstance(update, str):
        say(f"  {update}")
    else:
        say_done(*update)


async def _uninstall(target: Target, with_crds: bool) -> None:
    removed = False
    async with open_cluster(target) as connected:
        for stage in (remove_daemon, delete_crds) if with_crds else (remove_daemon,):
            async for update in stage(connected):
                removed = True
                say_update(update)
    if not removed:
        say("There is nothing to remove.")
    elif with_crds:
        say("Every workload stays, and so does the namespace driftmend-system.")
    else:
        say("Every workload stays, and so do the owners and their CRDs.")
