"""Waiting for a condition instead of sleeping."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def eventually(check: Callable[[], T | None], timeout: float = 60) -> T:
    """Calls `check` until it returns something truthy without failing an assertion."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.02
    while True:
        failure = None
        try:
            if value := check():
                return value
            cause = f"it returned {value!r}"
        except AssertionError as error:
            failure, cause = error, str(error) or "an assertion failed"
        if time.monotonic() >= deadline:
            name = getattr(check, "__name__", "the check")
            raise AssertionError(f"{name} did not hold within {timeout} s: {cause}") from failure
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
