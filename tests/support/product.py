"""The real `driftmend` command, run as a user runs it."""

import json
import os
import signal
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driftmend.programs.folders import cache_folder
from tests.support.waiting import eventually

COMMAND = (sys.executable, "-m", "driftmend")


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def errors(self) -> list[str]:
        lines = self.stderr.splitlines()
        return [line.removeprefix("error: ") for line in lines if line.startswith("error: ")]

    @property
    def error(self) -> str:
        """The cause, which must be all that went to stderr, on one line."""
        assert len(self.errors) == len(self.stderr.splitlines()) == 1, self.stderr
        return self.errors[0]


def run(
    *args: str | Path,
    code: int | None = 0,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    command: Sequence[str | Path] = COMMAND,
) -> Result:
    """Runs the command, which must exit with `code` (None: any) and print no traceback."""
    done = subprocess.run(
        [*command, *args],
        env=os.environ | dict(env or {}),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
    )
    said = f"driftmend {' '.join(map(str, args))}:\n{done.stdout}{done.stderr}"
    assert "Traceback" not in done.stderr, said
    assert code in (None, done.returncode), f"exit code {done.returncode} from {said}"
    return Result(done.returncode, done.stdout, done.stderr)


def private_cache(folder: Path) -> Path:
    """An XDG_CACHE_HOME with a Git cache of its own, and the programs that are already fetched."""
    shared, link = cache_folder() / "programs", folder / "driftmend" / "programs"
    shared.mkdir(parents=True, exist_ok=True)
    link.parent.mkdir(parents=True, exist_ok=True)
    if not link.is_symlink():
        link.symlink_to(shared)
    return folder


class Daemon:
    """A running `driftmend run`."""

    def __init__(self, process: subprocess.Popen[bytes], log_file: Path) -> None:
        self.process = process
        self.killed = False
        self._log_file = log_file
        self._entries: list[dict[str, Any]] = []
        self._bytes_read = 0
        self._reading = threading.Lock()

    @property
    def text(self) -> str:
        return self._log_file.read_text(errors="replace")

    def log(self, event: str | None = None, **fields: Any) -> list[dict[str, Any]]:
        """The entries so far that have this event and these fields."""
        wanted = (fields | ({"event": event} if event else {})).items()
        return [entry for entry in self._all_entries() if wanted <= entry.items()]

    def _all_entries(self) -> list[dict[str, Any]]:
        """Parses each line once, since a log of thousands is polled many times a second."""
        with self._reading, self._log_file.open("rb") as file:
            file.seek(self._bytes_read)
            *lines, _ = file.read().split(b"\n")  # the last may still be being written
            assert all(line.startswith(b"{") for line in lines), self.text
            self._entries += [json.loads(line.decode(errors="replace")) for line in lines]
            self._bytes_read += sum(len(line) + 1 for line in lines)
            return self._entries.copy()

    def wait_for(self, event: str, count: int = 1, **fields: Any) -> dict[str, Any]:
        """The entry, once `count` like it have been logged in all."""

        def logged() -> list[dict[str, Any]]:
            ended = self.process.poll() is not None
            found = self.log(event, **fields)[count - 1 :]
            if ended and not found:
                raise RuntimeError(f"the daemon ended before it logged {event!r}:\n{self.text}")
            return found

        return eventually(logged)[0]

    def scheduled_runs(self, count: int) -> None:
        """Waits for so many more of the daemon's own scheduled runs."""
        self.wait_for("tick", len(self.log("tick")) + count)

    @property
    def address(self) -> str:
        return self.wait_for("listening")["address"]

    def get(self, path: str) -> tuple[int, str]:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(self.address + path, timeout=30)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def kill(self) -> None:
        """Ends it as a crash would."""
        self.killed = True
        self.process.kill()
        self.process.wait()


class Driftmend:
    """The command, with one cluster's kubeconfig and a Git cache of its own under `folder`."""

    def __init__(
        self, kubeconfig: Path, folder: Path, command: Sequence[str | Path] = COMMAND
    ) -> None:
        self.git_cache = folder / "cache" / "driftmend" / "git"
        cache = private_cache(folder / "cache")
        self.env = {"KUBECONFIG": str(kubeconfig), "XDG_CACHE_HOME": str(cache)}
        self._folder = folder
        self._command = command
        self._daemons = 0

    def __call__(
        self,
        *args: str | Path,
        code: int | None = 0,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> Result:
        return run(*args, code=code, env=self.env | dict(env or {}), cwd=cwd, command=self._command)

    @contextmanager
    def running(
        self,
        *args: str | Path,
        env: Mapping[str, str] | None = None,
        until: str = "serving",
        cwd: Path | None = None,
    ) -> Iterator[Daemon]:
        """`driftmend run`, once it has logged `until`. SIGTERM must then end it with exit 0."""
        self._daemons += 1
        log_file = self._folder / f"daemon-{self._daemons}.log"
        flags = ["--listen", "127.0.0.1:0", "--log-format", "json", "-vv"]
        with log_file.open("wb") as log:
            process = subprocess.Popen(
                [*self._command, "run", *flags, *args],
                cwd=cwd,
                env=os.environ | self.env | dict(env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        daemon = Daemon(process, log_file)
        try:
            daemon.wait_for(until)
            yield daemon
        except BaseException:
            print("The daemon's log ends:", *_without_scheduled_runs(daemon.text)[-40:], sep="\n")
            raise
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(60)
            finally:
                process.kill()
        assert "Traceback" not in daemon.text, "\n".join(_without_scheduled_runs(daemon.text))
        assert daemon.killed or process.returncode == 0, daemon.text


def _without_scheduled_runs(text: str) -> list[str]:
    return [line for line in text.splitlines() if '"event":"tick"' not in line]
