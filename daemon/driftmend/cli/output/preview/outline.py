"""What the text and the Markdown have in common: the tree, the cautions and the summary."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from driftmend.cli.output.preview.values import Line, change_lines, changes_of
from driftmend.cli.output.steps import COLOURS, SIGNS
from driftmend.cli.output.terminal import Span
from driftmend.core.objects.health import STATEFUL_SET
from driftmend.core.objects.identity import CRD, NAMESPACE, GroupKind
from driftmend.core.plan.cascade import ORPHAN, propagation, restarts_pods
from driftmend.core.plan.plan import Op, Step
from driftmend.core.plan.preview import Branch, Comparison, Preview, Row, rows_of
from driftmend.core.problems import Problem
from driftmend.core.render.policy import Violation
from driftmend.core.render.volatile import GENERATED
from driftmend.core.wording import listing, plural

_MOST_TAKEN = 100
_LOSSES = {
    NAMESPACE.group_kind: ", with everything in it",
    CRD.group_kind: ", with every object of its kind",
    GroupKind("", "PersistentVolumeClaim"): ", and its data may go with it",
}


@dataclass(frozen=True, slots=True)
class Entry:
    """One object in the tree."""

    head: Line
    details: tuple[Line, ...] = ()
    margin: str = ""
    """What a line of details starts with."""


@dataclass(slots=True)
class _Node:
    row: Row
    below: list["_Node"] = field(default_factory=list)


def command(preview: Preview) -> str:
    return "diff" if preview.comparison is Comparison.OFFLINE else "preview"


def title(preview: Preview) -> str:
    if not preview.source:
        return f"Preview of the loaded stacks on {plural(len(preview.roots), 'live resource')}"
    return f"{command(preview).title()} of {preview.source}"


def tree(preview: Preview) -> Iterator[Entry]:
    """What changes, under the owners that lead to it."""
    for root in preview.roots:
        if nodes := _nodes(root):
            owner = root.plan.owner
            name = root.title or (str(owner.key) if owner.uid else "GitSync (first sync)")
            yield Entry((Span("    "), Span(name, bold=True)))
            yield from _entries(nodes, "")


def cautions(preview: Preview) -> list[str]:
    """Before a delete or a replace that the gate lets through, at once or after a wait."""
    found = []
    for row in preview.rows():
        step = row.step
        is_loss = step.is_prune or (step.op is Op.REPLACE and not step.runs_anew)
        if is_loss and not (row.held and row.held.is_fault):
            fate = "deleted" if step.op is Op.DELETE else "deleted and recreated"
            found.append(f"{step.key} will be {fate}{_along(step)}")
    return found


def _along(step: Step) -> str:
    names = listing([str(each.key) for each in step.reach.takes])
    if general := _LOSSES.get(step.key.group_kind):
        return f"{general}: {names}" if names else general
    if step.live and step.intent and propagation(step) == ORPHAN:
        has_claims = step.key.group_kind == STATEFUL_SET
        kept = "pods and PersistentVolumeClaims" if has_claims else "pods"
        return f"; the new one takes over its {kept}"
    return f", with {names}" if names else ""


def summary(preview: Preview) -> str:
    """Holds no text of the user's."""
    counts, rows = preview.summary, list(preview.rows())
    parts = [f"{counts[op]} to {op}" for op in Op if op is not Op.SAME and counts[op]]
    if not parts and preview.errors:
        return f"The {command(preview)} failed with {plural(len(preview.errors), 'error')}."
    told = [f"{', '.join(parts) or 'No changes'}, {counts[Op.SAME]} unchanged."]
    if restarts := sum(restarts_pods(row.step) for row in rows):
        told.append(f"Pods restart in {plural(restarts, 'workload')}.")
    if hooks := sum(bool(row.step.phases) for row in rows):
        told.append(f"{plural(hooks, 'hook runs', 'hooks run')}.")
    if held := sum(bool(row.held and not row.held.is_wait) for row in rows):
        told.append(f"{plural(held, 'step is', 'steps are')} held.")
    if broken := sum(violation.mandatory for violation in preview.violations):
        told.append(f"{plural(broken, 'mandatory violation')}.")
    if preview.errors:
        told.append(f"{plural(len(preview.errors), 'error')}.")
    return " ".join(told)


def failures(preview: Preview) -> list[str]:
    """Every reason for which the next sync would fail, each once."""
    held = (row.held for row in preview.rows() if row.held and row.held.is_fault)
    broken = (violation.problem for violation in preview.violations if violation.mandatory)
    return list(dict.fromkeys(map(str, (*preview.errors, *broken, *held))))


def advice(preview: Preview) -> list[str]:
    """Advisory violations. Those of the objects that stay the same are only counted."""
    changing = {row.step.key for row in preview.rows() if row.step.op is not Op.SAME}
    told: list[Violation] = []
    folded: list[Violation] = []
    for branch in preview.branches():
        has_changes = any(step.key in changing for step in branch.plan.steps)
        for each in (violation for violation in branch.plan.violations if not violation.mandatory):
            is_news = each.subject in changing if each.subject else has_changes
            (told if is_news else folded).append(each)
    if not folded:
        return list(map(str, told))
    count = plural(len(folded), "advisory finding")
    policies = listing(sorted({violation.policy for violation in folded}), 5)
    return [*map(str, told), f"{count} on unchanged objects ({policies}); --output json lists them"]


def unknown(preview: Preview) -> list[str]:
    return list(dict.fromkeys(each.message for each in preview.unknown))


def _nodes(root: Branch) -> list[_Node]:
    levels: list[list[_Node]] = [[]]
    for row in rows_of(root):
        node = _Node(row)
        del levels[row.depth :]
        levels[-1].append(node)
        levels.append(node.below)
    return _worth_showing(levels[0])


def _worth_showing(nodes: list[_Node]) -> list[_Node]:
    trimmed = (_Node(node.row, _worth_showing(node.below)) for node in nodes)
    return [n for n in trimmed if n.below or _has_news(n.row)]


def _has_news(row: Row) -> bool:
    return row.kept or bool(row.generated) or row.step.op is not Op.SAME


def _entries(nodes: list[_Node], indent: str, above: Problem | None = None) -> Iterator[Entry]:
    for node in nodes:
        row, op, is_last = node.row, node.row.step.op, node is nodes[-1]
        inner = indent + ("   " if is_last else "│  ")
        head = (
            Span(f"{SIGNS[op]:4}", COLOURS.get(op), bold=True),
            Span(indent + ("└─ " if is_last else "├─ ")),
            Span(str(row.step.key), COLOURS.get(op), bold=op is not Op.SAME),
            *_notes(row),
        )
        yield Entry(
            head, tuple(_details(row, above)), f"    {inner}{'│' if node.below else ' '}   "
        )
        yield from _entries(node.below, inner, row.held)


def _notes(row: Row) -> Iterator[Span]:
    step = row.step
    if row.kept and step.needed_by:
        yield Span(f"  kept while {listing([str(key) for key in step.needed_by])} may use it")
    elif row.kept:
        yield Span(
            f"  moves to {step.new_owner}"
            if step.new_owner
            else "  no longer in the desired state, but kept"
        )
    elif step.op is Op.UPDATE and row.moves_from:
        yield Span(f"  moves here from {row.moves_from}")
    elif step.op is not Op.SAME:
        yield Span(f"  {'adopt' if step.adopts else step.op}")
    if step.phases:
        yield from (Span(", "), Span(f"runs as {listing(step.phases)} hook", bold=True))
    if restarts_pods(step):
        yield from (Span(", "), Span("restarts pods", "yellow", bold=True))
    if step.editors:
        yield Span(f", undoes edits by {listing(step.editors)}")
    if row.held:
        word = "fails" if step.problem and not row.held.is_wait else "held"
        colour = "red" if row.held.is_fault else "cyan"
        note = "waits" if row.held.is_wait else f"{word}: {row.held.reason}"
        yield from (Span(", "), Span(note, colour, bold=True))


def _details(row: Row, above: Problem | None) -> Iterator[Line]:
    # A fault is told once, after the tree. What holds its owner has been told there.
    if row.held and not row.held.is_fault and row.held != above:
        yield (Span(row.held.message if row.held.is_wait else row.held.text, "cyan"),)
    takes = () if row.kept else row.step.reach.takes
    for each in takes[:_MOST_TAKEN]:
        whose = f" (of {each.manager})" if each.manager else ""
        yield (Span(f"also deletes {each.key}{whose}", "red"),)
    if more := len(takes[_MOST_TAKEN:]):
        yield (Span(f"and {more} more, which --output json lists", "red"),)
    for change in changes_of(row.step):
        yield from change_lines(change)
    for path in row.generated:
        yield Span(f"{path}: "), Span(GENERATED, "cyan")
