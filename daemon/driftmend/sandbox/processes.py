"""Runs programs so that none outlives the process that started them."""

import os
import platform
import re
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from driftmend.core.problems import DriftmendError

# The guard leads the process group and reads a pipe that only its parent can write to. However the
# parent ends, even by SIGKILL, the pipe closes and the guard kills the group.
_GUARD = "trap '' HUP INT TERM; read -r _; kill -s KILL 0"

# klog's error and fatal lines, the last words of a Go command, and etcd's critical lines.
_FAILURE = re.compile(r"^[EF]\d{4} |^Error: |^panic: |^flag provided| [CE] \| |\"(fatal|panic)\"")
_LOG_TAIL_BYTES = 64 * 1024


class ProcessGroup:
    """Programs that work in `folder`, log to it, and hold `lock` for as long as any is alive."""

    def __init__(self, folder: Path, lock: BinaryIO) -> None:
        self._folder = folder
        self._lock = lock
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env={},
            process_group=0,
        )

    def start(self, name: str, program: Path, arguments: Sequence[str]) -> None:
        with self._log(name).open("wb") as log:
            try:
                self.running[name] = subprocess.Popen(
                    [program, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self._folder,
                    env=_environment(),
                    process_group=self._guard.pid,
                    pass_fds=[self._lock.fileno()],
                )
            except OSError as error:
                raise DriftmendError(f"cannot run {program}: {error.strerror}") from error

    def check(self) -> None:
        """Raises, with the cause from its log, if a program has ended."""
        for name, process in self.running.items():
            if (code := process.poll()) is not None:
                how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
                cause = "" if code < 0 else f": {self.likely_cause(name)}"
                raise DriftmendError(f"the sandbox's {name} {how}{cause}")

    def likely_cause(self, name: str) -> str:
        """The line of a program's log that most likely says what went wrong."""
        with self._log(name).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
            lines = log.read().decode(errors="replace").strip().splitlines()
        failures = [line for line in lines if _FAILURE.search(line)]
        return (failures or lines or ["its log is empty"])[-1].strip()[:500]

    def stop(self) -> None:
        # The data is thrown away, so a graceful end would only be slower. The guard has not been
        # waited for, so its id cannot have passed to another process.
        with suppress(ProcessLookupError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        for process in self.running.values():
            process.wait()
        self._guard.communicate()

    def _log(self, name: str) -> Path:
        return self._folder / f"{name}.log"


def _environment() -> dict[str, str]:
    # ETCD_* variables act as flags, KUBERNETES_* ones name another cluster, and no traffic here
    # is meant for a proxy.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("ETCD_", "KUBE")) and not name.lower().endswith("_proxy")
    }
    if platform.machine() in ("aarch64", "arm64"):
        environment["ETCD_UNSUPPORTED_ARCH"] = "arm64"  # etcd 3.4 will not start without it.
    return environment
