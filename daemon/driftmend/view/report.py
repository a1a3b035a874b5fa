"""All that is known about one owner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import TypeVar

from driftmend.control.traits import traits_of
from driftmend.core.objects.annotations import DEEPEST
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.status.stored import (
    Difference,
    StoredProblem,
    StoredStep,
    stored_omitted,
    stored_pending,
    stored_problems,
    stored_violations,
)
from driftmend.view.events import Event
from driftmend.view.owner_index import OwnerIndex
from driftmend.view.reader import Reader
from driftmend.view.rows import revision_of, row_of
from driftmend.view.source import Source, history_of, source_of, with_texts
from driftmend.view.tree import Node, Trees
from driftmend.view.why import Why, explain

Entry = TypeVar("Entry", StoredProblem, StoredStep)

_MOST_EVENTS = 15
_CONDITION_TEXTS = ("type", "status", "reason", "message", "lastTransitionTime")


@dataclass(frozen=True, slots=True)
class Origin:
    sync: Key
    revision: str | None
    subject: str | None
    file: str | None


@dataclass(frozen=True, slots=True)
class Omitted:
    """How many more entries there are than the status or the Events had room for."""

    problems: int
    held: int
    verdicts: int
    drift: int


@dataclass(frozen=True, slots=True)
class Report:
    key: Key
    why: Why
    tree: Node
    """From the topmost ancestor. Above the owner, only the way down to it is shown."""
    conditions: Sequence[Json]
    problems: Sequence[StoredProblem]
    outputs: Json
    origin: Origin | None
    source: Source | None
    held: Sequence[Difference]
    policy_results: Sequence[StoredProblem]
    corrections: Sequence[Event]
    """The Events that tell which drift was put back."""
    omitted: Omitted
    events: Sequence[Event]
    notes: Sequence[str]


@dataclass(frozen=True, slots=True)
class _Family:
    owner: Owner
    above: Sequence[Owner]
    below: Sequence[Owner]

    def entries(self, read: Callable[[Owner], list[Entry]]) -> list[Entry]:
        """Its own, what its ancestors say about it, and those of the owners below it."""
        found = read(self.owner)
        for ancestor in self.above:
            found += (entry for entry in read(ancestor) if entry.subject == self.owner.key)
        found += (entry for descendant in self.below for entry in read(descendant))
        return list(dict.fromkeys(found))

    def omitted(self, name: str) -> int:
        return sum(stored_omitted(each, name) for each in (self.owner, *self.below))


async def report_on(reader: Reader, owner: Owner, index: OwnerIndex | None = None) -> Report:
    trees = Trees(reader, index)
    tree = top = trees.node(owner.manifest)
    await trees.expand(tree)
    above = await _ancestors(reader, owner)
    has_daemon = await reader.has_daemon(owner.key.namespace)
    for ancestor in above:
        below, top = top, trees.node(ancestor.manifest)
        top.children = [below]
    family = _Family(owner, above, _descendants(tree))
    pending = family.entries(stored_pending)
    corrections = [event for event in tree.events if event.steps][:_MOST_EVENTS]
    has_source = traits_of(owner.key.group_kind).has_source
    return Report(
        key=owner.key,
        why=explain(tree, above, has_daemon),
        tree=top,
        conditions=with_texts(dig_as(list, owner.status, "conditions"), _CONDITION_TEXTS),
        problems=stored_problems(owner),
        outputs=dig_as(dict, owner.status, "outputs") or dig_as(dict, owner.status, "chart"),
        origin=_origin([owner, *above]),
        source=source_of(owner, datetime.now(UTC)) if has_source else None,
        held=list(dict.fromkeys(each for step in pending for each in step.differences)),
        policy_results=family.entries(stored_violations),
        corrections=corrections,
        omitted=_omitted(family, pending, corrections),
        events=_events(tree),
        notes=sorted(reader.notes),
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


def _descendants(tree: Node) -> list[Owner]:
    _, *below = tree.walk()
    return [Owner.of(node.manifest) for node in below if node.is_owner and node.manifest]


def _origin(line: Sequence[Owner]) -> Origin | None:
    for child, parent in pairwise(line):
        if traits_of(parent.key.group_kind).has_source:
            revision, file = revision_of(parent), dig_as(str, child.status, "sourceFile")
            subjects = {entry["revision"]: entry["subject"] for entry in history_of(parent)}
            return Origin(parent.key, revision, subjects.get(revision), file or None)
    return None


def _omitted(family: _Family, pending: list[StoredStep], corrections: list[Event]) -> Omitted:
    corrected = [step for event in corrections for step in event.steps]
    return Omitted(
        problems=stored_omitted(family.owner, "problems"),
        held=family.omitted("pending") + sum(step.omitted_changes for step in pending),
        verdicts=family.omitted("advisories"),
        drift=sum(event.omitted_steps for event in corrections)
        + sum(step.omitted_changes for step in corrected),
    )


def _events(tree: Node) -> list[Event]:
    """The owner's own, and the warnings from below it. The newest first."""
    events = [each for node in tree.walk() for each in node.events if node is tree or each.warning]
    return sorted(events, key=lambda event: event.time, reverse=True)[:_MOST_EVENTS]
