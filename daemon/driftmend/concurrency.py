"""Runs many small jobs, a few at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 16


async def each(items: Sequence[T], job: Callable[[T], Awaitable[R]]) -> list[R]:
    """The results in order. After a failure no new job starts, and those under way finish."""
    if len(items) == 1:
        return [await job(items[0])]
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
