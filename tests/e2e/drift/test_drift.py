"""Neither false drift, which loops, nor missed drift, which lies."""

import json

import pytest

from tests.support.access import conditions
from tests.support.manifests import (
    IMAGE,
    autoscaler,
    configmap,
    deployment,
    manifest,
    memcached,
    module,
    secret,
    service,
)
from tests.support.settling import assert_at_rest, writes
from tests.support.waiting import eventually
from tests.support.webhook import mutating_deployments

pytestmark = pytest.mark.usefixtures("daemon")

RBAC = "rbac.authorization.k8s.io/v1"


def pod_of(here, name="web"):
    return here.get("Deployment", name)["spec"]["template"]["spec"]


def replicas_of(here, name="web"):
    return here.get("Deployment", name)["spec"]["replicas"]


def autoscale(here, kind, replicas):
    here.patch(kind, "web/scale", {"spec": {"replicas": replicas}}, "kube-controller-manager")


def assert_same_when_looked_at_again(daemon, sync, here, *children):
    """Another's label makes the daemon compare afresh, whatever it remembers."""
    assert_at_rest(daemon, sync, runs=1)
    with here.cluster.audit() as log:
        for child in children:
            here.patch(*child, {"metadata": {"labels": {"seen": "yes"}}})
        daemon.scheduled_runs(4)
    assert writes(log) == []
    assert_at_rest(daemon, sync, runs=2)


def test_the_servers_own_spelling_and_defaults_are_no_drift(daemon, sync, here):
    resources = {"limits": {"cpu": "2000m", "memory": "1024Mi"}, "requests": {"cpu": 0.5}}
    container = {
        "resources": resources,
        "ports": [{"containerPort": 80}],
        "env": [{"name": "EMPTY", "value": ""}],
        "args": [],
        "securityContext": {},
        "command": None,
    }
    pod = {"volumes": [], "nodeSelector": {}, "tolerations": None, "hostNetwork": False}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}
    stateful = deployment("db", volumeClaimTemplates=[{"metadata": {"name": "d"}, "spec": claim}])
    stateful["kind"], stateful["spec"]["replicas"] = "StatefulSet", 0
    objects = [
        deployment("web", container=container, pod=pod, strategy={}),
        stateful,
        service("web", clusterIP="", ports=[{"port": 53}, {"port": 53, "protocol": "UDP"}]),
        module("app", workerSettings={"resources": {"limits": resources["limits"]}}, args=[]),
        manifest("v1", "ConfigMap", "empty", None, data={}),
        manifest("v1", "ServiceAccount", "robot", None, secrets=[]),
    ]
    for port, name in zip(objects[2]["spec"]["ports"], ("tcp", "udp"), strict=True):
        port["name"] = name
    sync.push({"all.yaml": objects})
    children = [(f"{o['apiVersion']}/{o['kind']}", o["metadata"]["name"]) for o in objects]
    assert_same_when_looked_at_again(daemon, sync, here, *children, ("Deployment", "app"))


def test_a_key_dropped_from_string_data_is_removed(daemon, sync, here):
    sync.push({"s.yaml": secret("s", a="1", b="2")})
    sync.push({"s.yaml": secret("s", a="1")})
    assert here.get("Secret", "s")["data"] == {"a": "MQ=="}
    assert_same_when_looked_at_again(daemon, sync, here, ("Secret", "s"))


def test_a_dropped_service_account_does_not_come_back(sync, here):
    named = {"serviceAccountName": "default"}
    sync.push({"a.yaml": [deployment("web", pod=named), module("app", **named)]})
    sync.until()
    sync.push({"a.yaml": [deployment("web"), module("app")]})
    here.until("Module", "app")
    for name in ("web", "app"):
        assert not {"serviceAccount", "serviceAccountName"} & pod_of(here, name).keys()


def test_aggregated_rules_are_not_emptied(daemon, sync, here):
    labels, rules = {"part-of": here.namespace}, [{"nonResourceURLs": ["/x"], "verbs": ["get"]}]
    part = manifest(RBAC, "ClusterRole", f"{here.namespace}-part", None, rules=rules)
    part["metadata"]["labels"] = labels
    gather = {"clusterRoleSelectors": [{"matchLabels": labels}]}
    whole = manifest(RBAC, "ClusterRole", here.namespace, None, aggregationRule=gather, rules=[])
    sync.push({"roles.yaml": [part, whole]})
    eventually(lambda: here.get("ClusterRole", here.namespace)["rules"] == rules)
    assert_same_when_looked_at_again(daemon, sync, here, ("ClusterRole", here.namespace))


def test_the_strategy_can_change_to_recreate_and_back(daemon, sync, here):
    sync.push({"d.yaml": deployment("web")})
    sync.push({"d.yaml": deployment("web", strategy={"type": "Recreate"})})
    assert here.get("Deployment", "web")["spec"]["strategy"] == {"type": "Recreate"}
    sync.push({"d.yaml": deployment("web")})
    assert here.get("Deployment", "web")["spec"]["strategy"]["type"] == "RollingUpdate"
    assert_at_rest(daemon, sync)


def test_a_service_can_change_its_type_and_back(daemon, sync, here):
    for type_ in ("ClusterIP", "NodePort", "ClusterIP"):
        sync.push({"s.yaml": service("web", type=type_)})
        assert here.get("Service", "web")["spec"]["type"] == type_
    assert_at_rest(daemon, sync)


def test_a_dropped_field_goes_though_kubectl_applied_it_too(daemon, sync, here):
    both = configmap("c", a="1", b="2")
    sync.push({"c.yaml": both})
    here.kubectl("apply", "--server-side", "--filename=-", input=json.dumps(both))
    sync.push({"c.yaml": configmap("c", a="1")})
    assert here.get("ConfigMap", "c")["data"] == {"a": "1"}
    assert_at_rest(daemon, sync)


def test_a_mutating_webhook_causes_no_loop(daemon, sync, here):
    def mutate(written):
        containers = written["spec"]["template"]["spec"]["containers"]
        containers[0]["image"] = containers[0]["image"].replace("registry.", "mirror.")
        if len(containers) == 1:
            containers.append({"name": "proxy", "image": IMAGE})
        return [{"op": "replace", "path": "/spec/template/spec/containers", "value": containers}]

    def images(name):
        return [container["image"] for container in pod_of(here, name)["containers"]]

    with mutating_deployments(here, mutate):
        sync.push({"a.yaml": [deployment("web"), module("app")]})
        children = [("Deployment", "web"), ("Deployment", "app")]
        assert_same_when_looked_at_again(daemon, sync, here, *children)
        assert images("web") == images("app") == ["mirror.example/web:1.0", IMAGE]
        here.kubectl("set", "image", "deployment/web", "main=other:2")
        eventually(lambda: images("web") == ["mirror.example/web:1.0", IMAGE])
        assert_at_rest(daemon, sync)


def test_a_new_order_is_a_change(sync, here):
    def ordered(names):
        container = {"args": names, "env": [{"name": name, "value": "1"} for name in names]}
        return container, [{"name": name, "image": IMAGE} for name in names]

    def push(args, env, init):
        container = {"args": args, "env": ordered(env)[0]["env"]}
        pod = {"initContainers": ordered(init)[1]}
        sync.push({"d.yaml": deployment("web", replicas=0, container=container, pod=pod)})
        live = pod_of(here)
        assert live["containers"][0]["args"] == args
        assert [entry["name"] for entry in live["containers"][0]["env"]] == env
        assert [entry["name"] for entry in live["initContainers"]] == init

    first, second = ["a", "b"], ["b", "a"]
    push(first, first, first)
    push(second, first, first)
    push(second, second, first)
    push(second, second, second)

    swap = "/spec/template/spec/containers/0/env"
    patch = json.dumps([{"op": "move", "from": f"{swap}/0", "path": f"{swap}/-"}])
    here.kubectl("patch", "deployment/web", "--type=json", "--patch", patch)
    eventually(lambda: [e["name"] for e in pod_of(here)["containers"][0]["env"]] == second)


@pytest.mark.parametrize(
    ("build", "target"),
    [(deployment, deployment), (module, module), (module, deployment)],
    ids=["Deployment", "Module", "Module's Deployment"],
)
def test_an_autoscaler_has_the_replica_count(daemon, sync, here, build, target):
    sync.push({"w.yaml": build("web", replicas=1), "h.yaml": autoscaler(target("web"))})
    assert_at_rest(daemon, sync, runs=1)
    ready = conditions(sync.live)["Ready"]
    here.cluster.pause_node(here.namespace)
    autoscale(here, target("web")["kind"], 2)
    eventually(lambda: len(here.all("Pod")) == 2)
    daemon.scheduled_runs(4)
    assert conditions(sync.live)["Ready"] == ready
    here.cluster.resume_node(here.namespace)

    change = {"args": ["-v"]} if build is module else {"container": {"args": ["-v"]}}
    sync.push({"w.yaml": build("web", replicas=1, **change)})
    eventually(lambda: pod_of(here)["containers"][0].get("args"))
    assert replicas_of(here) == 2

    sync.push({"h.yaml": None})
    eventually(lambda: replicas_of(here) == 1)


@pytest.mark.parametrize("build", [deployment, module, memcached])
def test_a_replica_count_that_git_stops_naming_is_not_reset(daemon, sync, here, build):
    count = {"size" if build is memcached else "replicas": 2}
    sync.push({"w.yaml": build("web", **count)})
    sync.until()
    sync.push({"w.yaml": build("web")})
    assert_at_rest(daemon, sync)
    assert replicas_of(here) == 2
    assert here.get("Deployment", "web")["metadata"]["generation"] == 1


def test_adoption_from_kubectl_apply_drops_what_git_drops_and_keeps_the_rest(daemon, sync, here):
    def web(*names, **spec):
        env = [{"name": name, "value": "1"} for name in names]
        return deployment("web", container={"env": env}, **spec)

    applied = [web("A", "B", "C", replicas=2), secret("s", a="1")]
    listed = {"apiVersion": "v1", "kind": "List", "items": applied}
    here.kubectl("apply", "--filename=-", input=json.dumps(listed))
    here.patch("Secret", "s", {"stringData": {"password": "2"}}, "kubectl-patch")
    uid = here.get("Deployment", "web")["metadata"]["uid"]

    for names in (["A", "B"], ["A"]):
        sync.push({"a.yaml": [web(*names), secret("s", a="1")]})
        assert [entry["name"] for entry in pod_of(here)["containers"][0]["env"]] == names
    assert_at_rest(daemon, sync)
    assert here.get("Deployment", "web")["metadata"]["uid"] == uid
    assert replicas_of(here) == 2
    assert here.get("Secret", "s")["data"] == {"a": "MQ==", "password": "Mg=="}


def test_adopting_what_already_matches_restarts_no_pod(daemon, sync, here):
    here.kubectl("create", "--filename=-", input=json.dumps(deployment("web")))
    sync.push({"d.yaml": deployment("web")})
    assert_at_rest(daemon, sync)
    assert len(here.all("ReplicaSet")) == 1


def test_each_child_is_written_once_though_the_watch_lags_behind(cluster, sync, here):
    def many(value):
        return [configmap(f"c{number}", a=value) for number in range(40)]

    for value in ("1", "2"):
        with cluster.audit() as log:
            sync.push({"c.yaml": many(value)})
        names = [write.name for write in log.writes if write.resource == "configmaps"]
        assert len(names) == len(set(names)) == 40


def test_a_controller_that_keeps_undoing_us_is_named_and_not_answered(cluster, sync, here):
    sync.push({"c.yaml": configmap("c", a="ours")})

    def backed_off():
        here.patch("ConfigMap", "c", {"data": {"a": "theirs"}}, "rival")
        synced = conditions(sync.live)["Synced"]
        return synced["status"] == "False" and synced["message"]

    with cluster.audit() as log:
        message = eventually(backed_off)
    assert "rival" in message
    assert "data.a" in message
    assert len([write for write in log.writes if write.resource == "configmaps"]) <= 10
    eventually(lambda: here.get("ConfigMap", "c")["data"] == {"a": "ours"})
    sync.until()
