"""Runs a program that cannot prompt, hang or leave anything running."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from driftmend.source.limits import MIB, TOTAL_BYTES

_MEMORY = "/dev/shm"
_PIPE_BYTES = 65536
_ROOM = 32 * MIB
"""Half of what a container has there."""


class Finished(NamedTuple):
    code: int
    output: bytes
    errors: str


class TooMuchOutput(Exception):
    pass


@contextmanager
def scratch(program: str, *, is_secret: bool = False) -> Iterator[Path]:
    """A directory for one run. A secret one is in memory if possible, as a kill leaves it."""
    fits = is_secret and os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > _ROOM
    place = _MEMORY if fits else None
    with tempfile.TemporaryDirectory(prefix=f"driftmend-{program}-", dir=place) as folder:
        yield Path(folder)


async def run(
    command: Sequence[str],
    *,
    env: Mapping[str, str],
    cwd: Path,
    timeout: float,
    feed: bytes = b"",
) -> Finished:
    """Raises TimeoutError, TooMuchOutput, or OSError if the program cannot start."""
    process = _start(command, env, cwd)
    try:
        async with asyncio.timeout(timeout):
            output, errors = await _exchange(process, feed)
            return Finished(await _code(process), output, errors.decode(errors="replace"))
    except BaseException:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(TimeoutError):
            async with asyncio.timeout(5):
                await _code(process)
        raise


def _start(command: Sequence[str], env: Mapping[str, str], cwd: Path) -> subprocess.Popen[bytes]:
    """Not through the event loop: uvloop forks, which costs more the more memory is in use."""
    pipe = subprocess.PIPE
    # In a session of its own it has no terminal to prompt on, and can be killed with its children.
    return subprocess.Popen(
        command, 0, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    )


async def _exchange(process: subprocess.Popen[bytes], feed: bytes) -> tuple[bytes, bytes]:
    """Its output and its errors. All three pipes are closed afterwards, whatever happens."""
    stdin, stdout, stderr = process.stdin, process.stdout, process.stderr
    assert stdin
    assert stdout
    assert stderr
    loop, has_news = asyncio.get_running_loop(), asyncio.Event()
    rest, read = memoryview(feed), {stdout: bytearray(), stderr: bytearray()}

    def close(pipe: IO[bytes]) -> None:
        if not pipe.closed:
            (loop.remove_writer if pipe is stdin else loop.remove_reader)(pipe.fileno())
            pipe.close()

    try:
        for pipe in (stdin, stdout, stderr):
            os.set_blocking(pipe.fileno(), False)
            (loop.add_writer if pipe is stdin else loop.add_reader)(pipe.fileno(), has_news.set)
        while not (stdout.closed and stderr.closed):
            has_news.clear()
            if not stdin.closed and not (rest := _unwritten(stdin, rest)):
                close(stdin)
            for pipe, data in read.items():
                if not pipe.closed and not _has_more(pipe, data):
                    close(pipe)
            if not (stdout.closed and stderr.closed):
                await has_news.wait()
    finally:
        for pipe in (stdin, stdout, stderr):
            close(pipe)
    return bytes(read[stdout]), bytes(read[stderr])


def _unwritten(pipe: IO[bytes], data: memoryview) -> memoryview:
    try:
        return data[os.write(pipe.fileno(), data) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:  # it may end without reading
        return data[:0]


def _has_more(pipe: IO[bytes], data: bytearray) -> bool:
    """Adds what the pipe holds to `data`."""
    try:
        data += (chunk := os.read(pipe.fileno(), _PIPE_BYTES))
    except BlockingIOError:
        return True
    if len(data) > TOTAL_BYTES:
        raise TooMuchOutput
    return bool(chunk)


async def _code(process: subprocess.Popen[bytes]) -> int:
    """It has closed its pipes, or was killed, so its end is near."""
    pause = 0.001
    while (code := process.poll()) is None:
        await asyncio.sleep(pause)
        pause = min(2 * pause, 0.1)
    return code
