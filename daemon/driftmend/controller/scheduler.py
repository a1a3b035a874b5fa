"""Scheduled runs, driven by APScheduler on a trigger with a Kubernetes CronJob's meaning."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from apscheduler.triggers.base import BaseTrigger

from driftmend.core.cron import Schedule


class ScheduleTrigger(BaseTrigger):  # type: ignore[misc]
    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        # From now, not from the last run: however many were missed, they become one.
        return self.schedule.next_after(max(now, previous_fire_time or now))


class Scheduler:
    def __init__(self) -> None:
        # Left to itself, APScheduler drops a run that is one second late.
        defaults = {"misfire_grace_time": None, "coalesce": True, "max_instances": 1}
        self._scheduler = AsyncIOScheduler(timezone=UTC, job_defaults=defaults)
        self._schedules: dict[str, Schedule] = {}

    @property
    def running(self) -> bool:
        return bool(self._scheduler.running)

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        if self.running:  # a shutdown would cancel a run that is due, and log that as a crash
            self._scheduler.pause()

    def set(self, name: str, schedule: Schedule, run: Callable[[], Awaitable[None]]) -> None:
        """`run` must return at once. The same schedule again leaves its next run where it is."""
        if self._schedules.get(name) != schedule:
            self.remove(name)
            self._schedules[name] = schedule
            self._scheduler.add_job(run, ScheduleTrigger(schedule), id=name, name=name)

    def remove(self, name: str) -> None:
        if self._schedules.pop(name, None):
            self._scheduler.remove_job(name)
