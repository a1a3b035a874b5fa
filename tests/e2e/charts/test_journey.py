"""A chart's whole life, by single syncs: each is a new process, as after a restart."""

import base64
import json

import pytest
from cryptography import x509

from tests.support import manifests as m
from tests.support.chart_servers import registry
from tests.support.charts import (
    PASSWORD,
    WEB,
    chart_files,
    depending,
    helm_hook,
    secret_data,
    version_in,
    within,
)
from tests.support.controlling import store_secret
from tests.support.deleting import STAYS, previewed
from tests.support.repo import write_files

WEBHOOK = "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration"
CERTIFICATE = """\
{{- $ca := genCA "app" 30 }}
{{- $made := genSignedCert "web" nil (list "web") 30 $ca }}
{{- $data := dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $made.Cert) }}
{{- $data = dig "data" $data (lookup "v1" "Secret" .Release.Namespace "tls") }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
data: {{ toJson $data }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
webhooks:
  - name: check.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: {{ .Release.Namespace }}, name: web}
      caBundle: {{ get $data "ca.crt" }}
"""


def whole_chart(version, group):
    hooks = [
        helm_hook(m.job("migrate"), "pre-install,pre-upgrade", delete_policy="hook-succeeded"),
        helm_hook(m.job("announce"), "post-install,post-upgrade"),
        helm_hook(m.job("back-up"), "pre-delete", delete_policy="hook-succeeded"),
        helm_hook(m.job("smoke"), "test"),
    ]
    subchart = chart_files(name="cache", settings=m.configmap("of-the-subchart"))
    files = chart_files(
        version,
        {"crds/widget.yaml": m.crd(group, "Widget")} | within("charts/cache", subchart),
        password=PASSWORD,
        web=WEB,
        certificate=CERTIFICATE,
        hooks=hooks,
        widget=m.manifest(f"{group}/v1", "Widget", "one", None),
        dropped=m.service("only-in-the-first") if version == "1.0.0" else None,
    )
    return depending(files, {"name": "cache", "version": "1.0.0"})


@pytest.fixture(scope="module")
def oci(servers):
    with registry("bearer") as server:
        yield server


@pytest.fixture
def pin(oci, app, sync, here):
    """The files of a repository whose Chart has this version."""
    for version in ("1.0.0", "2.0.0"):
        oci.publish(whole_chart(version, f"{here.namespace}.example.com"))
    spec = {
        "repo": oci.url,
        "chart": "app",
        "secretRef": store_secret(app.beside, app.name, oci.secret),
    }
    sync.repo.commit(STAYS)
    sync.create()
    return lambda version: {"app.yaml": app.manifest(version=version, **spec)}


def changes(cluster, driftmend, here):
    """What a sync does in `here`, in order. The next one must write nothing at all."""
    with cluster.audit() as log:
        driftmend("sync", "--wait", "1m")
    with cluster.audit() as after:
        driftmend("sync")
    assert after.writes == []
    inside = [each for each in log.writes if each.namespace == here.namespace and each.code < 300]
    verbs = {"delete": "delete", "patch": "apply", "create": "apply"}
    return [f"{verbs[each.verb]} {each.name}" for each in inside if each.resource != "events"]


def generated(here):
    tls = secret_data(here, "tls")
    bundle = here.get(WEBHOOK, here.namespace)["webhooks"][0]["clientConfig"]["caBundle"]
    ca = x509.load_pem_x509_certificate(base64.b64decode(bundle))
    x509.load_pem_x509_certificate(tls["tls.crt"]).verify_directly_issued_by(ca)
    return secret_data(here), tls, bundle


def test_it_installs_upgrades_rolls_back_and_is_removed(cluster, driftmend, pin, app, repo, here):
    repo.commit(pin("1.0.0"))
    done = changes(cluster, driftmend, here)
    assert done.index("apply migrate") < done.index("apply web") < done.index("apply announce")
    assert {"apply one", "apply of-the-subchart", "delete migrate"} <= set(done)
    assert (done.count("apply web"), here.names("Job")) == (1, {"announce"})
    assert app.status["chart"]["version"] == "1.0.0"
    first = generated(here)

    here.delete("Secret", "tls")
    repo.commit(pin("2.0.0"))
    done = changes(cluster, driftmend, here)
    order = ["apply migrate", "apply web", "apply announce", "delete only-in-the-first"]
    assert [each for each in done if each in order] == order
    assert (version_in(here), generated(here)) == ("2.0.0", first)

    driftmend("rollback", app.name, "--wait", "1s")
    done = changes(cluster, driftmend, here)
    assert {"apply web", "apply only-in-the-first"} <= set(done)
    assert (version_in(here), generated(here)) == ("1.0.0", first)

    driftmend("resume", f"gitsync/{app.name}")
    repo.commit({"app.yaml": None})
    done = changes(cluster, driftmend, here)
    assert done.index("apply back-up") < done.index("delete web")
    assert not app.beside.find("Chart", app.name)
    assert not here.find(WEBHOOK, here.namespace)
    left = {
        name for kind in ("Secret", "Deployment", "Service", "Job") for name in here.names(kind)
    }
    assert (left, here.names("ConfigMap") - {"kube-root-ca.crt"}) == (set(), {"stays"})
    assert here.find("CustomResourceDefinition", f"widgets.{here.namespace}.example.com")


def test_a_preview_of_a_version_bump_is_what_the_sync_does(cluster, driftmend, pin, sync, here):
    sync.repo.commit(pin("1.0.0"))
    driftmend("sync", "--wait", "1m")
    before = here.get("Deployment", "web")["spec"]
    with cluster.audit() as log:
        steps = previewed(driftmend, sync, pin("2.0.0"))
    assert log.writes == []
    del steps[here.namespace]
    assert {name: (step["op"], step.get("hook")) for name, step in steps.items()} == {
        "migrate": ("create", "pre"),
        "settings": ("update", None),
        "web": ("update", None),
        "announce": ("replace", "post"),
        "only-in-the-first": ("delete", None),
    }
    (change,) = steps["web"]["changes"]
    images = [f"registry.example/web:{version}" for version in ("1.0.0", "2.0.0")]
    assert (change["path"].endswith(".image"), change["old"], change["new"]) == (True, *images)

    write_files(sync.repo.path, pin("2.0.0"))
    assert "pre hook" in driftmend("preview", sync.repo.path).stdout
    shown = driftmend("pulumi", "preview", sync.repo.path, "--", "--diff").stdout
    assert f'"{images[0]}" => "{images[1]}"' in shown

    sync.repo.commit({})
    assert {each.split()[1] for each in changes(cluster, driftmend, here)} == set(steps)
    after = here.get("Deployment", "web")["spec"]
    assert json.dumps(after) == json.dumps(before).replace(*images)
