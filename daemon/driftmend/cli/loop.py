"""The event loop of a command."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")


def run_tuned(main: Coroutine[Any, Any, T]) -> T:
    """For commands that handle many objects, in many small requests."""
    # On leaving, Python 3.11 takes the repr of the main task's result, twice, however large it is.
    results: list[T] = []

    async def keep() -> None:
        results.append(await main)

    uvloop.run(keep())
    return results[0]


def on_interrupt(stop: Callable[[], object]) -> None:
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, stop)
