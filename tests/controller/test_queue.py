import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from driftmend.controller.queue import WorkQueue
from driftmend.controller.scheduler import ScheduleTrigger
from driftmend.controller.tasks import Background
from driftmend.core.cron import parse_schedule


async def drained(queue):
    running = asyncio.create_task(queue.run())
    await queue.idle()
    queue.close()
    await running


def test_a_key_is_queued_once_and_a_fresh_change_goes_first():
    async def scenario():
        seen = []

        async def job(key):
            seen.append(key)

        queue = WorkQueue(job, workers=1)
        for key in "abcab":
            queue.add(key, bulk=True)
        queue.add("c")
        await drained(queue)
        return seen

    assert asyncio.run(scenario()) == ["c", "a", "b"]


def test_a_key_added_during_its_job_gets_one_more_job_after_it():
    async def scenario():
        events = []

        async def job(key):
            events.append("start")
            for _ in range(3 if len(events) == 1 else 0):
                queue.add(key)
                await asyncio.sleep(0)
            events.append("end")

        queue = WorkQueue(job, workers=4)
        queue.add("a")
        await drained(queue)
        return events

    assert asyncio.run(scenario()) == ["start", "end", "start", "end"]


def test_a_slow_key_does_not_delay_the_others():
    async def scenario():
        finished, release = [], asyncio.Event()

        async def job(key):
            if key == "slow":
                await release.wait()
            finished.append(key)
            if len(finished) == 5:
                release.set()

        queue = WorkQueue(job, workers=2)
        for key in ["slow", *range(5)]:
            queue.add(key)
        await drained(queue)
        return finished

    assert asyncio.run(scenario()) == [0, 1, 2, 3, 4, "slow"]


def test_a_background_task_cannot_die_unnoticed():
    async def scenario():
        async def broken():
            raise KeyError("lost")

        background = Background()
        background.spawn(broken())
        await background.beside(asyncio.Event().wait())

    with pytest.raises(KeyError, match="lost"):
        asyncio.run(scenario())


def test_missed_scheduled_runs_become_one():
    last = datetime(2026, 1, 1, tzinfo=UTC)
    now = last + timedelta(hours=5, minutes=30)
    trigger = ScheduleTrigger(parse_schedule("@hourly"))
    assert trigger.get_next_fire_time(last, now) == last + timedelta(hours=6)


def test_a_burst_takes_one_job_and_a_fresh_change_does_not_wait_for_it():
    async def scenario():
        seen = []

        async def job(key):
            seen.append(key)

        queue = WorkQueue(job, workers=1)
        for _ in range(3):
            queue.add_soon("burst", 0.01)
        queue.add_soon("drift", 3600)
        queue.add("drift")
        await drained(queue)
        return seen

    assert asyncio.run(scenario()) == ["drift", "burst"]
