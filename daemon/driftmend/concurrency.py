"""Runs many small jobs, a few at a time."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any, Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 16


async def each(items: Sequence[T], job: Callable[[T], Awaitable[R]]) -> list[R]:
    """The results in order. After a failure no new job starts, and those under way finish."""
    if len(items) < 2:
        return [await job(item) for item in items]
    results: dict[int, R] = {}
    errors: list[Exception] = []
    waiting = enumerate(items)

    async def work() -> None:
        for index, item in waiting:
            if errors:
                return
            try:
                results[index] = await job(item)
            except Exception as error:
                errors.append(error)

    await asyncio.gather(*(work() for _ in range(min(_AT_ONCE, len(items)))))
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]


class Flights(Generic[R]):
    """Those who ask for the same thing while it is under way share the answer."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[R]] = {}
        self._waiters = Counter[asyncio.Task[R]]()

    async def join(self, key: Hashable, job: Callable[[], Coroutine[Any, Any, R]]) -> R:
        """The job is cancelled only with the last who waits for it."""
        task = self._tasks.get(key)
        if task is None or task.done():
            task = self._tasks[key] = asyncio.create_task(job())
        self._waiters[task] += 1
        try:
            return await asyncio.shield(task)
        finally:
            self._waiters[task] -= 1
            if not self._waiters[task]:
                del self._waiters[task]
                if self._tasks.get(key) is task:
                    del self._tasks[key]
                task.cancel()
                await asyncio.gather(task, return_exceptions=True)


async def enter_together(
    stack: AsyncExitStack,
    first: AbstractAsyncContextManager[T],
    second: AbstractAsyncContextManager[R],
) -> tuple[T, R]:
    """Starts two slow things at once. If one fails, the stack still closes the other."""
    one, other = await asyncio.gather(
        stack.enter_async_context(first), stack.enter_async_context(second), return_exceptions=True
    )
    if isinstance(one, BaseException):
        raise one
    if isinstance(other, BaseException):
        raise other
    return one, other
