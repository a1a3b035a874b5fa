"""Tasks that run beside the queues. None dies unnoticed."""

import asyncio
import contextvars
from collections.abc import Awaitable, Coroutine
from typing import Any, TypeVar

import structlog

log = structlog.get_logger()

T = TypeVar("T")


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._crash: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """For a task that the process cannot do without: its exception comes out of `beside`."""
        task = self._start(work, None)
        task.add_done_callback(self._pass_on_crash)
        return task

    def detach(self, work: Coroutine[Any, Any, None], name: str) -> asyncio.Task[None]:
        """For a task whose crash is logged, and ends nothing else."""
        task = self._start(work, name)
        task.add_done_callback(_log_crash)
        return task

    async def beside(self, work: Awaitable[T]) -> T:
        """Awaits `work`, unless a spawned task fails first."""
        main = asyncio.ensure_future(work)
        either: list[asyncio.Future[Any]] = [main, self._crash]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if self._crash.done():
                raise self._crash.result()
            return main.result()
        finally:
            main.cancel()

    async def stop(self) -> None:
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _start(self, work: Coroutine[Any, Any, None], name: str | None) -> asyncio.Task[None]:
        task = asyncio.create_task(work, name=name, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _pass_on_crash(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) and not self._crash.done():
            self._crash.set_result(error)


def _log_crash(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.error("task crashed", task=task.get_name(), exc_info=error)
