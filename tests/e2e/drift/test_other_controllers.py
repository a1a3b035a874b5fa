"""What well-known controllers write stays. Of any other, the owner says how to keep it."""

import base64
import re

import pytest

from tests.support.manifests import annotated, configmap, crd, deployment, manifest, service
from tests.support.settling import assert_at_rest
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

ADMISSION = "admissionregistration.k8s.io/v1"
HASH = "rollouts-pod-template-hash"


def kind_of(body):
    return f"{body['apiVersion']}/{body['kind']}"


def webhooks(here, kind, bundle):
    """It has no rules, so it is never called."""
    hook = {"name": "a.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
    hook["clientConfig"] = {
        "service": {"namespace": here.namespace, "name": "a"},
        "caBundle": bundle,
    }
    return manifest(ADMISSION, f"{kind}WebhookConfiguration", here.namespace, None, webhooks=[hook])


def set_bundle(here, body, pointer, bundle):
    path = here.path(kind_of(body), body["metadata"]["name"])
    patch = [{"op": "add", "path": f"{pointer}/caBundle", "value": bundle}]
    manager = {"fieldManager": "cainjector"}
    status, answer = here.cluster.request(
        "PATCH", path, patch, "application/json-patch+json", manager
    )
    assert status == 200, answer


def bundle_of(here, body, pointer):
    value = here.get(kind_of(body), body["metadata"]["name"])
    for part in pointer.split("/")[1:]:
        value = value[int(part) if part.isdigit() else part]
    return value.get("caBundle")


def labelled(body):
    return body | {"metadata": body["metadata"] | {"labels": {"release": "second"}}}


def test_an_injected_ca_bundle_stays_and_a_committed_one_is_enforced(daemon, sync, here):
    pem = here.cluster.sandbox.ca_file.read_bytes()
    committed, injected = (base64.b64encode(text).decode() for text in (pem, pem + pem))
    asking = webhooks(here, "Mutating", committed)
    asking["metadata"]["annotations"] = {"cert-manager.io/inject-ca-from": "a/b"}
    converted = crd(f"{here.namespace}.example.com", "Widget")
    config = {"service": {"namespace": here.namespace, "name": "a"}, "caBundle": ""}
    hook = {"conversionReviewVersions": ["v1"], "clientConfig": config}
    converted["spec"]["conversion"] = {"strategy": "Webhook", "webhook": hook}
    places = [
        (webhooks(here, "Validating", "Cg=="), "/webhooks/0/clientConfig"),
        (asking, "/webhooks/0/clientConfig"),
        (converted, "/spec/conversion/webhook/clientConfig"),
    ]
    sync.push({"a.yaml": [body for body, _ in places]})
    for place in places:
        set_bundle(here, *place, injected)
    sync.push({"a.yaml": [labelled(body) for body, _ in places]})
    assert_at_rest(daemon, sync, runs=2)
    assert [bundle_of(here, *place) for place in places] == [injected] * len(places)

    enforced = webhooks(here, "Validating", committed)
    sync.push({"a.yaml": [enforced, asking, converted]})
    assert bundle_of(here, *places[0]) == committed


def test_the_selector_hash_of_argo_rollouts_stays(daemon, sync, here):
    sync.push({"s.yaml": service("web")})
    here.patch("Service", "web", {"spec": {"selector": {HASH: "abc"}}}, "rollouts-controller")
    sync.push({"s.yaml": service("web", selector={"app": "shop"})})
    assert_at_rest(daemon, sync, runs=2)
    assert here.get("Service", "web")["spec"]["selector"] == {"app": "shop", HASH: "abc"}

    here.patch("Service", "web", {"spec": {"selector": {HASH: None}}}, "rollouts-controller")
    assert_at_rest(daemon, sync, runs=2)
    assert here.get("Service", "web")["spec"]["selector"] == {"app": "shop"}


def test_pull_secrets_of_a_controller_stay_while_git_changes_its_own(daemon, sync, here):
    def listing(*names):
        return {"imagePullSecrets": [{"name": name} for name in names]} if names else {}

    def push(*names):
        sync.push({"a.yaml": manifest("v1", "ServiceAccount", "robot", None, **listing(*names))})
        return live()

    def live():
        return [each["name"] for each in here.get("ServiceAccount", "robot")["imagePullSecrets"]]

    push("first")
    here.patch("ServiceAccount", "robot", listing("first", "by-hand"), "kubectl-edit")
    eventually(lambda: live() == ["first"])
    here.patch("ServiceAccount", "robot", listing("injected", "first"), "registry-controller")
    assert_at_rest(daemon, sync, runs=2)
    assert live() == ["injected", "first"]
    assert push("second") == ["second", "injected"]
    assert push() == ["injected"]
    assert_at_rest(daemon, sync, runs=2)
    assert live() == ["injected"]


def test_any_other_addition_is_named_with_an_ignore_that_keeps_it(daemon, sync, here):
    own, added = ({"key": key, "operator": "Exists"} for key in ("own", "added"))
    options = [{"name": "a", "value": "1"}, {"name": "b", "value": "2"}]
    pod = {"tolerations": [own], "dnsConfig": {"options": options[:1]}}
    objects = [service("web"), deployment("web", replicas=0, pod=pod)]
    more = {"tolerations": [own, added], "dnsConfig": {"options": options}}
    additions = [
        {"spec": {"selector": {"a.b/lane": "blue"}}},
        {"spec": {"template": {"spec": more}}},
    ]

    def advice(body):
        told = "\n".join(event["message"] for event in sync.system.events(sync.name))
        pattern = rf"{body['kind']} .*to keep what mesh adds, .* driftmend.dev/ignore: ([^\s;]+)"
        return re.findall(pattern, told)

    sync.push({"a.yaml": objects})
    advised = []
    for body, addition in zip(objects, additions, strict=True):
        here.patch(body["kind"], "web", addition, "mesh")
        advised.append(annotated(body, ignore=eventually(lambda body=body: advice(body))[0]))
    sync.push({"a.yaml": advised})
    for body, addition in zip(objects, additions, strict=True):
        here.patch(body["kind"], "web", addition, "mesh")
    assert_at_rest(daemon, sync, runs=2)
    assert here.get("Service", "web")["spec"]["selector"] == {"app": "web", "a.b/lane": "blue"}
    assert more.items() <= here.get("Deployment", "web")["spec"]["template"]["spec"].items()


def test_a_claim_that_was_grown_keeps_its_size_and_holds_nothing_up(daemon, sync, here):
    def sized(size):
        return {"resources": {"requests": {"storage": size}}}

    def claim(size):
        spec = {"accessModes": ["ReadWriteOnce"]} | sized(size)
        return manifest("v1", "PersistentVolumeClaim", "data", None, spec=spec)

    def live():
        return here.get("PersistentVolumeClaim", "data")

    sync.push({"a.yaml": claim("1Gi"), "old.yaml": configmap("old")})
    sync.until()
    here.patch("PersistentVolumeClaim", "data", {"spec": sized("2Gi")}, "kubectl-patch")
    sync.push({"a.yaml": labelled(claim("1Gi")), "old.yaml": None})
    assert_at_rest(daemon, sync, runs=2)
    assert here.find("ConfigMap", "old") is None
    assert "data stays at 2Gi" in sync.until("Synced")["message"]

    sync.push({"a.yaml": claim("3Gi")})
    eventually(lambda: live()["status"]["capacity"] == {"storage": "3Gi"})
    sync.push({"a.yaml": claim("1Gi")})
    assert live()["spec"]["resources"] == sized("3Gi")["resources"]
