"""Old and new values as lines. A step's changes come with their secrets hidden already."""

import difflib
import json
from collections.abc import Iterator
from typing import Any

import yaml

from driftmend.cli.output.terminal import Span
from driftmend.core.diff.changes import Change
from driftmend.core.objects.paths import dotted
from driftmend.core.plan.plan import Step
from driftmend.core.render.secrets import HIDDEN

UNKNOWN = "[unknown]"

_ONE_LINE = 72
_CONTEXT = 2
_COLOURS = {"+": "green", "-": "red"}


Line = tuple[Span, ...]


def changes_of(step: Step) -> list[Change]:
    """With the values that only the cluster will know."""
    unknown = step.intent.unknown if step.intent else ()
    return [*step.changes, *(Change(dotted(path), None, UNKNOWN) for path in unknown)]


def change_lines(change: Change) -> Iterator[Line]:
    path, old, new = change.path, change.old, change.new
    if new == UNKNOWN:
        yield Span(f"{path}: "), Span(UNKNOWN, "cyan")
    elif old == new == HIDDEN:
        yield Span(f"{path}: "), Span(f"{HIDDEN} changes", "yellow")
    elif _is_text(old) or _is_text(new) or len(_inline(old) + _inline(new)) > _ONE_LINE:
        yield (Span(f"{path}:"),)
        for line in _line_diff(_lines(old), _lines(new)):
            yield (Span(f"  {line}", _COLOURS.get(line[0])),)
    else:
        yield Span(f"{path}: "), _value(old, "red"), Span(" -> "), _value(new, "green")


def _value(value: Any, colour: str) -> Span:
    return Span(_inline(value), None if value is None else colour)


def _inline(value: Any) -> str:
    if value is None or value == HIDDEN:
        return value or "unset"
    return json.dumps(value, ensure_ascii=False)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\n" in value.rstrip("\n")


def _lines(value: Any) -> list[str]:
    if value is None:
        return []
    if isinstance(value, dict | list):
        return yaml.safe_dump(value, allow_unicode=True, width=1000).splitlines()
    if not _is_text(value):
        return [_inline(value)]
    *whole, rest = value.split("\n")
    return [*whole, f"{rest} (no newline at the end)"] if rest else whole


def _line_diff(old: list[str], new: list[str]) -> Iterator[str]:
    reached = 0
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        if group[0][1] > reached:
            yield "  ..."
        for tag, start, reached, new_start, new_end in group:
            yield from (f"{' ' if tag == 'equal' else '-'} {line}" for line in old[start:reached])
            if tag != "equal":
                yield from (f"+ {line}" for line in new[new_start:new_end])
    if reached < len(old):
        yield "  ..."
