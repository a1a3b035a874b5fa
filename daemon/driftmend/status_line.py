"""The terminal's last line, on stderr, which a spinner shares with whatever else prints."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_ERASE = "\r\x1b[K"


@dataclass
class _Line:
    is_shown: bool = False
    hidden_by: int = 0


_line, _lock = _Line(), threading.RLock()


def show(text: str) -> None:
    with _lock:
        if not _line.hidden_by:
            _line.is_shown = True
            _write(f"{_ERASE}{text}\r")


def make_room() -> None:
    """Clears the line. It comes back with the spinner's next frame."""
    with _lock:
        if _line.is_shown:
            _line.is_shown = False
            _write(_ERASE)


@contextmanager
def hidden() -> Iterator[None]:
    """While another program may ask something on the terminal."""
    with _lock:
        make_room()
        _line.hidden_by += 1
    try:
        yield
    finally:
        _line.hidden_by -= 1


def _write(text: str) -> None:
    sys.stderr.write(text)
    sys.stderr.flush()
