"""Real applications: taking them over, judging their health, and keeping bad commits from them."""

import json
import random
from operator import itemgetter

import pytest

from tests.support.access import conditions
from tests.support.controlling import (
    NEVER,
    annotate,
    annotations_of,
    fetch_now,
    store_secret,
    uid,
    value,
)
from tests.support.git_servers import sign_with_ssh, ssh_key
from tests.support.manifests import (
    autoscaler,
    configmap,
    crd,
    deployment,
    job,
    manifest,
    module,
    secret,
    service,
)
from tests.support.settling import assert_at_rest
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

SERVICES = [
    "ads",
    "carts",
    "checkout",
    "currency",
    "email",
    "front",
    "pay",
    "search",
    "ship",
    "tax",
]


def workload(name, **env):
    container = {
        "ports": [{"containerPort": 8080}],
        "env": [{"name": key, "value": text} for key, text in ({"PORT": "8080"} | env).items()],
        "envFrom": [{"configMapRef": {"name": "shared"}}, {"secretRef": {"name": "database"}}],
        "resources": {"requests": {"cpu": "0.1", "memory": "64Mi"}, "limits": {"cpu": "1000m"}},
        "readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}},
    }
    return [deployment(name, replicas=1, container=container), service(name)]


def shop(namespace, group):
    base = {f"{name}.yaml": workload(name, DEBUG="1") for name in SERVICES} | {
        "scaling.yaml": autoscaler(deployment("front")),
        "database.yaml": secret("database", password="s3cret", user="shop"),
        "crd.yaml": crd(group, "Route"),
        "routes.yaml": [
            manifest(f"{group}/v1", "Route", name, None, spec={"to": name, "retries": 3})
            for name in SERVICES[:2]
        ],
    }
    overlay = {
        "namespace": namespace,
        "resources": ["../base"],
        "labels": [{"pairs": {"stage": "prod"}, "includeTemplates": True}],
        "images": [{"name": "registry.example/web", "newTag": "1.1"}],
        "replicas": [{"name": "carts", "count": 2}],
        "configMapGenerator": [{"name": "shared", "literals": ["REGION=eu"]}],
        "secretGenerator": [{"name": "api", "literals": ["key=abc"]}],
    }
    return {f"base/{name}": content for name, content in base.items()} | {
        "base/kustomization.yaml": {"resources": list(base)},
        "prod/kustomization.yaml": overlay,
    }


def test_an_application_applied_with_kubectl_is_adopted_in_place(daemon, sync, repo, here):
    group = f"{here.namespace}.example.com"
    repo.commit(shop(here.namespace, group))
    here.kubectl("apply", "--filename", str(repo.path / "base/crd.yaml"))
    here.kubectl("wait", "--for=condition=Established", f"crd/routes.{group}")
    here.kubectl("apply", "--kustomize", str(repo.path / "prod"))
    here.patch("Deployment", "front/scale", {"spec": {"replicas": 3}}, "kube-controller-manager")
    eventually(lambda: len(here.all("Pod")) == 13)

    def running():
        kinds = ("Pod", "ReplicaSet", "Deployment", "Service", "Secret", f"{group}/v1/Route")
        return {each["metadata"]["uid"] for kind in kinds for each in here.all(kind)}

    before = running()
    sync.create(path="prod")
    assert_at_rest(daemon, sync)
    assert running() == before
    assert sync.status["counts"]["children"] == 27
    assert here.get("Deployment", "front")["spec"]["replicas"] == 3

    routes = [manifest(f"{group}/v1", "Route", n, None, spec={"to": n}) for n in SERVICES[:2]]
    database = secret("database", password="s3cret")
    sync.push(
        {
            "base/tax.yaml": workload("tax"),
            "base/routes.yaml": routes,
            "base/database.yaml": database,
        }
    )
    [container] = here.get("Deployment", "tax")["spec"]["template"]["spec"]["containers"]
    assert [entry["name"] for entry in container["env"]] == ["PORT"]
    assert here.get(f"{group}/v1/Route", "ads")["spec"] == {"to": "ads"}
    assert list(here.get("Secret", "database")["data"]) == ["password"]


def test_no_sequence_of_bad_commits_touches_a_running_object(sync, repo, here):
    private, public = ssh_key()
    good = {f"app/{n}.yaml": configmap(f"part-{n}") for n in range(9)}
    good["app/web.yaml"] = deployment("web")
    changed = {"app/0.yaml": configmap("part-0", key="changed"), "app/1.yaml": None}
    nothing = dict.fromkeys(good)
    moved = {name.replace("app/", "apps/"): content for name, content in good.items()}
    slips = {
        "unparsable": (changed | {"app/bad.yaml": "kind: [\n"}, private, "InvalidManifest"),
        "empty": (dict.fromkeys(good, ""), private, "PruneHeld"),
        "wrong path": (nothing | moved, private, "PruneHeld"),
        "unsigned": (changed, None, "SignatureInvalid"),
        "a stranger's": (changed, ssh_key()[0], "SignatureInvalid"),
        "mass delete": (dict.fromkeys(list(good)[2:]), private, "PruneHeld"),
    }
    repo.commit(good)
    base = sign_with_ssh(repo, private)
    verify = {"secretRef": store_secret(sync.system, sync.name, {"release": public})}
    sync.create(path="app", verify=verify, schedule=NEVER)
    sync.until()

    def versions():
        objects = [*here.all("ConfigMap"), *here.all("Deployment")]
        return {(o["metadata"]["uid"], o["metadata"]["resourceVersion"]) for o in objects}

    before, sequence = versions(), list(slips) * 2
    random.Random(4).shuffle(sequence)
    for number, name in enumerate(sequence):
        files, key, reason = slips[name]
        repo.git("read-tree", "--reset", "-u", base)
        repo.commit(files, name)
        if key:
            sign_with_ssh(repo, key)
        assert fetch_now(sync)["Synced"]["reason"] == reason, sequence[: number + 1]
        assert versions() == before, sequence[: number + 1]

    repo.git("read-tree", "--reset", "-u", base)
    repo.commit(changed)
    sign_with_ssh(repo, private)
    assert fetch_now(sync)["Synced"]["status"] == "True"
    assert (value(here, "part-0"), here.find("ConfigMap", "part-1")) == ("changed", None)


def test_a_held_prune_cannot_be_worn_down_by_the_commits_after_it(sync, here):
    def parts(numbers, prefix="part"):
        return {f"{prefix}.yaml": [configmap(f"{prefix}-{n}") for n in numbers]}

    sync.push(parts(range(10)))
    sync.push_failing(parts(range(2)), "PruneHeld")
    sync.push_failing(parts(range(12), "new"), "PruneHeld")
    fetch_now(sync)
    assert len(here.names("ConfigMap")) == 22


def pods(kind):
    spec = deployment("thing")["spec"]
    return manifest("apps/v1", kind, "thing", None, spec=spec)


def claim():
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return manifest("v1", "PersistentVolumeClaim", "thing", None, spec=spec)


def true(*types, reason="Done"):
    return [{"type": name, "status": "True", "reason": reason} for name in types]


def assert_waits_for(sync, child):
    assert f"{child['kind']} {sync.name}/thing" in sync.until("Progressing")["message"]
    assert conditions(sync.live)["Ready"]["status"] == "False"


@pytest.mark.parametrize("child", [pods("StatefulSet"), job("thing")], ids=itemgetter("kind"))
def test_a_workload_is_ready_once_its_pods_are(cluster, sync, here, child):
    cluster.pause_node(here.namespace)
    sync.push({"thing.yaml": child}, schedule=NEVER)
    eventually(lambda: here.all("Pod"))
    fetch_now(sync)
    assert_waits_for(sync, child)
    cluster.resume_node(here.namespace)
    sync.until()


def test_a_daemon_set_is_judged_by_the_nodes_that_want_it(cluster, sync, here):
    cluster.pause_node(here.namespace)
    child = pods("DaemonSet")
    sync.push({"thing.yaml": child}, schedule=NEVER)
    sync.until()
    here.create(manifest("v1", "Node", here.namespace, None))
    try:
        here.patch("Node", here.namespace, {"spec": {"taints": None}})  # it is born not ready
        assert_waits_for(sync, child)
        cluster.resume_node(here.namespace)
        sync.until()
    finally:
        here.delete("Node", here.namespace)


def test_a_job_that_fails_degrades_its_gitsync(cluster, sync, here):
    cluster.pause_node(here.namespace)
    sync.push({"thing.yaml": job("thing", activeDeadlineSeconds=1)}, schedule=NEVER)
    assert "thing" in sync.until("Degraded", reason="DeadlineExceeded")["message"]


@pytest.mark.parametrize(
    ("child", "status"),
    [
        (claim(), {"phase": "Bound"}),
        (
            service("thing", type="LoadBalancer"),
            {"loadBalancer": {"ingress": [{"hostname": "lb.example"}]}},
        ),
    ],
    ids=["claim", "LoadBalancer"],
)
def test_what_a_cloud_provides_is_waited_for(cluster, sync, here, child, status):
    cluster.pause_node(here.namespace)
    sync.push({"thing.yaml": child}, schedule=NEVER)
    assert_waits_for(sync, child)
    here.patch(child["kind"], "thing/status", {"status": status})
    sync.until()


def test_any_kind_that_follows_kstatus_is_judged_by_it(sync, here):
    group = f"{here.namespace}.example.com"
    definition = crd(group, "Database")
    definition["spec"]["versions"][0]["subresources"] = {"status": {}}
    sync.push({"all.yaml": [manifest(f"{group}/v1", "Database", "orders", None), definition]})

    def report(found, generation=1):
        status = {"observedGeneration": generation, "conditions": found}
        here.patch(f"{group}/v1/Database", "orders/status", {"status": status})

    report(true("Reconciling"))
    sync.until("Progressing")
    report(true("Stalled", reason="OutOfQuota"))
    assert "orders" in sync.until("Degraded", reason="OutOfQuota")["message"]
    report(true("Ready"))
    sync.until()
    report(true("Ready"), generation=0)
    sync.until("Ready", "False")


def test_an_autoscalers_scaling_leaves_the_gitsync_ready(cluster, sync, here):
    targets = [deployment("plain", replicas=1), module("web", replicas=1)]
    sync.push({"all.yaml": [*targets, *map(autoscaler, targets)]})
    since = sync.until()["lastTransitionTime"]
    cluster.pause_node(here.namespace)
    for kind, name in (("Deployment", "plain"), ("Module", "web")):
        here.patch(kind, f"{name}/scale", {"spec": {"replicas": 4}}, "kube-controller-manager")
    eventually(lambda: [d["status"].get("replicas") for d in here.all("Deployment")] == [4, 4])
    ready = fetch_now(sync)["Ready"]
    assert (ready["status"], ready["lastTransitionTime"]) == ("True", since), ready
    assert [each["spec"]["replicas"] for each in here.all("Deployment")] == [4, 4]


FLUX = {f"kustomize.toolkit.fluxcd.io/{part}": "flux-system" for part in ("name", "namespace")}
ARGO = {"argocd.argoproj.io/tracking-id": "shop:/ConfigMap:shop/settings"}


@pytest.mark.parametrize(
    ("tool", "marks", "flags"),
    [
        ("Flux", {"labels": FLUX}, ["--server-side", "--field-manager=kustomize-controller"]),
        ("Argo CD", {"annotations": ARGO}, ["--field-manager=argocd-controller"]),
    ],
)
def test_another_tools_object_is_taken_only_when_asked(daemon, sync, here, tool, marks, flags):
    theirs = configmap("settings", key="theirs", dropped="later")
    theirs["metadata"] |= marks
    here.kubectl("apply", "--filename=-", *flags, input=json.dumps(theirs))
    before = uid(here, "ConfigMap", "settings")
    ours = {"settings.yaml": configmap("settings", key="ours", dropped="later")}
    assert f"{tool} manages it" in sync.push_failing(ours, "OwnedByOther")
    assert value(here) == "theirs"

    annotate(sync.system, "GitSync", sync.name, mode="observe", adopt="true")
    assert "data.key" in sync.until("Synced", "False", "Drifted")["message"]
    assert value(here) == "theirs"

    annotate(sync.system, "GitSync", sync.name, mode=None)
    assert_at_rest(daemon, sync)
    adopted = here.get("ConfigMap", "settings")
    assert adopted["metadata"]["uid"] == before
    assert not {*adopted["metadata"]["labels"], *annotations_of(adopted)} & {*FLUX, *ARGO}

    annotate(sync.system, "GitSync", sync.name, adopt=None)
    sync.push({"settings.yaml": configmap("settings", key="ours")})
    assert here.get("ConfigMap", "settings")["data"] == {"key": "ours"}
