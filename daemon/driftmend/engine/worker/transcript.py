"""Collects what users' code prints, for the daemon's log, and keeps secrets out of it."""

import base64
import io
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, Self

from driftmend.core.render.secrets import HIDDEN, SHORTEST_PART
from driftmend.engine.worker.link import Link

_MOST_CHARACTERS = 64_000
_MOST_LINES = 200
_MOST_FRAMES = 50


class Transcript(io.TextIOBase):
    """Stands in for stdout and stderr. Lines are sent at the end, when all secrets are known."""

    encoding = "utf-8"

    def __init__(self, link: Link) -> None:
        self.secrets: list[object] = []
        self._link = link
        self._entries: list[tuple[str, list[str]]] = [("info", [])]
        """Levels, each with the pieces of a text. What is printed goes into the last."""
        self._trace: list[str] = []
        self._room = _MOST_CHARACTERS
        self._ended = False

    def __enter__(self) -> Self:
        self._streams = sys.stdout, sys.stderr
        sys.stdout = sys.stderr = self
        return self

    def __exit__(self, *_: object) -> None:
        sys.stdout, sys.stderr = self._streams
        self._ended = True
        texts = [(level, self.mask("".join(pieces))) for level, pieces in self._entries if pieces]
        lines = [(level, line) for level, text in texts for line in text.splitlines()]
        if self._room < 0 or len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [("warning", "further output was left out")]
        for line in lines:
            self._link.send({"log": line})
        if self._trace:
            self._link.send({"traceback": list(map(self.mask, self._trace))})

    @property
    def buffer(self) -> BinaryIO:
        """Bytes go straight to the process's own output, which the daemon logs too."""
        return self._streams[0].buffer

    def fileno(self) -> int:
        return self._streams[0].fileno()

    def write(self, text: str, /) -> int:
        if self._ended:
            # A logging handler that was made on import holds on to the stream of that moment.
            current = sys.stdout if isinstance(sys.stdout, Transcript) else None
            return (current if current and not current._ended else self._streams[0]).write(text)
        if self._fits(text):
            self._entries[-1][1].append(text)
        return len(text)

    def log(self, level: str, text: str) -> None:
        if self._fits(text):
            self._entries += [(level, [text]), ("info", [])]

    def trace(self, error: BaseException, message: str) -> None:
        """Only the frames are taken from the error, as its own text may hold a secret."""
        frames = "".join(traceback.format_tb(error.__traceback__, limit=-_MOST_FRAMES))
        self._trace = [*frames.splitlines(), message]

    @contextmanager
    def muted(self) -> Iterator[None]:
        before = self._entries, self._room
        self._entries = [("info", [])]
        try:
            yield
        finally:
            self._entries, self._room = before

    def mask(self, text: str) -> str:
        """The text without any secret value, and fit to be sent as UTF-8."""
        forms = {form for secret in self.secrets for form in _forms(secret)}
        for form in sorted(forms, key=lambda form: (-len(form), form)):
            if len(form) >= SHORTEST_PART:
                text = text.replace(form, HIDDEN)
        return text.encode(errors="replace").decode()

    def _fits(self, text: str) -> bool:
        self._room -= len(text)
        return self._room >= 0


def _forms(secret: object) -> Iterator[str]:
    """The ways in which a secret is likely to turn up in text."""
    if isinstance(secret, dict):
        secret = list(secret.values())
    if isinstance(secret, list | tuple):
        for part in secret:
            yield from _forms(part)
    elif isinstance(secret, bytes):
        yield from _forms(secret.decode(errors="replace"))
    elif isinstance(secret, str):
        yield from (secret, repr(secret)[1:-1])
        with suppress(ValueError):
            yield base64.b64decode(secret, validate=True).decode()
    elif isinstance(secret, int | float) and not isinstance(secret, bool):
        yield str(secret)
