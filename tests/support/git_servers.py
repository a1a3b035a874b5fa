"""Real Git servers on loopback: `git http-backend` behind TLS, and `sshd`.

Each serves one Repo. `url` is its address, and `secret` is the data of a Secret that can read it.
"""

import base64
import os
import pwd
import shlex
import shutil
import socket
import socketserver
import ssl
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from tests.support.loopback import HOST, PrivateCa, serving
from tests.support.repo import Repo
from tests.support.tools import conda_package, tool

_TEXT = "Content-Type: text/plain"


@dataclass
class HttpServer:
    """Change `password` to rotate it, or to None to let anybody in; set `down` for an outage."""

    url: str
    ca: bytes
    password: str | None
    username: str | None = None
    """None takes any name, as servers do with a token."""
    down: bool = False
    explanation: str = ""
    """The text of a 401 or a 503, which git shows after `remote:`."""
    redirects: dict[str, str] = field(default_factory=dict)
    """From the start of a path to what replaces it, for those who have logged in."""
    requests: list[tuple[str, str | None]] = field(default_factory=list)
    """The path and the `user:password` of each."""
    bytes_sent: int = 0
    gate: threading.Lock = field(default_factory=threading.Lock)
    """While a test holds it, every request hangs."""

    @property
    def secret(self) -> dict[str, bytes]:
        values = {"username": self.username, "password": self.password, "ca.crt": self.ca.decode()}
        return {key: value.encode() for key, value in values.items() if value}

    def admits(self, login: str | None) -> bool:
        username, _, password = (login or "").partition(":")
        return not self.password or (
            password == self.password and self.username in (None, username)
        )


@dataclass
class SshServer:
    url: str
    secret: dict[str, bytes]


@contextmanager
def https_server(
    repo: Repo, password: str | None = "hunter2", *, tls: bool = True
) -> Iterator[HttpServer]:
    with ThreadingHTTPServer((HOST, 0), _Backend) as server:
        ca = b""
        if tls:
            authority = PrivateCa()
            authority.secure(server)
            ca = authority.ca
        url = f"http{'s' * tls}://{HOST}:{server.server_port}/{repo.path.name}"
        server.root, server.state = repo.path.parent, HttpServer(url, ca, password)
        with serving(server):
            yield server.state


@contextmanager
def ssh_server(repo: Repo, refusal: str = "") -> Iterator[SshServer]:
    """One `sshd -i` for each connection, so there is no port to race for and no daemon to stop.

    With a `refusal`, it writes that to stderr in place of serving.
    """
    serve = shlex.join([shutil.which("git"), "upload-pack", str(repo.path)])
    sshd = tool("sshd")
    tool("ssh")
    (host_key, host_public), (identity, public) = ssh_key(), ssh_key()
    with (
        tempfile.TemporaryDirectory() as name,
        socketserver.ThreadingTCPServer((HOST, 0), _Inetd) as server,
    ):
        folder = Path(name)
        (folder / "refusal").write_text(refusal)
        (folder / "host").touch(mode=0o600)
        (folder / "host").write_bytes(host_key)
        (folder / "authorized").write_bytes(b"restrict " + public)
        settings = {
            "HostKey": f'"{folder}/host"',
            "AuthorizedKeysFile": f'"{folder}/authorized"',
            "AuthenticationMethods": "publickey",
            "KexAlgorithms": "curve25519-sha256",
            "StrictModes": "no",
            "AcceptEnv": "GIT_PROTOCOL",
            "SetEnv": f'"HOME={folder}"',  # no start-up files for the shell
            "ForceCommand": f"cat {shlex.quote(name)}/refusal >&2; exit 1" if refusal else serve,
        }
        (folder / "config").write_text("".join(f"{k} {v}\n" for k, v in settings.items()))
        server.command = [sshd, "-i", "-e", "-f", str(folder / "config")]
        server.env = os.environ | (_prepare_for_root(folder) if os.geteuid() == 0 else {})
        port, user = server.server_address[1], pwd.getpwuid(os.geteuid()).pw_name
        known_hosts = f"[{HOST}]:{port} ".encode() + host_public
        with serving(server):
            yield SshServer(
                f"ssh://{user}@{HOST}:{port}/{repo.path.name}",
                {"identity": identity, "known_hosts": known_hosts},
            )


def _prepare_for_root(folder: Path) -> dict[str, str]:
    """As root, sshd wants an empty folder and a user `sshd`, which only its system package makes.

    nss_wrapper shows it a passwd file that has the user, so the machine's accounts stay as they
    are. It cannot run as `nobody` instead: that user has no shell to run git with.
    """
    for empty in ("/run/sshd", "/var/empty"):
        os.makedirs(empty, mode=0o755, exist_ok=True)
    if any(user.pw_name == "sshd" for user in pwd.getpwall()):
        return {}
    users = f"{pwd.getpwuid(0).pw_name}:*:0:0::/:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n"
    (folder / "passwd").write_text(users)
    (folder / "group").write_text("root:*:0:\n")
    return {
        "LD_PRELOAD": str(conda_package("nss_wrapper=1") / "lib" / "libnss_wrapper.so"),
        "NSS_WRAPPER_PASSWD": str(folder / "passwd"),
        "NSS_WRAPPER_GROUP": str(folder / "group"),
    }


def ssh_key() -> tuple[bytes, bytes]:
    """A new private key and its public line."""
    key = ed25519.Ed25519PrivateKey.generate()
    private = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, serialization.NoEncryption())
    return private, key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH) + b"\n"


def sign_with_ssh(repo: Repo, private: bytes) -> str:
    """Replaces the newest commit by a signed one, and returns its id."""
    tool("ssh-keygen")
    with tempfile.NamedTemporaryFile() as file:
        file.write(private)
        file.flush()
        amend = ("commit", "--quiet", "--amend", "--allow-empty", "--no-edit")
        repo.git("-c", "gpg.format=ssh", *amend, f"--gpg-sign={file.name}")
    return repo.head


class _Inetd(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        command, env = self.server.command, self.server.env
        subprocess.run(command, env=env, stdin=self.request, stdout=self.request, timeout=120)


class _Backend(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def do_GET(self) -> None:
        state = self.server.state
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        basic = self.headers.get("Authorization", "").removeprefix("Basic ")
        login = base64.b64decode(basic).decode() or None
        state.requests.append((self.path, login))
        with state.gate:
            pass
        if state.down:
            return self._reply(503, _TEXT, body=state.explanation.encode())
        if not state.admits(login):
            challenge = 'WWW-Authenticate: Basic realm="git"'
            return self._reply(401, challenge, _TEXT, body=state.explanation.encode())
        for old, new in state.redirects.items():
            if self.path.startswith(old):
                return self._reply(301, f"Location: {new}{self.path.removeprefix(old)}")
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        done = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = head.decode().split("\r\n")
        status = next((int(line.split()[1]) for line in headers if line[:7] == "Status:"), 200)
        return self._reply(status, *headers, body=content)

    do_POST = do_GET

    def _reply(self, status: int, *headers: str, body: bytes = b"") -> None:
        lines = (f"HTTP/1.1 {status} Git", *headers, f"Content-Length: {len(body)}", "", "")
        self.server.state.bytes_sent += len(body)
        self.wfile.write("\r\n".join(lines).encode() + body)
