"""`driftmend why`."""

import click

from driftmend.cli.loop import run_tuned
from driftmend.cli.options import cluster, common
from driftmend.cli.options.owner import Named, owner_argument
from driftmend.cli.output.progress import progress
from driftmend.cli.output.status import show, why_lines
from driftmend.cli.output.terminal import warn
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target
from driftmend.view.definitions import read_definitions
from driftmend.view.reader import Reader
from driftmend.view.report import Report, report_on


@click.command()
@owner_argument()
@cluster
@common
def why(named: Named, target: Target, namespace: str | None) -> None:
    """Say why an owner is not Ready, and what to do next.

    It follows the owner's children down to the pods. It only reads, and needs no daemon.

    \b
    Example:
      driftmend why gitsync/default
      driftmend why module/web -n shop
    """
    with progress("Looking for the cause"):
        report = run_tuned(_read(named, target, namespace))
    show(why_lines(report))
    for note in report.notes:
        warn(note)


async def _read(named: Named, target: Target, namespace: str | None) -> Report:
    async with open_cluster(target) as reached:
        reader = Reader(reached, await read_definitions(reached.client))
        return await report_on(reader, await reader.find(*named, namespace), namespace=namespace)
