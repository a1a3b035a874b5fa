"""Starts and directs the fork server: the warm, thread-free process from which workers fork.

Users' code never runs in the daemon. A stack file that kills the fork server is left out at the
next try, and a fork server that dies later is started again by the next request.
"""

import asyncio
import itertools
import os
import signal
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import structlog

from driftmend.core.objects.identity import GroupKind, Json
from driftmend.core.problems import DriftmendError, Origin, Problem
from driftmend.core.render.kind import Kind
from driftmend.core.status.verdict import CodeDigests
from driftmend.engine import protocol
from driftmend.engine.channel import Channel, Lost
from driftmend.engine.crash_report import examine
from driftmend.engine.launch import launch

log = structlog.get_logger()

GRACE = 2.0
"""A process times itself out, to say where it was. This much later, it is given up on."""
_SDK_TIMEOUT = 120.0


@dataclass(frozen=True, slots=True)
class Worker:
    number: int
    channel: Channel


class ForkServer:
    def __init__(
        self, folders: Sequence[Path], packs: Sequence[Path], config: Path | None, limits: Json
    ) -> None:
        self.kinds: dict[GroupKind, Kind] = {}
        self.problems: tuple[Problem, ...] = ()
        self.fingerprint = ""
        self.code: CodeDigests | None = None
        """None once it has used something that no digest covers, or has changed under us."""
        self.packs = protocol.Packs()
        self.roots = list(folders)
        """Where stacks lie: the directories, and the installed packages."""
        self._config_file = config
        self._settings: Json = limits | {"config": ("", "{}")}
        self._settings |= {"folders": list(map(str, folders)), "packs": list(map(str, packs))}
        self._fatal: dict[str, Problem] = {}
        self._running = False
        self._numbers = itertools.count()
        self._restarting = asyncio.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._orders: socket.socket
        self._reports: Channel
        self._stray_output: asyncio.Task[None]

    async def start(self) -> None:
        if self._config_file:
            self._settings["config"] = str(self._config_file), _read_config(self._config_file)
        report = await self._load()
        self._running = True
        kinds = map(protocol.unpack_kind, report["kinds"])
        self.kinds = {kind.type.group_kind: kind for kind in kinds}
        self.problems = (*self._fatal.values(), *map(protocol.unpack_problem, report["problems"]))

    async def fork(self) -> Worker:
        async with self._restarting:
            if not self._running:
                raise RuntimeError("the engine is used outside its `async with`")
            if self._reports.closed:
                log.warning("the process that holds the stacks died; loading them again")
                await self._shut_down(at_once=True)
                await self._load()
        number = next(self._numbers)
        ours, theirs = socket.socketpair()
        # If the fork server has just died, the worker is found lost at its first request.
        with theirs, suppress(OSError):
            order = protocol.ORDER.pack(protocol.FORK, number)
            socket.send_fds(self._orders, [order], [theirs.fileno()])
        return Worker(number, await Channel.over(ours))

    def note_unseen(self, what: str) -> None:
        if self.code:
            self.code = None
            log.info(
                "every resource will be rendered again at each start",
                cause=f"a stack or a policy uses {what}",
            )

    def end(self, worker: Worker) -> None:
        worker.channel.close()
        with suppress(OSError):  # If the fork server is gone, the closed socket ends the worker.
            self._orders.sendall(protocol.ORDER.pack(protocol.END, worker.number))

    async def stop(self) -> None:
        self._running = False
        async with self._restarting:
            await self._shut_down(at_once=False)

    async def _shut_down(self, *, at_once: bool) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        self._orders.close()  # On this, as on our own death, it ends its workers and exits.
        if not at_once:
            await asyncio.wait([self._stray_output], timeout=GRACE)
        if not self._reports.closed and not self._stray_output.done():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        self._reports.close()
        # Polled, since this also runs at the interpreter's exit, when no thread may start.
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE):
                while process.poll() is None:  # noqa: ASYNC110
                    await asyncio.sleep(0.005)
        await asyncio.wait([self._stray_output], timeout=GRACE)
        self._stray_output.cancel()

    async def _load(self) -> Json:
        """Starts the process, and again without each file that proves fatal to it."""
        while True:
            await self._spawn()
            try:
                report = await self._follow_loading()
            except BaseException:
                await self._shut_down(at_once=True)
                raise
            if report is not None:
                self.fingerprint, release, surroundings = report["fingerprint"]
                if (packs := protocol.Packs.unpack(report["policies"])) != self.packs:
                    self.packs = packs
                code = CodeDigests(release + packs.fingerprint, surroundings)
                self.code = code if self.code == code or not self._running else None
                return report
            await self._shut_down(at_once=True)

    async def _spawn(self) -> None:
        process, self._orders, reports, output = launch()
        self._stray_output = asyncio.create_task(_log_stray_output(output))
        self._reports = await Channel.over(reports)
        self._process = process
        self._reports.send(self._settings | {"skip": list(self._fatal)})

    async def _follow_loading(self) -> Json | None:
        file, is_pack, timeout = "", False, self._settings["load_timeout"]
        while True:
            limit = timeout + GRACE if file else _SDK_TIMEOUT
            watchdog = asyncio.get_running_loop().call_later(limit, self._reports.give_up)
            try:
                message = await self._reports.receive(file)
            except Lost as lost:
                if not file:
                    raise DriftmendError(
                        "the process that runs stacks did not start; its output is in the log"
                    ) from None
                if is_pack:
                    death = examine(lost, [Path(file)], Origin(file), timeout, "the policy pack")
                    raise DriftmendError(str(death.problem)) from None
                self._fatal[file] = examine(lost, self.roots, Origin(file), timeout).problem
                return None
            finally:
                watchdog.cancel()
            if "result" in message:
                return dict(message["result"])
            if "fatal" in message:
                self._fatal[file] = protocol.unpack_problem(message["fatal"])
                return None
            if "refused" in message:
                raise DriftmendError(message["refused"])
            if "roots" in message:
                self.roots = list(map(Path, message["roots"]))
            else:
                file, is_pack = message["loading"], "pack" in message


def _read_config(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise DriftmendError(f"{file}: the policy config cannot be read: {cause}") from None


async def _log_stray_output(sock: socket.socket) -> None:
    """Logs what bypassed `sys.stdout`, such as the output of a program that a stack ran."""
    with sock:
        sock.setblocking(False)
        while data := await asyncio.get_running_loop().sock_recv(sock, 8192):
            log.warning("stack output", text=data.decode(errors="replace").rstrip())
            await asyncio.sleep(0.01)  # A flood must not starve the daemon.
