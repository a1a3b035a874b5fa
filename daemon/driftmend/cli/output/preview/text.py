"""A preview for a terminal."""

import os
from collections.abc import Iterator

import click

from driftmend.cli.output.preview import outline
from driftmend.cli.output.preview.values import Line, Span
from driftmend.core.plan.preview import Preview
from driftmend.core.wording import printable

_MOST_ADVICE = 20


def as_text(preview: Preview) -> str:
    """With colours, which `click.echo` drops again unless it writes to a terminal."""
    styled = _plain if os.environ.get("NO_COLOR") else _styled
    blocks = filter(None, _blocks(preview))
    return "\n".join("".join(f"{styled(line)}\n" for line in block) for block in blocks)


def _blocks(preview: Preview) -> Iterator[list[Line]]:
    yield [(Span(outline.title(preview), bold=True),)]
    yield [
        line
        for entry in outline.tree(preview)
        for line in (entry.head, *((Span(entry.margin), *detail) for detail in entry.details))
    ]
    advice = outline.advice(preview)
    if more := advice[_MOST_ADVICE:]:
        advice[_MOST_ADVICE:] = [f"and {len(more)} more, which --output json lists"]
    yield _labelled("policy", "cyan", advice)
    yield _labelled("warning", "yellow", [*preview.warnings, *outline.cautions(preview)])
    yield [(Span(outline.summary(preview), bold=True),)]


def _labelled(label: str, colour: str, messages: list[str]) -> list[Line]:
    return [(Span(f"{label}: ", colour, bold=True), Span(message)) for message in messages]


def _plain(line: Line) -> str:
    return "".join(printable(span.text) for span in line)


def _styled(line: Line) -> str:
    return "".join(
        click.style(printable(text), fg=colour, bold=bold or None)
        if colour or bold
        else printable(text)
        for text, colour, bold in line
    )
