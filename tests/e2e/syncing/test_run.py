"""`driftmend run`: schedules, restarts, outages, probes and flags."""

import shutil
import socket
from datetime import datetime

from tests.support.access import conditions
from tests.support.manifests import configmap, deployment, manifest, memcached, module, service
from tests.support.network import Relay, edited_kubeconfig
from tests.support.settling import assert_at_rest, writes
from tests.support.waiting import eventually

OFTEN = ("--schedule", "@every 200ms")
SELDOM = ("--schedule", "@every 24h")
RBAC = "rbac.authorization.k8s.io/v1"


def value_of(here, name):
    found = here.find("ConfigMap", name)
    return found and found["data"]["key"]


def test_ten_idle_scheduled_runs_and_a_restart_write_nothing(cluster, driftmend, sync, here):
    limited = deployment("plain", container={"resources": {"limits": {"cpu": 0.5}}})
    sync.repo.commit({"a.yaml": [memcached("carts"), module("web"), limited, service("plain")]})
    flags = ("--repo", sync.repo.url, "--name", sync.name, "--default-namespace", here.namespace)
    with driftmend.running(*flags, *OFTEN) as daemon:
        assert_at_rest(daemon, sync, runs=10)
        assert "lastCheckedTime" not in sync.status
    shutil.rmtree(driftmend.git_cache)  # as in a new pod
    with cluster.audit() as log, driftmend.running(*flags, *OFTEN) as daemon:
        daemon.scheduled_runs(10)
        assert driftmend.git_cache.exists()
    assert log.requests
    assert writes(log) == []


def test_a_restart_is_not_a_scheduled_run(driftmend, sync, here):
    enforced = sync.repo.commit({"c.yaml": configmap("c", key="night")})
    sync.create(schedule="@every 24h")
    driftmend("sync")
    sync.repo.commit({"c.yaml": configmap("c", key="noon")})
    shutil.rmtree(driftmend.git_cache)
    here.delete("ConfigMap", "c")
    with driftmend.running(*OFTEN) as daemon:
        eventually(lambda: value_of(here, "c"))
        daemon.scheduled_runs(5)
        assert value_of(here, "c") == "night"
        assert sync.status["fetchedRevision"] == enforced

        sync.configure(timezone="Europe/Berlin")
        sync.until()
        assert value_of(here, "c") == "noon"


def test_without_watches_drift_is_corrected_on_the_next_scheduled_run(
    cluster, driftmend, sync, here
):
    sync.repo.commit({"a.yaml": [module("web"), memcached("carts"), configmap("c")]})
    sync.create()

    def edit():
        here.kubectl("scale", "deployment/web", "--replicas=2")
        here.kubectl("set", "env", "deployment/web", "DEBUG=1")
        here.patch("ConfigMap", "c", {"data": {"key": "edited"}}, "kubectl-edit")
        here.delete("Deployment", "carts")

    with cluster.audit() as log, driftmend.running("--no-watch", *OFTEN) as daemon:
        assert_at_rest(daemon, sync)
        before = here.get("Deployment", "web")["spec"]
        edit()
        eventually(lambda: here.get("Deployment", "web")["spec"] == before)
        eventually(lambda: here.find("Deployment", "carts") and value_of(here, "c") == "value")
        sync.push({"new.yaml": memcached("new")})
        sync.until()
    assert "watch" not in {request.verb for request in log.requests}

    here.delete("ConfigMap", "c")
    with driftmend.running(*SELDOM, env={"DRIFTMEND_NO_WATCH": "1"}):
        eventually(lambda: value_of(here, "c"))
        edit()
        eventually(lambda: here.get("Deployment", "web")["status"].get("updatedReplicas") == 2)
        assert value_of(here, "c") == "edited"
        assert here.find("Deployment", "carts") is None


def test_drift_is_corrected_while_git_is_down_or_hangs(driftmend, sync, here, tmp_path):
    with driftmend.running(*OFTEN), socket.create_server(("127.0.0.1", 0)) as silent:
        sync.push({"c.yaml": configmap("c")})
        away = sync.repo.path.rename(tmp_path / "away")
        sync.until("Synced", "False", "SourceUnavailable")
        here.delete("ConfigMap", "c")
        eventually(lambda: value_of(here, "c"))
        away.rename(sync.repo.path)

        # SIGTERM must end the daemon even though this fetch never does.
        url = f"git://127.0.0.1:{silent.getsockname()[1]}/a.git"
        sync.system.create(
            manifest("driftmend.dev/v1alpha1", "GitSync", "h", None, spec={"repo": url})
        )
        sync.push({"c.yaml": configmap("c", key="new")})


def test_a_crash_in_the_middle_of_a_commit_leaves_nothing_untracked(driftmend, sync, here):
    sync.repo.commit(
        {"a.yaml": service("stays"), "c.yaml": [configmap(f"c{n}") for n in range(200)]}
    )
    sync.create(prune={"maxPercent": 100})
    with driftmend.running(*SELDOM) as daemon:
        daemon.wait_for("fetched")
        eventually(lambda: here.find("ConfigMap", "c0"))
        daemon.kill()
    sync.repo.commit({"c.yaml": None})
    driftmend("sync")
    assert here.names("ConfigMap") == set()
    assert here.names("Service") == {"stays"}


def test_an_outage_of_the_cluster_shows_in_readyz_and_is_survived(
    cluster, driftmend, sync, here, tmp_path
):
    with Relay(cluster.sandbox.server) as relay:
        config = edited_kubeconfig(cluster.daemon_kubeconfig, tmp_path / "config", server=relay.url)
        with driftmend.running("--kubeconfig", config, *OFTEN) as daemon:
            sync.push({"a.yaml": [configmap("a"), memcached("carts")]})
            sync.until()
            assert daemon.get("/readyz") == (200, "ok\n")

            relay.cut.set()
            eventually(lambda: daemon.get("/readyz")[0] == 503)
            assert "cannot reach the cluster" in daemon.get("/readyz")[1]
            assert daemon.get("/healthz") == (200, "ok\n")
            here.delete("Deployment", "carts")
            sync.repo.commit({"b.yaml": configmap("b")})
            daemon.wait_for("pass failed")

            relay.cut.clear()
            eventually(lambda: here.find("Deployment", "carts"))
            eventually(lambda: daemon.get("/readyz")[0] == 200)
            assert_at_rest(daemon, sync)


def test_a_failed_status_write_is_logged_retried_and_fails_sync(cluster, driftmend, here):
    def rule(resources, *verbs):
        return {"apiGroups": ["*"], "resources": resources, "verbs": list(verbs)}

    name = here.namespace
    rules = [
        rule(["*"], "get", "list", "watch"),
        rule(["deployments", "services", "events", "leases"], "*"),
    ]
    role = {"apiGroup": RBAC.partition("/")[0], "kind": "ClusterRole", "name": name}
    subjects = [{"kind": "User", "name": name}]
    here.create(manifest(RBAC, "ClusterRole", name, None, rules=rules))
    here.create(manifest(RBAC, "ClusterRoleBinding", name, None, roleRef=role, subjects=subjects))
    here.create(memcached("carts"))
    limited = ("--kubeconfig", cluster.user_kubeconfig(name))

    with cluster.audit() as log:
        (error,) = driftmend("sync", *limited, code=1).errors
    assert f"Memcached {name}/carts: cannot write the status" in error
    assert "memcacheds/status" in error
    assert len([write for write in log.writes if write.code == 403]) > 1
    assert here.find("Deployment", "carts")

    with driftmend.running(*limited, *SELDOM) as daemon:
        assert "forbidden" in daemon.wait_for("pass failed", level="error")["cause"]
        here.patch("ClusterRole", name, {"rules": [*rules, rule(["memcacheds/status"], "patch")]})
        here.until("Memcached", "carts")


def test_a_heartbeat_moves_only_the_last_checked_time_and_no_more_often_than_asked(driftmend, here):
    here.create(memcached("carts"))
    with driftmend.running("--status-heartbeat", "2s", *OFTEN):
        here.until("Memcached", "carts")
        first = here.get("Memcached", "carts")
        beats = set()

        def has_beaten_twice():
            beats.add(here.get("Memcached", "carts")["status"]["lastCheckedTime"])
            return len(beats) == 3

        eventually(has_beaten_twice)
    earlier, later = map(datetime.fromisoformat, sorted(beats)[1:])
    assert (later - earlier).total_seconds() >= 2
    assert conditions(here.get("Memcached", "carts")) == conditions(first)


def test_a_port_in_use_is_named(driftmend):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        error = driftmend("run", "--listen", address, code=1).error
    assert address in error
    assert "--listen" in error
