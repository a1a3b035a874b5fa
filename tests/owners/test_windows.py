from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftmend.core.cron import ScheduleError, parse_schedule
from driftmend.core.duration import parse_duration
from driftmend.owners.shared.windows import parse_windows

BERLIN = "Europe/Berlin"
INSTANT = timedelta(microseconds=1)
at = datetime.fromisoformat


def allow(schedule, duration):
    return {"action": "allow", "schedule": schedule, "duration": duration}


def deny(schedule, duration):
    return allow(schedule, duration) | {"action": "deny"}


def assert_closed(entries, start, end, zone=BERLIN):
    windows, start, end = parse_windows(entries, zone), at(start), at(end)
    assert windows.is_open(start - INSTANT)
    assert windows.is_open(end)
    for now in (start, start + (end - start) / 3, end - INSTANT):
        assert not windows.is_open(now)
        assert windows.opens_at(now.astimezone(ZoneInfo(zone))) == end


def test_no_windows_is_always_open():
    now = at("2026-06-01T12:00Z")
    assert parse_windows([], "UTC").is_open(now)
    assert parse_windows([], "UTC").opens_at(now) == now


def test_with_an_allow_window_all_other_times_are_closed():
    assert_closed([allow("0 9 * * 1-5", "8h")], "2026-06-05T17:00+02:00", "2026-06-08T09:00+02:00")


def test_deny_wins():
    entries = [allow("0 9 * * *", "8h"), deny("0 12 * * *", "90s")]
    assert_closed(entries, "2026-06-05T12:00+02:00", "2026-06-05T12:01:30+02:00")


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("2026-06-05T16:00+02:00", "2026-06-08T08:00+02:00"),
        ("2026-03-27T16:00+01:00", "2026-03-30T09:00+02:00"),
        ("2026-10-23T16:00+02:00", "2026-10-26T07:00+01:00"),
    ],
)
def test_a_duration_is_real_time_across_both_clock_changes(start, end):
    assert_closed([deny("0 16 * * 5", "64h")], start, end)


def test_a_start_that_the_clock_skips_comes_right_after_the_gap():
    assert_closed([deny("30 2 * * *", "1h")], "2026-03-29T03:00+02:00", "2026-03-29T04:00+02:00")


def test_a_start_that_the_clock_repeats_comes_once():
    entries = [allow("30 2 * * *", "10m")]
    assert_closed(entries, "2026-10-25T02:40+02:00", "2026-10-26T02:30+01:00")


def test_windows_that_overlap_or_touch_are_one():
    entries = [deny("* * * 12 *", "1m"), deny("* * * 1-6 *", "1h")]
    assert_closed(entries, "2026-12-01T00:00+01:00", "2027-07-01T00:59+02:00")


@pytest.mark.parametrize(
    "entries",
    [[deny("* * * * *", "1m")], [allow("0 9 * * *", "1h"), deny("0 8 * * *", "4h")]],
)
def test_what_never_opens_says_so(entries):
    assert parse_windows(entries, BERLIN).opens_at(at("2026-06-01T12:00Z")) is None


def test_a_rare_opening_is_not_taken_for_never():
    leap_sunday = [allow("0 0 29 2 *", "1h"), deny("0 0 * * 1-6", "24h")]
    assert_closed(leap_sunday, "2032-02-29T01:00Z", "2060-02-29T00:00Z", "UTC")


SCHEDULES = ["*/20 * * * *", "30 2 * * *", "0,30 0-3 * * *", "* 2 * * *", "@daily", "30 23 * * 6"]
DURATIONS = ["30s", "1m", "10m30s", "20m", "1h", "23h", "24h", "25h"]
CHANGES = [
    *((zone, day) for zone in (BERLIN, "America/Nuuk") for day in ("03-28", "10-24")),
    *(("America/Santiago", day) for day in ("04-04", "09-05")),
    ("Pacific/Chatham", "04-04"),
]


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(*map(st.sampled_from, ([allow, deny], SCHEDULES, DURATIONS))),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(CHANGES),
    st.integers(0, 4 * 48 * 60),
)
def test_windows_agree_with_a_list_of_every_scheduled_run(drawn, change, quarter_minutes):
    zone, day = change
    now = at(f"2026-{day}T00:00Z") + timedelta(seconds=15 * quarter_minutes)
    horizon, spans = now + timedelta(days=2), {allow: [], deny: []}
    for action, expression, duration in drawn:
        schedule, run = parse_schedule(expression, zone), now - timedelta(hours=26)
        while (run := schedule.next_after(run)) <= horizon:
            spans[action].append((run, run + parse_duration(duration)))

    def is_open(moment):
        inside = {side: any(a <= moment < b for a, b in spans[side]) for side in spans}
        return not inside[deny] and (inside[allow] or all(each[0] is deny for each in drawn))

    edges = {now, *(edge for span in spans[allow] + spans[deny] for edge in span)}
    expected = next((e for e in sorted(edges) if now <= e <= horizon and is_open(e)), None)
    windows = parse_windows([action(*rest) for action, *rest in drawn], zone)
    assert windows.is_open(now) == is_open(now)
    if expected:
        assert windows.opens_at(now) == expected
    elif len(drawn) == 1:  # the others mostly never open, which takes long to prove
        assert (windows.opens_at(now) or datetime.max.replace(tzinfo=UTC)) > horizon


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (deny("@every 1h", "1m"), "no fixed start"),
        (deny("0 25 * * *", "1m"), "the hour is '25'"),
        (deny("@daily", "2d"), "not a duration"),
        (deny("@daily", "0"), "above 0"),
        (deny("@daily", "9000h"), "at most 8784h"),
        (deny("@daily", 60), "needs duration"),
        (deny("@daily", "1h") | {"action": "Deny"}, "must be allow or deny"),
        ({}, "needs action"),
    ],
)
def test_a_bad_window_is_named(entry, cause):
    with pytest.raises(ScheduleError, match=rf"^spec\.windows\[1\]: .*{cause}"):
        parse_windows([allow("@daily", "1h"), entry], "UTC")
