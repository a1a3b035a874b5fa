"""The last revisions that a GitSync enforced, newest first."""

from collections.abc import Sequence
from datetime import datetime

from driftmend.core.objects.identity import Json
from driftmend.core.status.conditions import timestamp
from driftmend.core.wording import clip

LONGEST = 10


def begun(history: Sequence[Json], revision: str, subject: str, now: datetime) -> list[Json]:
    if history and history[0]["revision"] == revision:
        return list(history)
    entry = {
        "revision": revision,
        "subject": clip(subject, 200),
        "time": timestamp(now),
        "ready": False,
    }
    return [entry, *(old for old in history if old["revision"] != revision)][:LONGEST]


def returned_to(history: Sequence[Json], revision: str | None) -> list[Json]:
    """After a rollback, the commit in force comes first: it is the one to go back to next time."""
    return sorted(history, key=lambda entry: entry["revision"] != revision)


def was_ready(history: Sequence[Json], revision: str) -> list[Json]:
    return [old | {"ready": True} if old["revision"] == revision else old for old in history]


def older_than(history: Sequence[Json], current: str | None) -> Sequence[Json]:
    """The entries before `current`, without those that were rolled back from."""
    revisions = [entry["revision"] for entry in history]
    return history[revisions.index(current) + 1 :] if current in revisions else history


def ready_before(history: Sequence[Json], current: str | None) -> str | None:
    """Where a rollback goes. A rollback adds no entry, so a second one goes further back."""
    return next(
        (entry["revision"] for entry in older_than(history, current) if entry.get("ready")), None
    )
