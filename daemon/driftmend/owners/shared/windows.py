"""The times at which an owner may take a new commit or version."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from driftmend.controller.clock import Clock
from driftmend.core.cron import Schedule, ScheduleError, parse_schedule
from driftmend.core.duration import DurationError, format_duration, parse_duration
from driftmend.core.objects.annotations import is_forced
from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.core.status.conditions import timestamp
from driftmend.owners.shared.spec import shared_spec

_MINUTE = timedelta(minutes=1)
_DAY = timedelta(days=1)
_MINUTES = _DAY // _MINUTE
_WHOLE_DAY = (1 << _MINUTES) - 1
_LONGEST = timedelta(days=366)
_LONGEST_SLEEP = 300
_CYCLE_DAYS = 29 * 366
"""Dates and weekdays repeat after 28 years, so what stays closed this long never opens."""


@dataclass(frozen=True, slots=True)
class Window:
    """Lasts from each run up to, but not including, `duration` of real time later."""

    allows: bool
    schedule: Schedule
    duration: timedelta

    def covers(self, moment: datetime) -> bool:
        return self.schedule.next_after(moment - self.duration) <= moment


@dataclass(frozen=True, slots=True)
class Windows:
    entries: tuple[Window, ...] = ()

    def is_open(self, now: datetime) -> bool:
        now = _utc(now)
        if any(window.covers(now) for window in self.entries if not window.allows):
            return False
        allowing = [window for window in self.entries if window.allows]
        return not allowing or any(window.covers(now) for window in allowing)

    def opens_at(self, now: datetime) -> datetime | None:
        """The first open moment from `now` on, in UTC. None if there will never be one."""
        now = _utc(now)
        if self.is_open(now):
            return now
        today = now.replace(hour=0, minute=0, second=0, microsecond=0)
        for day in (today, today + _DAY):
            if not (openings := _first_open_day(self, day)):
                return None
            if later := [at for start, bits in openings if (at := _first(start, bits, now))]:
                return min(later)
        return None


def windows_of(owner: Owner, default_timezone: str) -> Windows:
    spec = shared_spec(owner)
    entries = [window.model_dump() for window in spec.windows or ()]
    return parse_windows(entries, spec.timezone or default_timezone)


def closed_window(owner: Owner, what: str, windows: Windows, now: datetime) -> Problem | None:
    if windows.is_open(now) or is_forced(owner):
        return None
    opens = windows.opens_at(now)
    until = f"until the window opens at {timestamp(opens)}" if opens else "as no window ever opens"
    return Problem(Reason.WINDOW_CLOSED, f"{what} waits {until}")


def wake_at(clock: Clock, moment: datetime | None) -> float | None:
    """A window is awaited in steps, as the monotonic clock stands still while a machine sleeps."""
    if moment is None:
        return None
    return clock.monotonic() + min((moment - clock.now()).total_seconds(), _LONGEST_SLEEP)


def parse_windows(entries: Sequence[Json], timezone: str) -> Windows:
    windows = []
    for position, entry in enumerate(entries):
        try:
            windows.append(_window(entry, timezone))
        except (ScheduleError, DurationError) as error:
            raise ScheduleError(f"spec.windows[{position}]: {error}") from None
    return Windows(tuple(windows))


def _window(entry: Json, timezone: str) -> Window:
    for name in ("action", "schedule", "duration"):
        if not isinstance(entry.get(name), str):
            raise ScheduleError(f"it needs {name}, as a string")
    if entry["action"] not in ("allow", "deny"):
        raise ScheduleError(f"the action is {entry['action']!r}; it must be allow or deny")
    schedule = parse_schedule(entry["schedule"], timezone)
    if isinstance(schedule.rule, timedelta):
        raise ScheduleError("@every has no fixed start; use five cron fields, as in '0 */2 * * *'")
    duration = parse_duration(entry["duration"])
    if not timedelta() < duration <= _LONGEST:
        raise ScheduleError(f"the duration must be above 0 and at most {format_duration(_LONGEST)}")
    return Window(entry["action"] == "allow", schedule, duration)


def _utc(moment: datetime) -> datetime:
    if moment.utcoffset() is None:
        raise ValueError("the moment needs a time zone")
    return moment.astimezone(UTC)


@lru_cache(maxsize=1024)
def _first_open_day(windows: Windows, day: datetime) -> tuple[tuple[datetime, int], ...]:
    """Pairs of a moment and of bits, where bit n says that it is open n minutes after that moment.

    Windows that overlap can hold millions of runs, so each day is taken whole. It can only open
    as an allow window starts, on the minute, or as a deny window ends, so only those are looked at.
    """
    entries = windows.entries
    phases = sorted({timedelta(), *(w.duration % _MINUTE for w in entries if not w.allows)})
    covers = [_cover(window, day, phases) for window in entries]
    default = 0 if any(window.allows for window in entries) else _WHOLE_DAY
    for number in range(_CYCLE_DAYS):
        allowed, denied = [default] * len(phases), [0] * len(phases)
        for window, cover in zip(entries, covers, strict=True):
            side = allowed if window.allows else denied
            for position, bits in enumerate(next(cover)):
                side[position] |= bits
        free = [yes & ~no for yes, no in zip(allowed, denied, strict=True)]
        if any(free):
            return tuple(zip((day + number * _DAY + phase for phase in phases), free, strict=True))
    return ()


def _cover(window: Window, day: datetime, phases: list[timedelta]) -> Iterator[list[int]]:
    """For each day from `day` on and each phase, the minutes that the window covers."""
    lengths = [-((phase - window.duration) // _MINUTE) for phase in phases]
    before = window.duration.days + 1
    last = -max(lengths)  # the minute of the latest run, counted from the start of the day
    for number, runs in enumerate(window.schedule.days_from(day - before * _DAY)):
        if number >= before:
            yield [_spread(runs, size) | _lowest(last + size) for size in lengths]
        last = (runs.bit_length() - 1 if runs else last) - _MINUTES


@lru_cache(maxsize=1024)
def _spread(runs: int, length: int) -> int:
    bits = 0
    for shift in range(min(length, _MINUTES)):
        bits |= runs << shift
    return bits & _WHOLE_DAY


def _lowest(count: int) -> int:
    return (1 << min(count, _MINUTES)) - 1 if count > 0 else 0


def _first(start: datetime, bits: int, after: datetime) -> datetime | None:
    bits &= ~_lowest((after - start) // _MINUTE + 1)
    return start + ((bits & -bits).bit_length() - 1) * _MINUTE if bits else None
