"""A preview as a pull-request comment.

Users' text stands only inside code fences, where no HTML, link, mention or table is read.
"""

import re
from collections.abc import Sequence

from driftmend.cli.output.preview import outline
from driftmend.cli.output.preview.outline import Entry
from driftmend.cli.output.preview.values import Line
from driftmend.core.plan.preview import Preview
from driftmend.core.wording import clip, plural, printable

_ROOM = 58_000
"""In bytes, which are never fewer than characters. GitHub takes 65,536; the rest is for the
headings and fences, and for a line or two that a workflow adds."""
_LIST_ROOM = 6_000
_LINE = 400
_DETAIL_LEVELS = (200, 40, 10, 3, 0)
_UNFOLDED = 60
"""Lines."""


def as_markdown(preview: Preview) -> str:
    lists = [
        _list("Errors", outline.failures(preview)),
        _list("Deletes and replacements", outline.cautions(preview)),
        _list("Warnings", preview.warnings),
    ]
    advice = _list("Advisory policies", outline.advice(preview), fold=True)
    unknown = _list("Not known without a cluster", outline.unknown(preview))
    room = _ROOM - _size([*lists, unknown, advice])
    tree = _tree(outline.title(preview), list(outline.tree(preview)), room)
    heading = f"### driftmend {outline.command(preview)}"
    parts = [heading, f"**{outline.summary(preview)}**", *lists, tree, unknown, advice]
    return "\n\n".join(filter(None, parts)) + "\n"


def _list(heading: str, messages: Sequence[str], *, fold: bool = False) -> str:
    if not messages:
        return ""
    lines = _fitting([_safe(message, 800) for message in messages], _LIST_ROOM)
    body = _fenced(lines, "text") + _left_out(len(messages) - len(lines), "more line")
    heading = f"{heading} ({len(messages)})"
    return _folded(heading, body) if fold else f"#### {heading}\n\n{body}"


def _tree(title: str, entries: list[Entry], room: int) -> str:
    """Values give way first, the longest ones before the others, and only then objects."""
    top = [_safe(title), ""] if entries else [_safe(title)]
    for most in (None, *_DETAIL_LEVELS):
        lines = top + [line for entry in entries for line in _lines(entry, most)]
        if _size(lines) <= room:
            break
    kept = _fitting(lines, room)
    values = sum(len(entry.details[most:]) for entry in entries) if most is not None else 0
    body = _fenced(kept, "diff") + _left_out(values, "line of values", "lines of values")
    body += _left_out(len(lines) - len(kept), "object")
    return _folded("Changes", body) if len(kept) > _UNFOLDED else body


def _lines(entry: Entry, most: int | None) -> list[str]:
    details = [_safe(entry.margin + _text(line)) for line in entry.details[:most]]
    if most and (more := len(entry.details) - len(details)):
        details.append(f"{entry.margin}({plural(more, 'more line')})")
    return [_safe(_text(entry.head)), *details]


def _text(line: Line) -> str:
    return "".join(span.text for span in line)


def _safe(text: str, most: int = _LINE) -> str:
    return clip(printable(text), most)


def _size(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _fitting(lines: list[str], room: int) -> list[str]:
    for index, line in enumerate(lines):
        if (room := room - _size([line])) < 0:
            return lines[:index]
    return lines


def _fenced(lines: list[str], language: str) -> str:
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _left_out(count: int, one: str, many: str = "") -> str:
    told = f"\n\nLeft out for size: {plural(count, one, many)}. `--output json` has everything."
    return told if count else ""


def _folded(heading: str, body: str) -> str:
    return f"<details><summary>{heading}</summary>\n\n{body}\n\n</details>"
