"""How far a change with waves or hooks has got. The owner's status keeps it.

A hook's result is stored before its object may go, so a restart neither repeats a hook that has
finished nor takes one that has failed for a success.
"""

from collections.abc import Collection, Mapping
from dataclasses import field, replace
from typing import NamedTuple

from driftmend.core.objects.health import Failure
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.paths import dig_as
from driftmend.core.problems import Problem
from driftmend.core.record import record
from driftmend.core.render.hooks import Phase, Stage
from driftmend.core.wording import clip

FIELD = "rollout"

_ALL = "*"
_MOST_LISTED = 1000


class Awaited(NamedTuple):
    """A hook that has yet to succeed."""

    stage: Stage
    key: Key
    phase: Phase
    has_started: bool
    problem: Problem
    """That it is awaited, or that it has failed."""


@record
class Rollout:
    change: str = ""
    """The digest of the desired state. Empty if that has neither waves nor hooks."""
    number: int = 0
    """It tells a return to an earlier state from the first time."""
    unapplied: frozenset[str] = frozenset()
    """The children that the change has yet to reach. A step on any other corrects drift."""
    succeeded: frozenset[str] = frozenset()
    failed: Mapping[str, Failure] = field(default_factory=dict)
    has_delete_hooks: bool = False
    is_deletion: bool = False
    awaited: tuple[Awaited, ...] = ()
    """In order."""

    @classmethod
    def stored(cls, status: Json) -> "Rollout":
        found = dig_as(dict, status, FIELD)
        failed = {
            dig_as(str, each, "hook"): Failure(
                *(dig_as(str, each, n) for n in ("reason", "message"))
            )
            for each in dig_as(list, found, "failed")
        }
        return cls(
            dig_as(str, found, "change"),
            dig_as(int, found, "number"),
            frozenset(dig_as(list, found, "unapplied")),
            frozenset(dig_as(list, found, "succeeded")),
            failed,
            dig_as(bool, found, "hasDeleteHooks"),
        )

    def of_change(self, change: str) -> "Rollout":
        """This one if it is of that change, and else the next."""
        if change == self.change:
            return self
        return Rollout(change, self.number + 1, frozenset({_ALL})) if change else Rollout()

    def reaching(self, differing: Collection[Key]) -> "Rollout":
        """`differing` are the children that are not as desired now."""
        left = frozenset(key.digest for key in differing if self.has_yet_to_reach(key))
        return replace(self, unapplied=left if len(left) <= _MOST_LISTED else frozenset({_ALL}))

    def has_yet_to_reach(self, key: Key) -> bool:
        return _ALL in self.unapplied or (bool(self.unapplied) and key.digest in self.unapplied)

    def mark(self, phase: Phase) -> str:
        return f"{self.change}-{self.number}-{phase}"

    def is_ahead_of(self, status: Json) -> bool:
        """Whether it knows what must be stored before any step is taken."""
        stored = Rollout.stored(status)
        return bool(self.change) and any(
            getattr(self, name) != getattr(stored, name)
            for name in ("change", "succeeded", "failed")
        )

    @property
    def problems(self) -> list[Problem]:
        """The hooks that have failed, or else the one that is awaited next."""
        failures = [each.problem for each in self.awaited if each.problem.is_fault]
        return failures or [each.problem for each in self.awaited[:1]]

    @property
    def fields(self) -> Json:
        failed = [
            {"hook": name, "reason": failure.reason, "message": failure.message}
            for name, failure in sorted(self.failed.items())
        ]
        record = {
            "change": self.change,
            "number": self.number,
            "unapplied": sorted(self.unapplied),
            "succeeded": sorted(self.succeeded),
            "failed": failed,
            "hasDeleteHooks": self.has_delete_hooks,
        }
        return {FIELD: {name: value for name, value in record.items() if value} or None}


def storable(failure: Failure) -> Failure:
    return Failure(clip(failure.reason, 256), clip(failure.message, 1024))
