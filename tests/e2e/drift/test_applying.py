"""What kubectl can apply is applied, and only an immutable field leads to a replace."""

import json
from contextlib import contextmanager

import pytest

from tests.support.admission_policy import denying
from tests.support.deleting import claim
from tests.support.manifests import annotated, configmap, crd, deployment, manifest, service
from tests.support.settling import assert_silent
from tests.support.waiting import eventually
from tests.support.webhook import ca_bundle, refusing_updates

pytestmark = pytest.mark.usefixtures("daemon")

CRD = "CustomResourceDefinition"
PRIORITY = "scheduling.k8s.io/v1/PriorityClass"
TEXT = {"type": "string"}
TEXTS = {"type": "object", "additionalProperties": TEXT}


class Widgets:
    """A kind of the test's own."""

    def __init__(self, namespace):
        self.group = f"{namespace}.example.com"
        self.name = f"widgets.{self.group}"
        self.kind = f"{self.group}/v1/Widget"

    def crd(self, *versions, **fields):
        made = crd(self.group, "Widget", versions or ("v1",))
        spec = {"type": "object", "properties": {"size": {"type": "integer"}} | fields}
        for version in made["spec"]["versions"]:
            version["schema"] = {
                "openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}
            }
        return made

    def __call__(self, version="v1", **spec):
        return manifest(f"{self.group}/{version}", "Widget", "w", None, spec=spec)


@pytest.fixture
def widgets(namespace):
    return Widgets(namespace)


def managers(live):
    return {(e["manager"], e["apiVersion"]) for e in live["metadata"]["managedFields"]}


def uid(here, kind, name):
    return here.get(kind, name)["metadata"]["uid"]


def replaceable(body):
    return annotated(body, replace="true", prune="true")


def test_a_map_or_list_can_become_empty(daemon, sync, here, widgets):
    keyed = {
        "type": "array",
        "items": {"type": "object", "required": ["name"], "properties": {"name": TEXT}},
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name"],
    }
    definition = widgets.crd(tags=TEXTS, loose=TEXTS | {"nullable": True}, parts=keyed)
    full = widgets(tags={"a": "b"}, loose={"a": "b"}, parts=[{"name": "a"}])
    sync.push({"crd.yaml": definition, "w.yaml": full})
    for spec in (
        {"tags": {"a": "b"}, "loose": {}, "parts": [{"name": "a"}]},
        {"tags": {}, "loose": {}, "parts": [], "size": 2},
        {"parts": []},
    ):
        generation = here.get(widgets.kind, "w")["metadata"]["generation"]
        sync.push({"w.yaml": widgets(**spec)})
        live = here.get(widgets.kind, "w")
        assert live["spec"] == spec
        assert live["metadata"]["generation"] == generation + 1
        assert managers(live) == {("driftmend", live["apiVersion"])}
    assert_silent(daemon, sync)


def test_a_null_stays_where_the_schema_allows_it_and_else_means_absent(daemon, sync, here, widgets):
    definition = widgets.crd(note=TEXT, loose=TEXT | {"nullable": True}, tags=TEXTS)
    nulls = widgets(note=None, loose=None, tags={"a.b": None, "c": "d"})
    for body in (nulls, widgets(note="a", loose="b", tags={"a.b": "c"}), nulls):
        sync.push({"crd.yaml": definition, "w.yaml": body})
    assert here.get(widgets.kind, "w")["spec"] == {"loose": None, "tags": {"c": "d"}}
    assert_silent(daemon, sync)


def test_a_version_that_a_crd_has_dropped_blocks_nothing(daemon, sync, here, widgets):
    kind = f"{widgets.group}/v2/Widget"
    sync.push({"crd.yaml": widgets.crd("v1", note=TEXT), "w.yaml": widgets(size=1)})
    here.patch(widgets.kind, "w", {"spec": {"note": "theirs"}}, "operator")
    sync.push({"crd.yaml": widgets.crd("v2", "v1", note=TEXT), "w.yaml": widgets("v2", size=1)})
    assert ("driftmend", f"{widgets.group}/v2") in managers(here.get(kind, "w"))

    here.patch(CRD, f"{widgets.name}/status", {"status": {"storedVersions": ["v2"]}})
    sync.push({"crd.yaml": widgets.crd("v2", note=TEXT)})
    eventually(lambda: here.cluster.request("GET", f"/apis/{widgets.group}/v1")[0] == 404)
    sync.push({"w.yaml": widgets("v2", size=2)})
    live = here.get(kind, "w")
    assert live["spec"] == {"size": 2, "note": "theirs"}
    assert managers(live) == {(name, live["apiVersion"]) for name in ("driftmend", "operator")}
    assert_silent(daemon, sync)


def test_only_what_clashes_is_taken_from_another_manager(daemon, sync, here):
    def ports():
        return {each["name"]: each["port"] for each in here.get("Service", "web")["spec"]["ports"]}

    sync.push({"s.yaml": service("web")})
    edited = [{"name": "http", "port": 81}, {"name": "metrics", "port": 90}]
    patch = {"spec": {"ports": edited, "sessionAffinity": "ClientIP"}}
    here.patch("Service", "web", patch, "node-fetch")
    eventually(lambda: ports() == {"http": 80, "metrics": 90})
    assert here.get("Service", "web")["spec"]["sessionAffinity"] == "ClientIP"
    told = eventually(
        lambda: [e["message"] for e in sync.system.events(sync.name) if "Drift" in e["reason"]]
    )
    assert "node-fetch" in told[0]
    assert_silent(daemon, sync)


def test_a_statefulset_never_keeps_two_fields_that_exclude_each_other(daemon, sync, here):
    def db(volume, **container):
        body = deployment("db") | {"kind": "StatefulSet"}
        pod = body["spec"]["template"]["spec"]
        pod["volumes"] = [{"name": "v"} | volume]
        pod["containers"][0] |= container
        return body

    sync.push({"db.yaml": db({})})  # The server makes it an emptyDir.
    field = {"fieldRef": {"fieldPath": "metadata.name"}}
    theirs = db(
        {},
        env=[{"name": "A", "valueFrom": field}, {"name": "B", "value": "theirs"}],
        livenessProbe={"tcpSocket": {"port": 80}},
    )
    flags = ("--server-side", "--field-manager=injector", "--filename=-")
    here.kubectl("apply", *flags, input=json.dumps(theirs))

    env, probe = [{"name": "A", "value": "1"}], {"exec": {"command": ["true"]}}
    sync.push({"db.yaml": db({"secret": {"secretName": "a"}}, env=env, livenessProbe=probe)})
    pod = here.get("StatefulSet", "db")["spec"]["template"]["spec"]
    [container] = pod["containers"]
    assert pod["volumes"][0].keys() == {"name", "secret"}
    assert container["env"] == [*env, {"name": "B", "value": "theirs"}]
    assert container["livenessProbe"].keys() & {"exec", "tcpSocket"} == {"exec"}
    assert_silent(daemon, sync)


def test_a_block_can_be_dropped_though_an_injector_has_written_into_it(sync, here, widgets):
    hook = {"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/"}}
    converted = widgets.crd()
    converted["spec"]["conversion"] = {"strategy": "Webhook", "webhook": hook}
    sync.push({"crd.yaml": converted})
    bundle = {"clientConfig": {"caBundle": ca_bundle(here)}}
    here.patch(CRD, widgets.name, {"spec": {"conversion": {"webhook": bundle}}}, "cainjector")
    sync.push({"crd.yaml": widgets.crd()})
    assert here.get(CRD, widgets.name)["spec"]["conversion"] == {"strategy": "None"}


def test_a_field_is_immutable_whatever_the_server_calls_that(sync, here, widgets):
    def objects(value):
        priority = manifest(*PRIORITY.rsplit("/", 1), here.namespace, None, value=value)
        return [priority, widgets(size=value)]

    def uids():
        return {uid(here, PRIORITY, here.namespace), uid(here, widgets.kind, "w")}

    rule = {"rule": "self == oldSelf", "message": "pick once"}
    definition = widgets.crd(size={"type": "integer", "x-kubernetes-validations": [rule]})
    sync.push({"crd.yaml": definition, "a.yaml": objects(1)})
    before = uids()
    assert "driftmend.dev/replace" in sync.push_failing({"a.yaml": objects(2)}, "ImmutableField")
    assert uids() == before
    sync.push({"a.yaml": [annotated(each, replace="true") for each in objects(2)]})
    assert not uids() & before


@contextmanager
def frozen_by_policy(here):
    check = {"expression": "false", "message": "data is immutable"}
    with denying(here, "UPDATE", "configmaps", check):
        path, dry = here.path("ConfigMap", "c"), {"dryRun": "All"}
        eventually(lambda: here.cluster.request("PATCH", path, {}, params=dry)[0] == 422)
        yield


@pytest.mark.parametrize(
    "obstacle",
    [
        frozen_by_policy,
        lambda here: refusing_updates(here, "ConfigMap", "c", 422),
        lambda here: refusing_updates(here, "ConfigMap", "c", 500),
    ],
    ids=["policy", "webhook", "server error"],
)
def test_a_denied_update_never_leads_to_a_delete(sync, here, obstacle):
    sync.push({"a.yaml": replaceable(configmap("c", key="a"))})
    before = uid(here, "ConfigMap", "c")
    with obstacle(here):
        told = sync.push_failing({"a.yaml": replaceable(configmap("c", key="b"))}, "ApplyFailed")
        assert "is immutable" in told
        assert uid(here, "ConfigMap", "c") == before


def test_nothing_is_deleted_for_a_successor_that_would_be_refused(sync, here):
    def web(ip, port, **more):
        ports = [{"name": "http", "port": 80, "nodePort": port}]
        return replaceable(service("web", type="NodePort", clusterIP=ip, ports=ports, **more))

    def failing(body, cause):
        sync.repo.commit({"a.yaml": body})
        eventually(lambda: cause in sync.until("Synced", "False")["message"])
        assert uid(here, "Service", "web") == before

    neighbour = here.create(service("neighbour", type="NodePort"))["spec"]
    sync.push({"a.yaml": replaceable(service("web", type="NodePort"))})
    before = uid(here, "Service", "web")
    own = here.get("Service", "web")["spec"]["ports"][0]["nodePort"]
    gone = here.create(service("gone"))["spec"]["clusterIP"]
    here.delete("Service", "gone")

    failing(web(neighbour["clusterIP"], own), "already allocated")
    failing(web("192.0.2.1", own), "range")
    failing(web(gone, own, sessionAffinity="Sometimes"), "spec.sessionAffinity")
    quota = manifest("v1", "ResourceQuota", "q", None, spec={"hard": {"services": "2"}})
    here.create(quota)
    eventually(lambda: here.get("ResourceQuota", "q")["status"].get("used"))
    failing(web(gone, own), "exceeded quota")
    here.delete("v1/ResourceQuota", "q")
    sync.push({"a.yaml": web(gone, own, sessionAffinity="None")})
    assert here.get("Service", "web")["spec"]["clusterIP"] == gone


def test_what_a_new_object_would_only_forget_never_leads_to_a_delete(sync, here, widgets):
    def uids():
        return uid(here, "PersistentVolumeClaim", "data"), uid(here, CRD, widgets.name)

    sync.push({"a.yaml": [replaceable(claim("data", size="2Gi")), replaceable(widgets.crd("v1"))]})
    sync.until()
    before = uids()
    sync.repo.commit(
        {"a.yaml": [replaceable(claim("data", size="1Gi")), replaceable(widgets.crd("v2"))]}
    )
    eventually(lambda: "storedVersions" in sync.until("Synced", "False", "ApplyFailed")["message"])
    assert uids() == before
    assert "deletionTimestamp" not in here.get("PersistentVolumeClaim", "data")["metadata"]


def test_a_service_that_is_no_longer_headless_must_be_replaced(sync, here):
    sync.push({"s.yaml": service("db", clusterIP="None")})
    told = sync.push_failing({"s.yaml": service("db")}, "ImmutableField")
    assert "spec.clusterIP" in told
    assert here.get("Service", "db")["spec"]["clusterIP"] == "None"
    sync.push({"s.yaml": annotated(service("db"), replace="true")})
    before = here.get("Service", "db")
    assert before["spec"]["clusterIP"] != "None"

    # Any address will do for a Service that names none.
    for spec in ({"clusterIP": before["spec"]["clusterIP"], "ports": [{"port": 81}]}, {}):
        sync.push({"s.yaml": annotated(service("db", **spec), replace="true")})
    assert uid(here, "Service", "db") == before["metadata"]["uid"]


def test_a_duplicate_in_a_keyed_list_is_refused_with_its_line(sync, here, widgets):
    twice = [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]
    told = sync.push_failing(
        {"d.yaml": deployment("web", container={"env": twice})}, "InvalidManifest"
    )
    lines = (sync.repo.path / "d.yaml").read_text().splitlines()
    assert told.startswith(f"d.yaml:{len(lines) - 1}: ")
    assert "env[1]" in told

    members = {"type": "array", "items": TEXT, "x-kubernetes-list-type": "set"}
    here.create(widgets.crd(hosts=members))
    sync.repo.commit({"d.yaml": None, "w.yaml": widgets(hosts=["a", "b", "a"])})
    eventually(lambda: "hosts[2]" in sync.until("Synced", "False", "InvalidManifest")["message"])
    assert sync.until("Synced", "False")["message"].startswith("w.yaml:9: ")


def test_a_kind_that_comes_back_with_another_scope_is_followed(sync, here, widgets):
    def found(scope):
        path = f"/apis/{widgets.group}/v1{scope}/widgets/w"
        return here.cluster.request("GET", path)[0] == 200

    here.create(widgets.crd())
    sync.push({"w.yaml": widgets(size=1)})
    for scope, place in (("Cluster", ""), ("Namespaced", f"/namespaces/{here.namespace}")):
        here.delete(CRD, widgets.name)
        eventually(lambda: here.find(CRD, widgets.name) is None)
        again = widgets.crd()
        again["spec"]["scope"] = scope
        here.create(again)
        eventually(lambda place=place: found(place), 30)
        sync.until()
