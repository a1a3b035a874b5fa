"""Notices when somebody keeps undoing our writes, so that we do not answer each time."""

from dataclasses import dataclass, replace

from driftmend.core.diff.rejection import about
from driftmend.core.plan.plan import Step
from driftmend.core.problems import Problem, Reason
from driftmend.core.wording import listing

_ROUNDS = 5
_CALM = 10.0
"""A mend that has held for this many seconds ends the fight."""
_LONGEST_PAUSE = 300.0


@dataclass(frozen=True, slots=True)
class Flapping:
    """The same mend, again and again. Times are seconds on any steady clock."""

    over: tuple[object, ...]
    rounds: int
    mended_at: float
    undone_at: float | None = None
    problem: Problem | None = None
    """Set from the first pause on."""

    @property
    def ends_at(self) -> float:
        return self.mended_at + _CALM

    @property
    def resumes_at(self) -> float:
        if self.rounds < _ROUNDS:
            return self.mended_at
        return self.mended_at + min(2.0 ** min(self.rounds - _ROUNDS + 1, 20), _LONGEST_PAUSE)


def _subject(step: Step) -> tuple[object, ...]:
    return (step.intent and step.intent.body, step.op, *(change.path for change in step.changes))


def undone(fight: Flapping | None, step: Step, now: float) -> Flapping | None:
    """The fight that `step` would carry on, if any."""
    if fight is None or fight.over != _subject(step):
        return None
    seen = now if fight.undone_at is None else fight.undone_at
    if seen - fight.mended_at > _CALM:
        return None
    return replace(fight, undone_at=seen)


def mended(fight: Flapping | None, step: Step, now: float) -> Flapping:
    return Flapping(
        _subject(step),
        fight.rounds + 1 if fight else 1,
        now,
        problem=fight.problem if fight else None,
    )


def backoff_problem(step: Step) -> Problem:
    assert step.intent is not None
    who = f"the field manager {listing(step.editors)}" if step.editors else "something"
    what = f"changing {listing([c.path for c in step.changes])}" if step.changes else "deleting it"
    remedy = "stop it, or list the path in the annotation driftmend.dev/ignore"
    message = f"{who} keeps {what}, so driftmend is backing off; {remedy}"
    return about(step.intent, Reason.APPLY_FAILED, message)
