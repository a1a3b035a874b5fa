"""`driftmend dashboard -n`, which has no stacks and no Git, behind a proxy that can fail."""

import json
import math
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pytest
from playwright.sync_api import Browser, Page, expect

from tests.e2e.seeing.world import CLOSED, World
from tests.support import manifests as m
from tests.support.access import SYSTEM, Objects, Sync
from tests.support.charts import chart, chart_files, within
from tests.support.controlling import fetch_now, reconcile_once
from tests.support.dashboard import dashboard, fetch
from tests.support.git_servers import https_server
from tests.support.network import edited_kubeconfig
from tests.support.product import COMMAND, Driftmend
from tests.support.proxy import Proxy, refuse
from tests.support.repo import Repo
from tests.support.waiting import eventually

OURS, THEIRS = "team-a", "team-b"
THEIR_WORDS = (THEIRS, "their-", ":missing")


class Served(NamedTuple):
    address: str
    proxy: Proxy
    driftmend: Driftmend


@pytest.fixture(scope="module")
def served(world: World, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Served]:
    cluster, folder = world.cluster, tmp_path_factory.mktemp("own")
    system = Objects(cluster, SYSTEM)
    for name in (OURS, THEIRS):
        system.create(m.namespace_named(name))
    system.create(m.manifest("v1", "ServiceAccount", "onlooker", None))
    for subject in (f"{SYSTEM}:onlooker", f"{OURS}:default"):
        role = ("--clusterrole=cluster-admin", f"--serviceaccount={subject}")
        cluster.kubectl("create", "clusterrolebinding", subject, *role)
    user = {"token": system.kubectl("create", "token", "onlooker").strip()}
    with Proxy(cluster.sandbox) as proxy:
        config = edited_kubeconfig(cluster.kubeconfig, folder / "kc", server=proxy.url, user=user)
        with dashboard(driftmend := Driftmend(config, folder), "-n", OURS) as address:
            yield Served(address, proxy, driftmend)


@pytest.fixture
def page(browser: Browser, served: Served) -> Iterator[Page]:
    with browser.new_context(base_url=served.address) as context:
        yield context.new_page()


def teams(name: str, size: int, value: str) -> dict[str, object]:
    return {
        "a.yaml": m.memcached(name, OURS, size=size),
        "b.yaml": m.configmap(f"their-{name}", THEIRS, key=value),
        "c.yaml": m.module(f"their-{name}", THEIRS, image=m.MISSING_IMAGE),
    }


def assert_only_ours(served: Served, kind: str, name: str) -> None:
    for path in ("/api/owners", f"/api/owner?kind={kind}&namespace={OURS}&name={name}"):
        status, text, _ = fetch(served.address + path)
        assert (status, name in text) == (200, True)
        assert not [word for word in THEIR_WORDS if word in text], text


def test_a_shared_gitsync_tells_only_of_this_namespace(
    page: Page, served: Served, world: World, repo: Repo
):
    repo.commit(teams("cache", 1, "their-old"))
    (shared := Sync(world.cluster, repo, "shared")).create()
    shared.until("Degraded")
    shared.configure(windows=CLOSED)
    repo.commit(teams("cache", 2, "their-new"))
    assert "their-new" in fetch_now(shared)["Synced"]["message"]

    page.goto(f"/#/memcached/{OURS}/cache")
    cells = page.get_by_role("table", name="Held changes").get_by_role("cell")
    expect(cells).to_have_text([f"Memcached {OURS}/cache", "spec.size", "1", "2"])
    expect(page.get_by_role("region", name="Why")).to_contain_text("trigger --force gitsync/shared")
    expect(page.get_by_role("region", name="Tree")).not_to_contain_text("Degraded")
    expect(page.get_by_role("link", name="shared")).to_have_count(0)
    assert_only_ours(served, "memcached", "cache")
    text = world.driftmend("status", "memcached/cache", "-n", OURS, "-o", "json").stdout
    assert json.loads(text)["pending"][0]["revision"] == repo.head
    assert not [word for word in (*THEIR_WORDS, "ImagePullBackOff") if word in text]


def test_so_does_a_gitsync_of_this_namespace_that_reaches_beyond_it(
    page: Page, served: Served, world: World, repo: Repo
):
    here = world.within(OURS)
    repo.commit(teams("queue", 1, "their-old"))
    with https_server(repo, None, tls=False) as server:
        wide = m.gitsync("wide", server.url, defaultNamespace=OURS)
        here.create(wide | {"metadata": {"name": "wide"}})
        here.until("GitSync", "wide", "Degraded", "True", "ImagePullBackOff")
        here.patch("GitSync", "wide", {"spec": {"windows": CLOSED}})
        repo.commit(teams("queue", 2, "their-new"))
        assert "their-new" in reconcile_once(here, "GitSync", "wide")["Synced"]["message"]
    page.goto(f"/#/gitsync/{OURS}/wide")
    cells = page.get_by_role("table", name="Held changes").get_by_role("cell")
    expect(cells).to_have_text([f"Memcached {OURS}/queue", "spec.size", "1", "2"])
    assert_only_ours(served, "gitsync", "wide")


@pytest.mark.parametrize(("name", "target"), [("far", THEIRS), ("near", OURS)])
def test_and_one_that_does_so_through_a_chart(
    served: Served, world: World, repo: Repo, name: str, target: str
):
    here = world.within(OURS)
    whose = "their" if target == THEIRS else "our"
    absent = f"{whose}-login"
    web = m.deployment(f"{whose}-web", container={"envFrom": [{"secretRef": {"name": absent}}]})
    with https_server(repo, None, tls=False) as server:
        release = chart(name, OURS, repo=server.url, path="chart", targetNamespace=target)
        repo.commit(within("chart", chart_files(web=web)) | {"top/chart.yaml": release})
        sync = m.gitsync(name, server.url, path="top", defaultNamespace=OURS)
        here.create(sync | {"metadata": {"name": name}})
        here.until("GitSync", name, "Degraded", "True", "CreateContainerConfigError")
        eventually(lambda: absent in str(here.events(name)))
        if target == THEIRS:
            eventually(lambda: f"see `driftmend why chart/{name}" in fetch_text(served, "owners"))
            assert_only_ours(served, "gitsync", name)
            assert_only_ours(served, "chart", name)
        else:
            text = fetch_text(served, f"owner?kind=gitsync&namespace={OURS}&name={name}")
            assert absent in str(json.loads(text)["conditions"])


def fetch_text(served: Served, path: str) -> str:
    return fetch(f"{served.address}/api/{path}")[1]


@contextmanager
def watching(driftmend: Driftmend, owner: str) -> Iterator[Iterator[list[str]]]:
    """The notes of each document that `status --watch` prints after its first."""
    command, env = [*COMMAND, "status", owner, "-w", "-o", "json"], os.environ | driftmend.env
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline()
            yield (json.loads(line)["notes"] for line in process.stdout)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_the_header_is_live_only_while_the_cluster_answers(page: Page, served: Served):
    header, proxy = page.get_by_role("banner"), served.proxy
    page.goto("/")
    expect(header).to_contain_text("Live")
    with (
        watching(served.driftmend, "gitsync/shop") as notes,
        proxy.stalled(lambda call: not call.is_watch, times=math.inf),  # the watches stay open
    ):
        expect(header).to_contain_text("Out of date: the cluster does not answer")
        assert ["this may be out of date: the cluster does not answer"] in notes
    proxy.on(lambda _: True, refuse(401), times=math.inf)
    expect(header).to_contain_text("did not accept our credentials")
    proxy.rules.clear()
    proxy.go_down()
    expect(header).to_contain_text("Out of date: cannot reach the cluster")
    proxy.come_up()
    expect(header).to_contain_text("Live")


def test_and_only_while_driftmend_itself_answers(page: Page):
    header = page.get_by_role("banner")
    page.clock.install()
    page.goto("/")
    expect(header).to_contain_text("Live")
    page.route("**/api/**", lambda route: route.fulfill(status=401, body="It needs its token."))
    expect(header).to_contain_text("Out of date: It needs its token.")
    expect(page.get_by_role("searchbox")).to_be_visible()
    page.unroute_all()
    expect(header).to_contain_text("Live")

    hanging = []
    page.route("**/api/**", lambda route: hanging.append(route))
    eventually(lambda: page.title() and hanging)  # routes are served only during a call
    page.clock.run_for(6000)
    assert "Out of date" in header.inner_text()
