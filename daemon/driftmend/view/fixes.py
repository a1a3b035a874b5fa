"""Whether the fix for a fault is already there, and only held.

Nobody can know that a change is the fix. What can be told is whether it touches the failing object,
an owner above it or something that either needs, and in a field that can matter to this fault.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from driftmend.core.objects.health import WORKLOADS
from driftmend.core.objects.identity import BUILT_IN_OWNERS, CHART, Key
from driftmend.core.objects.needs import needs_of
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op
from driftmend.core.problems import FAULTS, HOLDS, Reason
from driftmend.core.status.stored import Difference, stored_deletes, stored_omitted, stored_pending
from driftmend.core.wording import plural, short
from driftmend.kube.endpoint import PODS
from driftmend.owners.gitsync.history import entry_of
from driftmend.view.cause import Cause, Suspects, joined, quoted
from driftmend.view.holds import HeldStep, dependency_of, standing_barriers, suspension
from driftmend.view.inputs import inputs_of
from driftmend.view.source import history_of
from driftmend.view.tree import Node

_WHEN_TO_APPLY = re.compile(
    r"spec\.(schedule|timezone|windows|prune|dependsOn|deletionPolicy|webhook|commitStatus)\b"
)
_COUNT = re.compile(r"^spec\.size$|replica(s|Count)$", re.IGNORECASE)
_SELECTOR = re.compile(r"\[[^\]]*\]")
_MAP_KEY = re.compile(r'"(\w+)":')


class Fault:
    """`path` leads from the owner in question down to the cause, and `above` up from it."""

    def __init__(self, cause: Cause, path: Sequence[Node], above: Sequence[Owner]) -> None:
        self._cause, self._path = cause, path
        owners = (Owner.of(n.manifest) for n in reversed(path[:-1]) if n.is_owner and n.manifest)
        self._line = [*owners, *above]
        self._keys = {node.key for node in path} | {owner.key for owner in above}
        last = path[-1]
        self._is_of_pods = last.key.group_kind in (*WORKLOADS, PODS.type.group_kind)
        needs = needs_of(last.manifest) if last.manifest else set()
        suspects = needs if cause.suspects.objects is None else cause.suspects.objects
        itself = [Owner.of(last.manifest)] if last.is_owner and last.manifest else []
        self._needs = {*suspects, *inputs_of([*itself, *self._line])}

    def held_change(self, steps: Iterable[HeldStep]) -> Cause | None:
        """The first of these that touches what fails, and how to release it."""
        for held in steps:
            if (touched := self._touched_by(held)) and not _has_failed_before(held):
                barriers = joined([*held.barriers, *self._suspended_below(held)])
                return Cause(f"{what_waits(held, touched)} {barriers.sentence}", barriers.next)
        return None

    def unrendered_change(self) -> Cause | None:
        """A Chart is not rendered before its dependencies are Ready, so its diff is not known."""
        for at, owner in enumerate(self._line):
            if owner.key.group_kind == CHART.group_kind and dependency_of(owner):
                barriers = joined(standing_barriers(self._line[at:]))
                told = f"A change to {owner.key} waits, and what it would do is not known yet."
                return Cause(f"{told} {barriers.sentence}", barriers.next)
        return None

    def barriers(self) -> Cause | None:
        """What a fix would have to pass."""
        if not (found := [*standing_barriers(self._line), *self._suspended_children()]):
            return None
        held = joined(found)
        is_cut = any(stored_omitted(owner, "pending") for owner in self._line)
        lead = "A fix would be held up" + (", and not all held changes are listed" * is_cut)
        return Cause(f"{lead}. {held.sentence}", held.next)

    def _suspended_children(self) -> list[Cause]:
        return [suspension(node.key) for node in self._path if node.is_suspended]

    def _suspended_below(self, held: HeldStep) -> list[Cause]:
        """Released by its owner, a change would stop again further down."""
        keys = [owner.key for owner in self._line]
        below = self._line[: keys.index(held.holder.key)] if held.holder.key in keys else []
        return [*standing_barriers(below), *self._suspended_children()]

    def _touched_by(self, held: HeldStep) -> list[Difference]:
        step, subject = held.step, held.step.subject
        if subject is None or not (subject in self._keys or subject in self._needs):
            return []
        is_newer = step.reason in HOLDS or held.problem == dependency_of(held.holder)
        if held.holder.key == self._path[-1].key and not is_newer:  # it is the fault itself
            return []
        if step.operation != Op.UPDATE:
            return list(step.differences)
        found = [d for d in step.differences if d.path and self._can_matter(subject, d)]
        unlisted = [Difference(str(subject), step.operation)] if step.omitted_changes else []
        return found or unlisted

    def _can_matter(self, subject: Key, change: Difference) -> bool:
        path, suspects = change.path, self._cause.suspects
        is_built_in = subject.group_kind in BUILT_IN_OWNERS
        if not self._is_of_pods:
            return subject == self._path[-1].key or not _is_bookkeeping(subject, path)
        if _is_bookkeeping(subject, path) or (_COUNT.search(path) and not suspects.count):
            return False
        # Another chart, directory or patch can change anything.
        is_opaque = is_built_in and not re.match(r"spec\.values\b", path)
        return is_opaque or subject not in self._keys or _is_suspect(change, suspects)


def what_waits(held: HeldStep, changes: Sequence[Difference]) -> str:
    step, first = held.step, changes[0]
    if revision := held.revision:
        what = f"A newer commit, {short(revision)},"
    elif held.holder.key.group_kind == CHART.group_kind and step.reason == Reason.WINDOW_CLOSED:
        what = "A newer version of the chart"
    else:
        what = "A change"
    fate = "is refused" if step.reason in FAULTS - HOLDS else "waits"
    if step.operation == Op.DELETE:
        others = stored_deletes(held.holder).count - 1
        effect = f"prune {step.subject}" + (f" and {plural(others, 'other object')}" * (others > 0))
    elif first.path:
        more = f", and change {plural(len(changes) - 1, 'more field')}" * (len(changes) > 1)
        to = "remove {}" if first.intent == "unset" else "set {} to {}"
        effect = quoted(to.format(f"{first.path} of {step.subject}", first.intent)) + more
    else:
        effect = f"{step.operation} {step.subject}"
    beside = (s for s in stored_pending(held.holder) if s.subject != step.subject)
    is_wider = step.operation != Op.DELETE and any(s.reason == step.reason for s in beside)
    return f"{what} {fate}: it would {effect}." + " It changes other objects too." * is_wider


def with_fix(cause: Cause, fix: Cause) -> Cause:
    """The advice is no longer to make a change, but to look at the one that has been made."""
    advice = f"If that is the fix, {fix.next[:1].lower()}{fix.next[1:]}"
    return replace(cause, sentence=f"{cause.sentence} {fix.sentence}", next=advice)


def _is_bookkeeping(subject: Key, path: str) -> bool:
    is_setting = subject.group_kind in BUILT_IN_OWNERS and _WHEN_TO_APPLY.match(path)
    return bool(is_setting) or path.startswith("metadata.")


def _is_suspect(change: Difference, suspects: Suspects) -> bool:
    """By the name of the field, or of one inside it; or because it holds the value that fails."""
    if not suspects.fields:
        return True
    if ".metadata." in change.path:
        return False
    names = [_SELECTOR.sub("", change.path), *_MAP_KEY.findall(change.live + change.intent)]
    parts = {suspects.value, *re.split("[:@]", suspects.value)} - {""}
    is_named = re.search(suspects.fields, " ".join(names), re.IGNORECASE)
    return bool(is_named) or any(f'"{part}"' in change.live for part in parts)


def _has_failed_before(held: HeldStep) -> bool:
    """Right after a rollback, the commit that waits is the very one that broke things."""
    entry = entry_of(history_of(held.holder), held.revision)
    return held.step.reason == Reason.ROLLED_BACK and entry is not None and not entry.get("ready")
