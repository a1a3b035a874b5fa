"""The last states that a GitSync enforced, newest first.

An entry is a commit that changed its objects. The commits after it that changed none are listed in
its `alsoIn`. Unless a rollback holds another, the first entry is the one in force.
"""

from collections.abc import Sequence
from datetime import datetime

from driftmend.core.objects.identity import Json
from driftmend.core.status.conditions import timestamp
from driftmend.core.wording import clip

LONGEST = 10


def commits_of(entry: Json) -> list[str]:
    return [entry["revision"], *entry.get("alsoIn", ())]


def entry_of(history: Sequence[Json], revision: str | None) -> Json | None:
    return next((entry for entry in history if revision in commits_of(entry)), None)


def begun(history: Sequence[Json], revision: str, subject: str, now: datetime) -> list[Json]:
    known = entry_of(history, revision)
    if history and history[0] is known:
        return list(history)
    entry = known or {"revision": revision, "subject": clip(subject, 200)}
    entry = _sound(entry) | {"time": timestamp(now), "ready": False}
    return [entry, *(old for old in history if old is not known)][:LONGEST]


def continued(history: Sequence[Json], revision: str) -> list[Json]:
    """`revision` has the same objects as the first entry."""
    first, *rest = history
    if entry_of(history, revision):
        return returned_to(history, revision)
    return [first | {"alsoIn": [revision, *first.get("alsoIn", ())][:LONGEST]}, *rest]


def returned_to(history: Sequence[Json], revision: str | None) -> list[Json]:
    """After a rollback, the commit in force comes first: it is the one to go back to next time."""
    return sorted(history, key=lambda entry: revision not in commits_of(entry))


def was_ready(history: Sequence[Json], revision: str) -> list[Json]:
    return [_sound(e) | {"ready": True} if revision in commits_of(e) else e for e in history]


def was_faulty(history: Sequence[Json], entries: Sequence[Json | None]) -> list[Json]:
    """Only what has been Ready needs the mark: no rollback goes to the others."""
    return [e | {"faulty": True} if e in entries and e.get("ready") else e for e in history]


def rolled_back(history: Sequence[Json], left: str | None, hold: str) -> list[Json]:
    """A rollback adds no entry. It marks the one that it leaves, and those that it passes."""
    current, target = entry_of(history, left), entry_of(history, hold)
    older = list(older_than(history, left))
    if target is None:
        return was_faulty(history, [current])
    return was_faulty(history, [current, *older[: older.index(target)]] if target in older else [])


def older_than(history: Sequence[Json], current: str | None) -> Sequence[Json]:
    """The entries before `current`, without those that were rolled back from."""
    entry = entry_of(history, current)
    return history[history.index(entry) + 1 :] if entry else history


def ready_up_to(history: Sequence[Json], current: str | None) -> set[str | None]:
    """`current`, the commits with the same objects, and the earlier ones that became Ready."""
    earlier = (entry for entry in older_than(history, current) if entry.get("ready"))
    entries = filter(None, (entry_of(history, current), *earlier))
    return {current, *(revision for entry in entries for revision in commits_of(entry))}


def healthy_before(history: Sequence[Json], current: str | None) -> list[str]:
    """Where a rollback may go, the best first."""
    older = older_than(history, current)
    return [entry["revision"] for entry in older if entry.get("ready") and not entry.get("faulty")]


def ready_before(history: Sequence[Json], current: str | None) -> str | None:
    return next(iter(healthy_before(history, current)), None)


def _sound(entry: Json) -> Json:
    return {name: value for name, value in entry.items() if name != "faulty"}
