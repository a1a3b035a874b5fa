"""All that is known about one owner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise

from driftmend.control.traits import traits_of
from driftmend.core.objects.annotations import DEEPEST
from driftmend.core.objects.health import WORKLOADS
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.needs import needs_of
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.render.quoted import quotable
from driftmend.core.status.stored import (
    StoredProblem,
    StoredStep,
    stored_deletes,
    stored_omitted,
    stored_problems,
    stored_violations,
)
from driftmend.core.wording import plural
from driftmend.view.events import Event, events_about
from driftmend.view.holds import HeldStep, Hold, grouped, held_steps
from driftmend.view.inputs import inputs_of
from driftmend.view.owner_index import OwnerIndex
from driftmend.view.reader import Reader
from driftmend.view.rows import State, behind_in, revision_of, row_of
from driftmend.view.scope import confined, is_shared
from driftmend.view.source import Source, history_of, source_of, with_texts
from driftmend.view.tree import Node, Trees
from driftmend.view.why import Why, explain

_MOST_EVENTS = 15
_CONDITION_TEXTS = ("type", "status", "reason", "message", "lastTransitionTime")


@dataclass(frozen=True, slots=True)
class Origin:
    sync: Key
    revision: str | None
    subject: str | None
    file: str | None
    unapplied: str | None
    """The commit in force, if its change to this owner is refused or held."""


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
    holds: Sequence[Hold]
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

    @property
    def verdicts(self) -> list[StoredProblem]:
        """Its own, what its ancestors say about it, and those of the owners below it."""
        found = stored_violations(self.owner)
        for ancestor in self.above:
            found += (v for v in stored_violations(ancestor) if v.subject == self.owner.key)
        found += (each for descendant in self.below for each in stored_violations(descendant))
        return list(dict.fromkeys(found))

    def omitted(self, name: str) -> int:
        return sum(stored_omitted(each, name) for each in (self.owner, *self.below))


async def report_on(
    reader: Reader, owner: Owner, index: OwnerIndex | None = None, namespace: str | None = None
) -> Report:
    """Ancestors outside `namespace` tell only of what lies in it."""
    trees, namespace = Trees(reader, index), reader.only or namespace
    tree, above = trees.node(owner.manifest), await _ancestors(reader, owner)
    tree.learn_secrets(quotable(*(each.manifest for each in above)))
    await trees.expand(tree)
    owner = Owner.of(tree.manifest or owner.manifest)
    if namespace:
        above = [_seen_from(namespace, each, reader) for each in above]
    has_daemon = await reader.has_daemon(owner.key.namespace)
    top = _with_ancestors(reader, tree, above, namespace)
    family, held = _Family(owner, above, _descendants(tree)), _held(tree, above)
    corrections = await _corrections(reader, tree, above)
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
        holds=grouped(held),
        policy_results=family.verdicts,
        corrections=corrections,
        omitted=_omitted(family, [each.step for each in held], corrections),
        events=_events(tree),
        notes=sorted([*reader.notes, *_unlisted(above, held)]),
    )


def _seen_from(namespace: str, ancestor: Owner, reader: Reader) -> Owner:
    is_outside = ancestor.key.namespace != namespace
    far_reaching = reader.definitions.far_reaching
    is_mixed = is_shared(ancestor, namespace, far_reaching) if reader.only else is_outside
    return confined(ancestor, namespace, far_reaching) if is_mixed else ancestor


def _with_ancestors(
    reader: Reader, top: Node, above: Sequence[Owner], namespace: str | None
) -> Node:
    for ancestor in above:
        if top.key in stored_deletes(ancestor):
            top.mark_as_pruned()
        below, top = top, Trees(reader).node(ancestor.manifest)
        is_outside = namespace not in (None, ancestor.key.namespace)
        if is_outside and reader.only:
            top = Node(top.key, State.UNKNOWN, is_owner=True, is_outside=True)
        elif is_outside or reader.only:  # its trouble may lie in any namespace
            top.reason = top.message = ""
        top.children = [below]
    return top


def _held(tree: Node, above: Sequence[Owner]) -> list[HeldStep]:
    """Of its ancestors' steps, those on the way down to it and on what its pods and owners need."""
    ancestors = {owner.key for owner in above}
    workloads = (node.manifest for node in tree.walk() if node.key.group_kind in WORKLOADS)
    concerned = {tree.key, *ancestors}.union(*map(needs_of, filter(None, workloads)))
    owners = (Owner.of(node.manifest) for node in tree.walk() if node.is_owner and node.manifest)
    concerned |= inputs_of([*above, *owners])
    steps = held_steps(tree, above)
    return [s for s in steps if s.holder.key not in ancestors or s.step.subject in concerned]


def _unlisted(above: Sequence[Owner], held: Sequence[HeldStep]) -> Iterator[str]:
    """A change to the owner may be among those that an ancestor's status had no room for."""
    holders = {each.holder.key for each in held}
    for ancestor in above:
        count = stored_omitted(ancestor, "pending")
        if count and ancestor.key not in holders:
            more = plural(count, "more change")
            yield f"{ancestor.key} holds {more} than its status lists, maybe to this owner too"


async def _corrections(reader: Reader, tree: Node, above: Sequence[Owner]) -> list[Event]:
    """Drift in its children is in its own Events, and drift in its spec in those of its parent."""
    found = list(tree.events)
    for event in await events_about(reader, above[0].manifest) if above else ():
        steps = [step for step in event.steps if step.subject == tree.key]
        found.append(replace(event, message="", steps=steps, omitted_steps=0))
    found.sort(key=lambda event: event.time, reverse=True)
    return [event for event in found if event.steps][:_MOST_EVENTS]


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
            enforced, behind = revision_of(parent), behind_in(parent)
            revision = behind.get(child.key.digest, enforced)
            subjects = {entry["revision"]: entry["subject"] for entry in history_of(parent)}
            file = dig_as(str, child.status, "sourceFile") or None
            unapplied = enforced if child.key.digest in behind else None
            return Origin(parent.key, revision, subjects.get(revision), file, unapplied)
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
