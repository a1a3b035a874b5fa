"""The read model as lines for a terminal. A state is always a word, never only a colour."""

import json
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

import click

from driftmend.cli.output.terminal import Span, styled
from driftmend.control.traits import traits_of
from driftmend.core.objects.identity import Key
from driftmend.core.objects.paths import dig_time
from driftmend.core.plan.plan import Op
from driftmend.core.status.stored import Difference
from driftmend.core.wording import plural, printable, short
from driftmend.view.holds import Hold
from driftmend.view.report import Report
from driftmend.view.rows import PENDING_PRUNE, Row, State
from driftmend.view.source import Source
from driftmend.view.tree import Node

Line = list[Span]
Cell = str | Span

_COLOURS = {
    State.DEGRADED: "red",
    State.HELD: "yellow",
    State.PROGRESSING: "cyan",
    State.UNKNOWN: "magenta",
    State.READY: "green",
}
_LARGEST_WHOLE_TREE = 25
_NARROWEST = 30
"""With less room than this, the last column is left for the terminal to break."""


def show(lines: Iterable[Line]) -> None:
    click.echo("\n".join(map(_painted, lines)))  # click drops the colours in a pipe


def redraw(lines: Sequence[Line], notes: Sequence[str]) -> None:
    """Fills the screen from the top, where the most urgent is."""
    columns, height = shutil.get_terminal_size()
    warnings = [[Span(f"warning: {printable(note)}", "yellow")] for note in notes]
    kept: list[Line] = []
    used = 0
    for line in (*warnings, *lines):
        used += max(1, -(-sum(len(span.text) for span in line) // columns))
        if used > height - 2:
            kept.append([Span(f"... and {len(warnings) + len(lines) - len(kept)} more lines")])
            break
        kept.append(line)
    click.echo("\x1b[H\x1b[J" + "\n".join(map(_painted, kept)))


def table_lines(rows: Sequence[Row], namespace: str | None) -> list[Line]:
    if not rows:
        return [[Span(f"There are no owners{f' in {namespace}' if namespace else ''}.")]]
    head = ("NAMESPACE", "OWNER", "READY", "SYNCED", "REPLICAS", "REVISION", "REASON")
    body = (
        (
            row.key.namespace,
            f"{row.key.kind.lower()}/{row.key.name}",
            row.ready,
            row.synced,
            "-" if traits_of(row.key.group_kind).records_children else _count(row) or "-",
            short(row.revision or "-"),
            Span(_reason(row), _COLOURS[row.state]),
        )
        for row in rows
    )
    lines = _columns([[Span(title, bold=True) for title in head], *body], wrap=False)
    if sys.stdout.isatty():
        counts = Counter(row.state for row in rows)
        tally = ", ".join(f"{counts[state]} {state}" for state in State if counts[state])
        lines += [[], [Span(f"{plural(len(rows), 'owner')}: {tally}.")]]
        if (worst := rows[0]).state is not State.READY:
            scope = f" -n {worst.key.namespace}" if worst.key.namespace else ""
            named = f"{worst.key.kind.lower()}/{worst.key.name}{scope}"
            lines.append([Span(f"For the cause: driftmend why {named}")])
    return lines


def why_lines(report: Report) -> list[Line]:
    why = report.why
    state = next(node.state for node in report.tree.walk() if node.key == report.key)
    trail = " > ".join(_name(key, report.key) for key in why.trail) if why.trail[1:] else ""
    parts = {"Cause:": why.sentence, "Next:": why.next, "Trail:": trail, "Also:": why.also}
    rows = [(Span(label, bold=True), text) for label, text in parts.items() if text]
    return [[Span(why.headline, _COLOURS[state], True)], *_columns(rows)]


def report_lines(report: Report) -> list[Line]:
    now = datetime.now(UTC)
    source, omitted = report.source, report.omitted
    problems = [(each.reason, str(each)) for each in report.problems]
    policies = [(r.level, r.policy, str(r.subject or ""), r.message) for r in report.policy_results]
    return [
        *why_lines(report),
        *_section("Tree", _tree(_folded(report.tree, report.key), None, "", "")),
        *_section("Source", _source(source, now) if source else _origin(report)),
        *_section("History", _history(source, now) if source else ()),
        *_section("Conditions", _conditions(report, now)),
        *_section("Problems", problems, omitted.problems),
        *_section("Outputs", _outputs(report)),
        *_section("Held by", _holds(report.holds)),
        *_section("Held changes", _held_changes(report.holds), omitted.held),
        *_section("Recent drift", _drift(report, now), omitted.drift),
        *_section("Policies", policies, omitted.verdicts),
        *_section("Events", _events(report, now)),
    ]


def _section(title: str, rows: Iterable[Sequence[Cell]], omitted: int = 0) -> list[Line]:
    body = _columns([("", *row) for row in rows])
    if omitted:
        body.append([Span(f"  and {omitted} more")])
    return [[], [Span(title, bold=True)], *body] if body else []


def _history(source: Source, now: datetime) -> Iterator[Sequence[Cell]]:
    for entry in source.history:
        began = _ago(entry["time"], now)
        yield short(entry["revision"]), began, entry["outcome"], entry["subject"]


def _holds(holds: Sequence[Hold]) -> Iterator[Sequence[Cell]]:
    for hold in holds:
        commit = f"Commit {short(hold.revision)}: " if hold.revision else ""
        yield hold.reason, f"{commit}{hold.cause.sentence} {hold.cause.next}"


def _held_changes(holds: Sequence[Hold]) -> Iterator[Sequence[Cell]]:
    for hold in holds:
        reason = [hold.reason] if holds[1:] else []
        yield from ((*reason, each.op, each.subject, _change(each)) for each in hold.changes)


def _drift(report: Report, now: datetime) -> Iterator[Sequence[Cell]]:
    for event in report.corrections:
        for each in (difference for step in event.steps for difference in step.differences):
            whole = "deleted" if each.op == Op.CREATE else "changed"
            what = _change(replace(each, managers="")) or whole
            by = each.managers or "not recorded"
            yield _ago(event.time, now), each.subject, f"{what} (changed by: {by})"


def _conditions(report: Report, now: datetime) -> Iterator[Sequence[Cell]]:
    for c in report.conditions:
        yield c["type"], c["status"], _ago(c["lastTransitionTime"], now), c["reason"], c["message"]


def _outputs(report: Report) -> Iterator[Sequence[Cell]]:
    for name, value in sorted(report.outputs.items()):
        yield name, value if isinstance(value, str) else json.dumps(value)


def _events(report: Report, now: datetime) -> Iterator[Sequence[Cell]]:
    for event in report.events:
        about = "" if event.subject == report.key else f"{event.subject}: "
        reason = Span(event.reason, "yellow" if event.warning else None)
        yield _ago(event.time, now), reason, about + event.message


def _folded(top: Node, own: Key) -> Node:
    """In a large tree, a healthy branch takes one line."""

    def folded(node: Node) -> Node:
        below = list(node.walk())
        is_healthy = all(n.state is State.READY or n.reason == PENDING_PRUNE for n in below)
        if is_healthy and all(each.key != own for each in below):
            return replace(node, children=[], omitted=0)
        return replace(node, children=list(map(folded, node.children)))

    return folded(top) if sum(1 for _ in top.walk()) > _LARGEST_WHOLE_TREE else top


def _tree(node: Node, parent: Key | None, lead: str, indent: str) -> Iterator[Sequence[Cell]]:
    fork, last, bar = ("├─ ", "└─ ", "│  ") if _draws_lines() else ("|- ", "`- ", "|  ")
    state = Span(node.state.value, _COLOURS[node.state])
    reason = "" if node.reason == node.state else _reason(node)
    yield lead + _name(node.key, parent), state, _count(node), reason
    for child in node.children:
        is_last = child is node.children[-1] and not node.omitted
        branch, below = (last, "   ") if is_last else (fork, bar)
        yield from _tree(child, node.key, indent + branch, indent + below)
    if node.omitted:
        yield f"{indent}{last}and {node.omitted} more", "", "", ""


def _source(source: Source, now: datetime) -> Iterator[Sequence[Cell]]:
    yield "Repository", f"{source.repo}, ref {source.ref}, path {source.path}"
    if source.enforced_revision:
        in_full = source.enforced_revision == source.revision
        yield "Enforced", short(source.enforced_revision) + ("" if in_full else ", not in full")
    if source.fetched_revision not in (None, source.enforced_revision):
        yield "Newest", f"{short(source.fetched_revision or '')}, not applied"
    if source.schedule:
        upcoming = f" ({source.timezone}); next run {_ago(source.next_tick, now)}"
        yield "Schedule", source.schedule + (upcoming if source.next_tick else "")
    for window in source.windows:
        yield "Window", f"{window['action']} at {window['schedule']} for {window['duration']}"
    if source.is_open is False:
        yield "Closed", f"until {source.opens_at}" if source.opens_at else "permanently"


def _origin(report: Report) -> Iterator[Sequence[Cell]]:
    if origin := report.origin:
        yield "Commit", f"{short(origin.revision or 'unknown')} {origin.subject or ''}"
        if origin.unapplied:
            yield "Not applied", short(origin.unapplied)
        if origin.file:
            yield "File", origin.file


def _change(difference: Difference) -> str:
    by = f" (changed by {difference.managers})" if difference.managers else ""
    return difference.path and f"{difference.path}: {difference.live} => {difference.intent}{by}"


def _name(key: Key, beside: Key | None) -> str:
    return f"{key.kind} {key.name}" if beside and beside.namespace == key.namespace else str(key)


def _reason(subject: Row | Node) -> str:
    more = [PENDING_PRUNE] if subject.to_be_pruned else []
    return ",".join(filter(None, dict.fromkeys([subject.reason, *more])))


def _count(subject: Row | Node) -> str:
    return "" if subject.desired is None else f"{subject.count or 0}/{subject.desired}"


def _ago(moment: str | None, now: datetime) -> str:
    if (then := dig_time(moment)) is None:
        return moment or ""
    seconds = (now - then).total_seconds()
    units = (("d", 86400), ("h", 3600), ("m", 60))
    unit, size = next((each for each in units if abs(seconds) >= 2 * each[1]), ("s", 1))
    span = f"{int(abs(seconds) // size)}{unit}"
    return f"{span} ago" if seconds >= 0 else f"in {span}"


def _columns(rows: Sequence[Sequence[Cell]], *, wrap: bool = True) -> list[Line]:
    """On a terminal the last column wraps in its place. In a pipe a row is always one line."""
    spans = [[c if isinstance(c, Span) else Span(c) for c in row] for row in rows]
    spans = [[span._replace(text=printable(span.text)) for span in row] for row in spans]
    widths = [max(len(s.text) for s in column) + 2 for column in zip(*spans, strict=True)][:-1]
    room = shutil.get_terminal_size().columns - sum(widths) if wrap and sys.stdout.isatty() else 0
    lines: list[Line] = []
    for *cells, last in spans:
        parts = _wrapped(last.text, room) if room >= _NARROWEST else []
        first, *rest = parts or [last.text]
        padded = [c._replace(text=c.text.ljust(w)) for c, w in zip(cells, widths, strict=True)]
        lines.append([*padded, last._replace(text=first)])
        lines += ([Span(" " * sum(widths)), last._replace(text=part)] for part in rest)
    return lines


def _wrapped(text: str, room: int) -> list[str]:
    """A command in backticks stays on one line, so that it can be copied."""
    parts = text.split("`")
    parts[1::2] = [command.replace(" ", "\0") for command in parts[1::2]]
    lines = textwrap.wrap("`".join(parts), room, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]


def _painted(line: Line) -> str:
    line = list(line)
    while line and not line[-1].text.strip():
        line.pop()
    if line:
        line[-1] = line[-1]._replace(text=line[-1].text.rstrip())
    return styled(*line)


def _draws_lines() -> bool:
    return (sys.stdout.encoding or "").lower().startswith("utf")
