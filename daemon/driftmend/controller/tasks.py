"""Tasks that run for as long as the daemon does."""

import asyncio
import contextvars
from collections.abc import Awaitable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Background:
    """No task dies unnoticed: its exception comes out of `beside`."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._crash: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    async def beside(self, work: Awaitable[T]) -> T:
        """Awaits `work`, unless a background task fails first."""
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

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not self._crash.done():
            self._crash.set_result(error)
