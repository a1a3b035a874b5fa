"""Servers of charts on loopback: a chart repository, and Docker's real registry."""

import base64
import hashlib
import json
import re
import shutil
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import yaml
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.serialization import Encoding

from tests.support import debian
from tests.support.charts import Files, archive, chart_files, helm
from tests.support.loopback import HOST, PrivateCa, serving
from tests.support.repo import write_files
from tests.support.servers import check_servers_allowed
from tests.support.waiting import eventually

USER, PASSWORD = "reader", "open-sesame"
LOGIN = f"{USER}:{PASSWORD}"

Reply = tuple[int, dict[str, str], bytes]


@dataclass
class ChartRepository:
    url: str = ""
    secret: dict[str, bytes] = field(default_factory=dict)
    """The data of a Secret that can read it."""
    down: bool = False
    entries: dict[str, list[dict]] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    """By their paths. One named /index.yaml is served in place of the entries."""
    redirects: dict[str, str] = field(default_factory=dict)
    requests: list[tuple[str, str | None]] = field(default_factory=list)
    """The path and the `user:password` of each."""
    barriers: dict[str, threading.Event] = field(default_factory=dict)
    """A request for one of these paths waits."""

    def publish(self, files: Files, data: bytes | None = None, **listed: object) -> str:
        """Returns the archive's path. `data` replaces the archive, and `listed` its entry."""
        about, data = files["Chart.yaml"], data or archive(files)
        name = f"{about['name']}-{about['version']}.tgz"
        self.files[f"/{name}"] = data
        entry = about | {"urls": [name], "digest": hashlib.sha256(data).hexdigest()} | listed
        self.entries.setdefault(about["name"], []).append(entry)
        return f"/{name}"

    def answer(self, path: str, login: str | None) -> Reply:
        self.requests.append((path, login))
        if barrier := self.barriers.get(path):
            barrier.wait(120)
        if self.down:
            return 503, {}, b""
        if "password" in self.secret and login != LOGIN:
            return 401, {"WWW-Authenticate": 'Basic realm="charts"'}, b""
        if path in self.redirects:
            return 302, {"Location": self.redirects[path]}, b""
        index = yaml.safe_dump({"apiVersion": "v1", "entries": self.entries}).encode()
        files = {"/index.yaml": index} | self.files
        return (200, {}, files[path]) if path in files else (404, {}, b"")


@contextmanager
def chart_repository(*, private: bool = False) -> Iterator[ChartRepository]:
    """One that is `private` has a CA of its own, and wants a login."""
    served, authority = ChartRepository(), PrivateCa() if private else None
    with _web_server(served.answer, authority) as served.url:
        served.secret = _secret(authority) if authority else {}
        yield served


@dataclass
class Registry:
    url: str
    secret: dict[str, bytes]
    storage: Path
    _flags: list[str]

    def publish(self, files: Files) -> str:
        """By `helm push`. Returns the manifest's digest."""
        packed = self.storage.with_name("chart.tgz")
        packed.write_bytes(archive(files))
        helm("push", packed, self.url, *self._flags)
        about = files["Chart.yaml"]
        tag = f"{about['name']}/_manifests/tags/{about['version'].replace('+', '_')}/current/link"
        return (self.storage / "docker/registry/v2/repositories/charts" / tag).read_text()

    def blob(self, digest: str) -> Path:
        digest = digest.removeprefix("sha256:")
        return self.storage / "docker/registry/v2/blobs/sha256" / digest[:2] / digest / "data"


@contextmanager
def registry(login: str | None = None) -> Iterator[Registry]:
    """`login` is basic or bearer, with TLS by a private CA. Without one it speaks plain HTTP."""
    check_servers_allowed()
    with ExitStack() as stack:
        folder, authority = Path(stack.enter_context(tempfile.TemporaryDirectory())), PrivateCa()
        ca, pair = str(folder / "ca.crt"), str(folder / "server.pem")
        write_files(folder, {"ca.crt": authority.ca, "server.pem": authority.certificate_and_key})
        settings: dict = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(folder / "storage")}},
            "http": {"addr": f"{HOST}:0"},
        }
        if login:
            settings["http"]["tls"] = {"certificate": pair, "key": pair}
        if login == "basic":
            settings["auth"] = {"htpasswd": {"realm": "charts", "path": _htpasswd(folder)}}
        elif login == "bearer":
            realm = stack.enter_context(_web_server(_token_issuer(authority), authority))
            names = {"service": "charts", "issuer": "tests", "rootcertbundle": ca}
            settings["auth"] = {"token": {"realm": f"{realm}/token"} | names}
        address = stack.enter_context(_running(folder, settings))
        flags = [f"--ca-file={ca}", f"--username={USER}", f"--password={PASSWORD}"]
        yield Registry(
            f"oci://{address}/charts",
            _secret(authority) if login else {},
            folder / "storage",
            flags if login else ["--plain-http"],
        )


@contextmanager
def _running(folder: Path, settings: dict) -> Iterator[str]:
    write_files(folder, {"config.yml": settings})
    log = folder / "log"
    with log.open("wb") as output:
        command = [_registry_path(), "serve", folder / "config.yml"]
        process = subprocess.Popen(command, env={}, stdout=output, stderr=output)

    def address() -> str | None:
        if process.poll() is not None:
            raise RuntimeError(f"the registry has ended:\n{log.read_text()}")
        found = re.search(r"listening on ([\d.:]+)", log.read_text())
        return found and found[1]

    try:
        yield eventually(address)
    finally:
        process.kill()
        process.wait()


def _registry_path() -> str | Path:
    if found := shutil.which("docker-registry") or shutil.which("registry"):
        return found
    root = debian.unpacked("docker-registry", "docker-registry")
    assert root, "these tests need `registry` on PATH; it comes with CNCF Distribution"
    return root / "usr/bin/docker-registry"


def _htpasswd(folder: Path) -> str:
    """helm's templates are the nearest thing that knows bcrypt."""
    template = f'line: {{{{ htpasswd "{USER}" "{PASSWORD}" }}}}'
    write_files(folder / "bcrypt", chart_files(settings=template))
    (folder / "htpasswd").write_text(yaml.safe_load(helm("template", folder / "bcrypt"))["line"])
    return str(folder / "htpasswd")


def _token_issuer(authority: PrivateCa) -> Callable[[str, str | None], Reply]:
    def encoded(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    def answer(path: str, login: str | None) -> Reply:
        if login != LOGIN:
            return 401, {}, b""
        scopes = [scope.split(":") for scope in parse_qs(urlsplit(path).query).get("scope", ())]
        access = [{"type": t, "name": name, "actions": may.split(",")} for t, name, may in scopes]
        chain = [base64.b64encode(authority.certificate.public_bytes(Encoding.DER)).decode()]
        claims = {"iss": "tests", "aud": "charts", "exp": int(time.time()) + 600, "access": access}
        parts = ({"typ": "JWT", "alg": "ES256", "x5c": chain}, claims)
        text = ".".join(encoded(json.dumps(part).encode()) for part in parts)
        signed = authority.key.sign(text.encode(), ec.ECDSA(hashes.SHA256()))
        signature = b"".join(number.to_bytes(32) for number in utils.decode_dss_signature(signed))
        return 200, {}, json.dumps({"token": f"{text}.{encoded(signature)}"}).encode()

    return answer


def _secret(authority: PrivateCa) -> dict[str, bytes]:
    return {"username": USER.encode(), "password": PASSWORD.encode(), "ca.crt": authority.ca}


@contextmanager
def _web_server(
    answer: Callable[[str, str | None], Reply], authority: PrivateCa | None
) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def handle(self) -> None:
            with suppress(ConnectionError, ssl.SSLError):
                super().handle()

        def do_GET(self) -> None:
            basic = self.headers.get("Authorization", "").removeprefix("Basic ")
            status, headers, body = answer(self.path, base64.b64decode(basic).decode() or None)
            self.send_response(status)
            for name, value in (headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        if authority:
            authority.secure(server)
        with serving(server):
            yield f"{'https' if authority else 'http'}://{HOST}:{server.server_port}"
