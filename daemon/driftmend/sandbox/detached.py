"""A sandbox that outlives the command that started it.

A keeper process holds it open for as long as a marker file exists. So stopping it takes no signal,
and no process id is stored that could come to mean another process.
"""

import asyncio
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO

from driftmend.core.problems import DriftmendError
from driftmend.programs.folders import state_folder
from driftmend.programs.locking import locked, try_lock
from driftmend.sandbox.control_plane import KUBECONFIG, LOCK

MARKER = "running"
KEEPER_LOCK = "keeper.lock"
READY = "ready"

_KEEPER_LOG = "keeper.log"
_STOP_SECONDS = 30


def kubeconfig() -> Path:
    return _folder() / KUBECONFIG


async def up() -> bool:
    """Starts the sandbox; False if it was running already."""
    folder = _folder()
    async with _command_lock(folder) as command_lock:
        if _running(folder):
            return False
        await _clear(folder)
        folder.mkdir(mode=0o700)
        await _start_keeper(folder, command_lock)
    return True


async def down() -> bool:
    """Stops the sandbox and removes its files; False if it was not running."""
    folder = _folder()
    if not folder.exists():
        return False
    async with _command_lock(folder):
        was_running = _running(folder)
        await _clear(folder)
    return was_running


def _folder() -> Path:
    return state_folder() / "sandbox"


@asynccontextmanager
async def _command_lock(folder: Path) -> AsyncIterator[BinaryIO]:
    """Lets one command at a time start or stop the sandbox."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        async with locked(folder.with_suffix(".lock")) as lock:
            yield lock
    except OSError as error:
        raise DriftmendError(
            f"cannot keep the sandbox in {folder}: {error.strerror}; "
            "set XDG_STATE_HOME to a directory that you can write to"
        ) from error


def _running(folder: Path) -> bool:
    if not (folder / MARKER).exists():
        return False
    if lock := try_lock(folder / KEEPER_LOCK):
        lock.close()
    return lock is None


async def _clear(folder: Path) -> None:
    if not await asyncio.to_thread(folder.exists):
        return
    (folder / MARKER).unlink(missing_ok=True)
    try:
        # The locks come free when the keeper and the last of its programs have ended.
        async with (
            asyncio.timeout(_STOP_SECONDS),
            locked(folder / KEEPER_LOCK),
            locked(folder / LOCK),
        ):
            shutil.rmtree(folder)
    except TimeoutError:
        raise DriftmendError(
            f"the sandbox in {folder} has not stopped after {_STOP_SECONDS} s; "
            f"`lsof {folder / LOCK}` lists its processes"
        ) from None


async def _start_keeper(folder: Path, command_lock: BinaryIO) -> None:
    # The keeper shares our lock until it is ready, in case this process is killed before that.
    command = [sys.executable, "-P", "-m", "driftmend.sandbox.keeper", str(folder)]
    with (folder / _KEEPER_LOG).open("wb") as log:
        # Not asyncio's subprocess, which kills its child when the loop is closed.
        keeper = subprocess.Popen(  # noqa: ASYNC220
            [*command, str(command_lock.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=folder,
            pass_fds=[command_lock.fileno()],
            start_new_session=True,
        )
    assert keeper.stdout
    try:
        answer = (await asyncio.to_thread(keeper.stdout.readline)).decode().strip()
        if answer != READY:
            raise DriftmendError(answer or f"the sandbox did not start; see {folder / _KEEPER_LOG}")
    except BaseException:
        keeper.kill()
        keeper.wait()
        raise
    keeper.stdout.close()
