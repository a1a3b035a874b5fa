"""An owner is Ready only if its children work, whoever's kinds they are."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from driftmend.controller.clock import Clock
from driftmend.core.objects.live import Live
from driftmend.core.plan.judge import HealthRules
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target
from driftmend.reconcile.judge import judge_of
from tests.support.access import conditions
from tests.support.controlling import fetch_now, sibling
from tests.support.manifests import (
    IMAGE,
    MISSING_IMAGE,
    configmap,
    deployment,
    gitsync,
    manifest,
)
from tests.support.operated import GROUP, bucket, bucket_crd, report, stated, until_message
from tests.support.settling import assert_silent
from tests.support.shipped import bind
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

WAIT_FOR = "pulumi.com/waitFor"


def ready_commits(sync):
    return {entry["revision"] for entry in sync.status["history"] if entry.get("ready")}


def why(driftmend, sync):
    return " ".join(driftmend("why", f"gitsync/{sync.name}", code=None).stdout.split())


def workload(kind, name, image, **spec):
    return deployment(name, container={"image": image}, **spec) | {"kind": kind}


def test_a_commit_is_ready_only_once_the_controller_has_reported_on_that_generation(sync, here):
    first = sync.push({"crd.yaml": bucket_crd(), "a.yaml": bucket("logs", region="north")})
    assert fetch_now(sync)["Ready"]["status"] == "False"
    report(here, "logs", stated("Ready", "True", observedGeneration=1))
    sync.until()

    second = sync.push({"a.yaml": bucket("logs", region="nowhere")})
    assert "has not seen the change" in fetch_now(sync)["Ready"]["message"]
    assert ready_commits(sync) == {first}
    report(here, "logs", stated("Ready", "True", observedGeneration=2))
    sync.until()
    assert ready_commits(sync) == {first, second}


def test_a_failure_wins_and_reaches_the_owner_in_the_childs_words(daemon, driftmend, sync, here):
    sync.push({"crd.yaml": bucket_crd(), "a.yaml": bucket("logs")})
    report(here, "logs", stated("Ready", "True"), stated("Stalled", "True", "NoQuota", "9 of 9"))
    assert "NoQuota: 9 of 9" in sync.until("Degraded", "True", "NoQuota")["message"]

    report(here, "logs", stated("Accepted", "False", "UnknownClass", "no class gold"))
    assert until_message(sync, "UnknownClass: no class gold")["status"] == "False"
    report(here, "logs", phase="Failed", message="the region is closed")
    assert until_message(sync, "Failed: the region is closed")["status"] == "False"

    report(here, "logs", stated("Ready", "False", "Failed", "the name is taken"), phase=None)
    until_message(sync, "Failed: the name is taken")
    assert conditions(sync.live)["Degraded"]["status"] == "False"
    (problem,) = sync.status["problems"]
    assert (problem["reason"], problem["object"]["name"]) == ("Failed", "logs")
    assert_silent(daemon, sync)
    assert "Failed: the name is taken" in why(driftmend, sync)
    assert ready_commits(sync) == set()


def test_a_known_operators_kind_is_judged_by_its_own_api(sync, here):
    group = "gateway.networking.k8s.io"
    definition = bucket_crd()
    definition["metadata"] = {
        "name": f"httproutes.{group}",
        "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"},
    }
    definition["spec"] |= {"group": group, "names": {"kind": "HTTPRoute", "plural": "httproutes"}}
    edge = {"name": "edge"}
    route = manifest(f"{group}/v1", "HTTPRoute", "web", None, spec={"parentRefs": [edge]})
    sync.push({"all.yaml": [definition, route]})

    def answer(*stated):
        status = {"parents": [{"parentRef": edge, "conditions": stated}]}
        here.patch(f"{group}/v1/HTTPRoute", "web/status", {"status": status})

    answer(stated("Accepted", "True"), stated("ResolvedRefs", "False", "BackendNotFound", "no web"))
    assert until_message(sync, "BackendNotFound: no web")["status"] == "False"
    answer(stated("Accepted", "True"), stated("ResolvedRefs", "True"))
    sync.until()


def test_annotations_say_what_to_wait_for_and_what_not_to(sync, here):
    awaited = '["condition=Mirrored", "jsonpath={.status.zones[?(@.name==\'b\')].copies}=2"]'
    broken = deployment("extra", container={"image": MISSING_IMAGE})
    broken["metadata"]["annotations"] = {"pulumi.com/skipAwait": "true"}
    sync.push({"all.yaml": [bucket_crd(), bucket("logs", {WAIT_FOR: awaited}), broken]})
    report(here, "logs", stated("Ready", "True"))
    until_message(sync, "it waits for condition=Mirrored")
    report(here, "logs", stated("Mirrored", "True"), zones=[{"name": "b", "copies": 1}])
    until_message(sync, "it waits for jsonpath=")
    report(here, "logs", stated("Mirrored", "True"), zones=[{"name": "b", "copies": 2}])
    sync.until()

    text = "kind: ConfigMap\napiVersion: v1\nmetadata:\n  name: c\n  annotations:\n"
    told = sync.push_failing({"c.yaml": f"{text}    {WAIT_FOR}: Ready\n"}, "InvalidManifest")
    assert told.startswith(f"c.yaml:6: {WAIT_FOR}: ")


def test_a_gitsync_judges_a_kind_by_its_own_expressions(driftmend, sync, here):
    rule = {"group": GROUP, "kind": "Bucket", "ready": "status.stage == 'Bound'"}
    rule["failed"] = "status.stage == 'Gone'"
    sync.push({"crd.yaml": bucket_crd(), "a.yaml": bucket("logs")}, health=[rule])
    report(here, "logs", stated("Ready", "True"), stage="Gone", message="the disk broke")
    assert "the disk broke" in sync.until("Degraded", "True")["message"]
    assert f"Bucket {here.namespace}/logs is failing" in why(driftmend, sync)
    report(here, "logs", stated("Ready", "False"), stage="Bound")
    sync.until()

    sync.configure(health=[rule | {"ready": "status.stage = 'Bound'"}], progressDeadline="soon")
    told = sync.until("Synced", "False", "InvalidManifest")["message"]
    assert "spec.health[0].ready: line 1, column 14: " in told
    assert "spec.progressDeadline: 'soon' is not a duration" in told

    # The fault stops no commit, since a commit may be what corrects it.
    nested = gitsync(f"{sync.name}-inner", sync.repo.url, health=[rule | {"failed": "1 + 1"}])
    sync.repo.commit({"c.yaml": configmap("c"), "inner.yaml": nested})
    eventually(lambda: here.find("ConfigMap", "c"))
    told = until_message(sync, "spec.health[0].failed", "Synced")["message"]
    assert "inner.yaml:12: " in told


def test_a_claim_that_waits_for_its_first_pod_holds_nothing_up(cluster, sync, here):
    def claim(storage_class):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        spec["storageClassName"] = storage_class
        return manifest("v1", "PersistentVolumeClaim", "dumps", None, spec=spec)

    sync.push({"disk/a.yaml": claim(sync.name), "app/a.yaml": configmap("app")}, path="disk")
    after = sibling(sync, "app")
    after.create(path="app", defaultNamespace=sync.name, dependsOn=[{"name": sync.name}])
    assert "not bound" in fetch_now(sync)["Ready"]["message"]

    late = {"provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer"}
    here.create(manifest("storage.k8s.io/v1", "StorageClass", sync.name, None, **late))
    sync.until()
    after.until()
    assert here.get("PersistentVolumeClaim", "dumps")["status"]["phase"] == "Pending"
    assert ready_commits(sync) == {sync.repo.head}

    async def is_healthy_for_a_role_of_one_namespace():
        live = Live(here.get("PersistentVolumeClaim", "dumps"))
        async with open_cluster(Target(cluster.user_kubeconfig(sync.name))) as kube:
            judge = await judge_of(kube, HealthRules(), {}, [live], Clock(), {})
        return judge.health_of(live).ready

    bind(cluster, here.namespace, "view", sync.name)
    eventually(lambda: asyncio.run(is_healthy_for_a_role_of_one_namespace()))


def test_a_replica_set_or_a_pod_that_cannot_pull_is_degraded(sync):
    containers = [{"name": "main", "image": MISSING_IMAGE}]
    pod = manifest("v1", "Pod", "solo", None, spec={"containers": containers})
    sync.push({"a.yaml": [workload("ReplicaSet", "web", MISSING_IMAGE), pod]})
    for kind in ("ReplicaSet", "Pod"):
        assert until_message(sync, f"{kind} {sync.name}/", "Degraded")["status"] == "True"
    assert {each["reason"] for each in sync.status["problems"]} == {"ImagePullBackOff"}


def test_a_starting_pod_with_old_restarts_is_no_crash_loop(cluster, driftmend, sync, here):
    def ago(**span):
        return f"{datetime.now(UTC) - timedelta(**span):%Y-%m-%dT%H:%M:%SZ}"

    def tell(name, state):
        last = {"exitCode": 1, "startedAt": ago(days=9), "finishedAt": ago(seconds=5)}
        main = {"name": "main", "image": IMAGE, "imageID": "", "ready": False, "restartCount": 3}
        main |= {"state": state, "lastState": {"terminated": last}}
        (pod,) = eventually(lambda: here.all("Pod", f"app={name}"))
        status = {"phase": "Running", "containerStatuses": [main]}
        here.patch("Pod", f"{pod['metadata']['name']}/status", {"status": status})

    cluster.pause_node(here.namespace)
    sync.push({"a.yaml": [deployment("starting"), deployment("crashing")]})
    tell("starting", {"running": {"startedAt": ago(seconds=2)}})
    tell("crashing", {"waiting": {"reason": "CrashLoopBackOff"}})
    sync.until("Degraded", "True", "CrashLoopBackOff")
    told = why(driftmend, sync)
    assert "keeps crashing" in told
    assert "starting" not in told
    assert [each["object"]["name"] for each in sync.status["problems"]] == ["crashing"]


def test_why_says_to_delete_the_pod_that_holds_a_corrected_stateful_set_up(driftmend, sync, here):
    def push(image):
        sync.push({"db.yaml": workload("StatefulSet", "db", image, replicas=2, serviceName="db")})

    push(IMAGE)
    sync.until()
    push(MISSING_IMAGE)
    assert "delete" not in sync.until("Degraded", "True", "ImagePullBackOff")["message"]
    push("registry.example/web:2.0")
    until_message(sync, "delete Pod db-1")
    told = why(driftmend, sync)
    assert f"`kubectl delete pod/db-1 -n {here.namespace}`" in told
    assert "Correct the image" not in told
    here.delete("Pod", "db-1")
    sync.until()
