"""The controller on a virtual clock, with a reconciler that only follows a script."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from structlog.testing import capture_logs

from driftmend.controller.controller import Controller, Lane, Result, Why
from driftmend.controller.tasks import Background
from driftmend.core.objects.identity import Key
from tests.support.virtual_time import run_virtually

A, B, SETTINGS = (Key("", "Thing", "shop", name) for name in ("a", "b", "settings"))
QUICK, SPACED = Lane("quick"), Lane("spaced", spacing=5)


class Script:
    """Answers with `answer(key, how many calls that key has had before)`."""

    def __init__(self, clock, answer, seconds):
        self.calls = []
        self._clock, self._answer, self._seconds = clock, answer, seconds

    async def reconcile(self, key, why):
        earlier = len(self.times(key))
        self.calls.append((key, round(self._clock.monotonic()), why))
        await asyncio.sleep(self._seconds(key))
        return self._answer(key, earlier)

    def times(self, key):
        return [time for called, time, _ in self.calls if called == key]

    def whys(self, key):
        return [why for called, _, why in self.calls if called == key]


@asynccontextmanager
async def running(clock, answer, *, seconds=lambda key: 0, timers=True):
    script = Script(clock, answer, seconds)

    def lane_of(key):
        return SPACED if key.kind == "Spaced" else QUICK

    controller = Controller(script, clock, [QUICK, SPACED], lane_of, timers=timers)
    controller.is_active = True
    async with asyncio.TaskGroup() as group:
        for queue in controller.queues.values():
            group.create_task(queue.run())
        yield controller, script
        for queue in controller.queues.values():
            queue.close()


def played(answer, *events, **options):
    """An event is a number of seconds to wait, or a function of the controller."""

    async def scenario(clock):
        async with running(clock, answer, **options) as (controller, script):
            for event in events:
                event(controller) if callable(event) else await asyncio.sleep(event)
        return script

    return run_virtually(scenario)


def enqueue(key, why=Why.CHANGED):
    return lambda controller: controller.enqueue(key, why)


def change(key):
    return lambda controller: controller.changed(key)


def failing(key, earlier):
    return Result(failed=True)


def test_a_failing_key_is_retried_ever_later_up_to_five_minutes():
    script = played(failing, enqueue(A), 1200)
    assert script.times(A) == [0, 1, 3, 7, 15, 31, 63, 127, 255, 511, 811, 1111]
    assert script.whys(A) == [Why.CHANGED] + [Why.RETRY] * 11


def test_an_event_during_a_backoff_is_reconciled_at_once_and_is_no_retry():
    script = played(failing, enqueue(A), 10, enqueue(A), 10)
    assert script.times(A) == [0, 1, 3, 7, 10, 15]
    assert script.whys(A)[4:] == [Why.CHANGED, Why.RETRY]


def test_a_success_ends_the_backoff_and_the_next_failure_starts_it_anew():
    script = played(lambda key, n: Result(failed=n != 3), enqueue(A), 100, enqueue(A), 4)
    assert script.times(A) == [0, 1, 3, 7, 100, 101, 103]


def test_a_key_comes_back_when_it_asked_to_unless_a_later_result_takes_that_back():
    def answer(key, earlier):
        return Result(requeue_at=None if earlier else 60)

    script = played(answer, enqueue(A), enqueue(B), 20, enqueue(B), 100)
    assert (script.times(A), script.times(B)) == ([0, 60], [0, 20])


def test_without_timers_nothing_comes_back_by_itself():
    script = played(lambda *_: Result(requeue_at=5, failed=True), enqueue(A), 600, timers=False)
    assert script.times(A) == [0]


def test_a_key_is_woken_by_what_it_read_last_and_by_nothing_else():
    def answer(key, earlier):
        return Result(reads=frozenset([SETTINGS] if key == A and earlier < 2 else []))

    changes = [change(SETTINGS), 10] * 3
    script = played(answer, enqueue(A), enqueue(B), 10, change(B), 10, *changes)
    assert (script.times(A), script.times(B)) == ([0, 20, 30], [0])
    assert script.whys(A)[1:] == [Why.WOKEN] * 2


@pytest.mark.parametrize(("changed", "times"), [(SETTINGS, [0, 10]), (B, [0])])
def test_a_change_during_the_reconcile_that_first_reads_the_object_is_not_lost(changed, times):
    def answer(key, earlier):
        return Result(reads=frozenset([SETTINGS]))

    script = played(answer, enqueue(A), 5, change(changed), 60, seconds=lambda key: 10)
    assert script.times(A) == times


def test_a_result_wakes_other_keys():
    script = played(lambda key, _: Result(wakes=[B] if key == A else []), enqueue(A), 10)
    assert script.whys(B) == [Why.WOKEN]


def test_the_reasons_of_a_waiting_key_add_up_and_are_then_spent():
    first = (enqueue(A, Why.WOKEN), enqueue(A), enqueue(A, Why.RETRY))
    script = played(lambda *_: Result(), *first, 1, enqueue(A), 1)
    assert script.whys(A) == [Why.WOKEN | Why.RETRY, Why.CHANGED]


def test_a_crash_is_logged_and_retried_and_other_keys_go_on():
    def answer(key, earlier):
        if key == A and earlier < 2:
            raise RecursionError
        return Result()

    with capture_logs() as logs:
        script = played(answer, enqueue(A), enqueue(B), 60, enqueue(B), 1)
    assert (script.times(A), script.times(B)) == ([0, 1, 3], [0, 60])
    assert [(entry["event"], entry["owner"]) for entry in logs] == [("pass crashed", A.ref)] * 2


def test_a_full_lane_holds_up_no_other_and_a_spaced_one_gathers_events():
    slow = [Key("", "Slow", "shop", str(number)) for number in range(40)]
    spaced = Key("", "Spaced", "shop", "a")
    script = played(
        lambda *_: Result(),
        *map(enqueue, slow),
        *[enqueue(spaced), 1] * 4,
        300,
        seconds=lambda key: 100 if key in slow else 0,
    )
    assert [script.times(key) for key in slow] == [[0]] * 32 + [[100]] * 8
    assert script.times(spaced) == [0, 5]


def test_a_paused_controller_begins_nothing_not_even_a_retry():
    script = played(
        failing, enqueue(A), 2, lambda c: setattr(c, "is_active", False), enqueue(B), 60
    )
    assert (script.times(A), script.times(B)) == ([0, 1], [])


def test_after_forgetting_nothing_is_woken_by_what_it_read_and_a_backoff_starts_anew():
    def answer(key, earlier):
        return Result(failed=True, reads=frozenset([SETTINGS]))

    script = played(answer, enqueue(A), 4, Controller.forget, change(SETTINGS), 5)
    assert script.times(A) == [0, 1, 3, 7, 8]


def test_a_detached_task_that_crashes_is_logged_and_ends_nothing():
    async def scenario(clock):
        async def broken():
            raise KeyError("lost")

        background = Background()
        background.detach(broken(), "fetch")
        return await background.beside(asyncio.sleep(60, "went on"))

    with capture_logs() as logs:
        assert run_virtually(scenario) == "went on"
    assert [(entry["event"], entry["task"]) for entry in logs] == [("task crashed", "fetch")]
