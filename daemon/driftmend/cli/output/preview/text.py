"""A preview for a terminal."""

from collections.abc import Iterator

from driftmend.cli.output.preview import outline
from driftmend.cli.output.preview.values import Line
from driftmend.cli.output.terminal import Span, styled
from driftmend.core.plan.preview import Preview

_MOST_ADVICE = 20


def as_text(preview: Preview) -> str:
    blocks = filter(None, _blocks(preview))
    return "\n".join("".join(f"{styled(*line)}\n" for line in block) for block in blocks)


def _blocks(preview: Preview) -> Iterator[list[Line]]:
    yield [(Span(outline.title(preview), bold=True),)]
    yield [
        line
        for entry in outline.tree(preview)
        for line in (entry.head, *((Span(entry.margin), *detail) for detail in entry.details))
    ]
    advice = outline.advice(preview)
    if more := advice[_MOST_ADVICE:-1]:
        advice[_MOST_ADVICE:-1] = [f"and {len(more)} more, which --output json lists"]
    yield _labelled("policy", "cyan", advice)
    yield _labelled("warning", "yellow", [*preview.warnings, *outline.cautions(preview)])
    yield _labelled("unknown", "cyan", outline.unknown(preview))
    yield [(Span(outline.summary(preview), bold=True),)]


def _labelled(label: str, colour: str, messages: list[str]) -> list[Line]:
    return [(Span(f"{label}: ", colour, bold=True), Span(message)) for message in messages]
