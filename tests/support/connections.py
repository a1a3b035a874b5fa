"""Keeps connections to a server open, since a TLS handshake costs more than most requests."""

import select
import ssl
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

_IDLE_SECONDS = 30  # The API server hangs up after 90, and no request may cross with that.


class Connections:
    """Several threads may use it. A request that fails is never sent again."""

    def __init__(self, url: str, ca_file: Path) -> None:
        self._host = urlsplit(url).netloc
        self._tls = ssl.create_default_context(cafile=ca_file)
        self._idle: deque[tuple[HTTPSConnection, float]] = deque()

    @contextmanager
    def one(self) -> Iterator[HTTPSConnection]:
        """The block must read its answer to the end."""
        link = self._take()
        try:
            yield link
        except BaseException:
            link.close()
            raise
        self._idle.append((link, time.monotonic()))

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()

    def _take(self) -> HTTPSConnection:
        with suppress(IndexError):
            while True:
                link, since = self._idle.pop()
                if time.monotonic() - since < _IDLE_SECONDS and _is_open(link):
                    return link
                link.close()
        return HTTPSConnection(self._host, context=self._tls, timeout=70)


def _is_open(link: HTTPSConnection) -> bool:
    """Between requests, all that can arrive is the end: the server was restarted, for one."""
    if link.sock is None:
        return False
    poller = select.poll()
    poller.register(link.sock, select.POLLIN)
    return not poller.poll(0)
