"""The daemon under exactly the shipped roles, with a token of its ServiceAccount."""

import re
from collections.abc import Iterator

import pytest

from driftmend.install.parts import monitoring
from tests.support import manifests
from tests.support.access import Objects, Sync, remove_owners
from tests.support.chart_servers import chart_repository
from tests.support.charts import Installed, chart_files
from tests.support.controlling import store_secret
from tests.support.git_servers import https_server
from tests.support.product import Daemon, Driftmend
from tests.support.promtool import promtool
from tests.support.repo import as_bytes
from tests.support.settling import assert_at_rest
from tests.support.shipped import ACCOUNT, bind, by_name, may, overlay, token_kubeconfig
from tests.support.waiting import eventually

FAST = ("--schedule", "@every 500ms")
SCRAPED = {"namespace", "job"}
"""Labels that Prometheus adds."""


@pytest.fixture(scope="class")
def daemon(cluster, tmp_path_factory) -> Iterator[Daemon]:
    folder = tmp_path_factory.mktemp("daemon")
    with Driftmend(token_kubeconfig(cluster, folder), folder).running(*FAST) as running:
        yield running


@pytest.fixture(autouse=True)
def _no_owner_left(cluster):
    yield
    remove_owners(cluster)


@pytest.fixture
def url(repo) -> Iterator[str]:
    """A tenant may not name a local path."""
    with https_server(repo, password=None, tls=False) as served:
        yield served.url


def refused(log):
    return [request for request in log.requests if request.code == 403]


def journey(here: Objects, repo) -> None:
    """Goes from Ready through drift and a bad image to a prune. A GitSync must follow `repo`."""
    repo.commit({"cache.yaml": manifests.memcached("cache"), "web.yaml": manifests.module("web")})
    here.until("Memcached", "cache")
    here.until("Module", "web")
    here.delete("Service", "cache")
    eventually(lambda: here.find("Service", "cache"))

    repo.commit({"web.yaml": manifests.module("web", image=manifests.MISSING_IMAGE)})
    assert manifests.MISSING_IMAGE in here.until("Module", "web", "Degraded")["message"]
    eventually(lambda: here.events("web"))

    repo.commit({"web.yaml": None})
    eventually(lambda: here.names("Module") == set())


def test_the_whole_job_needs_no_right_that_is_not_shipped(cluster, here, repo, tmp_path):
    command = Driftmend(token_kubeconfig(cluster, tmp_path), tmp_path)
    sync = Sync(cluster, repo, here.namespace)
    repo.commit({"cache.yaml": manifests.memcached("cache")})
    sync.system.create(manifests.secret("login", password="made-up"))
    sync.create(deletionPolicy="Delete", secretRef={"name": "login"})
    with cluster.audit() as log, command.running(*FAST) as running:
        journey(here, repo)
        sync.delete()
        eventually(lambda: not sync.system.find("GitSync", sync.name))
        assert here.names("Memcached") == set()
        assert running.get("/readyz")[0] == 200
    assert {request.user for request in log.requests} == {ACCOUNT}
    assert {"secrets", "leases", "pods", "replicasets"} <= {r.resource for r in log.requests}
    assert refused(log) == []


def test_a_chart_of_shipped_kinds_needs_no_other_right_unless_it_adopts(cluster, here, tmp_path):
    app, port = Installed(here), "{{ .Values.port }}"
    template = as_bytes(manifests.service("web")).decode().replace("80", port)
    with chart_repository() as served, cluster.audit() as log:
        served.publish(chart_files(settings=template))
        values = store_secret(app.beside, app.name, {"values.yaml": b"port: 80"})
        app.create(repo=served.url, chart="app", valuesFrom=[values | {"kind": "Secret"}])
        with Driftmend(token_kubeconfig(cluster, tmp_path), tmp_path).running():
            app.until()
            store_secret(app.beside, app.name, {"values.yaml": b"port: 81"})
            eventually(lambda: here.get("Service", "web")["spec"]["ports"][0]["port"] == 81)
            app.delete()
            eventually(lambda: not app.beside.find("Chart", app.name))
            assert here.names("Service") == set()
            adopting = manifests.annotated(app.manifest(repo=served.url, chart="app"), adopt="true")
            app.beside.create(adopting)
            assert "cannot look for a Helm release" in app.fails("ApplyFailed")
    looks = {(request.verb, request.resource, request.namespace) for request in refused(log)}
    assert looks == {("list", "secrets", here.namespace)}


def test_watching_one_namespace_needs_only_roles(cluster, here, repo, url, tmp_path):
    built = overlay(tmp_path / "overlay", "namespaced", namespace=here.namespace)
    assert {each["metadata"].get("namespace") for each in by_name(built).values()} == {
        here.namespace
    }
    cluster.kubectl("apply", "--server-side", "-f-", input=built)
    repo.commit({"cache.yaml": manifests.memcached("cache")})
    spec = {"repo": url, "defaultNamespace": here.namespace, "serviceAccountName": "driftmend"}
    here.create(manifests.manifest("driftmend.dev/v1alpha1", "GitSync", "own", None, spec=spec))
    command = Driftmend(token_kubeconfig(cluster, tmp_path, here.namespace), tmp_path)
    with cluster.audit() as log, command.running(*FAST, "--watch-namespace", here.namespace):
        journey(here, repo)
    assert {request.namespace for request in log.requests if request.resource} == {here.namespace}
    assert refused(log) == []


@pytest.mark.usefixtures("daemon")
class TestOneDaemon:
    def test_a_missing_right_is_named_by_verb_and_resource(self, cluster, here, repo):
        files = {"settings.yaml": manifests.configmap("settings")}
        message = Sync(cluster, repo, here.namespace).push_failing(files, "ApplyFailed")
        assert 'cannot list resource "configmaps"' in message

    def test_a_tenant_is_served_only_once_its_namespace_lets_the_daemon_in(
        self, cluster, here, repo, url
    ):
        repo.commit({"cache.yaml": manifests.memcached("cache")})
        tenant = f"system:serviceaccount:{here.namespace}:default"
        bind(cluster, here.namespace, "edit", tenant)
        eventually(
            lambda: may(cluster, tenant, "create", "memcacheds.cache.example.com", here.namespace)
        )
        spec = {"repo": url, "defaultNamespace": here.namespace}
        here.create(manifests.manifest("driftmend.dev/v1alpha1", "GitSync", "own", None, spec=spec))
        message = here.until("GitSync", "own", "Synced", "False")["message"]
        assert 'cannot impersonate resource "serviceaccounts"' in message

        bind(cluster, here.namespace, "driftmend-tenant", ACCOUNT)
        here.until("GitSync", "own")
        assert here.names("Memcached") == {"cache"}

    def test_kedas_pause_holds_though_keda_came_after_the_daemon(self, cluster, here, repo, daemon):
        def replicas():
            return here.get("Deployment", "web")["spec"]["replicas"]

        sync = Sync(cluster, repo, here.namespace)
        sync.push({"web.yaml": manifests.module("web", replicas=1)})
        sync.until()
        definition = here.create(manifests.crd("keda.sh", "ScaledObject", ("v1alpha1",)))
        eventually(lambda: cluster.request("GET", "/apis/keda.sh/v1alpha1")[0] == 200)
        spec = {"scaleTargetRef": {"name": "web"}}
        here.create(manifests.manifest("keda.sh/v1alpha1", "ScaledObject", "web", None, spec=spec))
        here.patch("Deployment", "web/scale", {"spec": {"replicas": 0}}, "keda")
        assert_at_rest(daemon, sync, runs=1)
        assert replicas() == 0

        here.delete("keda.sh/v1alpha1/ScaledObject", "web")
        eventually(lambda: replicas() == 1)
        here.delete("CustomResourceDefinition", definition["metadata"]["name"])

    def test_promtool_accepts_the_metrics_and_the_alerts_name_only_those(
        self, cluster, here, repo, daemon
    ):
        unpinned = manifests.module("web", image="registry.example/web:latest")
        sync = Sync(cluster, repo, here.namespace)
        sync.push({"web.yaml": unpinned})
        sync.until()
        here.delete("Deployment", "web")
        expressions = [rule["expr"] for rule in monitoring()[1]["spec"]["groups"][0]["rules"]]

        def all_are_exposed():
            text = daemon.get("/metrics")[1]
            for expression in expressions:
                for name, matchers in re.findall(r"(driftmend_\w+)(\{.*?\})?", expression):
                    samples = re.findall(rf"^{name}[{{ ].*", text, re.MULTILINE)
                    assert samples, name
                    grouping = re.search(r"by \((.*?)\)", expression)[1].split(", ")
                    labels = {*re.findall(r"(\w+)[!=]", matchers), *grouping} - SCRAPED
                    assert all(f'{label}="' in samples[0] for label in labels), expression
            return text

        promtool("check", "metrics", text=eventually(all_are_exposed))
