"""`driftmend why`."""

from typing import TYPE_CHECKING

import click

from driftmend.cli.commands.control import KindAndName, Named
from driftmend.cli.completion import complete_owner
from driftmend.cli.options import cluster, common
from driftmend.cli.output.progress import progress
from driftmend.cli.output.terminal import warn

if TYPE_CHECKING:
    from driftmend.kube.config import Target
    from driftmend.view.report import Report


@click.command()
@click.argument("named", metavar="KIND/NAME", type=KindAndName(), shell_complete=complete_owner)
@cluster
@common
def why(named: Named, target: "Target", namespace: str | None) -> None:
    """Say why an owner is not Ready, and what to do next.

    It follows the owner's children down to the pods. It only reads, and needs no daemon.

    \b
    Example:
      driftmend why gitsync/default
      driftmend why module/web -n shop
    """
    from driftmend.cli.loop import run_tuned

    with progress("Looking for the cause"):
        report = run_tuned(_read(named, target, namespace))

    from driftmend.cli.output.status import show, why_lines

    show(why_lines(report))
    for note in report.notes:
        warn(note)


async def _read(named: Named, target: "Target", namespace: str | None) -> "Report":
    from driftmend.kube.cluster import open_cluster
    from driftmend.view.definitions import read_definitions
    from driftmend.view.reader import Reader
    from driftmend.view.report import report_on

    async with open_cluster(target) as reached:
        reader = Reader(reached, await read_definitions(reached.client))
        return await report_on(reader, await reader.find(*named, namespace))
