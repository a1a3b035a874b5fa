"""Who gets an answer from the dashboard, and what an answer may hold."""

import asyncio
import json
from pathlib import Path

import pytest
from aiohttp import ClientSession, web

from driftmend.core.problems import DriftmendError
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target
from driftmend.web.dashboard import api, mount, read_token
from driftmend.web.server import listening
from tests.e2e.seeing.world import GIT_PASSWORD, SECRET_VALUE, URL_PASSWORD, World, encoded
from tests.support.dashboard import dashboard, fetch
from tests.support.product import run
from tests.support.waiting import eventually

PATHS = ("/", "/static/main.js", "/api/owners", "/api/owner?kind=bn&namespace=shop&name=sale")
TOKEN = "0123456789abcdef-token"


def site() -> web.Application:
    """With a route of its own, as the daemon has its probes."""

    async def ready(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    app = web.Application()
    app.router.add_get("/readyz", ready)
    return app


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("[::1]:80", 200),
        ("127.0.0.1", 200),
        ("rebound.example", 421),
        ("localhost.rebound.example:80", 421),
        ("127.0.0.1.rebound.example", 421),
    ],
)
def test_only_a_loopback_name_is_answered_and_probes_do_not_care(world: World, host, status):
    address = world.daemon.address
    assert {fetch(address + path, Host=host)[0] for path in PATHS} == {status}
    assert fetch(f"{address}/healthz", Host=host)[0] == 200


def test_every_answer_has_the_strict_policy_and_none_accepts_a_write(world: World):
    for path in (*PATHS, "/api/owner"):
        policy = fetch(world.daemon.address + path)[2]["Content-Security-Policy"]
        assert "default-src 'none'; script-src 'self'; style-src 'self'" in policy
        assert "unsafe" not in policy
        assert fetch(world.daemon.address + path, "POST")[0] == 405


def test_a_token_is_asked_for_on_every_path(world: World, tmp_path: Path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    wrong = ("", f"Bearer {TOKEN}x", f"Basic {encoded(TOKEN + ':')}", "Basic \xe9=", TOKEN)
    with dashboard(world.driftmend, "--dashboard-token-file", tmp_path / "token") as address:
        for url in (address + path for path in PATHS):
            assert {fetch(url, Authorization=offer)[0] for offer in wrong} == {401}
            for offer in (f"Bearer {TOKEN}", f"Basic {encoded(f'anyone:{TOKEN}')}"):
                assert fetch(url, Authorization=offer, Host="gitops.example")[0] == 200


@pytest.mark.parametrize("content", [b"", b"short\n", b"two lines\nof sixteen characters", b"\xff"])
def test_a_poor_token_is_refused(tmp_path: Path, content: bytes):
    (tmp_path / "token").write_bytes(content)
    with pytest.raises(DriftmendError, match=str(tmp_path)):
        read_token(tmp_path / "token")


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0", ":0"])
def test_the_command_refuses_another_address_without_a_token(address):
    assert "--dashboard-token-file" in run("dashboard", "--listen", address, code=2).stderr


@pytest.mark.parametrize("host", ["0.0.0.0", ""])
def test_on_another_address_without_a_token_it_is_off_but_probes_work(world: World, host):
    async def scenario() -> None:
        async with open_cluster(Target(world.cluster.kubeconfig)) as cluster:
            mount(app := site(), cluster, host=host, token=None)
            async with (
                listening(app, "127.0.0.1", 0, "") as address,
                ClientSession(address) as client,
            ):
                for path in PATHS:
                    response = await client.get(path)
                    assert response.status == 403
                    assert "--dashboard-token-file" in await response.text()
                assert (await client.get("/readyz")).status == 200

    asyncio.run(scenario())


def test_the_cluster_is_read_only_while_somebody_looks(world: World, monkeypatch):
    monkeypatch.setattr(api, "IDLE_SECONDS", 0.2)
    kubeconfig = world.cluster.sandbox.kubeconfig_for("onlooker", admin=True)

    def is_following() -> bool:
        return any("OwnerIndex._follow" in repr(task) for task in asyncio.all_tasks())

    async def scenario() -> None:
        async with open_cluster(Target(kubeconfig)) as cluster:
            mount(app := site(), cluster, host="127.0.0.1", token=None)
            async with (
                listening(app, "127.0.0.1", 0, "") as address,
                ClientSession(address) as client,
            ):
                with world.cluster.audit() as log:
                    await client.get("/")
                assert not [request for request in log.requests if request.user == "onlooker"]
                for _ in range(2):
                    assert (await (await client.get("/api/owners")).json())["owners"]
                    async with asyncio.timeout(30):
                        for wanted in (True, False):
                            while is_following() != wanted:  # noqa: ASYNC110
                                await asyncio.sleep(0.01)

    asyncio.run(scenario())


def test_no_secret_value_is_sent(world: World):
    shop, other = world.within("shop"), "edited-by-hand-value"
    shop.patch("Secret", "login", {"data": {"password": encoded(other)}}, "kubectl-edit")
    drift = eventually(lambda: world.report("gitsync", "driftmend-system", "shop")["drift"])
    assert (drift[0]["subject"], drift[0]["path"]) == ("Secret shop/login", "data.password")
    sent = world.daemon.get("/api/owners")[1]
    for owner in json.loads(sent)["owners"]:
        sent += json.dumps(world.report(owner["kind"], owner["namespace"], owner["name"]))
    assert '"kind": "Secret"' in sent
    for value in (SECRET_VALUE, other, GIT_PASSWORD, URL_PASSWORD):
        assert value not in sent
        assert encoded(value) not in sent


def test_a_bad_request_gets_its_cause(world: World):
    status, text = world.daemon.get("/api/owner?kind=module&namespace=shop&name=..%2Fweb")
    assert status in (404, 502)
    assert "../web" in json.loads(text)["error"]
    status, text = world.daemon.get("/api/owner?kind=secret&namespace=shop&name=login")
    assert (status, "not an owner" in text) == (404, True)
    for page in ("-1", "99", "x", "9" * 5000):
        assert json.loads(world.daemon.get(f"/api/owners?page={page}")[1])["page"] == 1
