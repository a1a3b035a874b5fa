"""The process that holds a detached sandbox open. Its one line of output is for its parent."""

import asyncio
import os
import sys
from pathlib import Path

import structlog

from driftmend.core.problems import DriftmendError
from driftmend.programs.locking import try_lock
from driftmend.sandbox.control_plane import Sandbox
from driftmend.sandbox.detached import KEEPER_LOCK, MARKER, READY


async def _keep(folder: Path, command_lock: int) -> None:
    marker = folder / MARKER
    async with Sandbox(folder) as box:
        marker.touch()
        print(READY, flush=True)  # Fails if the parent has gone, and that ends the sandbox.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        os.close(command_lock)
        while marker.exists():
            box.check()
            await asyncio.sleep(0.2)


def _main(folder: Path, command_lock: int) -> None:
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    if lock := try_lock(folder / KEEPER_LOCK):
        os.dup(lock.fileno())  # Never closed, so that the lock lasts as long as the process.
    try:
        asyncio.run(_keep(folder, command_lock))
    except DriftmendError as error:
        print(error, flush=True)
        sys.exit(1)


if __name__ == "__main__":
    _main(Path(sys.argv[1]), int(sys.argv[2]))
