"""Situations that users of Flux, Argo CD and Pulumi have reported."""

import pytest

from tests.support.admission_policy import denying
from tests.support.deleting import CLAIM, STAYS, claim, database, uids, volume, with_metadata
from tests.support.manifests import (
    IMAGE,
    MISSING_IMAGE,
    annotated,
    autoscaler,
    configmap,
    crd,
    deployment,
    manifest,
    secret,
    service,
)
from tests.support.settling import assert_silent
from tests.support.waiting import eventually
from tests.support.webhook import refusing_updates

pytestmark = pytest.mark.usefixtures("daemon")

RBAC = "rbac.authorization.k8s.io"


def ingress(**spec):
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    spec |= {"defaultBackend": backend}
    return manifest("networking.k8s.io/v1", "Ingress", "web", None, spec=spec)


def test_an_object_that_moves_to_another_api_group_is_not_pruned(daemon, sync, here):
    pod = {"kind": "Pod", "name": "web", "namespace": here.namespace}
    told = {"reason": "Began", "type": "Normal", "action": "Begin", "reportingInstance": "one"}
    told["eventTime"] = "2026-01-01T00:00:00.000000Z"
    old = {"involvedObject": pod, "reportingComponent": "example.com/a"}
    new = {"regarding": pod, "reportingController": "example.com/a"}
    sync.push(STAYS | {"e.yaml": manifest("v1", "Event", "e", None, **old, **told)})
    before = here.get("Event", "e")["metadata"]["uid"]
    sync.push({"e.yaml": manifest("events.k8s.io/v1", "Event", "e", None, **new, **told)})
    sync.until()
    assert_silent(daemon, sync)
    assert here.get("Event", "e")["metadata"]["uid"] == before


def test_a_newer_version_may_default_a_field_that_the_old_one_lacks(daemon, sync, here):
    group, port = f"{here.namespace}.example.com", {"port": {"type": "string"}}
    definition = crd(group, "Server", ("v3", "v1"))
    newer = port | {"policy": {"type": "string", "default": "deny"}}
    for version, fields in zip(definition["spec"]["versions"], (newer, port), strict=True):
        spec = {"type": "object", "properties": fields}
        version["schema"] = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}

    def server(version, name):
        return manifest(f"{group}/{version}", "Server", "s", None, spec={"port": name})

    sync.push({"crd.yaml": definition, "s.yaml": server("v1", "a")})
    here.patch(f"{group}/v1/Server", "s", {"metadata": {"labels": {"seen": "yes"}}}, "operator")
    sync.push({"s.yaml": server("v3", "b")})
    live = here.get(f"{group}/v3/Server", "s")
    assert live["spec"] == {"port": "b", "policy": "deny"}
    assert live["metadata"]["labels"]["seen"] == "yes"
    assert_silent(daemon, sync)


def test_claims_with_a_copy_of_our_labels_are_not_pruned(daemon, sync, here):
    sync.push(STAYS)
    marked = here.get("ConfigMap", "stays")["metadata"]
    copied = with_metadata(claim("data"), **{k: marked[k] for k in ("labels", "annotations")})
    db = database("db")
    db["spec"]["volumeClaimTemplates"] = [annotated(copied, prune="true")]
    sync.push({"db.yaml": db, "own.yaml": claim("own")})
    sync.until()
    assert_silent(daemon, sync)
    assert uids(here, CLAIM).keys() == {"own", "data-db-0", "data-db-1"}


def test_a_denied_prune_is_not_forgotten(sync, here):
    check = {"expression": "oldObject.metadata.name != 'audited'"}
    with denying(here, "DELETE", "secrets", check):
        sync.push(STAYS | {"a.yaml": secret("audited", key="value")})
        path = here.path("Secret", "audited")
        eventually(lambda: here.cluster.request("DELETE", path, {"dryRun": ["All"]})[0] >= 400)
        for files in ({"a.yaml": None}, {"b.yaml": configmap("later")}):
            assert "audited" in sync.push_failing(files, "ApplyFailed")
    sync.until()
    assert here.find("Secret", "audited") is None


def test_what_another_controller_has_made_its_own_is_not_pruned(daemon, sync, here):
    sealed = here.create(configmap("sealed"))["metadata"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "sealed", "controller": True}
    references = [reference | {"uid": sealed["uid"]}]
    declared = with_metadata(secret("declared", key="value"), ownerReferences=references)
    sync.push(STAYS | {"a.yaml": [secret("taken", key="value"), declared]})
    here.patch("Secret", "taken", {"metadata": {"ownerReferences": references}}, "unsealer")
    daemon.scheduled_runs(2)
    sync.push({"a.yaml": None})
    assert here.names("Secret") == {"taken"}
    assert f"(for ConfigMap {here.namespace}/sealed)" in sync.until("Synced")["message"]


def test_a_class_a_volume_and_a_certificate_stay_while_they_are_in_use(sync, here):
    name, priority = here.namespace, "scheduling.k8s.io/v1/PriorityClass"
    data = claim("data", storageClassName="", volumeName=name)
    used = [
        manifest(*priority.rsplit("/", 1), name, None, value=5),
        annotated(volume(name), prune="true"),
        secret("tls", key="value"),
    ]
    users = [ingress(tls=[{"secretName": "tls"}]), deployment("a", pod={"priorityClassName": name})]
    sync.push({"used.yaml": used, "users.yaml": users, "data.yaml": data})
    sync.until()
    sync.push({"used.yaml": None})
    assert all(name in uids(here, kind) for kind in (priority, "PersistentVolume"))
    assert here.find("Secret", "tls")
    sync.push({"users.yaml": [ingress(), deployment("a")]})
    eventually(lambda: not (here.find(priority, name) or here.find("Secret", "tls")))


def test_a_role_ref_and_an_immutable_config_map_are_replaced_on_request(daemon, sync, here):
    def objects(role):
        ref = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
        binding = manifest(f"{RBAC}/v1", "RoleBinding", "b", None, roleRef=ref)
        return [binding, configmap("c", role=role) | {"immutable": True}]

    sync.push({"a.yaml": objects("edit")})
    told = sync.push_failing({"a.yaml": objects("view")}, "ImmutableField")
    assert told.count("driftmend.dev/replace") == 2
    sync.push({"a.yaml": [annotated(each, replace="true") for each in objects("view")]})
    assert here.get("ConfigMap", "c")["data"] == {"role": "view"}
    assert here.get(f"{RBAC}/v1/RoleBinding", "b")["roleRef"]["name"] == "view"
    assert_silent(daemon, sync)


def test_a_field_that_a_webhook_guards_is_replaced_if_its_path_is_named(sync, here):
    def target(value):
        return annotated(configmap("c", arn=value), **{"replace-on-changes": "data.arn"})

    sync.push({"a.yaml": target("a")})
    with refusing_updates(here, "ConfigMap", "c", 403):
        sync.push({"a.yaml": target("b")})
    assert here.get("ConfigMap", "c")["data"] == {"arn": "b"}


def test_a_blank_address_or_node_port_keeps_what_was_allocated(daemon, sync, here):
    blank = service("web", clusterIP="", type="NodePort", ports=[{"port": 80, "nodePort": 0}])
    sync.push({"a.yaml": blank})
    allocated = here.get("Service", "web")["spec"]
    sync.push({"a.yaml": annotated(blank, note="edited")})
    assert_silent(daemon, sync)
    assert here.get("Service", "web")["spec"] == allocated


def test_what_will_never_report_more_is_ready(sync):
    def db(image):
        return database("db", updateStrategy={"type": "OnDelete"}, container={"image": image})

    by_hand = service("web", type="LoadBalancer", externalIPs=["192.0.2.7"])
    by_hand["metadata"]["annotations"] = {"sandbox.driftmend.dev/node": "paused"}
    sync.push({"db.yaml": db(IMAGE), "a.yaml": [ingress(), by_hand]})
    sync.until()
    sync.push({"db.yaml": db(f"{IMAGE}.1")})
    sync.until()


def test_a_stateful_set_that_cannot_start_is_degraded(sync):
    sync.push({"db.yaml": database("db", container={"image": MISSING_IMAGE})})
    sync.until("Degraded", reason="ImagePullBackOff")


def test_an_autoscaler_without_its_metric_is_not_ready(sync, here):
    def report(reason):
        condition = {"type": "ScalingActive", "status": "False", "reason": reason, "message": "why"}
        status = {"desiredReplicas": 1, "conditions": [condition]}
        here.patch("HorizontalPodAutoscaler", "web/status", {"status": status})

    sync.push({"a.yaml": [deployment("web"), autoscaler(deployment("web"))]})
    sync.until()
    report("FailedGetObjectMetric")
    assert "FailedGetObjectMetric: why" in sync.until("Ready", "False")["message"]
    report("ScalingDisabled")
    sync.until()
