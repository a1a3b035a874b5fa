"""`driftmend sandbox`: a local control plane to keep using."""

import asyncio
import shlex

import click

from driftmend.cli.options import common
from driftmend.cli.output.progress import progress
from driftmend.programs.fetch import programs
from driftmend.sandbox import detached
from driftmend.sandbox.control_plane import PROGRAMS


@click.group()
def sandbox() -> None:
    """Start or stop a local Kubernetes control plane.

    The API server and the controllers are real. The node is simulated: Pods turn Ready, but no
    container runs.

    \b
    Example:
      export KUBECONFIG="$(driftmend sandbox up)"
      driftmend install
      driftmend sandbox down
    """


@sandbox.command()
@common
def up() -> None:
    """Start the sandbox and print its kubeconfig's path.

    It keeps running until `driftmend sandbox down`, listens only on loopback, and leaves your own
    kubeconfig alone. If it is running already, this only prints the path. To run another version of
    Kubernetes, set DRIFTMEND_SANDBOX_KUBERNETES to it, such as 1.32.3.

    \b
    Example:
      export KUBECONFIG="$(driftmend sandbox up)"
    """
    asyncio.run(programs(*PROGRAMS))  # first, as a download has a progress bar of its own
    with progress("Starting the sandbox"):
        started = asyncio.run(detached.up())
    path = str(detached.kubeconfig())
    click.echo(
        f"The sandbox is {'up' if started else 'already up'}. "
        "Its node is simulated: Pods turn Ready, but no container runs.\n"
        f"  Use it:   export KUBECONFIG={shlex.quote(path)}\n"
        "  Stop it:  driftmend sandbox down",
        err=True,
    )
    click.echo(path)


@sandbox.command()
@common
def down() -> None:
    """Stop the sandbox and delete everything in it.

    \b
    Example:
      driftmend sandbox down
    """
    with progress("Stopping the sandbox"):
        stopped = asyncio.run(detached.down())
    click.echo("The sandbox is down." if stopped else "No sandbox is running.", err=True)
