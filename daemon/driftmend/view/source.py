"""Where a GitSync reads from, and when."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from driftmend.core.cron import ScheduleError, parse_schedule
from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.status.conditions import timestamp
from driftmend.core.status.stored import held_child, items_at, stored_condition
from driftmend.owners.gitsync.history import commits_of
from driftmend.owners.shared.windows import windows_of
from driftmend.source.git.url import redact


@dataclass(frozen=True, slots=True)
class Source:
    repo: str
    """Without credentials."""
    ref: str
    path: str
    fetched_revision: str | None
    enforced_revision: str | None
    revision: str | None
    history: Sequence[Json]
    schedule: str | None
    timezone: str
    next_tick: str | None
    """None also for `@every`, which counts from a moment that only the daemon knows."""
    windows: Sequence[Json]
    is_open: bool | None
    """None if the windows cannot be read, which `Synced` then explains."""
    opens_at: str | None


def source_of(sync: Owner, now: datetime) -> Source:
    spec, status = sync.spec, sync.status
    schedule, timezone = _setting(sync, "schedule"), _setting(sync, "timezone") or "UTC"
    is_open, opens_at = window_state(sync, now)
    return Source(
        repo=redact(dig_as(str, spec, "repo")),
        ref=dig_as(str, spec, "ref") or "HEAD",
        path=dig_as(str, spec, "path") or ".",
        fetched_revision=dig_as(str, status, "fetchedRevision") or None,
        enforced_revision=dig_as(str, status, "enforcedRevision") or None,
        revision=dig_as(str, status, "revision") or None,
        history=[entry | {"outcome": _outcome(sync, entry)} for entry in history_of(sync)],
        schedule=schedule or None,
        timezone=timezone,
        next_tick=_next_run(schedule, timezone, now),
        windows=with_texts(dig_as(list, spec, "windows"), ("action", "schedule", "duration")),
        is_open=is_open,
        opens_at=opens_at,
    )


def history_of(sync: Owner) -> list[Json]:
    entries = with_texts(dig_as(list, sync.status, "history"), ("revision", "subject", "time"))
    return [e | {"alsoIn": items_at(str, e, "alsoIn")} if "alsoIn" in e else e for e in entries]


def with_texts(entries: Sequence[object], names: Sequence[str]) -> list[Json]:
    """The entries that are maps, in which each of these fields is text, if only an empty one."""
    maps = (entry for entry in entries if isinstance(entry, dict))
    return [entry | {name: dig_as(str, entry, name) for name in names} for entry in maps]


def _outcome(sync: Owner, entry: Json) -> str:
    """Of the commit in force, how it is doing. Of any other, how it ended."""
    is_in_force = dig_as(str, sync.status, "enforcedRevision") in commits_of(entry)
    if not is_in_force and entry.get("faulty"):
        return "Was Ready, then failed or rolled back"
    if not is_in_force:
        return "Was Ready" if entry.get("ready") else "Never Ready"
    if stored_condition(sync, "Degraded").status and dig_as(int, sync.status, "counts", "failed"):
        return "Failing"
    if entry.get("ready"):
        return "Ready" if stored_condition(sync, "Ready").status else "Was Ready"
    is_under_way = stored_condition(sync, "Progressing").status and not held_child(sync)
    return "Rolling out" if is_under_way else "Not Ready yet"


def _setting(sync: Owner, name: str) -> str:
    """Its own, or else the daemon's."""
    return dig_as(str, sync.spec, name) or dig_as(str, sync.status, "reconciledBy", name)


def _next_run(schedule: str, timezone: str, now: datetime) -> str | None:
    try:
        parsed = parse_schedule(schedule, timezone) if schedule else None
    except ScheduleError:  # `Synced` explains it
        return None
    return timestamp(parsed.next_after(now)) if parsed and isinstance(parsed.rule, str) else None


def window_state(owner: Owner, now: datetime) -> tuple[bool | None, str | None]:
    """Whether a commit may be applied now, and if not, from when."""
    try:
        windows = windows_of(owner, _setting(owner, "timezone") or "UTC")
    except ScheduleError:
        return None, None
    if windows.is_open(now):
        return True, None
    opens_at = windows.opens_at(now)
    return False, timestamp(opens_at) if opens_at else None
