"""Where a GitSync reads from, and when."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from driftmend.core.cron import ScheduleError, parse_schedule
from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.status.conditions import timestamp
from driftmend.owners.gitsync.stored import windows_of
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
    schedule = spec.get("schedule") or dig(status, "reconciledBy", "schedule")
    timezone = spec.get("timezone") or dig(status, "reconciledBy", "timezone") or "UTC"
    try:
        ticks = parse_schedule(schedule, timezone) if schedule else None
    except ScheduleError:
        ticks = None
    try:
        windows = windows_of(sync, timezone)
    except ScheduleError:
        windows = None
    is_open = windows.is_open(now) if windows else None
    opens_at = windows.opens_at(now) if windows and not is_open else None
    return Source(
        redact(spec["repo"]),
        spec.get("ref") or "HEAD",
        spec.get("path") or ".",
        status.get("fetchedRevision"),
        status.get("enforcedRevision"),
        status.get("revision"),
        status.get("history") or (),
        schedule,
        timezone,
        timestamp(ticks.next_after(now)) if ticks and isinstance(ticks.rule, str) else None,
        spec.get("windows") or (),
        is_open,
        timestamp(opens_at) if opens_at else None,
    )
