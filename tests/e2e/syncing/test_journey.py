"""From a commit to Deployments with a true status."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.access import Objects, conditions
from tests.support.manifests import (
    IMAGE,
    MISSING_IMAGE,
    annotated,
    configmap,
    crd,
    deployment,
    gitsync,
    manifest,
    memcached,
    module,
    namespace_named,
)
from tests.support.settling import assert_at_rest, writes
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

KUBEBUILDER_SAMPLE = """\
apiVersion: cache.example.com/v1alpha1
kind: Memcached
metadata:
  name: memcached-sample
spec:
  size: 1
"""
PORTS = [{"name": "http", "containerPort": 8080}]


def verdicts(owner):
    return {name: condition["status"] for name, condition in conditions(owner).items()}


def next_second():
    """Transition times hold whole seconds, so a wrong move within one would not show."""
    second = int(time.time())
    eventually(lambda: int(time.time()) > second)


def test_committed_resources_become_ready_only_once_their_pods_are(daemon, cluster, sync, here):
    cluster.pause_node(here.namespace)
    plain = [configmap("settings"), deployment("plain")]
    sync.push({"c.yaml": KUBEBUILDER_SAMPLE, "m.yaml": module("web", ports=PORTS), "p.yaml": plain})
    owners = [("Memcached", "memcached-sample"), ("Module", "web")]
    for owner in owners:
        here.until(*owner, "Synced")
        assert verdicts(here.get(*owner)) == {
            "Ready": "False",
            "Synced": "True",
            "Available": "False",
            "Progressing": "True",
            "Degraded": "False",
        }
    sync.until("Available", "False")

    cluster.resume_node(here.namespace)
    wait = ("wait", "--for=condition=Ready", "--timeout=60s")
    here.kubectl(*wait, "memcached/memcached-sample", "module/web")
    sync.system.kubectl(*wait, f"gitsync/{sync.name}")
    assert here.names("Deployment") == {"memcached-sample", "web", "plain"}
    assert here.names("Service") == {"memcached-sample", "web"}
    assert [here.get(*owner)["status"]["readyReplicas"] for owner in owners] == [1, 1]
    revisions = [sync.status[name] for name in ("fetchedRevision", "enforcedRevision", "revision")]
    assert revisions == [sync.repo.head] * 3
    row = here.kubectl("get", "memcached", "--no-headers").split()
    assert row[:5] == ["memcached-sample", "1", "1", "True", "Ready"]
    assert_at_rest(daemon, sync, runs=10)


def test_a_new_size_changes_that_deployment_and_no_other(daemon, cluster, sync, here):
    sync.push({"a.yaml": memcached("a", size=1), "b.yaml": [memcached("b"), module("web")]})
    assert_at_rest(daemon, sync, runs=1)
    before = conditions(here.get("Memcached", "a"))
    next_second()

    cluster.pause_node(here.namespace)
    with cluster.audit() as log:
        sync.push({"a.yaml": memcached("a", size=2)})
        here.until("Memcached", "a", "Progressing")
        cluster.resume_node(here.namespace)
        here.until("Memcached", "a")
    assert here.get("Deployment", "a")["spec"]["replicas"] == 2
    written = [w for w in writes(log) if w.subresource != "status" and w.resource != "events"]
    assert [(w.resource, w.name) for w in written] == [("memcacheds", "a"), ("deployments", "a")]
    assert {w.name for w in log.writes if w.subresource == "status"} == {"a", sync.name}

    owner = here.get("Memcached", "a")
    after = conditions(owner)
    assert owner["status"]["observedGeneration"] == owner["metadata"]["generation"] == 2
    assert {condition["observedGeneration"] for condition in after.values()} == {2}
    since = "lastTransitionTime"
    moved = {name for name in after if after[name][since] != before[name][since]}
    # Whether one ready pod of two is the minimum is the Deployment's decision.
    assert moved - {"Available"} == {"Ready", "Progressing"}


def test_a_module_without_replicas_in_git_can_be_scaled(daemon, sync, here):
    sync.push({"m.yaml": module("web"), "other.yaml": [module("web-2"), memcached("cache")]})
    sync.until()
    assert here.get("Module", "web/scale")["spec"]["replicas"] == 1
    here.kubectl("scale", "module/web", "--replicas=3")
    here.until("Module", "web")
    scale = here.get("Module", "web/scale")
    assert scale["spec"]["replicas"] == scale["status"]["replicas"] == 3
    pods = here.all("Pod", scale["status"]["selector"])
    assert [pod["metadata"]["name"].rsplit("-", 2)[0] for pod in pods] == ["web"] * 3

    sync.push({"m.yaml": module("web", args=["--new"])})
    assert_at_rest(daemon, sync)
    assert here.get("Deployment", "web")["spec"]["replicas"] == 3


def test_a_module_scaled_to_zero_is_ready(sync, here):
    sync.push({"m.yaml": module("web", replicas=0)})
    sync.until()
    assert here.get("Module", "web/scale")["status"]["replicas"] == 0


def test_status_converges_beside_a_second_writer_whose_condition_survives(cluster, here):
    here.create(memcached("carts"))
    stop = threading.Event()

    def meddle():
        stored = 0
        while not stop.is_set() or not stored:
            owner = here.patch("Memcached", "carts", {"metadata": {"labels": {"n": str(stored)}}})
            known = conditions(owner)
            assert not stored or known["Audited"]["message"] == str(stored - 1)
            known["Audited"] = {
                "type": "Audited",
                "status": "True",
                "reason": "Checked",
                "message": str(stored),
                "lastTransitionTime": "2020-01-01T00:00:00Z",
            }
            version = {"resourceVersion": owner["metadata"]["resourceVersion"]}
            patch = {"metadata": version, "status": {"conditions": list(known.values())}}
            code, answer = cluster.request("PATCH", here.path("Memcached", "carts/status"), patch)
            assert code in (200, 409), answer
            stored += code == 200
        return stored

    with ThreadPoolExecutor() as pool:
        meddler = pool.submit(meddle)
        try:
            for size in (2, 3, 1):
                here.patch("Memcached", "carts", {"spec": {"size": size}})
                here.until("Memcached", "carts")
                assert here.get("Memcached", "carts")["status"]["readyReplicas"] == size
        finally:
            stop.set()
    audited = conditions(here.get("Memcached", "carts"))["Audited"]
    assert audited["message"] == str(meddler.result() - 1)
    assert audited["lastTransitionTime"] == "2020-01-01T00:00:00Z"


def test_a_failed_rollout_is_degraded_until_its_cause_is_gone(daemon, sync, here):
    sync.push({"m.yaml": module("web")})
    sync.until()
    sync.push({"m.yaml": module("web", image=MISSING_IMAGE)})
    degraded = here.until("Module", "web", "Degraded")
    assert f"Deployment {here.namespace}/web" in degraded["message"]
    assert "ImagePullBackOff" in degraded["message"]
    found = verdicts(here.get("Module", "web"))
    assert (found["Ready"], found["Synced"], found["Available"]) == ("False", "True", "True")
    assert "ImagePullBackOff" in sync.until("Degraded")["message"]
    warning = eventually(lambda: [e for e in here.events("web") if e["type"] == "Warning"])
    assert ["ImagePullBackOff" in event["message"] for event in warning] == [True]

    sync.push({"m.yaml": module("web", image=IMAGE)})
    assert_at_rest(daemon, sync)
    assert verdicts(here.get("Module", "web"))["Degraded"] == "False"
    last = here.events("web")[-1]
    assert (last["type"], last["reason"]) == ("Normal", "Ready")
    assert "ImagePullBackOff" in here.kubectl("describe", "module/web")


def test_a_plain_deployment_that_cannot_start_degrades_its_gitsync(sync):
    sync.push({"d.yaml": deployment("web", container={"image": MISSING_IMAGE})})
    assert "ImagePullBackOff" in sync.until("Degraded")["message"]
    sync.push({"d.yaml": deployment("web")})
    sync.until()


def test_pods_that_a_quota_refuses_degrade_the_owner_until_the_quota_goes(here):
    here.create(manifest("v1", "ResourceQuota", "none", None, spec={"hard": {"pods": "0"}}))
    eventually(lambda: here.get("ResourceQuota", "none")["status"].get("used"))
    here.create(module("web"))
    assert "exceeded quota" in here.until("Module", "web", "Degraded")["message"]
    here.delete("ResourceQuota", "none")
    here.until("Module", "web")


def test_somebody_elses_deployment_is_left_alone_until_it_is_gone(sync, here):
    theirs = here.create(deployment("carts"))
    sync.push({"c.yaml": memcached("carts")})
    refusal = here.until("Memcached", "carts", "Synced", "False", "OwnedByOther")
    assert f"Deployment {here.namespace}/carts" in refusal["message"]
    sync.until("Ready", "False")
    now = here.get("Deployment", "carts")
    assert now["spec"] == theirs["spec"]
    assert not {"ownerReferences", "labels"} & now["metadata"].keys()

    here.delete("Deployment", "carts")
    sync.until()


def test_two_kinds_with_one_name_do_not_fight_over_a_deployment(daemon, cluster, here):
    here.create(memcached("web"))
    here.until("Memcached", "web")
    here.create(annotated(module("web"), adopt="true"))
    refusal = here.until("Module", "web", "Synced", "False", "OwnedByOther")
    assert f"Memcached {here.namespace}/web" in refusal["message"]
    daemon.scheduled_runs(2)
    with cluster.audit() as log:
        daemon.scheduled_runs(3)
    assert writes(log) == []
    assert here.get("Deployment", "web")["metadata"]["generation"] == 1


def test_namespaces_and_crds_come_before_what_needs_them(daemon, cluster, sync, here):
    fresh, group = f"{here.namespace}-new", f"{here.namespace}.example.com"
    widget = manifest(f"{group}/v1", "Widget", "one", fresh, spec={"teeth": 3})
    files = {"a.yaml": [widget, memcached("carts", fresh)], "z.yaml": namespace_named(fresh)}
    with cluster.audit() as log:
        sync.push(files | {"y.yaml": crd(group, "Widget")})
    assert [write for write in log.writes if write.code >= 400 and write.code != 409] == []
    assert Objects(cluster, fresh).get(f"{group}/v1/Widget", "one")["spec"] == {"teeth": 3}
    assert_at_rest(daemon, sync)


def test_an_object_whose_crd_comes_later_is_applied_then(sync, here):
    group = f"{here.namespace}.example.com"
    files = {"w.yaml": manifest(f"{group}/v1", "Widget", "one", None), "c.yaml": configmap("c")}
    message = sync.push_failing(files, "ApplyFailed")
    assert message.startswith("w.yaml:2: ")
    assert "no kind Widget" in message
    assert here.find("ConfigMap", "c")
    here.create(crd(group, "Widget"))
    sync.until()
    assert here.find(f"{group}/v1/Widget", "one")


def test_a_cluster_scoped_kind_whose_crd_comes_later_is_applied_then(daemon, sync, here):
    group = f"{here.namespace}.example.com"
    sync.push_failing({"w.yaml": manifest(f"{group}/v1", "Widget", "one", None)}, "ApplyFailed")
    definition = crd(group, "Widget")
    definition["spec"]["scope"] = "Cluster"
    here.create(definition)
    assert_at_rest(daemon, sync)
    assert here.find(f"{group}/v1/Widget", "one")


def test_names_too_long_for_a_label_or_a_service_work_and_stay_apart(sync, here):
    names = ["a" * 70 + ".one", "a" * 70 + ".two"]
    sync.push({"long.yaml": [memcached(name) for name in names]})
    sync.until()
    assert len(here.names("Service")) == 2
    for name in names:
        assert len(here.all("Pod", here.get("Memcached", name)["status"]["selector"])) == 1


def test_a_bad_schedule_is_reported_and_loses_nothing(sync, here):
    sync.push({"c.yaml": configmap("c")})
    sync.configure(schedule="61 * * * *")
    assert "61 * * * *" in sync.until("Synced", "False")["message"]
    here.delete("ConfigMap", "c")
    eventually(lambda: here.find("ConfigMap", "c"))
    sync.push({"d.yaml": configmap("d")}, schedule="@every 200ms")


def test_a_gitsync_can_apply_another(sync, here):
    inner = gitsync(f"{sync.name}-apps", sync.repo.url, path="apps", defaultNamespace=sync.name)
    sync.push({"top/apps.yaml": inner, "apps/c.yaml": memcached("carts")}, path="top")
    sync.until()
    assert verdicts(here.get("Memcached", "carts"))["Ready"] == "True"


def test_a_gitsync_that_applies_itself_becomes_ready(daemon, sync):
    own = gitsync(sync.name, sync.repo.url, defaultNamespace=sync.name, schedule="@every 200ms")
    sync.push({"self.yaml": own, "c.yaml": memcached("carts")})
    assert_at_rest(daemon, sync)
    sync.push({"self.yaml": None})
    assert_at_rest(daemon, sync)
