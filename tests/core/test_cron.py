from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.cron import ScheduleError, parse_schedule

BERLIN = "Europe/Berlin"


def runs(expression, start, count=3, zone="UTC"):
    schedule, moment, found = parse_schedule(expression, zone), datetime.fromisoformat(start), []
    for _ in range(count):
        moment = schedule.next_after(moment)
        found.append(moment.astimezone(ZoneInfo(zone)))
    return found


@pytest.mark.parametrize(
    ("expression", "days"),
    [
        ("0 0 * * 0", [7, 14, 21]),
        ("0 0 * * 7", [7, 14, 21]),
        ("0 0 ? jun Sun", [7, 14, 21]),
        ("@weekly", [7, 14, 21]),
        ("0 0 * * 1", [8, 15, 22]),
        ("0 0 * * FRI-SAT", [5, 6, 12]),
        ("0 0 3 * 5", [3, 5, 12]),
        ("0 0 */10 * 5", [5, 11, 12]),
        ("0 0 3 * */6", [3, 6, 7]),
        ("0 0 * * 3/2", [3, 5, 10]),
        ("0 0 9,* * 5", [5, 12, 19]),
    ],
)
def test_days_mean_what_they_mean_to_a_cronjob(expression, days):
    monday = "2026-06-01T00:00Z"
    assert [run.day for run in runs(expression, monday)] == days


def clock(*args, **more):
    return [f"{run:%d %H:%M%z}" for run in runs(*args, zone=BERLIN, **more)]


def test_no_day_is_skipped_in_spring():
    assert clock("30 2 * * *", "2026-03-28T00:00Z") == [
        "28 02:30+0100",
        "29 03:00+0200",
        "30 02:30+0200",
    ]
    assert clock("@daily", "2026-03-28T12:00Z", 2) == ["29 00:00+0100", "30 00:00+0200"]


def test_a_fixed_time_fires_once_in_autumn():
    assert clock("30 2 * * *", "2026-10-24T12:00Z", 2) == ["25 02:30+0200", "26 02:30+0100"]
    assert clock("30 2 * * *", "2026-10-25T02:10+01:00", 1) == ["26 02:30+0100"]


@pytest.mark.parametrize("start", ["2026-03-28T23:00Z", "2026-10-24T23:00Z"])
@pytest.mark.parametrize("expression", ["@hourly", "@every 1h"])
def test_hours_stay_an_hour_apart_across_both_changes(expression, start):
    first = datetime.fromisoformat(start)
    found = [run.astimezone(UTC) - first for run in runs(expression, start, 5, BERLIN)]
    assert found == [timedelta(hours=hours) for hours in range(1, 6)]


@given(
    st.sampled_from(["*/7 * * * *", "30 2 * * *", "0,30 0-3 * * *", "* 2 * * *", "@every 90s"]),
    st.sampled_from([BERLIN, "America/Santiago", "Australia/Lord_Howe"]),
    st.sampled_from(["2026-03-28", "2026-04-04", "2026-09-05", "2026-10-03", "2026-10-24"]),
    st.timedeltas(timedelta(), timedelta(days=2)),
)
def test_the_next_scheduled_run_is_always_ahead(expression, zone, day, offset):
    moment = datetime.fromisoformat(f"{day}T00:00Z") + offset
    run = parse_schedule(expression, zone).next_after(moment.astimezone(ZoneInfo(zone)))
    assert timedelta() < run - moment <= timedelta(hours=48)


def test_a_rare_day_is_not_an_impossible_one():
    assert runs("0 0 29 2 *", "2026-01-01T00:00Z", 1)[0].year == 2028
    assert runs("0 0 30 2 1", "2026-01-01T00:00Z", 1)[0].day == 2


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("0 0 30 2 *", "can never fire"),
        ("0 0 31 4,6 ?", "can never fire"),
        ("0 * * * * *", "not 6; for seconds, use @every"),
        ("", "needs 5 fields"),
        ("60 * * * *", "the minute is '60'; it takes 0 to 59"),
        ("*/0 * * * *", "the minute is"),
        ("0 0 L * *", "the day of the month is 'L'"),
        ("0 0 * * 5#2", "the day of the week is"),
        ("@reboot", "the shorthands are"),
        ("@every", "not a duration"),
        ("@every 0s", "shortest interval"),
        ("CRON_TZ=UTC 0 * * * *", "time zone is a setting of its own"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(expression, cause):
    with pytest.raises(ScheduleError, match=cause):
        parse_schedule(expression)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "Europe", "", "../UTC", "localtime", "x" * 300])
def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(ScheduleError, match="unknown time zone"):
        parse_schedule("@hourly", zone)


def test_schedules_compare_by_meaning():
    assert {parse_schedule("@hourly")} == {parse_schedule("0  * * * ?")}
    assert parse_schedule("@hourly") != parse_schedule("@hourly", BERLIN)
    assert parse_schedule("@every 1m") != parse_schedule("@every 2m")
