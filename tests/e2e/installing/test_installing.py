import yaml

from driftmend.install.rbac import usual_plural
from tests.support import manifests
from tests.support.access import SYSTEM, Objects
from tests.support.repo import write_files
from tests.support.shipped import ACCOUNT, IMAGE, bind, by_name, may, overlay
from tests.support.waiting import eventually

STACK = """
from driftmend import Resource, Spec, stack

class NoteSpec(Spec):
    text: str = ""

@stack("example.com/v1", "Note", children={children!r})
def note(it: Resource[NoteSpec]) -> None:
    pass
"""


def test_the_shipped_pods_are_admitted_under_restricted(cluster, tmp_path):
    system = Objects(cluster, SYSTEM)
    eventually(lambda: system.get("Deployment", "driftmend")["status"].get("readyReplicas") == 2)

    def admission(spec):
        pod = manifests.manifest("v1", "Pod", "trial", SYSTEM, spec=spec)
        return cluster.request("POST", system.path("Pod"), pod, params={"dryRun": "All"})

    job = by_name(overlay(tmp_path, "cronjob"))["CronJob", "driftmend"]
    cluster.kubectl("apply", "--server-side", "--dry-run=server", "-f-", input=yaml.dump(job))
    spec = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    assert admission(spec)[0] == 201
    status, refusal = admission(spec | {"securityContext": {}})
    assert (status, 'violates PodSecurity "restricted' in refusal["message"]) == (403, True)


def test_cluster_admin_changes_only_when_asked_and_a_repeat_writes_nothing(cluster, driftmend):
    assert not may(cluster, ACCOUNT, "*", "*.*")
    driftmend("install", "--image", IMAGE, "--rbac", "cluster-admin")
    with cluster.audit() as log:
        driftmend("install")
        assert "stays cluster-admin" in driftmend("install", "--image", IMAGE).stdout
    assert log.writes == []
    assert may(cluster, ACCOUNT, "*", "*.*")
    said = driftmend("install", "--image", IMAGE, "--rbac", "kinds").stdout
    assert "ClusterRoleBinding driftmend-cluster-admin deleted" in said
    eventually(lambda: not may(cluster, ACCOUNT, "*", "*.*"))


def test_day_one_says_what_is_missing_and_monitoring_follows_its_crds(cluster, driftmend):
    system = Objects(cluster, SYSTEM)
    flags = ("--image", IMAGE, "--repo", "https://git.example/deploy.git", "--git-secret", "first")
    done = driftmend("install", *flags)
    assert "Secret driftmend-system/first does not exist yet" in done.stderr
    assert "ServiceMonitor driftmend-system/driftmend is left out" in done.stdout
    assert system.get("GitSync", "default")["spec"]["secretRef"] == {"name": "first"}

    system.create(manifests.secret("first", password="made-up"))
    system.create(manifests.crd("monitoring.coreos.com", "ServiceMonitor"))
    eventually(lambda: cluster.request("GET", "/apis/monitoring.coreos.com/v1")[0] == 200)
    done = driftmend("install", *flags)
    assert done.stderr == ""
    assert system.find("monitoring.coreos.com/v1/ServiceMonitor", "driftmend")
    assert "PrometheusRule driftmend-system/driftmend is left out" in done.stdout


def test_the_role_covers_every_child_ever_declared_even_by_an_unloaded_kind(
    cluster, driftmend, tmp_path
):
    def covers(resource):
        return may(cluster, ACCOUNT, "delete", resource)

    resources = ("notes.example.com", "limitranges", "ingresses.networking.k8s.io")
    assert not any(map(covers, resources))
    for child in ("v1/LimitRange", "networking.k8s.io/v1/Ingress"):
        write_files(tmp_path / "stacks", {"note.py": STACK.format(children=[child])})
        driftmend("install", "--stacks", tmp_path / "stacks")
    driftmend("install", "--image", IMAGE)
    eventually(lambda: all(map(covers, resources)))


def test_the_plurals_guessed_without_a_cluster_are_the_servers(cluster):
    groups = cluster.request("GET", "/apis")[1]["groups"]
    roots = ["/api/v1", *(f"/apis/{g['preferredVersion']['groupVersion']}" for g in groups)]
    served = {
        each["kind"]: each["name"]
        for root in roots
        for each in cluster.request("GET", root)[1]["resources"]
        if "/" not in each["name"]
    }
    assert len(served) > 50
    assert {kind: usual_plural(kind) for kind in served} == served


def test_the_daemon_has_no_secrets_or_identities_outside_its_namespace(cluster, namespace):
    for_charts = [(verb, "secrets") for verb in ("list", "watch", "create", "patch")]
    for verb, resource in (("get", "secrets"), *for_charts, ("impersonate", "serviceaccounts")):
        assert may(cluster, ACCOUNT, verb, resource, SYSTEM)
        assert not may(cluster, ACCOUNT, verb, resource, namespace)
    for verb, resource in (
        ("delete", "secrets"),
        ("impersonate", "users"),
        ("impersonate", "groups"),
        ("create", "rolebindings.rbac.authorization.k8s.io"),
        ("patch", "customresourcedefinitions.apiextensions.k8s.io"),
        ("patch", "namespaces"),
    ):
        assert not may(cluster, ACCOUNT, verb, resource, SYSTEM), (verb, resource)


def test_kubernetes_own_roles_reach_the_kinds_but_never_a_status(cluster, namespace):
    module, sync = "modules.driftmend.dev", "gitsyncs.driftmend.dev"
    asked = [
        *((verb, kind) for verb in ("list", "create") for kind in (module, sync)),
        *(("patch", f"{kind}/status") for kind in (module, sync)),
        ("patch", f"{module}/scale"),
    ]
    view = {("list", module), ("list", sync)}
    edit = view | {("create", module), ("patch", f"{module}/scale")}
    expected = {"view": view, "edit": edit, "admin": edit | {("create", sync)}}
    for role in expected:
        bind(cluster, namespace, role, role)

    def as_expected():
        granted = {r: {a for a in asked if may(cluster, r, *a, namespace)} for r in expected}
        assert granted == expected
        return True

    eventually(as_expected)
