"""Pacing, retries and shutdown of notifications, on virtual time."""

import asyncio
from itertools import pairwise

import pytest
from structlog.testing import capture_logs

from driftmend.runtime.outbox import BACKLOG, Failure, Outbox
from tests.support.virtual_time import run_virtually

DAY = 86400


def deliver(count, answer=lambda now, text: None, *, runs=DAY):
    """The time and text of each post, those that were accepted, the dropped ones, and the end."""
    posts, accepted = [], []

    async def scenario(clock):
        async def post(payload):
            posts.append((clock.seconds, payload["text"]))
            if (failure := answer(*posts[-1])) == "hang":
                await asyncio.sleep(10)
                return Failure("TimeoutError")
            accepted.extend([] if failure else [payload["text"]])
            return failure

        outbox = Outbox(post)
        async with outbox.sending():
            for number in range(count):
                outbox.put({"name": "web", "text": number})
            await asyncio.sleep(runs)
        return clock.seconds

    with capture_logs() as logs:
        end = run_virtually(scenario)
    dropped = [each["text"] for each in logs if each["event"] == "a notification is dropped"]
    assert sorted(accepted + dropped) == list(range(count))
    return [time for time, _ in posts], accepted, dropped, end


def test_a_burst_arrives_whole_in_order_and_one_a_second():
    times, accepted, _, _ = deliver(2000)
    assert accepted == list(range(2000))
    assert {later - earlier for earlier, later in pairwise(times)} == {1}


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_honoured_each_time(status):
    times, accepted, _, _ = deliver(
        2, lambda now, _: Failure("", status, 400) if now < 2000 else None
    )
    assert (times, accepted) == ([0, 400, 800, 1200, 1600, 2000, 2001], [0, 1])


def test_a_rate_limit_never_counts_as_a_failure():
    assert deliver(2, lambda now, _: Failure("", 429) if now < DAY / 2 else None)[1] == [0, 1]


@pytest.mark.parametrize("status", [0, 500])
@pytest.mark.parametrize(("outage", "arrive"), [(3000, [0, 1]), (DAY, [])])
def test_notifications_outlast_an_outage_of_up_to_an_hour(status, outage, arrive):
    times, accepted, _, _ = deliver(2, lambda now, _: Failure("", status) if now < outage else None)
    assert (times[:5], accepted) == ([0, 1, 6, 31, 61], arrive)


def test_one_that_is_refused_is_dropped_and_its_retry_after_holds_for_the_next():
    times, accepted, dropped, _ = deliver(2, lambda _, n: None if n else Failure("", 403, 60))
    assert (times, accepted, dropped) == ([0, 60, 120, 180, 240], [1], [0])


def test_only_what_exceeds_the_backlog_is_dropped():
    assert deliver(BACKLOG + 1)[2] == [BACKLOG]


def test_a_shutdown_keeps_the_pace_if_it_can_and_else_sends_a_burst():
    assert deliver(5, runs=0)[0] == [0, 1, 2, 3, 4]
    _, accepted, _, end = deliver(500, runs=0)
    assert accepted == list(range(500))
    assert end <= 25


def test_a_shutdown_cuts_a_backoff_short_but_not_a_retry_after():
    assert deliver(1, lambda now, _: Failure("", 500) if now < 7 else None, runs=8)[0][-1] == 8
    assert deliver(1, lambda now, _: None if now else Failure("", 429, 20), runs=8)[0] == [0, 20]


@pytest.mark.parametrize(
    ("answer", "seconds"), [(Failure("refused"), 4), (Failure("", 429, 600), 0), ("hang", 25)]
)
def test_a_receiver_cannot_hold_up_a_shutdown_and_each_loss_is_logged(answer, seconds):
    _, _, dropped, end = deliver(3, lambda *_: answer, runs=0)
    assert (dropped, end) == ([0, 1, 2], seconds)
