"""A process's socket to the daemon, which also carries its crash output."""

import faulthandler
import os
import signal
import socket
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NoReturn

import orjson

from driftmend.engine import protocol

_exit = os._exit


class Link:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self._lines = self._socket.makefile("rb")

    def send(self, message: object) -> None:
        self._write(protocol.encode(message))

    def receive(self) -> Any:
        """The next message. With the daemon gone there is nothing left to do, so it exits."""
        try:
            line = self._lines.readline()
        except ConnectionError:
            self.exit()
        return orjson.loads(line) if line.endswith(b"\n") else self.exit()

    def ask(self, question: object) -> Any:
        self.send({"ask": question})
        return self.receive()

    def close(self) -> None:
        self._lines.close()
        self._socket.close()

    def report_crashes(self) -> None:
        """From now on a crash, `os._exit` or a missed deadline says where it happened."""
        descriptor, pid = self._socket.fileno(), os.getpid()
        faulthandler.enable(descriptor, all_threads=False)
        # A handler in C works inside a regular expression too, and no `except` can catch it.
        faulthandler.unregister(signal.SIGALRM)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        faulthandler.register(signal.SIGALRM, descriptor, all_threads=False, chain=True)

        def report_exit(status: int) -> NoReturn:
            if os.getpid() == pid:
                self._write(f"{protocol.EXITED}\n".encode())
                faulthandler.dump_traceback(descriptor, all_threads=False)
            _exit(status)

        os._exit = report_exit

    def exit_out_of_memory(self, error: MemoryError) -> NoReturn:
        # Handling the first error may have caused more, which know nothing of the user's code.
        frames: list[tuple[FrameType, int]] = []
        cause: BaseException | None = error
        while cause:
            frames += traceback.walk_tb(cause.__traceback__)
            cause = cause.__context__
        lines = [f'  File "{f.f_code.co_filename}", line {n} in ?\n' for f, n in reversed(frames)]
        self._write("".join([f"{protocol.OUT_OF_MEMORY}\n", *lines]).encode(errors="replace"))
        self.exit()

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def begin(self, step: object, seconds: float) -> None:
        """Tells the daemon what comes next, and starts the current deadline afresh for it."""
        self.send({"at": step})
        signal.setitimer(signal.ITIMER_REAL, seconds)

    @staticmethod
    def exit() -> NoReturn:
        _exit(0)

    def _write(self, data: bytes) -> None:
        try:
            self._socket.sendall(data)
        except ConnectionError:
            self.exit()
