"""Loopback ports that misbehave on purpose."""

import selectors
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml


@contextmanager
def refusing_port() -> Iterator[int]:
    """Bound and not listening, so that no other program can come to answer on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def curt_port(answer: bytes = b"") -> Iterator[int]:
    """Hears each caller out, gives `answer` whatever was said, and hangs up."""

    def serve() -> None:
        with suppress(OSError):
            while True:
                with listener.accept()[0] as caller:
                    caller.recv(65536)
                    caller.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def kubeconfig_for(cluster: dict[str, str], target: Path) -> Path:
    """With the one context `a`, which is not the current one."""
    config = {
        "clusters": [{"name": "a", "cluster": cluster}],
        "users": [{"name": "a", "user": {"token": "t"}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
    }
    target.write_text(yaml.safe_dump(config))
    return target


def edited_kubeconfig(
    source: Path, target: Path, *, server: str | None = None, user: dict[str, Any] | None = None
) -> Path:
    config = yaml.safe_load(source.read_text())
    if server:
        config["clusters"][0]["cluster"]["server"] = server
    if user is not None:
        config["users"][0]["user"] = user
    target.write_text(yaml.safe_dump(config))
    return target


class Relay:
    """Passes bytes to a server on loopback. While `cut` is set, it drops every connection."""

    def __init__(self, server: str) -> None:
        self.cut = threading.Event()
        self._port = urlsplit(server).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"https://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self) -> "Relay":
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.cut.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._pass_on, args=[near], daemon=True).start()

    def _greet(self, caller: socket.socket) -> None:
        pass

    def _pass_on(self, near: socket.socket) -> None:
        with (
            suppress(OSError),
            near,
            socket.create_connection(("127.0.0.1", self._port)) as far,
            selectors.DefaultSelector() as selector,
        ):
            selector.register(near, selectors.EVENT_READ, far)
            selector.register(far, selectors.EVENT_READ, near)
            self._greet(near)
            while not self.cut.is_set():
                for key, _ in selector.select(0.05):
                    data = key.fileobj.recv(65536)
                    if not data or self.cut.is_set():
                        return
                    key.data.sendall(data)


class Tunnel(Relay):
    """An HTTP and SOCKS5 proxy that leads to its one server, whichever is asked for."""

    def _greet(self, caller: socket.socket) -> None:
        if caller.recv(65536).startswith(b"CONNECT "):
            caller.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            caller.sendall(b"\5\0")
            caller.recv(65536)
            caller.sendall(b"\5\0\0\1" + bytes(6))
