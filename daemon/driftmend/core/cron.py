"""Schedules, with the fields and names of a Kubernetes CronJob."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from driftmend.core.duration import DurationError, format_duration, parse_duration
from driftmend.core.problems import DriftmendError

_SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_FIELDS = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day of the month": "1 to 31",
    "month": "1 to 12 or JAN to DEC",
    "day of the week": "0 to 7 or SUN to SAT",
}
# Leaves out cronsim's `L`, `LW` and `#`, which a CronJob does not have.
_VALUE = "(?:[0-9]{1,4}|[A-Za-z]{3})"
_TERM = re.compile(rf"(?:\*|{_VALUE}(?:-{_VALUE})?)(?:/[0-9]{{1,4}})?")
_SHORTEST_INTERVAL = timedelta(milliseconds=100)
_MINUTE = timedelta(minutes=1)
_DAY = timedelta(days=1)
_ECHO = timedelta(hours=3)
"""How long after a clock change the runs can still be unusual."""
_ANY_MOMENT = datetime(2000, 1, 1, tzinfo=UTC)


class ScheduleError(DriftmendError, ValueError):
    """A schedule or time zone that cannot be used."""


@dataclass(frozen=True, slots=True)
class Schedule:
    """Two schedules are equal when they differ only in spelling, as `@hourly` and `0 * * * *`."""

    expression: str = field(compare=False)
    timezone: str
    rule: str | timedelta
    """Five fields in cronsim's dialect, or the interval of `@every`."""

    def next_after(self, moment: datetime) -> datetime:
        """The first run later than the aware `moment`, in UTC.

        A fixed time of day fires once on the day of a clock change: right after the gap if the
        clock skips it, and the first time round if the clock repeats it.
        """
        if moment.utcoffset() is None:
            raise ValueError("the moment needs a time zone")
        # Within one zone Python adds and compares wall-clock times, which a clock change breaks.
        moment = moment.astimezone(UTC)
        if isinstance(self.rule, timedelta):
            return moment + self.rule
        runs = CronSim(self.rule, moment.astimezone(ZoneInfo(self.timezone)))
        # From inside a repeated hour, cronsim can answer with a time in that hour's first round.
        while (run := next(runs).astimezone(UTC)) <= moment:
            pass
        return run

    def days_from(self, day: datetime) -> Iterator[int]:
        """The runs of each UTC day from the midnight `day` on: bit n stands for minute n."""
        assert isinstance(self.rule, str), "@every has no fixed times"
        zone, fields = ZoneInfo(self.timezone), CronSim(self.rule, _ANY_MOMENT)

        def matches(day: datetime) -> bool:
            return day.month in fields.months and fields.match_day(day.date())

        def offset(moment: datetime) -> timedelta | None:
            return moment.astimezone(zone).utcoffset()

        # Days fire alike when the clock and the local dates that they touch are alike.
        known: dict[object, int] = {}
        dates = (False, matches(day - _DAY), matches(day))
        while True:
            dates = (*dates[1:], matches(day + _DAY))
            clock = [offset(day - _ECHO)]
            if clock[0] != offset(day + _DAY):
                clock += [offset(day + minute * _MINUTE) for minute in range(-180, 1441, 15)]
            if (kind := (dates, *clock)) not in known:
                known[kind] = self._runs_of(day) if any(dates) else 0
            yield known[kind]
            day += _DAY

    def _runs_of(self, day: datetime) -> int:
        assert isinstance(self.rule, str)
        bits = 0
        for run in CronSim(self.rule, (day - _MINUTE).astimezone(ZoneInfo(self.timezone))):
            if (since := run - day) >= _DAY:
                break
            if since >= timedelta():
                bits |= 1 << since // _MINUTE
        return bits

    def __str__(self) -> str:
        return self.expression


def parse_schedule(expression: str, timezone: str = "UTC") -> Schedule:
    _check_zone(timezone)
    text = " ".join(expression.split())
    try:
        return Schedule(text, timezone, _rule(text))
    except (ScheduleError, DurationError) as error:
        raise ScheduleError(f"schedule {text!r}: {error}") from None


def _check_zone(name: str) -> None:
    unknown = ScheduleError(f"unknown time zone {name!r}; use a name such as UTC or Europe/Berlin")
    if name == "localtime":  # the host's zone, which would differ from one machine to the next
        raise unknown
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError, ImportError, TypeError):
        raise unknown from None


def _rule(text: str) -> str | timedelta:
    word, _, rest = text.partition(" ")
    if word == "@every":
        interval = parse_duration(rest)
        if interval < _SHORTEST_INTERVAL:
            raise ScheduleError(f"the shortest interval is {format_duration(_SHORTEST_INTERVAL)}")
        return interval
    if word.startswith(("TZ=", "CRON_TZ=")):
        raise ScheduleError("the time zone is a setting of its own; take it out of the schedule")
    if word.startswith("@") and text not in _SHORTHANDS:
        raise ScheduleError(f"the shorthands are {', '.join(_SHORTHANDS)} and @every DURATION")
    fields = _SHORTHANDS.get(text, text).replace("?", "*").split()
    if len(fields) != len(_FIELDS):
        hint = "; for seconds, use @every 30s" if len(fields) == 6 else ""
        raise ScheduleError(f"it needs 5 fields ({', '.join(_FIELDS)}), not {len(fields)}{hint}")
    for position, (name, values) in enumerate(_FIELDS.items()):
        if not _is_valid(position, fields[position]):
            raise ScheduleError(f"the {name} is {fields[position]!r}; it takes {values}")
    fields[2] = _days(fields[2], "1", "31")
    fields[4] = _days(fields[4], "0", "6")
    rule = " ".join(fields).upper()
    try:
        next(CronSim(rule, _ANY_MOMENT))
    except (CronSimError, StopIteration):
        raise ScheduleError("it can never fire, as that month has no such day") from None
    return rule


def _is_valid(position: int, text: str) -> bool:
    try:
        CronSim(" ".join(text if at == position else "*" for at in range(5)), _ANY_MOMENT)
    except CronSimError:
        return False
    return all(_TERM.fullmatch(term) for term in text.split(","))


def _days(text: str, first: str, last: str) -> str:
    """Spells a day field so that cronsim reads it as a CronJob does.

    Either day field may match unless one of them is open. For cronsim `*/2` is open and for a
    CronJob it is not; and a CronJob's `1/2` ends on Saturday, not on Sunday as day 7.
    """
    terms = []
    for term in text.split(","):
        span, _, step = term.partition("/")
        if span == "*" and int(step or 1) == 1:
            return "*"
        if span == "*":
            term = f"{first}-{last}/{step}"
        elif step and "-" not in span and not (span.isdigit() and int(span) > int(last)):
            term = f"{span}-{last}/{step}"
        terms.append(term)
    return ",".join(terms)
