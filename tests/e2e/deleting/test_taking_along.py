"""A delete knows what it takes along."""

import re

import pytest

from tests.support.access import Objects, Sync
from tests.support.admission_policy import denying
from tests.support.deleting import (
    CLAIM,
    STAYS,
    claim,
    database,
    follow,
    previewed,
    relabelled,
    uids,
    why,
    with_metadata,
)
from tests.support.manifests import (
    MISSING_IMAGE,
    annotated,
    configmap,
    crd,
    deployment,
    manifest,
    module,
    namespace_named,
)
from tests.support.repo import Repo
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")


def test_a_statefulset_is_replaced_around_its_pods_and_claims(driftmend, sync, here):
    sync.push({"db.yaml": database("db")})
    sync.until()
    before = {kind: uids(here, kind) for kind in (CLAIM, "Pod", "StatefulSet")}
    grown = {"db.yaml": annotated(database("db", "2Gi"), replace="true")}
    step = previewed(driftmend, sync, grown)["db"]
    assert (step["op"], step["restartsPods"]) == ("replace", False)
    sync.push(grown)
    sync.until()
    assert uids(here, "StatefulSet") != before["StatefulSet"]
    assert (uids(here, CLAIM), uids(here, "Pod")) == (before[CLAIM], before["Pod"])

    # The new one could not take over these pods, so they would go, and the claims with them.
    message = sync.push_failing({"db.yaml": relabelled(database("db", "2Gi"), "sql")}, "PruneHeld")
    assert f"would also delete {CLAIM} {here.namespace}/data-db-0" in message
    retain = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain"}}
    here.patch("StatefulSet", "db", {"spec": retain})
    sync.until()
    assert uids(here, CLAIM) == before[CLAIM]


def test_no_advice_on_an_immutable_field_deletes_a_claim(sync, here):
    shared = claim("own")
    shared["spec"]["accessModes"] = ["ReadWriteMany"]
    sync.push({"db.yaml": database("db"), "own.yaml": claim("own")})
    sync.until()
    before = uids(here, CLAIM)
    assert "delete" not in sync.push_failing({"own.yaml": shared}, "ImmutableField")
    sync.push({"own.yaml": claim("own")})
    advice = sync.push_failing({"db.yaml": database("db", "2Gi")}, "ImmutableField")
    here.kubectl(*re.search("`kubectl (.*?)`", advice)[1].split())
    sync.until()
    assert uids(here, CLAIM) == before


def test_a_deployment_with_a_new_selector_rolls_out_from_its_old_pods(sync, here):
    sync.push({"web.yaml": deployment("web")})
    sync.until()
    pods = uids(here, "Pod")
    sync.push({"web.yaml": relabelled(deployment("web", container={"image": MISSING_IMAGE}), "ui")})
    sync.until("Degraded")
    assert pods.items() < uids(here, "Pod").items()

    sync.push({"web.yaml": relabelled(deployment("web"), "ui")})
    sync.until()
    eventually(lambda: [pod["metadata"]["labels"]["app"] for pod in here.all("Pod")] == ["ui"])
    assert "paused" not in here.get("Deployment", "web")["spec"]


def test_a_prune_that_takes_claims_along_needs_approval(driftmend, sync, here):
    files = {"db.yaml": database("db"), "safe.yaml": database("safe", when_deleted="Retain")}
    sync.push(STAYS | files)
    sync.until()
    claims, gone = uids(here, CLAIM), dict.fromkeys(files)
    steps = previewed(driftmend, sync, gone)
    assert steps["db"]["takesAlong"] == [f"{CLAIM}/{here.namespace}/data-db-{n}" for n in (0, 1)]
    assert (steps["db"]["held"], steps["safe"]["held"]) == ("PruneHeld", None)

    sync.push_failing(gone, "PruneHeld")
    assert (here.names("StatefulSet"), uids(here, CLAIM)) == ({"db"}, claims)
    assert "data-db-0" in follow(driftmend, why(driftmend, sync))
    eventually(lambda: uids(here, CLAIM).keys() == {"data-safe-0", "data-safe-1"})


def test_an_operators_claims_and_a_crds_resources_hold_a_prune(driftmend, sync, here):
    group = f"{here.namespace}.example.com"
    definition = annotated(crd(group, "Cluster"), prune="true")
    ours = manifest(f"{group}/v1", "Cluster", "db", None)
    sync.push(STAYS | {"crd.yaml": definition, "db.yaml": ours})
    owner = {"apiVersion": f"{group}/v1", "kind": "Cluster", "name": "db"}
    owner["uid"] = here.get(f"{group}/v1/Cluster", "db")["metadata"]["uid"]
    here.create(with_metadata(claim("db-1"), ownerReferences=[owner]))
    here.create(manifest(f"{group}/v1", "Cluster", "by-hand", None))

    message = sync.push_failing({"crd.yaml": None, "db.yaml": None}, "PruneHeld")
    assert f"would also delete {CLAIM} {here.namespace}/db-1" in message
    assert f"would also delete Cluster {here.namespace}/by-hand" in message
    assert uids(here, f"{group}/v1/Cluster").keys() == {"db", "by-hand"}


@pytest.mark.parametrize("shard", [None, "other"])
def test_a_namespace_stays_while_it_holds_anybodys_child(driftmend, cluster, sync, tmp_path, shard):
    shared = Objects(cluster, f"{sync.name}-shared")
    doomed = annotated(namespace_named(shared.namespace), prune="true")
    sync.push(STAYS | {"ns.yaml": [doomed, module("ours", shared.namespace)]})
    other = Sync(cluster, Repo(tmp_path / "other"), f"{sync.name}-other")
    theirs = configmap("theirs", shared.namespace)
    other.push({"a.yaml": [theirs, annotated(claim("data", shared.namespace), prune="false")]})
    if shard:  # as that shard's daemon would leave them
        labels = {"metadata": {"labels": {"driftmend.dev/shard": shard}}}
        other.system.patch("GitSync", other.name, labels)
        shared.patch("ConfigMap", "theirs", labels)
        shared.patch(CLAIM, "data", labels)

    event = manifest("v1", "Event", "told", None, involvedObject={"namespace": shared.namespace})
    shared.create(event)
    taken = previewed(driftmend, sync, {"ns.yaml": None})[shared.namespace]["takesAlong"]
    assert f"{CLAIM}/{shared.namespace}/data" in taken
    assert not any(each.startswith("Event") for each in taken)

    message = sync.push_failing({"ns.yaml": None}, "PruneHeld")
    assert f"{CLAIM} {shared.namespace}/data (of GitSync driftmend-system/{other.name})" in message
    assert f"ConfigMap {shared.namespace}/theirs" in message
    assert "/ours" not in message
    refusal = driftmend("approve", sync.name, "--revision", sync.repo.head, code=1)
    assert "still holds deletions" in refusal.errors[0]
    assert refusal.stdout == ""
    assert shared.namespace in uids(shared, "Namespace")

    other.delete()
    shared.delete(CLAIM, "data")
    eventually(lambda: shared.namespace not in uids(shared, "Namespace"))


def test_a_preview_tries_each_delete(driftmend, sync, here):
    check = {"expression": "oldObject.metadata.name != 'audit'", "message": "records are kept"}
    with denying(here, "DELETE", "configmaps", check):
        sync.push(STAYS | {"a.yaml": [configmap("audit"), configmap("free")]})
        probe = ("DELETE", here.path("ConfigMap", "audit"), {"dryRun": ["All"]})
        eventually(lambda: here.cluster.request(*probe)[0] >= 400)

        steps = previewed(driftmend, sync, {"a.yaml": None})
        assert "records are kept" in steps["audit"]["heldMessage"]
        assert steps["free"]["held"] is None
        assert uids(here, "ConfigMap").keys() == {"stays", "audit", "free"}


def test_other_tools_annotations_keep_an_object_or_ask_first(driftmend, sync, here):
    wishes = {
        "no-delete": {"argocd.argoproj.io/sync-options": "Validate=false, Delete=false"},
        "paused": {"kustomize.toolkit.fluxcd.io/prune": "Disabled"},
        "confirm": {"argocd.argoproj.io/sync-options": "Prune=confirm"},
        "plain": {},
    }
    sync.push(
        STAYS | {"a.yaml": [with_metadata(configmap(n), annotations=a) for n, a in wishes.items()]}
    )
    assert "Prune=confirm" in sync.push_failing({"a.yaml": None}, "PruneHeld")
    assert here.names("ConfigMap") == {"stays", "no-delete", "paused", "confirm"}
    driftmend("approve", sync.name, "--revision", sync.repo.head)
    sync.until()
    assert here.names("ConfigMap") == {"stays", "no-delete", "paused"}
