"""Notices when somebody keeps undoing our writes, so that we do not answer each time.

Times are seconds on any steady clock. The records are one owner's, by child.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from driftmend.core.backoff import Backoff
from driftmend.core.diff.rejection import about
from driftmend.core.objects.identity import Key
from driftmend.core.plan.advice import how_to_ignore
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.problems import Problem, Reason
from driftmend.core.wording import listing

_ROUNDS = 5
"""So often a write is repeated at once."""
_BACKOFF = Backoff(2, 300)
_STABLE_AFTER = 10.0
"""A write that has held for this long ends the flapping."""


@dataclass(frozen=True, slots=True)
class Flapping:
    """The same correction, again and again."""

    correction: tuple[object, ...]
    rounds: int
    corrected_at: float
    undone_at: float | None = None
    problem: Problem | None = None
    """Set from the first backoff on."""

    @property
    def ends_at(self) -> float:
        return self.corrected_at + _STABLE_AFTER

    @property
    def resumes_at(self) -> float:
        retries = self.rounds - _ROUNDS
        return self.corrected_at + (_BACKOFF.delay(retries) if retries >= 0 else 0)


def undone(last: Flapping | None, step: Step, now: float) -> Flapping | None:
    """The flapping that `step` would carry on, if any."""
    if last is None or last.correction != _correction(step):
        return None
    undone_at = now if last.undone_at is None else last.undone_at
    return replace(last, undone_at=undone_at) if undone_at <= last.ends_at else None


def corrected(last: Flapping | None, step: Step, now: float) -> Flapping:
    if last is None:
        return Flapping(_correction(step), 1, now)
    return Flapping(_correction(step), last.rounds + 1, now, problem=last.problem)


def record(records: dict[Key, Flapping], applied: Iterable[Step], now: float) -> None:
    for step in applied:
        last = records.pop(step.key, None)
        if step.op is not Op.DELETE:
            records[step.key] = corrected(last, step, now)


def backed_off(plan: Plan, records: dict[Key, Flapping], now: float) -> Plan:
    """The plan, with a problem on each step that must not be repeated yet."""

    def checked(step: Step) -> Step:
        last = undone(records.pop(step.key, None), step, now) if step.is_due else None
        if last is None:
            return step
        problem = _problem(step) if now < last.resumes_at else None
        records[step.key] = replace(last, problem=problem or last.problem)
        return replace(step, problem=problem)

    return replace(plan, steps=tuple(map(checked, plan.steps))) if records else plan


def with_problems(plan: Plan, records: Mapping[Key, Flapping], now: float) -> Plan:
    """A correction after a backoff is no recovery until it has held."""
    unstable = [each.problem for each in records.values() if each.problem and now < each.ends_at]
    return replace(plan, problems=(*plan.problems, *unstable)) if unstable else plan


def next_change(records: Mapping[Key, Flapping], now: float) -> float | None:
    """When a backoff ends, or a correction has held."""
    times = (at for r in records.values() if r.problem for at in (r.resumes_at, r.ends_at))
    return min((at for at in times if at > now), default=None)


def _correction(step: Step) -> tuple[object, ...]:
    return (step.intent and step.intent.body, step.op, *(change.path for change in step.changes))


def _problem(step: Step) -> Problem:
    assert step.intent is not None
    who = f"the field manager {listing(step.editors)}" if step.editors else "something"
    what = f"changing {listing([c.path for c in step.changes])}" if step.changes else "deleting it"
    remedy = f"stop it, or {how_to_ignore(step, step.changes)}" if step.changes else "stop it"
    message = f"{who} keeps {what}, so driftmend is backing off; {remedy}"
    return about(step.intent, Reason.APPLY_FAILED, message)
