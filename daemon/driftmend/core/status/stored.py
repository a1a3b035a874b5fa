"""Reads what `records` wrote into a status. No message is taken apart.

A status that an older version wrote, or that an older CRD has pruned, has no such lists. Its
problems are then its messages, each as a whole. A value of the wrong type counts as absent.
"""

from dataclasses import dataclass
from typing import Any

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.problems import Origin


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


@dataclass(frozen=True, slots=True)
class StoredChange:
    path: str
    live: str
    desired: str


@dataclass(frozen=True, slots=True)
class StoredStep:
    subject: Key | None
    operation: str
    reason: str
    changes: tuple[StoredChange, ...]
    omitted_changes: int
    managers: tuple[str, ...]


def stored_problems(owner: Owner) -> list[StoredProblem]:
    """The most telling first."""
    synced = owner.condition("Synced")
    records = maps_at(owner.status, "problems")
    if synced.get("status") == "False" and not any(
        record.get("reason") == synced.get("reason") for record in records
    ):
        records = maps_at(owner.status, "failures") or [synced]
    return [_problem(record) for record in records]


def stored_advisories(owner: Owner) -> list[StoredProblem]:
    return [_problem(record) for record in maps_at(owner.status, "advisories")]


def stored_pending(owner: Owner) -> list[StoredStep]:
    return [stored_step(record) for record in maps_at(owner.status, "pending")]


def stored_omitted(owner: Owner, name: str) -> int:
    """How many entries did not fit in `problems`, `pending` or `advisories`."""
    return number_at(owner.status, "omitted", name) or 0


def stored_step(record: Json) -> StoredStep:
    return StoredStep(
        _key(record.get("object")),
        text_at(record, "operation"),
        text_at(record, "reason"),
        tuple(
            StoredChange(text_at(each, "path"), text_at(each, "live"), text_at(each, "desired"))
            for each in maps_at(record, "changes")
        ),
        number_at(record, "omittedChanges") or 0,
        tuple(texts_at(record, "managers")),
    )


def _problem(record: Json) -> StoredProblem:
    file = text_at(record, "file")
    return StoredProblem(
        text_at(record, "reason"),
        text_at(record, "message"),
        _key(record.get("object")),
        _key(record.get("related")),
        text_at(record, "remedy"),
        text_at(record, "field"),
        Origin(file, number_at(record, "line") or 0) if file else None,
        text_at(record, "policy"),
    )


def _key(reference: Any) -> Key | None:
    return Key(*(text_at(reference, part) for part in Key._fields)) if reference else None


def text_at(value: Any, *path: str) -> str:
    found = dig(value, *path)
    return found if isinstance(found, str) else ""


def number_at(value: Any, *path: str) -> int | None:
    found = dig(value, *path)
    return found if type(found) is int else None


def texts_at(value: Any, *path: str) -> list[str]:
    found = dig(value, *path)
    return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []


def maps_at(value: Any, *path: str) -> list[Json]:
    found = dig(value, *path)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []
