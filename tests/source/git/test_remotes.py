"""Remotes over HTTP, served by the real `git http-backend` on loopback."""

import base64
import os
import socket
import subprocess
import threading
from asyncio import run
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from driftmend.source import process
from driftmend.source.errors import SourceError
from driftmend.source.git.repository import GitCache
from driftmend.source.git.url import redact
from tests.support.repo import write_files
from tests.support.shapes import config_map

LOGINS = [f"Basic {base64.b64encode(each).decode()}" for each in (b"me:hunter2/$x", b"hunter2:")]


class Backend(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] not in LOGINS:
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        done = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + done.stdout)

    do_POST = do_GET


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "config"


@pytest.fixture
def address(servers, repo):
    repo.commit({"a.yaml": config_map("a")})
    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as server:
        server.root = repo.path.parent
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}/{repo.path.name}"
        server.shutdown()


@pytest.fixture
def fetch(tmp_path):
    return lambda url, **more: run(GitCache(tmp_path / "cache", **more).repository(url).fetch(None))


@pytest.mark.parametrize("login", ["me:hunter2%2F$x", "hunter2"])
def test_credentials_in_a_url_work_and_stay_out_of_sight(
    repo, address, fetch, tmp_path, monkeypatch, login
):
    # git's trace has the command line of every program that it starts in turn.
    trace, real = tmp_path / "trace", process.run
    monkeypatch.setattr(
        process,
        "run",
        lambda c, env, **more: real(c, env=env | {"GIT_TRACE2": str(trace)}, **more),
    )
    assert fetch(f"http://{login}@{address}") == repo.head
    assert "remote-http" in trace.read_text()
    for path in [trace, *(tmp_path / "cache").rglob("*")]:
        assert "hunter2" not in path.name
        assert path.is_dir() or b"hunter2" not in path.read_bytes()


@pytest.mark.parametrize("login", ["", "me@"])
def test_the_users_own_credential_helper_is_used(repo, address, fetch, config, login):
    config.write_text('[credential]\nhelper = "!f() { echo username=me; echo password=$P; }; f"\n')
    config.write_text(config.read_text().replace("$P", "'hunter2/$x'"))
    assert fetch(f"http://{login}{address}") == repo.head


def test_a_wrong_password_is_not_repeated(address, fetch):
    with pytest.raises(SourceError, match="Authentication failed") as caught:
        fetch(f"http://me:hunter3@{address}")
    assert "hunter3" not in str(caught.value)


def test_nobody_is_asked_for_a_password(address, fetch, tmp_path, monkeypatch):
    write_files(tmp_path, {"ask": '#!/bin/sh\ntouch "$0.called"\n'})
    (tmp_path / "ask").chmod(0o755)
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, str(tmp_path / "ask"))
    with pytest.raises(SourceError, match="it needs credentials"):
        fetch(f"http://{address}")
    assert not (tmp_path / "ask.called").exists()


def test_a_silent_remote_times_out_and_leaves_no_process(fetch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with pytest.raises(SourceError, match="timed out after 2s"):
            fetch(f"http://127.0.0.1:{server.getsockname()[1]}/a", timeout=2)
        server.settimeout(30)
        connection, _ = server.accept()
        connection.settimeout(30)
        # The request ends only once git's child, which holds the other end, is gone.
        with connection, connection.makefile("rb") as request:
            assert request.read().startswith(b"GET ")


def test_an_unreachable_remote_gives_one_steady_line(fetch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}/a"
        with pytest.raises(SourceError) as caught:
            fetch(f"http://me:hunter2@{address}")
    message = str(caught.value)
    assert message.startswith(f"repository http://{address}: Failed to connect")
    assert " ms" not in message
    assert message.isprintable()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("--upload-pack=true", "must not start with '-'"),
        ("ssh://-oProxyCommand=true/a", "must not start with '-'"),
        ("ext::true hunter2", "remote helpers are not allowed"),
        ("ftp://me:hunter2@127.0.0.1:0/a", "the scheme must be"),
        ("ssh://me:hunter2@127.0.0.1:0/a", "takes no password"),
        ("me:hunter2@127.0.0.1:0/a", "must start with https://"),
        ("https:/me:hunter2@127.0.0.1:0/a", "must start with https://"),
        ("https//me:hunter2@127.0.0.1:0/a", "must start with https://"),
        ("https://me:hunter2/x@127.0.0.1:0/a", "as %2F"),
        ("https://127.0.0.1:0/a?token=hunter2", "must not have a query"),
        ("", "is empty"),
    ],
)
def test_a_bad_address_is_refused_before_git_runs(fetch, monkeypatch, url, cause):
    monkeypatch.delattr(process, "run")
    with pytest.raises(SourceError, match=cause) as caught:
        fetch(url)
    assert "hunter2" not in str(caught.value)


def test_redacting_takes_credentials_and_nothing_else():
    for login in ("me:secret@", "token@", "me:p@ss/w#rd@", ""):
        assert redact(f"https://{login}git.example/a.git") == "https://git.example/a.git"
    for url in ("git@git.example:a/b.git", "ssh://git@git.example:22/a", "/srv/a@b", "file:///a@b"):
        assert redact(url) == url
