"""Reads what `records` wrote into a status. No message is taken apart.

A status that an older version wrote, or that an older CRD has pruned, has no such lists. Its
problems are then its messages, each as a whole. A value of the wrong type counts as absent.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as, dig_time
from driftmend.core.plan.plan import Op
from driftmend.core.problems import CHILD_HELD, Origin, Reason
from driftmend.core.status.conditions import Condition
from driftmend.core.wording import listing

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class StoredProblem:
    reason: str
    """A `Reason`, or what a failing child gives, such as ImagePullBackOff."""
    message: str
    subject: Key | None = None
    related: Key | None = None
    remedy: str = ""
    field: str = ""
    origin: Origin | None = None
    policy: str = ""
    safeguard: str = ""

    @property
    def level(self) -> str:
        """Of its policy."""
        return "mandatory" if self.reason == Reason.POLICY_VIOLATION else "advisory"

    def __str__(self) -> str:
        subject = f"{self.subject}: " if self.policy and self.subject else ""
        lead = f"{subject}policy {self.policy}: " if self.policy else ""
        text = lead + "; ".join(filter(None, (self.message, self.remedy)))
        return f"{self.origin}: {text}" if self.origin else text


@dataclass(frozen=True, slots=True)
class Difference:
    """A field that differs from its desired value, or with no `path`, a whole object."""

    subject: str
    op: str
    path: str = ""
    live: str = ""
    intent: str = ""
    managers: str = ""


@dataclass(frozen=True, slots=True)
class StoredStep:
    subject: Key | None
    operation: str
    reason: str
    differences: tuple[Difference, ...]
    omitted_changes: int


@dataclass(frozen=True, slots=True)
class Deletes:
    """The children that are to be pruned, also those that did not fit in `pending`."""

    count: int = 0
    digests: frozenset[str] = frozenset()

    def __contains__(self, key: Key) -> bool:
        return bool(self.digests) and key.digest in self.digests


def stored_condition(owner: Owner, name: str) -> Condition:
    """One that is absent is Unknown."""
    found = owner.condition(name)
    status = {"True": True, "False": False}.get(dig_as(str, found, "status"))
    return Condition(name, status, dig_as(str, found, "reason"), dig_as(str, found, "message"))


def stored_problems(owner: Owner) -> list[StoredProblem]:
    """The most telling first."""
    synced = owner.condition("Synced")
    records = items_at(dict, owner.status, "problems")
    if synced.get("status") == "False" and not any(
        record.get("reason") == synced.get("reason") for record in records
    ):
        records = items_at(dict, owner.status, "failures") or [synced]
    return [_problem(record) for record in records]


def held_child(owner: Owner) -> StoredProblem | None:
    """With one, the owner's Progressing condition is true though nothing is in progress."""
    records = items_at(dict, owner.status, "problems")
    return next((_problem(each) for each in records if each.get("reason") == CHILD_HELD), None)


def troubled_since(status: Json) -> dict[Key, datetime]:
    """When each child began to report the failure that `problems` holds."""
    return {
        key: since
        for record in items_at(dict, status, "problems")
        if (key := _key(record.get("object"))) and (since := dig_time(record, "since"))
    }


def stored_advisories(owner: Owner) -> list[StoredProblem]:
    return list(map(_problem, items_at(dict, owner.status, "advisories")))


def stored_violations(owner: Owner) -> list[StoredProblem]:
    return [each for each in (*stored_problems(owner), *stored_advisories(owner)) if each.policy]


def stored_pending(owner: Owner) -> list[StoredStep]:
    return stored_steps(owner.status, "pending")


def stored_deletes(owner: Owner) -> Deletes:
    listed = [s.subject for s in stored_pending(owner) if s.subject and s.operation == Op.DELETE]
    omitted = dig_as(dict, owner.status, "omittedDeletes")
    digests = frozenset([*(key.digest for key in listed), *items_at(str, omitted, "digests")])
    return Deletes(len(listed) + dig_as(int, omitted, "count"), digests)


def stored_omitted(owner: Owner, name: str) -> int:
    """How many entries did not fit in `problems`, `pending` or `advisories`."""
    return dig_as(int, owner.status, "omitted", name)


def stored_steps(holder: Any, name: str) -> list[StoredStep]:
    return [_step(record) for record in items_at(dict, holder, name)]


def _step(record: Json) -> StoredStep:
    key, operation = _key(record.get("object")), dig_as(str, record, "operation")
    subject, managers = str(key or ""), listing(items_at(str, record, "managers"))
    fields = []
    for change in items_at(dict, record, "changes"):
        path, live, desired = (dig_as(str, change, name) for name in ("path", "live", "desired"))
        fields.append(Difference(subject, operation, path, live, desired, managers))
    differences = tuple(fields or [Difference(subject, operation)])
    reason, omitted = dig_as(str, record, "reason"), dig_as(int, record, "omittedChanges")
    return StoredStep(key, operation, reason, differences, omitted)


def _problem(record: Json) -> StoredProblem:
    file = dig_as(str, record, "file")
    return StoredProblem(
        dig_as(str, record, "reason"),
        dig_as(str, record, "message"),
        _key(record.get("object")),
        _key(record.get("related")),
        dig_as(str, record, "remedy"),
        dig_as(str, record, "field"),
        Origin(file, dig_as(int, record, "line")) if file else None,
        dig_as(str, record, "policy"),
        dig_as(str, record, "safeguard"),
    )


def _key(reference: Any) -> Key | None:
    return Key(*(dig_as(str, reference, part) for part in Key._fields)) if reference else None


def items_at(kind: type[T], value: Any, *path: str) -> list[T]:
    """Those items of the list at `path` that are a `kind`."""
    return [item for item in dig_as(list, value, *path) if isinstance(item, kind)]
