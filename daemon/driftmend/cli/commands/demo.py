"""`driftmend demo`."""

import asyncio

import click

from driftmend.cli.demo import run_demo
from driftmend.cli.options import common, option


@click.command()
@option("--keep", is_flag=True, help="Leave it running, with the dashboard, until Ctrl-C.")
@common
def demo(keep: bool) -> None:
    """See driftmend at work on a throwaway local cluster.

    It starts a real control plane with a simulated node, commits to a temporary repository, and
    cleans up after itself. It never touches your own cluster or kubeconfig.

    \b
    Example:
      driftmend demo --keep
    """
    asyncio.run(run_demo(keep))
