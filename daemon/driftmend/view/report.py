"""All that is known about one owner."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

from driftmend.core.objects.annotations import DEEPEST
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Reason
from driftmend.view.events import Event
from driftmend.view.owner_index import OwnerIndex
from driftmend.view.reader import Reader
from driftmend.view.rows import row_of
from driftmend.view.source import Source, source_of
from driftmend.view.statements import Difference, Verdict, differences, verdicts
from driftmend.view.tree import Node, Trees
from driftmend.view.why import Why, explain

_MOST_EVENTS = 15
_SPELT_OUT = (
    Reason.DRIFTED,
    Reason.SUSPENDED,
    Reason.WINDOW_CLOSED,
    Reason.DEPENDENCY_NOT_READY,
    Reason.PRUNE_HELD,
)
"""Under these reasons a message lists the changes that are held."""


@dataclass(frozen=True, slots=True)
class Origin:
    sync: Key
    revision: str | None
    subject: str | None
    file: str | None


@dataclass(frozen=True, slots=True)
class Drift:
    mended: str
    difference: Difference


@dataclass(frozen=True, slots=True)
class Report:
    key: Key
    why: Why
    tree: Node
    """From the topmost ancestor. Above the owner, only the way down to it is shown."""
    conditions: Sequence[Json]
    outputs: Json
    origin: Origin | None
    source: Source | None
    held: Sequence[Difference]
    verdicts: Sequence[Verdict]
    drift: Sequence[Drift]
    events: Sequence[Event]
    notes: Sequence[str]


async def report_on(reader: Reader, owner: Owner, index: OwnerIndex | None = None) -> Report:
    trees = Trees(reader, index)
    tree = top = trees.node(owner.manifest)
    await trees.grow(tree)
    above = await _ancestors(reader, owner)
    has_daemon = await reader.has_daemon(owner.key.namespace)
    for ancestor in above:
        below, top = top, trees.node(ancestor.manifest)
        top.children = [below]

    # What its ancestors say about this very owner belongs to it as well.
    held, judged = _held(owner), _verdicts(owner)
    for ancestor in above:
        held += (each for each in _held(ancestor) if each.subject == str(owner.key))
        judged += (each for each in _verdicts(ancestor) if each.subject == str(owner.key))
    for node in tree.walk():
        if node is not tree and node.is_owner and node.manifest:
            held += _held(Owner.of(node.manifest))
            judged += _verdicts(Owner.of(node.manifest))

    events = [
        event for node in tree.walk() for event in node.events if node is tree or event.warning
    ]
    events.sort(key=lambda event: event.time, reverse=True)
    mends = [event for event in tree.events if event.reason == "DriftMended"][:_MOST_EVENTS]
    return Report(
        owner.key,
        explain(tree, above, has_daemon),
        top,
        owner.status.get("conditions") or (),
        owner.status.get("outputs") or {},
        _origin([owner, *above]),
        source_of(owner, datetime.now(UTC)) if owner.is_gitsync else None,
        list(dict.fromkeys(held)),
        list(dict.fromkeys(judged)),
        [Drift(event.time, each) for event in mends for each in differences(event.message)],
        events[:_MOST_EVENTS],
        sorted(reader.notes),
    )


async def _ancestors(reader: Reader, owner: Owner) -> list[Owner]:
    """The nearest first."""
    line = [owner]
    while len(line) <= DEEPEST + 1:
        parent = row_of(line[-1].manifest).parent
        is_new = parent and all(parent != each.key for each in line)
        if not (found := await reader.owner(parent) if parent and is_new else None):
            break
        line.append(found)
    return line[1:]


def _origin(line: Sequence[Owner]) -> Origin | None:
    for child, parent in pairwise(line):
        if parent.is_gitsync:
            status = parent.status
            revision = status.get("enforcedRevision") or status.get("revision")
            subjects = {e["revision"]: e.get("subject") for e in status.get("history") or ()}
            subject = subjects.get(revision)
            return Origin(parent.key, revision, subject, child.status.get("sourceFile"))
    return None


def _held(owner: Owner) -> list[Difference]:
    synced = owner.condition("Synced")
    failures = owner.status.get("failures") or [synced]
    spelt_out = (each["message"] for each in failures if each.get("reason") in _SPELT_OUT)
    found = [difference for message in spelt_out for difference in differences(message)]
    detailed = {difference.subject for difference in found if difference.path}
    return [d for d in found if d.path or d.op != "update" or d.subject not in detailed]


def _verdicts(owner: Owner) -> list[Verdict]:
    entries = [*(owner.status.get("failures") or ()), owner.condition("Synced")]
    return [verdict for entry in entries for verdict in verdicts(entry.get("message", ""))]
