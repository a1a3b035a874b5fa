"""A Flux repository as it is: from beside Flux, through the switch, to everyday changes."""

import base64

import pytest

from tests.e2e.migrating.switch import (
    applied_by,
    assert_no_more_writes,
    differences,
    observe,
    owners,
    running,
    steps_in,
    switch,
    until_all_ready,
    writes_to,
)
from tests.support import manifests as m
from tests.support.access import SYSTEM, Objects
from tests.support.charts import PASSWORD, WEB, archive, chart_files, helm
from tests.support.controlling import (
    NEVER,
    annotate,
    fetch_now,
    reconcile_once,
    store_secret,
    value,
)
from tests.support.other_tools import helm_release, kustomization, named_chart, source
from tests.support.repo import write_files
from tests.support.sops import ONLY_DATA, AgeKey
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

CHART = chart_files(password=PASSWORD, web=WEB)
KEY = AgeKey.new()


def fleet(here, flux, charts_url):
    """`flux` stands for flux-system."""
    home, this = (
        flux.namespace,
        {"kind": "GitRepository", "name": "flux-system", "namespace": flux.namespace},
    )
    decryption = {"provider": "sops", "secretRef": {"name": "sops-age"}}
    variables = {
        "substitute": {"REPLICAS": "2"},
        "substituteFrom": [
            {"kind": "ConfigMap", "name": "cluster"},
            {"kind": "Secret", "name": "tokens"},
        ],
    }
    patch = {
        "patch": "- {op: add, path: /spec/template/spec/nodeSelector, value: {pool: a}}",
        "target": {"kind": "Deployment"},
    }
    apps = {"targetNamespace": here.namespace, "postBuild": variables, "decryption": decryption}
    env = [{"name": "HOST", "value": "api.${DOMAIN}"}, {"name": "TOKEN", "value": "${TOKEN}"}]
    return {
        "root/syncs.yaml": [
            kustomization("infra", home, sourceRef=this, decryption=decryption, wait=True),
            kustomization(
                "apps", home, sourceRef=this, dependsOn=[{"name": "infra"}], patches=[patch], **apps
            ),
        ],
        "root/alert.yaml": m.manifest("notification.toolkit.fluxcd.io/v1beta3", "Alert", "a", home),
        "infra/cluster.yaml": m.configmap("cluster", home, DOMAIN="example.com"),
        "infra/tokens.yaml": KEY.encrypt(m.secret("tokens", home, TOKEN="t0ken-one"), ONLY_DATA),
        "infra/nested.yaml": kustomization("sources", home, sourceRef=this),
        "sources/charts.yaml": source(
            "HelmRepository", "charts", home, url=charts_url, interval="1h"
        ),
        "apps/api.yaml": m.annotated(
            m.deployment("api", replicas="${REPLICAS}", container={"env": env}), wave="1"
        ),
        "apps/login.yaml": KEY.encrypt(m.secret("login", password="s3cret"), ONLY_DATA),
        "apps/web.yaml": helm_release(
            "web", None, **named_chart(namespace=home), values={"key": "www.${DOMAIN}"}
        ),
    }


def as_flux_applies_it(here, flux, tmp_path):
    def labels(name):
        return {
            "kustomize.toolkit.fluxcd.io/name": name,
            "kustomize.toolkit.fluxcd.io/namespace": flux.namespace,
        }

    def secret(name, **values):
        data = {key: base64.b64encode(text.encode()).decode() for key, text in values.items()}
        return m.manifest("v1", "Secret", name, None, data=data)

    env = [{"name": "HOST", "value": "api.example.com"}, {"name": "TOKEN", "value": "t0ken-one"}]
    api = m.deployment(
        "api", replicas=2, container={"env": env}, pod={"nodeSelector": {"pool": "a"}}
    )
    infra = [m.configmap("cluster", DOMAIN="example.com"), secret("tokens", TOKEN="t0ken-one")]
    applied_by("kustomize-controller", flux, infra, "labels", labels("infra"))
    apps = [m.annotated(api, wave="1"), secret("login", password="s3cret")]
    applied_by("kustomize-controller", here, apps, "labels", labels("apps"))
    (packed := tmp_path / "app.tgz").write_bytes(archive(CHART))
    flags = ("--namespace", here.namespace, "--set=key=www.example.com")
    helm("install", "web", packed, *flags, kubeconfig=here.cluster.kubeconfig)
    of_release = {
        "helm.toolkit.fluxcd.io/name": "web",
        "helm.toolkit.fluxcd.io/namespace": here.namespace,
    }
    for kind, name in (("Deployment", "web"), ("Secret", "password"), ("ConfigMap", "settings")):
        here.patch(kind, name, {"metadata": {"labels": of_release}}, "helm-controller")
    store_secret(flux, "sops-age", KEY.secret)


def test_it_is_observed_adopted_and_then_followed(
    daemon, driftmend, cluster, sync, here, served, tmp_path
):
    flux = Objects(cluster, cluster.new_namespace())
    served.publish(CHART)
    as_flux_applies_it(here, flux, tmp_path)
    files = fleet(here, flux, served.url)
    sync.repo.commit(files)
    before = running(here)

    # Look.
    steps = steps_in(
        driftmend("preview", sync.repo.path / "root", "--translate=flux", "--output=json")
    )
    theirs = {
        name: step for name, step in steps.items() if step["kind"] not in ("GitSync", "Chart")
    }
    assert {"Deployment/api", "Deployment/web", "Secret/login", "Secret/tokens"} <= theirs.keys()
    assert {name: step["changes"] for name, step in theirs.items() if step["changes"]} == {}

    # Observe.
    with cluster.audit() as log:
        observe(sync, translate=["flux"])
        assert differences(cluster, 5) == []
        here.patch("Deployment", "api", {"spec": {"replicas": 3}}, "kubectl-edit")
        (found,) = eventually(lambda: differences(cluster, 5))
        assert "spec.replicas is 3, not 2" in found
        here.patch("Deployment", "api", {"spec": {"replicas": 2}}, "kubectl-edit")
        eventually(lambda: not differences(cluster, 5))
    assert writes_to(log, here.namespace) == writes_to(log, flux.namespace) == []
    eventually(lambda: running(here).keys() == before.keys() or len(here.all("Pod")) == 3)
    before = running(here)

    # Switch.
    switch(sync)
    until_all_ready(cluster)
    eventually(lambda: not here.all("Secret", "owner=helm"))
    assert running(here) == before
    assert "fluxcd.io" not in str([each["metadata"]["labels"] for each in here.all("Deployment")])
    assert_no_more_writes(daemon, cluster)
    assert len(daemon.log("Flux's kind Alert is left out")) <= 2  # once for each mode

    # A variable's source is followed at once, down into the chart.
    annotate(sync.system, "GitSync", f"infra.{flux.namespace}", suspend="by hand")
    sync.system.until("GitSync", f"infra.{flux.namespace}", "Synced", "False", "Suspended")
    flux.patch("ConfigMap", "cluster", {"data": {"DOMAIN": "example.org"}})
    eventually(lambda: value(here) == "www.example.org")
    annotate(sync.system, "GitSync", f"infra.{flux.namespace}", suspend=None)
    eventually(lambda: value(here) == "www.example.com")

    # So is a source in another GitSync's folder.
    moved = files["sources/charts.yaml"] | {"spec": {"url": f"{served.url}/", "interval": "2h"}}
    sync.repo.commit({"sources/charts.yaml": moved})
    chart = f"Chart/web.{here.namespace}"
    eventually(lambda: owners(cluster)[chart]["spec"]["schedule"] == "@every 2h")

    # A source that no folder has is named before the merge.
    lost = helm_release("lost", None, **named_chart(namespace="nowhere"))
    write_files(sync.repo.path, {"apps/lost.yaml": lost})
    done = driftmend("preview", sync.repo.path / "root", "--name", sync.name)
    assert "HelmRepository nowhere/charts, which is not in any synced directory" in done.stdout
    (sync.repo.path / "apps/lost.yaml").unlink()

    # A refusal keeps the release, and holds up no other change.
    refused = files["apps/web.yaml"] | {
        "spec": files["apps/web.yaml"]["spec"] | {"kubeConfig": {"a": "b"}}
    }
    sync.repo.commit({"apps/web.yaml": refused, "apps/new.yaml": m.configmap("new")})
    eventually(lambda: here.find("ConfigMap", "new"))
    # Until its status is written, Synced is still False for the wait that came before.
    apps = ("GitSync", f"apps.{flux.namespace}")
    message = sync.system.until(*apps, "Synced", "False", "UnsupportedResource")["message"]
    assert message.startswith("apps/web.yaml:")
    assert "spec.kubeConfig is not supported" in message
    assert "deletionTimestamp" not in owners(cluster)[chart]["metadata"]

    # To remove the HelmRelease uninstalls it, as in Flux.
    sync.repo.commit({"apps/web.yaml": None})
    eventually(lambda: here.names("Deployment") == {"api"})


def test_turning_translate_on_or_off_deletes_nothing(daemon, cluster, sync, here):
    kind, system = "kustomize.toolkit.fluxcd.io/v1/Kustomization", Objects(cluster, SYSTEM)
    system.create(m.crd("kustomize.toolkit.fluxcd.io", "Kustomization"))
    files = {"root/a.yaml": kustomization("apps", here.namespace), "root/b.yaml": m.configmap("b")}
    sync.push(files | {"apps/a.yaml": m.configmap("settings", here.namespace)}, path="root")
    assert here.names(kind) == {"apps"}
    (event,) = eventually(
        lambda: [e for e in system.events(sync.name) if e["reason"] == "NoController"]
    )
    assert "set spec.translate to [flux]" in event["message"]
    sync.push({"root/c.yaml": m.configmap("c")})
    assert len(daemon.log(event["message"], owner=f"GitSync/{SYSTEM}/{sync.name}")) == 1

    sync.configure(translate=["flux"])
    eventually(lambda: here.find("ConfigMap", "settings"))
    sync.until("Synced")
    assert here.names(kind) == {"apps"}

    sync.configure(translate=None)
    assert f"apps.{here.namespace}" in sync.until("Synced")["message"]
    assert "deletionTimestamp" not in system.get("GitSync", f"apps.{here.namespace}")["metadata"]


def test_a_resource_that_becomes_a_tenants_loses_nothing(cluster, sync, here):
    files = {"apps/a.yaml": m.configmap("a", here.namespace), "root/b.yaml": m.configmap("b")}
    sync.push(
        files | {"root/a.yaml": kustomization("apps", here.namespace)},
        path="root",
        translate=["flux"],
    )
    sync.until()
    sync.push({"root/a.yaml": kustomization("apps", here.namespace, serviceAccountName="deployer")})
    assert (
        f"kept, though not in the desired state: GitSync {SYSTEM}/apps."
        in sync.until("Synced")["message"]
    )
    assert here.find("GitSync", "apps")
    assert here.find("ConfigMap", "a")


def test_one_fetch_of_the_root_brings_a_commit_to_all_below_it(sync, here):
    files = {"root/a.yaml": kustomization("apps"), "apps/a.yaml": kustomization("inner")}
    settings = m.configmap("settings", here.namespace, key="one")
    sync.push(files | {"inner/a.yaml": settings}, path="root", translate=["flux"], schedule=NEVER)
    sync.until()
    sync.repo.commit({"inner/a.yaml": settings | {"data": {"key": "two"}}})
    fetch_now(sync)
    eventually(lambda: value(here) == "two")


def test_what_observes_goes_on_observing_when_its_parent_is_deleted(daemon, cluster, sync, here):
    sync.repo.commit(
        {"root/a.yaml": kustomization("apps"), "apps/a.yaml": m.configmap("a", here.namespace)}
    )
    observe(sync, translate=["flux"])
    assert eventually(lambda: differences(cluster, 2)) == [
        f"ConfigMap {here.namespace}/a is missing"
    ]
    sync.delete()
    assert (
        reconcile_once(sync.system, "GitSync", "apps.flux-system")["Synced"]["reason"] == "Drifted"
    )
    assert not here.find("ConfigMap", "a")
