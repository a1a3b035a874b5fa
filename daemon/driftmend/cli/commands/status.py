"""`driftmend status`."""

import asyncio
import json
import sys
from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from typing import NamedTuple

import click

from driftmend.cli.loop import on_interrupt
from driftmend.cli.options import cluster, common, option
from driftmend.cli.options.owner import Named, owner_argument
from driftmend.cli.output.progress import progress
from driftmend.cli.output.status import Line, redraw, report_lines, show, table_lines
from driftmend.cli.output.terminal import warn
from driftmend.controller.tasks import Background
from driftmend.core.objects.identity import Json
from driftmend.kube.cluster import Cluster, open_cluster
from driftmend.kube.config import Target
from driftmend.kube.errors import UnreachableError
from driftmend.view.definitions import read_definitions
from driftmend.view.documents import overview_document, report_document
from driftmend.view.owner_index import NO_ANSWER, PATIENCE_SECONDS, OwnerIndex
from driftmend.view.reader import Reader
from driftmend.view.report import report_on

_DEBOUNCE = 0.3
"""Seconds for which changes are gathered into one redrawing."""
_POLL = 2.0


class _Frame(NamedTuple):
    document: Json
    lines: Sequence[Line]


@click.command()
@owner_argument(required=False)
@option("-A", "--all-namespaces", is_flag=True, help="List every namespace, even with -n.")
@option("-w", "--watch", is_flag=True, help="Keep running, and show each change.")
@option(
    "-o", "--output", type=click.Choice(["text", "json"]), default="text", help="The output format."
)
@cluster
@common
def status(
    named: Named | None,
    all_namespaces: bool,
    watch: bool,
    output: str,
    target: Target,
    namespace: str | None,
) -> None:
    """List all owners, or show one with its children.

    Failing owners come first. It only reads, and needs no daemon. Without -n it lists every
    namespace.

    \b
    Example:
      driftmend status --watch
      driftmend status memcached/carts -n shop
    """
    with suppress(asyncio.CancelledError):
        asyncio.run(_status(named, None if all_namespaces else namespace, target, output, watch))


async def _status(
    named: Named | None, namespace: str | None, target: Target, output: str, watch: bool
) -> None:
    if watch and (task := asyncio.current_task()):  # being interrupted is how a watch ends
        on_interrupt(task.cancel)
    async with AsyncExitStack() as stack:
        with progress("Reading the cluster"):
            reached = await stack.enter_async_context(open_cluster(target))
            frames = _reports(reached, named, namespace) if named else _tables(reached, namespace)
            await stack.enter_async_context(aclosing(frames))
            frame = await anext(frames)
        _print(frame, None, output, watch)
        if watch:
            async for fresh in frames:
                if fresh.document != frame.document:
                    _print(fresh, frame, output, watch)
                    frame = fresh


def _print(frame: _Frame, before: _Frame | None, output: str, watch: bool) -> None:
    notes = frame.document["notes"]
    if output == "json":
        click.echo(json.dumps(frame.document, indent=None if watch else 2))
    elif watch and sys.stdout.isatty():
        redraw(frame.lines, notes)
    else:
        show([[], *frame.lines] if before else frame.lines)
        for note in notes:
            if not before or note not in before.document["notes"]:
                warn(note)


async def _tables(reached: Cluster, namespace: str | None) -> AsyncGenerator[_Frame, None]:
    index, background = OwnerIndex(reached, namespace), Background()

    def frame() -> _Frame:
        index.changed.clear()
        rows = [index.with_revision(row) for row in index.rows]
        return _Frame(overview_document(index, rows), table_lines(rows, namespace))

    await index.load()
    yield frame()
    background.spawn(index.follow())
    try:
        while True:
            await background.beside(index.changed.wait())
            await asyncio.sleep(_DEBOUNCE)
            yield frame()
    finally:
        await background.stop()


async def _reports(
    reached: Cluster, named: Named, namespace: str | None
) -> AsyncGenerator[_Frame, None]:
    definitions = await read_definitions(reached.client)

    async def read() -> _Frame:
        reader = Reader(reached, definitions)
        report = await report_on(reader, await reader.find(*named, namespace), namespace=namespace)
        return _Frame(report_document(report), report_lines(report))

    def out_of_date(cause: object) -> _Frame:
        notes = {"notes": [f"this may be out of date: {cause}"]}
        return frame._replace(document=frame.document | notes)

    frame = await read()
    while True:
        yield frame
        await asyncio.sleep(_POLL)
        reading = asyncio.create_task(read())
        try:
            await asyncio.wait([reading], timeout=PATIENCE_SECONDS)
            if not reading.done():
                yield out_of_date(NO_ANSWER)
            frame = await reading
        except UnreachableError as error:
            frame = out_of_date(error)
        finally:
            reading.cancel()
