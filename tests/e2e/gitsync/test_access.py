"""Logins, webhooks and tenants, through a running daemon and real Git servers."""

import hashlib
import hmac
import http.client
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.support.access import SYSTEM, Objects, Sync
from tests.support.controlling import (
    NEVER,
    annotate,
    assert_corrects_drift,
    delete,
    fetch_now,
    sibling,
    store_secret,
    value,
)
from tests.support.git_servers import https_server, ssh_server
from tests.support.manifests import (
    annotated,
    configmap,
    deployment,
    gitsync,
    manifest,
    memcached,
    namespace_named,
    service,
)
from tests.support.product import Driftmend
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

SETTINGS = {"settings.yaml": configmap("settings", key="one")}
RBAC = "rbac.authorization.k8s.io"


@pytest.fixture(scope="module")
def daemon(cluster, tmp_path_factory):
    command = Driftmend(cluster.daemon_kubeconfig, tmp_path_factory.mktemp("daemon"))
    with command.running("--schedule=@every 200ms", "--webhook-listen=127.0.0.1:0") as running:
        yield running


def test_a_private_https_repository_follows_its_secret(daemon, driftmend, sync, repo, here):
    repo.commit(SETTINGS)
    with https_server(repo, "first-password") as server:
        store_secret(sync.system, sync.name, server.secret)
        source = ["--repo", server.url, "--git-secret", sync.name]
        driftmend("sync", *source, "--name", sync.name, "--default-namespace", here.namespace)
        assert value(here) == "one"

        server.password = "second-password"
        refused = sync.until("Synced", "False", "SourceUnavailable")
        assert_corrects_drift(here, "one")
        store_secret(sync.system, sync.name, server.secret)
        sync.push({"settings.yaml": configmap("settings", key="two")})
        delete(sync)
    assert "-password" not in refused["message"] + daemon.text


def test_an_ssh_repository_needs_its_host_key(sync, repo, here):
    with ssh_server(repo) as server, ssh_server(repo) as other:
        wrong = server.secret | {"known_hosts": other.secret["known_hosts"]}
        spec = {"repo": server.url, "secretRef": store_secret(sync.system, sync.name, wrong)}
        message = sync.push_failing(SETTINGS, "SourceUnavailable", schedule=NEVER, **spec)
        assert "is not in known_hosts" in message
        store_secret(sync.system, sync.name, server.secret)
        assert fetch_now(sync)["Synced"]["status"] == "True"
    assert value(here) == "one"


def test_a_signed_webhook_starts_a_fetch(daemon, sync, repo, here):
    hook = {"secretRef": store_secret(sync.system, sync.name, {"token": b"right"})}
    sync.push(SETTINGS, schedule=NEVER, webhook=hook)
    address = urlsplit(daemon.wait_for("accepting webhooks")["address"]).netloc

    def deliver(key, host=address):
        digest = hmac.new(key, b"{}", hashlib.sha256).hexdigest()
        headers = {"X-Hub-Signature-256": f"sha256={digest}", "X-GitHub-Event": "push"}
        with closing(http.client.HTTPConnection(host, timeout=30)) as link:
            link.request("POST", f"/hooks/{SYSTEM}/{sync.name}", b"{}", headers)
            return link.getresponse().status

    repo.commit({"settings.yaml": configmap("settings", key="two")})
    assert deliver(b"wrong") == 401
    assert deliver(b"right", urlsplit(daemon.address).netloc) in (404, 405)
    daemon.scheduled_runs(3)
    assert value(here) == "one"
    assert deliver(b"right") == 202
    eventually(lambda: value(here) == "two")


def test_gitsyncs_of_one_repository_download_a_commit_once(sync, repo, here):
    def release(text):
        repo.commit({f"{n}/a.yaml": configmap(f"part-{n}", key=text) for n in range(8)})

    release("one")
    syncs = [sibling(sync, str(n)) for n in range(8)]
    with https_server(repo, None, tls=False) as server:
        for n, each in enumerate(syncs):
            spec = {"repo": server.url, "path": str(n), "schedule": NEVER}
            each.create(defaultNamespace=here.namespace, **spec)
        for each in syncs:
            each.until()
        server.requests.clear()
        fetch_now(syncs[0])
        per_fetch = len(server.requests)
        server.requests.clear()
        release("two")
        fetch_now(syncs[0])
        with_download = len(server.requests)
        for each in syncs[1:]:
            fetch_now(each)
    assert per_fetch < with_download
    assert len(server.requests) <= with_download + 7 * per_fetch
    assert {value(here, f"part-{n}") for n in range(8)} == {"two"}


class Tenant(Sync):
    """A GitSync in a namespace where its account may write ConfigMaps and Memcacheds."""

    def __init__(self, cluster, repo, namespace):
        super().__init__(cluster, repo, namespace)
        self.system = Objects(cluster, namespace)
        rule = {"apiGroups": ["", "cache.example.com"], "resources": ["configmaps", "memcacheds"]}
        self.system.create(manifest("v1", "ServiceAccount", "deployer", None))
        role = manifest(f"{RBAC}/v1", "Role", "deployer", None, rules=[rule | {"verbs": ["*"]}])
        self.system.create(role)
        binding = {
            "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "deployer"},
            "subjects": [{"kind": "ServiceAccount", "name": "deployer", "namespace": namespace}],
        }
        self.system.create(manifest(f"{RBAC}/v1", "RoleBinding", "deployer", None, **binding))

    def create(self, **spec):
        spec = {"defaultNamespace": self.name, "serviceAccountName": "deployer"} | spec
        self.system.create(gitsync(self.name, **spec) | {"metadata": {"name": self.name}})


@pytest.fixture
def tenant(cluster, repo, namespace):
    return Tenant(cluster, repo, namespace)


@pytest.fixture
def public(repo):
    with https_server(repo, None, tls=False) as server:
        yield server.url


def test_a_tenant_writes_only_what_its_service_account_may(cluster, tenant, public, here):
    elsewhere = Objects(cluster, cluster.new_namespace())
    elsewhere.create(configmap("theirs", key="their words"))
    tenant.push(SETTINGS | {"cache.yaml": memcached("carts")}, repo=public)
    tenant.until()
    assert "carts" in here.names("Deployment")

    beyond = [
        deployment("web"),
        namespace_named(f"{here.namespace}-more"),
        configmap("new", elsewhere.namespace),
        configmap("theirs", elsewhere.namespace),
        memcached("carts", elsewhere.namespace),
    ]
    message = tenant.push_failing({"beyond.yaml": beyond}, "ApplyFailed")
    assert f"system:serviceaccount:{here.namespace}:deployer" in message
    assert len(tenant.status["failures"]) == len(beyond)
    assert "their words" not in str(tenant.status)
    assert here.names("Deployment") == {"carts"}
    assert not here.find("Namespace", f"{here.namespace}-more")
    assert (elsewhere.names("ConfigMap"), value(elsewhere, "theirs")) == ({"theirs"}, "their words")
    assert not elsewhere.names("Memcached") | elsewhere.names("Deployment")


def test_a_tenant_keeps_a_service_whose_new_address_is_in_use(tenant, public, here):
    def web(**spec):
        return {"web.yaml": annotated(service("web", **spec), replace="true")}

    rule = {"apiGroups": [""], "resources": ["services"], "verbs": ["*"]}
    here.patch(f"{RBAC}/v1/Role", "deployer", {"rules": [rule]})
    taken = here.create(service("neighbour"))["spec"]["clusterIP"]
    tenant.push(web(), repo=public)
    before = here.get("Service", "web")["metadata"]["uid"]
    assert "already allocated" in tenant.push_failing(web(clusterIP=taken), "ApplyFailed")
    assert here.get("Service", "web")["metadata"]["uid"] == before


def test_a_tenant_without_an_account_has_no_permissions_to_apply_or_prune(
    tenant, public, repo, here
):
    tenant.push(SETTINGS | {"old.yaml": configmap("old")}, repo=public)
    tenant.configure(serviceAccountName=None)
    fetch_now(tenant)
    message = tenant.push_failing({"old.yaml": None}, "ApplyFailed")
    assert f"system:serviceaccount:{here.namespace}:default" in message
    tenant.push_failing({"new.yaml": configmap("new")}, "ApplyFailed")
    assert here.names("ConfigMap") == {"settings", "old"}


def test_only_the_platform_can_adopt_what_a_tenant_holds(tenant, public, sync, here):
    ours = {"platform/settings.yaml": configmap("settings", key="the platform's")}
    tenant.push(ours | {"tenant/settings.yaml": configmap("settings")}, repo=public, path="tenant")
    sync.create(path="platform")
    assert tenant.name in sync.until("Synced", "False", "OwnedByOther")["message"]
    annotate(tenant.system, "GitSync", tenant.name, adopt="true")
    annotate(sync.system, "GitSync", sync.name, adopt="true")
    sync.until()
    assert fetch_now(tenant)["Synced"]["reason"] == "OwnedByOther"
    assert value(here) == "the platform's"


def test_a_tenant_cannot_use_a_local_path(tenant, repo, here):
    repo.commit(SETTINGS)
    tenant.create(repo=repo.url)
    assert "needs an https" in tenant.until("Synced", "False", "SourceUnavailable")["message"]
    tenant.configure(repo=str(repo.path))
    assert "needs an https" in tenant.until("Synced", "False", "SourceUnavailable")["message"]
    assert not here.names("ConfigMap")


def test_a_tenant_gets_neither_anothers_secret_nor_its_clone(cluster, tenant, repo):
    other = Tenant(cluster, repo, cluster.new_namespace())
    with https_server(repo) as server:
        login = store_secret(tenant.system, tenant.name, server.secret)
        store_secret(Objects(cluster, SYSTEM), tenant.name, server.secret)
        revision = tenant.push(SETTINGS, repo=server.url, secretRef=login, schedule=NEVER)

        other.create(repo=server.url, secretRef=login, ref=revision, schedule=NEVER)
        missing = other.until("Synced", "False", "SourceUnavailable")["message"]
        assert f"Secret {other.name}/{tenant.name}" in missing
        store_secret(other.system, tenant.name, server.secret | {"password": b"another"})
        annotate(other.system, "GitSync", other.name, hold=revision)
        assert fetch_now(other)["Synced"]["reason"] == "SourceUnavailable"
    assert not other.system.names("ConfigMap")


def test_the_command_that_a_tenants_status_names_is_complete(tenant, public):
    revision = tenant.push(SETTINGS, repo=public)
    annotate(tenant.system, "GitSync", tenant.name, hold=revision)
    message = tenant.until("Synced", "False", "RolledBack")["message"]
    assert f"driftmend resume gitsync/{tenant.name} -n {tenant.name}" in message


def test_a_tenants_namespace_can_be_deleted_whatever_its_policy(tenant, public, here):
    tenant.push(SETTINGS, repo=public, deletionPolicy="Delete")
    here.delete("Namespace", here.namespace)
    eventually(lambda: not here.find("GitSync", tenant.name))
