"""The changes that are not made, what keeps each back, and how to release it.

A `line` is an owner and then its ancestors, the nearest first. The sentences here are built from
annotations and data, and quote no message that may speak of other children.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from driftmend.control.traits import traits_of
from driftmend.core.objects.annotations import HOLD, MODE, SUSPEND
from driftmend.core.objects.identity import BUILT_IN_OWNERS, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.plan.plan import Op
from driftmend.core.problems import FREEZES, HOLDS, Reason
from driftmend.core.status.stored import (
    Difference,
    StoredProblem,
    StoredStep,
    stored_condition,
    stored_deletes,
    stored_pending,
    stored_problems,
)
from driftmend.core.wording import short
from driftmend.view.cause import Cause, driftmend, joined, kubectl, quoted
from driftmend.view.prune_causes import prune_cause
from driftmend.view.rows import is_left_of_enforced, is_seen, revision_of
from driftmend.view.source import window_state
from driftmend.view.sync_causes import problem_cause, sync_cause
from driftmend.view.tree import Node

_READ_ONLY = (Reason.SUSPENDED, Reason.DRIFTED)


@dataclass(frozen=True, slots=True)
class HeldStep:
    step: StoredStep
    problem: StoredProblem
    """What holds it. Only its reason, if the status had no room for more."""
    line: Sequence[Owner]
    """From the owner whose step it is."""

    @property
    def holder(self) -> Owner:
        return self.line[0]

    @property
    def revision(self) -> str | None:
        """The commit that brings it. None if it corrects drift, or if that is not known."""
        step, sync = self.step, next(filter(_has_source, self.line), None)
        is_edited = any(each.managers for each in step.differences)
        if sync is None or (is_edited and step.reason in _READ_ONLY):
            return None
        is_update = step.operation != Op.CREATE
        if sync is not self.holder:  # the commit has reached a spec, and no further
            is_passed_on = step.reason in _READ_ONLY and is_update and not _controls([sync])
            return revision_of(sync) if is_passed_on else None
        if is_left_of_enforced(sync, step) or self.problem.related == step.subject:
            return revision_of(sync)
        return _newer_commit(sync)

    @property
    def barriers(self) -> list[Cause]:
        """All that has to end before it is taken, in the order in which to end it."""
        owner, problem, found = self.holder, self.problem, _controls(self.line)
        if problem.reason == Reason.SUSPENDED and problem.related:
            found.append(suspension(problem.related))
        elif problem.reason in FREEZES:
            found += _freezes(owner)
        elif problem.reason not in _READ_ONLY:
            found.append(_other(owner, problem))
        return found or [_other(owner, problem)]


@dataclass(frozen=True, slots=True)
class Hold:
    """The changes of one owner that are held for one reason."""

    owner: Key
    reason: str
    revision: str | None
    cause: Cause
    changes: Sequence[Difference]


def held_steps(tree: Node, above: Sequence[Owner]) -> list[HeldStep]:
    """Those of the owner's ancestors, from the top down, then its own and those below it."""
    found: list[HeldStep] = []
    for at in reversed(range(len(above))):
        found += _steps_of(above[at:], above[at - 1].key if at else tree.key)
    return [*found, *_steps_below(tree, above)]


def grouped(steps: Iterable[HeldStep]) -> list[Hold]:
    groups: dict[object, list[HeldStep]] = {}
    for held in steps:
        problem = held.problem
        who = problem.related if problem.reason == Reason.SUSPENDED else problem.safeguard
        groups.setdefault((held.holder.key, problem.reason, held.revision, who), []).append(held)
    return [
        Hold(
            first.holder.key,
            first.step.reason,
            first.revision,
            joined(first.barriers),
            list(dict.fromkeys(d for held in (first, *rest) for d in held.step.differences)),
        )
        for first, *rest in groups.values()
    ]


def standing_barriers(line: Sequence[Owner]) -> list[Cause]:
    """What would keep back any change to a child of the first of these, were it committed now."""
    found = _controls(line)
    for owner in filter(is_seen, reversed(line)):
        synced = stored_condition(owner, "Synced")
        if _has_source(owner):
            found += _freezes(owner)
        if wait := dependency_of(owner):
            found.append(_other(owner, wait))
        elif synced.status is False and synced.reason not in HOLDS:
            found += _standstill(owner, synced.reason)
    return found


def dependency_of(owner: Owner) -> StoredProblem | None:
    """The wait for an entry of `spec.dependsOn`."""
    return next(filter(_is_dependency, stored_problems(owner)), None)


def suspension(key: Key, reason: str = "") -> Cause:
    why = f" ({quoted(reason)})" if reason else ""
    return Cause(
        f"{key} is suspended{why}.", f"End the suspension with {driftmend('resume', key)}."
    )


def _steps_below(node: Node, above: Sequence[Owner]) -> Iterator[HeldStep]:
    if node.is_owner and node.manifest:
        line = [Owner.of(node.manifest), *above]
        yield from _steps_of(line)
        for child in node.children:
            yield from _steps_below(child, line)


def _steps_of(line: Sequence[Owner], child: Key | None = None) -> Iterator[HeldStep]:
    """The delete of `child` is among them even if it did not fit in the list."""
    owner = line[0]
    steps, problems = stored_pending(owner), stored_problems(owner)
    if child and child in stored_deletes(owner) and all(s.subject != child for s in steps):
        others = (step.reason for step in steps if step.operation == Op.DELETE)
        reason = next(others, stored_condition(owner, "Synced").reason)
        steps.append(StoredStep(child, Op.DELETE, reason, (Difference(str(child), Op.DELETE),), 0))
    by_subject = {(each.reason, each.subject): each for each in reversed(problems)}
    for step in steps:
        problem = by_subject.get((step.reason, step.subject)) or by_subject.get((step.reason, None))
        yield HeldStep(step, problem or StoredProblem(step.reason, ""), line)


def _controls(line: Sequence[Owner]) -> list[Cause]:
    found = []
    for owner in reversed(line):
        key = owner.key
        if (reason := owner.annotation(SUSPEND)) is not None:
            found.append(suspension(key, reason))
        if owner.annotation(MODE) not in (None, "enforce"):
            command = kubectl("annotate", key, f" {MODE}-")
            found.append(Cause(f"{key} is in observe mode.", f"End that mode with {command}."))
    return found


def _freezes(owner: Owner) -> list[Cause]:
    key, found = owner.key, []
    if hold := owner.annotation(HOLD):
        told = f"{key} is rolled back to commit {quoted(short(hold))}."
        found.append(Cause(told, f"Follow Git again with {driftmend('resume', key)}."))
    if key.group_kind in BUILT_IN_OWNERS:
        is_open, opens_at = window_state(owner, datetime.now(UTC))
        if is_open is False:
            until = f" until {opens_at}" if opens_at else ", and none ever opens"
            lead = "Wait, or override" if opens_at else "Override"
            remedy = f"{lead} the window once with {driftmend('trigger --force', key)}."
            found.append(Cause(f"{key} is outside its sync windows{until}.", remedy))
    return found


def _other(owner: Owner, problem: StoredProblem) -> Cause:
    key, awaited = owner.key, problem.related
    if awaited and _is_dependency(problem):
        return Cause(
            f"{key} waits for {awaited}, which its spec.dependsOn names.",
            f"See what blocks that with {driftmend('why', awaited)}; it then continues.",
        )
    if problem.message:
        return problem_cause(owner, problem)
    in_use = prune_cause(owner) if problem.reason == Reason.DEPENDENCY_NOT_READY else None
    return in_use or Cause(f"{key} holds it ({problem.reason}).", f"See {driftmend('why', key)}.")


def _is_dependency(problem: StoredProblem) -> bool:
    is_owner = problem.related is not None and problem.related.group_kind in BUILT_IN_OWNERS
    return problem.reason == Reason.DEPENDENCY_NOT_READY and is_owner and not problem.subject


def _standstill(owner: Owner, reason: str) -> list[Cause]:
    """What is wrong with one child holds up no other, unless the whole commit is refused for it."""
    cause = sync_cause(owner)
    if newest := _newer_commit(owner):
        return [
            Cause(f"A newer commit, {short(newest)}, is not applied. {cause.sentence}", cause.next)
        ]
    is_general = any(p.reason == reason and not p.subject for p in stored_problems(owner))
    return [cause] if is_general else []


def _newer_commit(owner: Owner) -> str | None:
    newest = dig_as(str, owner.status, "fetchedRevision")
    return newest if newest and newest != revision_of(owner) else None


def _has_source(owner: Owner) -> bool:
    return traits_of(owner.key.group_kind).has_source
