"""An OIDC token is refreshed and saved, so that kubectl and driftmend can take turns."""

import asyncio
import json
import os
import stat
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest
import yaml

from driftmend.kube.access import load_access
from driftmend.kube.config import Target
from driftmend.kube.errors import ClusterError
from tests.support.kubeconfigs import (
    ROBOT,
    address_of,
    as_driftmend,
    as_kubectl,
    b64,
    config,
    robot_token,
    written,
)
from tests.support.loopback import HOST, PrivateCa, serving

EXPIRED = "a.e30.c"


class Provider(ThreadingHTTPServer):
    """Takes each refresh token once."""

    def __init__(self, id_token):
        super().__init__((HOST, 0), Handler)
        self.authority = PrivateCa()
        self.authority.secure(self)
        self.url = f"https://{HOST}:{self.server_address[1]}"
        self.id_token, self.refreshes, self.reads_headers = id_token, 0, True
        self.before_answering = lambda: None


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, token_endpoint=f"{self.server.url}/token")

    def do_POST(self):
        idp = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        in_header = self.headers["Authorization"] == f"Basic {b64('cli:s%2Fecret')}"
        if not (in_header if idp.reads_headers else form.get("client_secret") == "s/ecret"):
            self.answer(401, error="invalid_client")
        elif form["refresh_token"] != f"refresh-{idp.refreshes}":
            self.answer(400, error="invalid_grant", error_description=form["refresh_token"])
        else:
            idp.refreshes += 1
            tokens = {"id_token": idp.id_token, "refresh_token": f"refresh-{idp.refreshes}"}
            idp.before_answering()
            self.answer(200, access_token="unused", **tokens)

    def answer(self, code, **fields):
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body := json.dumps(fields).encode())))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def idp(cluster):
    """Its ID token is a ServiceAccount's, which is a JWT that the server accepts."""
    with Provider(robot_token(cluster)) as provider, serving(provider):
        yield provider


@pytest.fixture
def file(cluster, idp, tmp_path):
    settings = {
        "idp-issuer-url": f"{idp.url}/",
        "idp-certificate-authority-data": b64(idp.authority.ca.decode()),
        "client-id": "cli",
        "client-secret": "s/ecret",
        "id-token": EXPIRED,
        "refresh-token": "refresh-0",
    }
    content = config(address_of(cluster), {"auth-provider": {"name": "oidc", "config": settings}})
    content["users"].append({"name": "y", "user": {"username": "1e3", "password": "0o7"}})
    (tmp_path / "real").write_text(json.dumps(content))
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "config").symlink_to("real")
    return tmp_path / "config"


def expire(file, idp):
    file.write_text(file.read_text().replace(idp.id_token, EXPIRED))


@pytest.mark.parametrize("reads_headers", [True, False])
def test_kubectl_goes_on_with_the_tokens_that_we_saved(cluster, idp, file, reads_headers):
    idp.reads_headers = reads_headers
    for turn in (1, 3):
        assert [as_driftmend(Target(file))["username"] for _ in range(2)] == [ROBOT] * 2
        assert idp.refreshes == turn
        expire(file, idp)
        assert as_kubectl(cluster, Target(file))["username"] == ROBOT
        expire(file, idp)
    assert idp.refreshes == 4


def test_only_the_tokens_change_and_only_in_the_user_s_own_file(idp, file, tmp_path, monkeypatch):
    expected = yaml.safe_load(file.read_text())
    tokens = {"id-token": idp.id_token, "refresh-token": "refresh-1"}
    expected["users"][0]["user"]["auth-provider"]["config"] |= tokens
    first = written(tmp_path / "first", {"current-context": "a"}).kubeconfig
    monkeypatch.setenv("KUBECONFIG", f"{first}{os.pathsep}{file}")
    as_driftmend(Target())
    assert yaml.safe_load(file.read_text()) == expected
    assert first.read_text() == "current-context: a\n"
    assert (file.is_symlink(), stat.S_IMODE(file.stat().st_mode)) == (True, 0o640)
    assert sorted(os.listdir(tmp_path)) == ["config", "first", "real"]


def test_tokens_that_arrive_after_a_cancel_are_saved_beside_what_kubectl_wrote(
    cluster, idp, file, monkeypatch
):
    monkeypatch.setattr("driftmend.kube.login.oidc._GRACE", 60)

    async def interrupted():
        loading, loop = asyncio.create_task(load_access(Target(file))), asyncio.get_running_loop()

        def meanwhile():
            loop.call_soon_threadsafe(loading.cancel)
            edit = [f"--kubeconfig={file}", "config", "set-context", "new", "--namespace=shop"]
            subprocess.run([cluster.kubectl_path, *edit], check=True)

        idp.before_answering = meanwhile
        await asyncio.wait([loading])
        return loading.cancelled()

    assert asyncio.run(interrupted())
    assert "refresh-token: refresh-1" in file.read_text()
    assert "namespace: shop" in file.read_text()


def test_two_commands_at_once_refresh_once(idp, file):
    async def both():
        await asyncio.gather(load_access(Target(file)), load_access(Target(file)))

    asyncio.run(both())
    assert idp.refreshes == 1


def test_no_token_is_spent_while_the_file_is_locked(idp, file, tmp_path, monkeypatch):
    monkeypatch.setattr("driftmend.kube.login.oidc._LOCK_WAIT", 0.2)
    (tmp_path / "config.lock").touch()
    with pytest.raises(ClusterError, match=r"config\.lock exists"):
        as_driftmend(Target(file))
    assert idp.refreshes == 0
    assert (tmp_path / "config.lock").exists()


def test_a_refused_token_is_not_quoted_and_the_file_stays(idp, file):
    idp.refreshes, before = 7, file.read_bytes()
    with pytest.raises(ClusterError, match=r"\(invalid_grant \[hidden\]\); log in again"):
        as_driftmend(Target(file))
    assert file.read_bytes() == before


def test_a_new_refresh_token_is_saved_even_without_an_id_token(idp, file):
    idp.id_token = None
    with pytest.raises(ClusterError, match='scope "openid"'):
        as_driftmend(Target(file))
    assert "refresh-1" in file.read_text()
