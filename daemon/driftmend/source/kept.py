"""Answers that are slow to get, kept in a cache directory by their questions.

Each is encrypted under its question, so it tells nothing to somebody who lacks that.
"""

import hashlib
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import structlog
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from driftmend.source import limits

log = structlog.get_logger()

_NONCE = 12


class Kept:
    """Its methods block. Several processes may use the same directory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_trimmed = False

    def get(self, question: bytes) -> bytes | None:
        place, cipher = self._entry(question)
        with suppress(OSError, InvalidTag, ValueError):  # it is lost or damaged, so ask again
            data = place.read_bytes()
            answer = cipher.decrypt(data[:_NONCE], data[_NONCE:], None)
            with suppress(OSError):
                place.touch()
            return answer
        return None

    def put(self, question: bytes, answer: bytes) -> None:
        (place, cipher), nonce = self._entry(question), os.urandom(_NONCE)
        try:
            write_whole(place, nonce + cipher.encrypt(nonce, answer, None))
            if not self._is_trimmed:
                self._is_trimmed = True
                remove_unused(self._folder)
        except OSError as error:
            log.info("cannot write to the cache", folder=str(self._folder), cause=error.strerror)

    def _entry(self, question: bytes) -> tuple[Path, AESGCM]:
        key = hashlib.sha256(question).digest()
        return self._folder / hashlib.sha256(key).hexdigest(), AESGCM(key)


def question_for(program: str, *parts: str | bytes) -> bytes:
    """What a run of this very build of a program is given."""
    status, digest = os.stat(program), hashlib.sha256()
    for part in (program, str(status.st_size), str(status.st_mtime_ns), *parts):
        data = part if isinstance(part, bytes) else ascii(part).encode()
        digest.update(b"%d:%s" % (len(data), data))
    return digest.digest()


def write_whole(place: Path, data: bytes) -> None:
    place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=place.parent, delete=False) as file:
        file.write(data)
    os.replace(file.name, place)


def remove_unused(folder: Path) -> None:
    for entry in folder.iterdir():
        with suppress(FileNotFoundError):  # another process may be trimming too
            if time.time() - entry.stat().st_mtime > limits.UNUSED_SECONDS:
                entry.unlink()
