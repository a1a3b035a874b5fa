"""Starts the fork server. Light to import, so that a command can do this first of all."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

_ENVIRONMENT = {
    # The order of a set must not change between restarts, or each one would roll pods.
    "PYTHONHASHSEED": "0",
    # Otherwise f"{output}" puts a paragraph of advice into the manifest.
    "PULUMI_ERROR_OUTPUT_STRING": "true",
    # Tracing would start a thread.
    "TRACEPARENT": "",
}


class Launched(NamedTuple):
    """A process that loads the SDK, and runs no code of users until it is sent its settings."""

    process: subprocess.Popen[bytes]
    orders: socket.socket
    reports: socket.socket
    output: socket.socket


_early: list[Launched] = []


def launch() -> Launched:
    return _early.pop() if _early else _start()


@contextmanager
def head_start() -> Iterator[None]:
    """Starts the process now, for the next engine to take, so that both sides import at once."""
    _early.append(_start())
    try:
        yield
    finally:
        while _early:
            process, *sockets = _early.pop()
            process.kill()
            process.wait()
            for each in sockets:
                each.close()


def _start() -> Launched:
    orders, their_orders = socket.socketpair()
    reports, their_reports = socket.socketpair()
    output, their_output = socket.socketpair()
    with their_orders, their_reports, their_output:
        descriptors = (their_orders.fileno(), their_reports.fileno())
        process = subprocess.Popen(
            [sys.executable, "-Pu", "-m", "driftmend.engine.worker", *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            stdout=their_output.fileno(),
            stderr=their_output.fileno(),
            pass_fds=descriptors,
            env=os.environ | _ENVIRONMENT,
            start_new_session=True,  # Ctrl-C is for the daemon alone.
        )
    return Launched(process, orders, reports, output)
