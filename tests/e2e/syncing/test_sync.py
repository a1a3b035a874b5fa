"""`driftmend sync`: what it writes, what it says, and how it exits."""

import json

from tests.support.access import SYSTEM, Objects, conditions
from tests.support.manifests import (
    MISSING_IMAGE,
    configmap,
    deployment,
    manifest,
    memcached,
    module,
    secret,
    service,
)
from tests.support.network import refusing_port

MEMCACHED = (
    "apiVersion: cache.example.com/v1alpha1\nkind: Memcached\nmetadata:\n  name: {}\nspec:\n"
)


def test_a_second_sync_writes_nothing(cluster, driftmend, repo, here):
    limited = deployment("plain", container={"resources": {"limits": {"cpu": "2000m"}}})
    objects = [memcached("carts"), module("web"), limited, service("plain"), secret("s", a="1")]
    repo.commit({"apps/all.yaml": objects, "other/c.yaml": configmap("unwanted")})
    flags = ("--repo", "repo", "--path", "apps", "--default-namespace", here.namespace)
    first = driftmend("sync", *flags, "--wait", "2m", cwd=repo.path.parent)
    assert f"+ Deployment {here.namespace}/carts created" in first.stdout.splitlines()
    assert first.stdout.endswith("3 of 3 owners Ready.\n")
    assert first.stderr == ""
    assert here.names("ConfigMap") == set()
    assert Objects(cluster, SYSTEM).get("GitSync", "default")["spec"]["repo"] == str(repo.path)

    with cluster.audit() as log:
        second = driftmend("sync", *flags, cwd=repo.path.parent)
    assert second.stdout == "Nothing changed. 3 of 3 owners Ready.\n"
    assert log.requests
    assert log.writes == []

    repo.commit({"README.md": "No manifest changes."})
    with cluster.audit() as log:
        driftmend("sync")
    assert {write.resource for write in log.writes} == {"gitsyncs", "events"}


def test_sync_waits_for_pods_only_when_told_to(cluster, driftmend, sync, here):
    cluster.pause_node(here.namespace)
    sync.repo.commit({"m.yaml": module("web")})
    sync.create()
    assert driftmend("sync").stdout.endswith("0 of 2 owners Ready.\n")
    late = driftmend("sync", "--wait", "1s", code=1)
    assert any(f"Module {here.namespace}/web is not Ready after 1s" in e for e in late.errors)

    cluster.resume_node(here.namespace)
    sync.repo.commit({"m.yaml": module("web", image=MISSING_IMAGE)})
    assert "ImagePullBackOff" in driftmend("sync", "--wait", "5s", code=1).stderr


def test_sync_corrects_drift_and_shows_the_change(driftmend, sync, here):
    sync.repo.commit({"a.yaml": [memcached("carts"), service("gone"), configmap("stray")]})
    sync.create()
    driftmend("sync")
    here.kubectl("scale", "deployment/carts", "--replicas=3")
    here.kubectl("label", "configmap/stray", "driftmend.dev/owner-")
    sync.repo.commit({"a.yaml": [memcached("carts"), configmap("stray")]})
    lines = driftmend("sync").stdout.splitlines()
    assert "    spec.replicas: 3 -> 1" in lines
    assert f"- Service {here.namespace}/gone deleted" in lines
    assert "driftmend.dev/owner" in here.get("ConfigMap", "stray")["metadata"]["labels"]


def test_bad_manifests_get_one_line_each_and_lose_nothing(cluster, driftmend, sync, here):
    sync.repo.commit({"big.yaml": memcached("big", size=2), "old.yaml": configmap("old")})
    sync.create()
    driftmend("sync", "--wait", "2m")
    sync.repo.commit(
        {
            "big.yaml": MEMCACHED.format("big") + "  size: 5\n",
            "typo.yaml": MEMCACHED.format("typo") + "  sise: 2\n",
            "plain.yaml": deployment("plain", replcas=2),
            "lost.yaml": configmap("lost", "no-such-namespace"),
            "number.yaml": manifest("v1", "ConfigMap", "number", None, data={"port": 80}),
            "old.yaml": None,
        }
    )
    result = driftmend("sync", code=1)
    assert len(result.errors) == len(result.stderr.splitlines())
    for place, cause in {
        "big.yaml:6": "spec.size is 5; it must be from 1 to 3",
        "typo.yaml:6": "sise",
        "plain.yaml:17": "spec.replcas is not a field of Deployment",
        "lost.yaml:": "no-such-namespace",
        "number.yaml:6": "must be a string",
    }.items():
        assert [cause in error for error in result.errors if place in error] == [True], result
    with cluster.audit() as log:
        assert driftmend("sync", code=1).stderr == result.stderr
    assert [write for write in log.writes if write.code < 300] == []

    sync.repo.commit({"big.yaml": MEMCACHED.format("big") + "\tsize: 2\n"})
    assert "big.yaml:6" in driftmend("sync", code=1).errors[0]
    assert here.names("ConfigMap") == {"old"}
    assert here.get("Deployment", "big")["spec"]["replicas"] == 2


def test_a_held_prune_exits_1(driftmend, sync, here):
    sync.repo.commit({"c.yaml": [configmap(f"c{number}") for number in range(8)]})
    sync.create()
    driftmend("sync")
    sync.repo.commit({"c.yaml": configmap("c0")})
    assert "7 of 8 children would be deleted" in driftmend("sync", code=1).error
    assert len(here.names("ConfigMap")) == 8


def test_without_git_the_cached_commit_is_enforced_and_else_no_child_is_touched(
    driftmend, sync, here, tmp_path
):
    sync.repo.commit({"a.yaml": [configmap("a"), configmap("b"), memcached("carts")]})
    sync.create()
    driftmend("sync")
    sync.repo.path.rename(tmp_path / "away")
    here.delete("ConfigMap", "a")
    assert str(sync.repo.path) in driftmend("sync", code=1).error
    assert here.names("ConfigMap") == {"a", "b"}

    here.delete("ConfigMap", "a")
    here.delete("Service", "carts")
    result = driftmend("sync", code=1, env={"XDG_CACHE_HOME": str(tmp_path / "empty")})
    assert conditions(sync.live)["Synced"]["reason"] == "SourceUnavailable"
    assert here.names("ConfigMap") == {"b"}
    assert here.names("Service") == {"carts"}
    assert str(sync.repo.path) in result.error


def test_an_unreachable_repository_is_named_without_its_password(cluster, driftmend):
    with refusing_port() as port:
        result = driftmend("sync", "--repo", f"http://me:hunter2@127.0.0.1:{port}/a.git", code=1)
    assert f"127.0.0.1:{port}/a.git" in result.error
    system = Objects(cluster, SYSTEM)
    stored = json.dumps([system.get("GitSync", "default")["status"], system.events("default")])
    assert "hunter2" not in result.stdout + result.stderr + stored
    assert "hunter2" not in system.kubectl("get", "gitsync")


def test_an_existing_gitsync_changes_only_with_reconfigure(driftmend, sync, here):
    first = sync.repo.commit({"apps/a.yaml": configmap("a", key="1")})
    sync.repo.git("tag", "v1")
    sync.repo.commit({"apps/a.yaml": configmap("a", key="2")})
    sync.create(path="apps", schedule="@daily")
    before = sync.live["spec"]
    refusal = driftmend("sync", "--name", sync.name, "--ref", "v1", code=1).error
    assert "--reconfigure" in refusal
    assert sync.live["spec"] == before

    flags = {"DRIFTMEND_NAME": sync.name, "DRIFTMEND_REF": "v1", "DRIFTMEND_RECONFIGURE": "true"}
    driftmend("sync", "--path", "./apps/", env=flags)
    assert sync.live["spec"] == before | {"ref": "v1"}
    assert sync.status["revision"] == first
    assert here.get("ConfigMap", "a")["data"] == {"key": "1"}

    assert "v9" in driftmend("sync", "--ref", "v9", env=flags, code=1).error
    assert here.get("ConfigMap", "a")["data"] == {"key": "1"}


def test_a_namespace_selects_the_owners_and_the_log_can_be_json(cluster, driftmend, here):
    other = Objects(cluster, cluster.new_namespace())
    other.create(memcached("carts"))
    here.create(memcached("carts"))
    here.create(deployment("taken"))
    here.create(module("taken"))
    result = driftmend("sync", "-n", here.namespace, "--log-format", "json", "-v", code=1)
    assert here.names("Deployment") == {"carts", "taken"}
    assert other.names("Deployment") == set()
    entries = [json.loads(line) for line in result.stderr.splitlines()]
    assert "info" in {entry["level"] for entry in entries}
    assert entries[-1]["level"] == "error"
    assert f"Deployment {here.namespace}/taken" in entries[-1]["event"]


def test_an_aggregated_api_that_is_down_stops_no_other_kind_but_stops_pruning(
    driftmend, sync, here
):
    sync.repo.commit({"old.yaml": configmap("old")})
    sync.create()
    driftmend("sync")
    group, kind = f"{here.namespace}.example.com", "apiregistration.k8s.io/v1/APIService"
    spec = {
        "group": group,
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": {"namespace": here.namespace, "name": "absent"},
    }
    here.create(manifest(*kind.rsplit("/", 1), f"v1.{group}", None, spec=spec))
    try:
        widget = manifest(f"{group}/v1", "Widget", "w", None)
        sync.repo.commit({"old.yaml": None, "new.yaml": [configmap("new"), widget]})
        assert group in driftmend("sync", code=1).errors[0]
    finally:
        here.delete(kind, f"v1.{group}")
    assert here.names("ConfigMap") == {"old", "new"}
