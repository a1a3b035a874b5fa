"""GitHub's and GitLab's endpoints for commit statuses on loopback, with their makers' rules."""

import json
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

from tests.support.loopback import HOST, PrivateCa, serving

TOKEN = "t0ken-of-the-forge"

Answer = tuple[int, dict[str, Any] | str, dict[str, str]]
"""A code, a JSON body or else HTML, and headers."""


@dataclass
class Forge:
    url: str
    ca: bytes
    statuses: list[dict[str, Any]] = field(default_factory=list)
    """Each that it has taken, with its `project` and `revision`."""
    requests: list[str] = field(default_factory=list)
    next_answers: list[Answer] = field(default_factory=list)
    """Given first, whatever is asked."""
    gone: set[str] = field(default_factory=set)
    """Commits that it does not have."""

    def answer(self, path: str, headers: Any, body: dict[str, Any]) -> Answer:
        self.requests.append(path)
        if self.next_answers:
            return self.next_answers.pop(0)
        if headers["Authorization"] != f"Bearer {TOKEN}" or not headers["User-Agent"]:
            return 401, {"message": "Bad credentials"}, {}
        routes = {
            r"/api/v3/repos/([^/%]+/[^/%]+)/statuses/(\w+)": self._github_refusal,
            r"/api/v4/projects/([^/]+)/statuses/(\w+)": self._gitlab_refusal,
        }
        for pattern, refusal in routes.items():
            if found := re.fullmatch(pattern, path):
                status = body | {"project": unquote(found[1]), "revision": found[2]}
                if refused := refusal(status):
                    return refused[0], {"message": refused[1]}, {}
                self.statuses.append(status)
                return 201, status, {}
        return 404, {"message": "Not Found"}, {}

    def _github_refusal(self, status: dict[str, Any]) -> tuple[int, str] | None:
        text = status["description"]
        if status["revision"] in self.gone:
            return 422, f"No commit found for SHA: {status['revision']}"
        is_valid = status["state"] in ("error", "failure", "pending", "success")
        is_valid &= len(text) <= 140 and max(text) <= "\uffff" and bool(status["context"])
        return None if is_valid else (422, "Validation Failed")

    def _gitlab_refusal(self, status: dict[str, Any]) -> tuple[int, str] | None:
        state = status["state"]
        if state not in ("pending", "running", "success", "failed", "canceled", "skipped"):
            return 400, "state does not have a valid value"
        if max(len(status["description"]), len(status["name"])) > 255:
            return 400, "is too long (maximum is 255 characters)"
        job = (status["revision"], status["name"])
        earlier = [s["state"] for s in self.statuses if (s["revision"], s.get("name")) == job]
        last = earlier[-1] if earlier else None
        if (last, state) in (("pending", "pending"), ("running", "pending"), ("running",) * 2):
            event = "enqueue" if state == "pending" else "run"
            return 400, f"Cannot transition status via :{event} from :{last}"
        return None


class _Handler(BaseHTTPRequestHandler):
    def handle(self) -> None:
        with suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        code, said, headers = self.server.forge.answer(self.path, self.headers, body)
        is_html = isinstance(said, str)
        self.send_response(code)
        self.send_header("Content-Type", "text/html" if is_html else "application/json")
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((said if is_html else json.dumps(said)).encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def mock_forge(*, tls: bool = False) -> Iterator[Forge]:
    with ThreadingHTTPServer((HOST, 0), _Handler) as server:
        authority = PrivateCa()
        if tls:
            authority.secure(server)
        server.forge = Forge(f"http{'s' * tls}://{HOST}:{server.server_port}", authority.ca)
        with serving(server):
            yield server.forge
