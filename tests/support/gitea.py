"""A real Gitea on a Unix socket, behind a proxy on loopback that serves it at a sub-path."""

import http.client
import json
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from tests.support.loopback import HOST, serving
from tests.support.repo import Repo
from tests.support.tools import conda_package
from tests.support.waiting import eventually

OWNER = "acme"
_SUB_PATH = "/Forge"
_SETTINGS = """
RUN_USER = {user}
[server]
PROTOCOL = http+unix
HTTP_ADDR = {folder}/socket
ROOT_URL = {url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = MEMORY
[security]
INSTALL_LOCK = true
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
"""


class Gitea:
    def __init__(self, folder: Path, url: str) -> None:
        self.url = url
        self.token = ""
        self.posts: list[str] = []
        """The path of each status that was sent to it, taken or not."""
        self.api_is_up = threading.Event()
        """While it is clear, a status hangs, and then gets no answer. Git is still served."""
        self.api_is_up.set()
        self._socket = str(folder / "socket")

    def host(self, repo: Repo, name: str) -> str:
        """Makes a project for `repo` to push to, and returns its address."""
        self._api("POST", "/user/repos", {"name": name, "default_branch": "main"})
        url = f"{self.url}/{OWNER}/{name}.git"
        repo.git("remote", "add", "origin", url.replace("://", f"://{OWNER}:{self.token}@"))
        return url

    def statuses(self, name: str, revision: str) -> list[dict[str, Any]]:
        """All that the commit has had, the oldest first."""
        found = self._api("GET", f"/repos/{OWNER}/{name}/statuses/{revision}?limit=50")
        return sorted(found, key=lambda status: status["id"])

    def ask(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str]
    ) -> tuple[http.client.HTTPResponse, bytes]:
        with closing(http.client.HTTPConnection(HOST)) as link:
            link.sock = socket.socket(socket.AF_UNIX)
            link.sock.connect(self._socket)
            link.request(method, path, body, headers)
            response = link.getresponse()
            return response, response.read()

    def is_serving(self) -> bool:
        with suppress(OSError):
            return self.ask("GET", "/api/healthz", None, {})[0].status == 200
        return False

    def _api(self, method: str, path: str, body: object = None) -> Any:
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        response, answer = self.ask(method, f"/api/v1{path}", data, headers)
        assert response.status < 300, answer
        return json.loads(answer)


class _Proxy(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        gitea = self.server.gitea
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.startswith(f"{_SUB_PATH}/"):
            return self.send_error(404)
        if "/statuses/" in self.path:
            gitea.posts.append(self.path)
            if not gitea.api_is_up.is_set():
                gitea.api_is_up.wait()
                return None
        path = self.path.removeprefix(_SUB_PATH)
        del self.headers["Connection"]  # with `close`, Gitea may hang up before it has the body
        response, answer = gitea.ask(self.command, path, body, dict(self.headers))
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name in ("Content-Type", "WWW-Authenticate", "Location"):
                if value := response.getheader(name):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer)
        return None

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def running_gitea() -> Iterator[Gitea]:
    with (
        tempfile.TemporaryDirectory(prefix="gitea-") as name,
        ThreadingHTTPServer((HOST, 0), _Proxy) as proxy,
        serving(proxy),
    ):
        folder = Path(name)
        gitea = proxy.gitea = Gitea(folder, f"http://{HOST}:{proxy.server_port}{_SUB_PATH}")
        command, how = _prepared(folder, gitea.url)
        with subprocess.Popen([*command, "web"], **how) as process:
            try:
                eventually(lambda: process.poll() is not None or gitea.is_serving())
                assert process.poll() is None, "Gitea did not start"
                user = ["--username", OWNER, "--email", "acme@example.com", "--access-token"]
                user += ["--password", secrets.token_hex(), "--must-change-password=false"]
                said = subprocess.check_output([*command, "admin", "user", "create", *user], **how)
                gitea.token = next(w for w in said.decode().split() if len(w) == 40)
                yield gitea
            finally:
                gitea.api_is_up.set()
                process.kill()


def _prepared(folder: Path, url: str) -> tuple[list[str | Path], dict[str, Any]]:
    """The command, and how to run it. Gitea is not for root, so root runs it as nobody."""
    program, settings = conda_package("gitea=1") / "bin" / "gitea", folder / "app.ini"
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    how: dict[str, Any] = {"cwd": folder, "env": env}
    user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    settings.write_text(_SETTINGS.format(user=user.pw_name, folder=folder, url=url))
    env["USER"] = user.pw_name
    if not os.getuid():
        program = Path(shutil.copy(program, folder))  # nobody may not enter root's cache
        for path in (folder, settings):
            os.chown(path, user.pw_uid, user.pw_gid)
        how |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    return [program, "--work-path", folder, "--config", settings], how
