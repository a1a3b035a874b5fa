"""Values that are nested deeper than Python's own JSON module goes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def nested(levels: int, leaf: Any = 1) -> Any:
    """So many maps inside one another."""
    value = leaf
    for _ in range(levels):
        value = {"a": value}
    return value


@contextmanager
def deep_json() -> Iterator[None]:
    """Lets the test's own requests carry such values. Keep the product's code out of the block."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(20_000)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
