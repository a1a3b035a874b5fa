"""A daemon that is newer than the cluster's CRDs, because nobody has run `install` yet."""

import pytest

from tests.e2e.upgrade.backup import FORMATS
from tests.support.access import SYSTEM, Objects, Sync
from tests.support.chart_servers import chart_repository
from tests.support.charts import Installed, chart_files
from tests.support.controlling import assert_corrects_drift, value
from tests.support.manifests import annotated, configmap, job
from tests.support.settling import assert_silent
from tests.support.waiting import eventually

OUTDATED = "the CRD is out of date"


@pytest.fixture
def backup():
    return FORMATS / "1"


def test_it_keeps_serving_and_says_what_install_would_add(cluster, driftmend, repo):
    shop, sync = Objects(cluster, "shop"), Sync(cluster, repo, "shop")
    system = Objects(cluster, SYSTEM)

    said = driftmend("sync", code=1).stderr  # 1, for the held prune and the invalid commit
    assert OUTDATED in said
    assert "status.pending" in said

    with driftmend.running("--schedule", "@every 300ms") as daemon:
        sync.push({"shop/settings.yaml": configmap("settings", key="three")})
        assert value(shop) == "three"
        assert_corrects_drift(shop, "three")
        for name in ("root", "pages", "legacy", "broken"):
            eventually(lambda n=name: fetched(system, n) == repo.head)
        assert_silent(daemon, sync)

        warnings = daemon.log(OUTDATED, level="warning")
        assert sorted(each["kind"] for each in warnings) == ["GitSync", "Memcached", "Module"]
        for warning in warnings:
            assert {"status.pending", "status.problems"} <= set(warning["missing"].split(", "))
            assert "driftmend install" in warning["hint"]

        hook = annotated(job("hook"), hook="pre")
        assert "driftmend install" in sync.push_failing({"shop/hook.yaml": hook}, "ApplyFailed")
        assert not shop.find("Job", "hook")

        driftmend("install")
        eventually(lambda: shop.find("Job", "hook"))
        with chart_repository() as served:
            served.publish(chart_files(settings=configmap("charted")))
            (app := Installed(shop)).create(repo=served.url, chart="app", version="1.0.0")
            app.until()
        sync.until("Synced")
        eventually(lambda: system.get("GitSync", "broken")["status"].get("problems"))
        eventually(lambda: system.get("GitSync", "pages")["status"].get("pending"))
        eventually(lambda: shop.get("Memcached", "frozen")["status"].get("pending"))
        eventually(lambda: shop.get("Module", "web")["status"].get("advisories"))
        assert_silent(daemon, sync)
    assert len(daemon.log(OUTDATED)) == len(warnings)


def fetched(system, name):
    return system.get("GitSync", name)["status"]["fetchedRevision"]
