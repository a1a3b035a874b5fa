"""A contender's process tree, and what it costs. Reads /proc, so it needs Linux."""

import asyncio
import os
import subprocess
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from driftmend.core.problems import DriftmendError

_ROOT = Path(__file__).parent.parent
_PATIENCE = 900
"""Seconds that any one wait may take."""


class Process:
    """It is reaped only on leaving `started`, so that its CPU time can be read after its end."""

    def __init__(self, name: str, pid: int, log: Path, began: float) -> None:
        self.name = name
        self.log = log
        self.began = began
        self.megabytes = 0.0
        """The highest PSS of all samples so far."""
        self._pid = pid
        self._ticks: dict[int, int] = {}
        """The CPU time of every process that was ever seen in the tree, as last seen."""

    def cpu(self) -> float:
        """Exact while each process reaps its children. One that does not gets a lower bound."""
        with_reaped = sum(int(n) for stat in self._sample().values() for n in stat[11:15])
        return max(with_reaped, sum(self._ticks.values())) / os.sysconf("SC_CLK_TCK")

    def _sample(self) -> dict[int, list[bytes]]:
        tree = _tree(self._pid)
        self._ticks |= {pid: int(stat[11]) + int(stat[12]) for pid, stat in tree.items()}
        return tree

    def sample(self) -> None:
        """Also raises if the process has failed."""
        self.megabytes = max(self.megabytes, sum(map(_pss, self._sample())) / 1e6)
        if (ended := self._ending()) and ended.si_status:
            raise DriftmendError(f"{self.name} failed: {self.last_words()}")

    def last_words(self) -> str:
        return " ".join(self.log.read_text(errors="replace")[-1000:].split())

    def _ending(self) -> "os.waitid_result | None":
        return os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOWAIT | os.WNOHANG)

    async def end(self) -> None:
        while not self._ending():  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async def settle(self) -> None:
        """Waits until it has all but stopped computing, so that trailing work is counted."""
        for _ in range(200):
            before = self.cpu()
            await asyncio.sleep(0.3)
            self.sample()
            if self.cpu() - before < 0.015:
                return
        raise DriftmendError(f"{self.name} is still busy after a minute: {self.last_words()}")


async def timed(goal: Awaitable[object], *processes: Process) -> float:
    """Seconds from the start of the first process to the goal, with memory sampled meanwhile."""

    async def reach() -> float:
        await goal
        return time.monotonic() - processes[0].began

    reaching, began = asyncio.create_task(reach()), time.monotonic()
    try:
        while not reaching.done():
            if (waited := time.monotonic() - began) > _PATIENCE:
                first = processes[0]
                raise DriftmendError(f"{first.name} took over {_PATIENCE} s: {first.last_words()}")
            # A sample costs milliseconds, so a long run gets fewer.
            await asyncio.wait([reaching], timeout=min(max(waited / 10, 0.2), 1))
            for process in processes:
                process.sample()
        return reaching.result()
    finally:
        reaching.cancel()


@asynccontextmanager
async def started(
    name: str, command: Sequence[str], log: Path, variables: Mapping[str, str] | None = None
) -> AsyncIterator[Process]:
    began = time.monotonic()
    child = _spawn(command, log, variables or {})
    try:
        yield Process(name, child.pid, log, began)
    finally:
        child.terminate()
        try:
            await asyncio.to_thread(child.wait, 30)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def _spawn(
    command: Sequence[str], log: Path, variables: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("DRIFTMEND_")}
    with log.open("wb") as output:
        return subprocess.Popen(
            command,
            cwd=_ROOT,
            env={**kept, **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )


def _tree(root: int) -> dict[int, list[bytes]]:
    """The process and its descendants, each with the fields of its `stat` after the name."""
    stats: dict[int, list[bytes]] = {}
    children = defaultdict[int, list[int]](list)
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with (
            suppress(FileNotFoundError, ProcessLookupError),
            open(f"/proc/{pid}/stat", "rb") as file,
        ):
            stats[pid] = file.read().rpartition(b")")[2].split()
            children[int(stats[pid][1])].append(pid)
    found = [root]
    for pid in found:
        found += children[pid]
    return {pid: stats[pid] for pid in found}


def _pss(pid: int) -> int:
    with suppress(FileNotFoundError, ProcessLookupError):  # it has ended
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                return int(line.split()[1]) * 1024
    return 0
