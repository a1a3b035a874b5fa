"""Nothing goes while it is needed, and every hold has a way out."""

import pytest

from tests.support.deleting import STAYS, database, follow, previewed, why
from tests.support.manifests import (
    MISSING_IMAGE,
    annotated,
    configmap,
    crd,
    deployment,
    manifest,
    secret,
    service,
)
from tests.support.network import refusing_port
from tests.support.settling import assert_silent
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")


@pytest.fixture
def dead_port():
    with refusing_port() as port:
        yield port


def broken(name):
    return deployment(name, container={"image": MISSING_IMAGE})


def reading(*names):
    return {"envFrom": [{"configMapRef": {"name": name}} for name in names]}


def generating(level, *names):
    made = [{"name": name, "literals": [f"LEVEL={level}"]} for name in names]
    return {"kustomization.yaml": {"resources": ["app.yaml"], "configMapGenerator": made}}


def test_a_renamed_workload_serves_until_its_successor_is_healthy(daemon, driftmend, sync, here):
    sync.push(STAYS | {"app.yaml": [deployment("web"), service("web")], "s.yaml": service("spare")})
    sync.until()
    sync.push_failing({"app.yaml": [broken("web2"), service("web2")]}, "DependencyNotReady")
    sync.until("Degraded")
    assert (here.names("Deployment"), here.names("Service")) == (
        {"web", "web2"},
        {"web", "web2", "spare"},
    )
    told = why(driftmend, sync)
    assert MISSING_IMAGE in told
    assert f"Deployment {here.namespace}/web2, which replaced it, is healthy" in told
    assert_silent(daemon, sync)

    sync.repo.commit({"s.yaml": None})  # it has no part in the rename
    eventually(lambda: here.names("Service") == {"web", "web2"})
    sync.push({"app.yaml": [deployment("web2"), service("web2")]})
    assert here.names("Deployment") == here.names("Service") == {"web2"}
    assert "replacing" not in sync.status


def test_approving_a_large_rename_twice_does_not_take_it_down(driftmend, sync, here):
    def release(workload):
        name = workload["metadata"]["name"]
        return {"app.yaml": [workload, *(configmap(f"{name}-{n}") for n in range(6))]}

    sync.push(release(deployment("web")))
    sync.push_failing(release(broken("web2")), "PruneHeld")
    approve = ("approve", sync.name, "--revision", sync.repo.head)
    driftmend(*approve)
    sync.until("Synced", "False", "DependencyNotReady")
    advice = driftmend(*approve, code=1).stderr
    assert here.names("Deployment") == {"web", "web2"}
    follow(driftmend, advice)
    sync.until("Synced")
    assert here.names("Deployment") == {"web2"}


def test_an_unrelated_unhealthy_child_holds_no_prune(sync, here):
    old = [deployment("old", container=reading("old")), configmap("old"), secret("unused", a="b")]
    sync.push({"broken.yaml": broken("broken"), "old.yaml": old})
    sync.until("Degraded")
    sync.push({"old.yaml": None})
    assert here.names("Deployment") == {"broken"}
    assert here.names("ConfigMap") == here.names("Secret") == set()


def test_a_configmap_stays_for_the_pods_below_a_partition(daemon, driftmend, sync, here):
    def partitioned(at):
        strategy = {"type": "RollingUpdate", "rollingUpdate": {"partition": at}}
        return {"app.yaml": database("db", container=reading("conf"), updateStrategy=strategy)}

    sync.push(partitioned(1) | generating(1, "conf"))
    sync.until()
    (old,) = here.names("ConfigMap")
    sync.push(generating(2, "conf"))
    assert f"{old} (in use by StatefulSet {here.namespace}/db)" in sync.until("Synced")["message"]
    sync.until()
    assert f"{old} will be pruned once nothing uses it" in why(driftmend, sync)

    here.cluster.pause_node(here.namespace)
    here.delete("Pod", "db-0")
    daemon.scheduled_runs(3)
    here.cluster.resume_node(here.namespace)
    assert old in here.names("ConfigMap")
    sync.push(partitioned(0))
    sync.until()
    eventually(lambda: len(here.names("ConfigMap")) == 1)
    assert old not in here.names("ConfigMap")


def test_a_configmap_stays_for_somebody_elses_workload_and_for_one_in_git(driftmend, sync, here):
    idle = deployment("idle", container=reading("ours"), replicas=0)
    sync.push({"idle.yaml": idle, "a.yaml": [configmap("ours"), configmap("shared")]})
    here.create(deployment("theirs", container=reading("shared")))
    assert previewed(driftmend, sync, {"a.yaml": None}) == {}
    sync.push({"a.yaml": None})
    assert here.names("ConfigMap") == {"ours", "shared"}
    here.delete("Deployment", "theirs")
    eventually(lambda: here.names("ConfigMap") == {"ours"})


def test_a_configmap_stays_while_a_custom_workload_rolls_away_from_it(sync, here):
    group = f"{here.namespace}.example.com"
    definition = crd(group, "Rollout")
    definition["spec"]["versions"][0]["subresources"] = {"status": {}}

    def release(name):
        rollout = manifest(f"{group}/v1", "Rollout", "web", None, spec={"config": name})
        return {"app.yaml": [definition, configmap(name), rollout]}

    def report(generation):
        ready = [{"type": "Ready", "status": "True"}]
        status = {"observedGeneration": generation, "conditions": ready}
        here.patch(f"{group}/v1/Rollout", "web/status", {"status": status})

    sync.push(release("conf-1"))
    report(1)
    sync.until()
    assert "the rollout of Rollout" in sync.push_failing(release("conf-2"), "DependencyNotReady")
    assert here.names("ConfigMap") == {"conf-1", "conf-2"}
    report(2)
    sync.until()
    assert here.names("ConfigMap") == {"conf-2"}


def test_superseded_generated_objects_do_not_trip_the_prune_guard(sync, here):
    names = [f"c{n}" for n in range(6)]
    sync.push({"app.yaml": deployment("web", container=reading(*names))} | generating(1, *names))
    before = here.names("ConfigMap")
    sync.push(generating(2, *names))
    assert len(here.names("ConfigMap") - before) == len(here.names("ConfigMap")) == 6


def test_approve_deletes_the_service_that_holds_a_node_port_and_no_other(driftmend, sync, here):
    sync.push(STAYS | {"a.yaml": [service("old", type="NodePort"), deployment("old")]})
    ports = here.get("Service", "old")["spec"]["ports"]
    renamed = [service("new", type="NodePort", ports=ports), broken("new")]
    sync.push_failing({"a.yaml": renamed}, "ApplyFailed")
    assert driftmend("preview", sync.repo.path, code=1).stderr.count("already allocated") == 1
    told = why(driftmend, sync)
    assert f"Service {here.namespace}/old may be in the way" in told
    driftmend("approve", sync.name, "--revision", sync.repo.head)
    eventually(lambda: here.names("Service") == {"new"})
    sync.until("Synced", "False", "DependencyNotReady")
    assert here.names("Deployment") == {"old", "new"}


def test_approve_deletes_a_dead_webhook_that_refuses_the_commit(driftmend, sync, here, dead_port):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"]}
    hook = {
        "name": "dead.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": f"https://127.0.0.1:{dead_port}/"},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": here.namespace}},
        "rules": [rule | {"operations": ["CREATE"]}],
    }
    kind = ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
    sync.push(STAYS | {"a.yaml": manifest(*kind, here.namespace, None, webhooks=[hook])})
    probe = ("POST", here.path("Secret"), secret("probe"))
    eventually(lambda: here.cluster.request(*probe, params={"dryRun": "All"})[0] == 500)
    sync.push_failing({"a.yaml": secret("new", a="b")}, "ApplyFailed")
    told = why(driftmend, sync)
    assert f"{kind[1]} {here.namespace} may be in the way" in told
    follow(driftmend, told)
    sync.until()
    assert here.names("Secret") == {"new"}


def test_approve_fails_when_no_old_object_is_what_stops_the_commit(driftmend, sync, here):
    sync.push(STAYS | {"a.yaml": service("old")})
    sync.push_failing({"a.yaml": service("new", ports=[{"port": 70000}])}, "ApplyFailed")
    refusal = driftmend("approve", sync.name, "--revision", sync.repo.head, code=1)
    assert "not released: a.yaml" in refusal.stderr
    assert (refusal.stdout, here.names("Service")) == ("", {"old"})


def test_a_suspended_child_holds_no_other_prune(sync, here):
    sync.push({"a.yaml": configmap("a"), "b.yaml": service("b")})
    here.patch("ConfigMap", "a", annotated({"metadata": {}, "data": {"key": "fix"}}, suspend=""))
    sync.repo.commit({"b.yaml": None})
    eventually(lambda: not here.names("Service"))
    assert here.get("ConfigMap", "a")["data"] == {"key": "fix"}
