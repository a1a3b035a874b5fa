"""A spinner for whatever takes over a second. It shows only on a terminal, and leaves no trace."""

import itertools
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from driftmend import status_line
from driftmend.core.wording import printable


@contextmanager
def progress(doing: str, after: float = 1.0) -> Iterator[None]:
    """It has a thread of its own, so it turns whatever blocks. Call `make_room` before printing."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    done = threading.Event()
    spinner = threading.Thread(target=_spin, args=(printable(doing), after, done), daemon=True)
    spinner.start()
    try:
        yield
    finally:
        done.set()
        spinner.join()


def _spin(doing: str, after: float, done: threading.Event) -> None:
    if done.wait(after):
        return
    is_unicode = (sys.stderr.encoding or "").lower().startswith("utf")
    for frame in itertools.cycle("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" if is_unicode else "|/-\\"):
        status_line.show(f"{frame} {doing}"[: shutil.get_terminal_size().columns - 1])
        if done.wait(0.1):
            break
    status_line.make_room()
