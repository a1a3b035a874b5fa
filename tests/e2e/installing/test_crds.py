"""`driftmend install`, and what the other commands say when it is needed."""

import pytest

from driftmend.install import server_version
from tests.support.access import SYSTEM, Objects
from tests.support.cluster import SERVER_VERSION, fresh_cluster
from tests.support.manifests import memcached
from tests.support.product import Driftmend
from tests.support.waiting import eventually

CRD = ("CustomResourceDefinition", "memcacheds.cache.example.com")


@pytest.fixture
def bare(servers):
    with fresh_cluster(controllers=False) as running:
        yield running


def test_missing_or_damaged_crds_are_named_and_install_mends_them(bare, repo, tmp_path):
    driftmend, here = Driftmend(bare.daemon_kubeconfig, tmp_path), Objects(bare, "default")
    for command in (["sync"], ["run", "--listen", "127.0.0.1:0"]):
        (error,) = driftmend(*command, code=1).errors
        assert "no CRD" in error
        assert "driftmend install" in error

    repo.commit({"c.yaml": memcached("carts")})
    driftmend("install", "--repo", repo.url)
    assert Objects(bare, SYSTEM).get("GitSync", "default")["spec"]["repo"] == repo.url
    with bare.audit() as log:
        again = driftmend("install", "--repo", repo.url)
    assert log.writes == []
    assert {line.split()[-1] for line in again.stdout.splitlines()} == {"unchanged"}

    with driftmend.running("--schedule", "@every 200ms") as daemon:
        here.until("Memcached", "carts", "Synced")
        versions = here.get(*CRD)["spec"]["versions"]
        del versions[0]["subresources"]
        here.patch(*CRD, {"spec": {"versions": versions}})
        eventually(lambda: here.find("Memcached", "carts/status") is None)
        here.patch("Memcached", "carts", {"spec": {"memoryLimitMB": 128}})
        assert "no status subresource" in daemon.wait_for("pass failed")["cause"]

        error = driftmend("sync", code=1).error
        assert "Memcached has no status subresource" in error
        assert "driftmend install" in error
        driftmend("install")
        here.until("Memcached", "carts", "Synced")

        here.delete(*CRD)
        eventually(lambda: here.find(*CRD) is None)
        eventually(lambda: "Memcached" in daemon.get("/readyz")[1], 15)
        driftmend("install")
        here.create(memcached("later"))
        here.until("Memcached", "later", "Synced")


def test_install_warns_in_one_line_about_an_old_cluster_and_goes_on(cluster, invoke, monkeypatch):
    monkeypatch.setattr(server_version, "OLDEST_KUBERNETES", "1.99.0")
    done = invoke("install", "--kubeconfig", str(cluster.daemon_kubeconfig))
    [line] = done.stderr.splitlines()
    assert f"Kubernetes v{SERVER_VERSION}, but driftmend supports 1.99 and later" in line
    assert (done.exit_code, "gitsyncs" in done.stdout) == (0, True)
