"""The dashboard's command, and plain requests to it."""

import os
import re
import signal
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import Message
from pathlib import Path

from tests.support.product import COMMAND, Driftmend


@contextmanager
def dashboard(driftmend: Driftmend, *args: str | Path) -> Iterator[str]:
    """`driftmend dashboard`, and its address. Ctrl-C must end it with exit 0."""
    command = [*COMMAND, "dashboard", "--listen", "127.0.0.1:0", *args]
    with announcing(command, driftmend.env) as address:
        yield address


@contextmanager
def announcing(command: list[str | Path], env: dict[str, str]) -> Iterator[str]:
    with subprocess.Popen(
        command, env=os.environ | env, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            told = (re.match(r"The dashboard is at (\S+)/ ", line) for line in process.stdout)
            yield next(filter(None, told))[1]
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)
    assert process.returncode == 0


def fetch(url: str, method: str = "GET", **headers: str) -> tuple[int, str, Message]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(url, None, headers, method=method), None, 60)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode(), response.headers
