"""Results go to stdout and errors to stderr. Users' text reaches neither as control codes."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import click
import structlog

from driftmend.cli.output.logs import is_json
from driftmend.core.wording import printable
from driftmend.status_line import make_room


class Span(NamedTuple):
    text: str
    colour: str | None = None
    bold: bool = False


def styled(*spans: Span) -> str:
    """With colours, which `click.echo` drops again unless it writes to a terminal."""
    is_plain = bool(os.environ.get("NO_COLOR"))
    return "".join(
        click.style(printable(text), fg=colour, bold=bold or None)
        if (colour or bold) and not is_plain
        else printable(text)
        for text, colour, bold in spans
    )


def say(
    text: str = "", colour: str | None = None, *, bold: bool = False, err: bool = False
) -> None:
    make_room()
    click.echo(styled(Span(text, colour, bold)), err=err)


def fail(message: str) -> None:
    _report("error", message, "red")


def warn(message: str) -> None:
    _report("warning", message, "yellow")


def _report(level: str, message: str, colour: str) -> None:
    if is_json():
        getattr(structlog.get_logger(), level)(message)
    else:
        first, *rest = message.splitlines() or [""]
        for line in (f"{level}: {first}", *rest):
            say(line, colour, err=True)


def table(rows: Iterable[Iterable[Any]]) -> list[str]:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
