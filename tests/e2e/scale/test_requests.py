"""What drift and unready workloads cost in requests."""

import math

from driftmend.core.objects.annotations import SUSPEND
from tests.support.access import Sync, conditions
from tests.support.manifests import MISSING_IMAGE, configmap, deployment, memcached
from tests.support.proxy import refuse
from tests.support.replica import Replica
from tests.support.repo import Repo
from tests.support.waiting import eventually

BROKEN = 12


def is_pod_list(call):
    return call.path.endswith("/pods")


def told_of_images(sync):
    return [each["reason"] for each in sync.status.get("problems", ())].count("ImagePullBackOff")


def test_drift_that_our_fields_prove_needs_no_dry_run_unless_it_is_refused(here, tmp_path):
    def undone():
        before = len(replica.proxy.calls)
        here.patch("Service", "it", {"spec": {"selector": {"a": "b"}}}, "kubectl-edit")
        eventually(lambda: "a" not in here.get("Service", "it")["spec"]["selector"])
        calls = [c for c in replica.proxy.calls[before:] if c.path.endswith("/it")]
        return [(c.method, "dryRun" in c.query) for c in calls]

    here.create(memcached("it"))
    with Replica(here.cluster, tmp_path) as replica:
        replica.start()
        here.until("Memcached", "it")
        assert undone() == [("GET", False), ("PATCH", False)]
        corrected = eventually(
            lambda: [e for e in here.events("it") if e["reason"] == "DriftMended"]
        )
        assert "changed by kubectl-edit" in corrected[0]["message"]

        replica.proxy.on(lambda call: call.is_write and "/services/" in call.path, refuse(422))
        assert ("PATCH", True) in undone()


def test_an_edit_that_outruns_its_suspension_is_not_undone(here, tmp_path):
    here.create(memcached("it"))
    with Replica(here.cluster, tmp_path) as replica:
        replica.start()
        here.until("Memcached", "it")
        assert replica.proxy.spoil_watches("half-open", {"memcacheds"})
        here.patch("Memcached", "it", {"metadata": {"annotations": {SUSPEND: "incident"}}})
        here.patch("Service", "it", {"spec": {"selector": {"a": "b"}}}, "kubectl-edit")
        here.until("Memcached", "it", "Synced", "False", "Suspended")
        assert "a" in here.get("Service", "it")["spec"]["selector"]


def test_pods_are_listed_once_for_a_namespace_and_hold_up_no_correction(here, tmp_path):
    sync = Sync(here.cluster, Repo(tmp_path / "repo"), here.namespace)
    files = {"settings.yaml": configmap("settings", key="git")}
    for number in range(BROKEN):
        files[f"{number}.yaml"] = deployment(f"web-{number}", container={"image": MISSING_IMAGE})
    with Replica(here.cluster, tmp_path, "--lease-duration", "3s") as replica:
        replica.start()
        sync.push(files)
        eventually(lambda: told_of_images(sync) == BROKEN)
        replica.stop()
        failing = conditions(sync.live)["Degraded"]

        with replica.proxy.stalled(is_pod_list, times=math.inf) as stalled:
            replica.start()
            eventually(lambda: stalled.hits)
            here.patch("ConfigMap", "settings", {"data": {"key": "by hand"}}, "kubectl-edit")
            eventually(lambda: here.get("ConfigMap", "settings")["data"]["key"] == "git")
            eventually(
                lambda: "DriftMended" in [e["reason"] for e in sync.system.events(sync.name)]
            )
            assert [call.query["labelSelector"] for call in stalled.hits] == [""]
            assert conditions(sync.live)["Degraded"] == failing
        eventually(lambda: 'condition="Degraded"' in replica.daemon.get("/metrics")[1])
        assert conditions(sync.live)["Degraded"] == failing
