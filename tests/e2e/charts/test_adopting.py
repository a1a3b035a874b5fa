"""Taking over a release that the real Helm 3 or Helm 4 has installed."""

import base64
import gzip
import json

import pytest

from tests.support import manifests as m
from tests.support.charts import (
    PASSWORD,
    SETTINGS,
    WEB,
    archive,
    chart_files,
    depending,
    helm,
    helm_hook,
    secret_data,
    within,
)
from tests.support.controlling import annotate, assert_corrects_drift, value
from tests.support.repo import as_bytes
from tests.support.settling import writes
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

SUBCHART = chart_files(more={"values.yaml": "size: 1\nglobal: {a: b}"}, name="sub", settings=None)
FILES = chart_files(
    more={"values.yaml": "unset: null\ncache: {zone: a}"} | within("charts/sub", SUBCHART),
    settings=SETTINGS + "  {{ if .Values.extra }}extra: field{{ end }}",
    password=PASSWORD,
    web=WEB,
    hooks=helm_hook(m.job("migrate"), "pre-install,pre-upgrade"),
    extra=b"{{ if .Values.extra }}\n%s{{ end }}" % as_bytes(m.configmap("extra")),
)
"""A second render has another checksum than the first, so it would restart the pods."""
FILES = depending(FILES, {"name": "sub", "version": "1.0.0", "alias": "cache"})


@pytest.fixture
def by_helm(cluster, app, served, tmp_path):
    def installed(*flags, major=4):
        (packed := tmp_path / "app.tgz").write_bytes(archive(FILES))
        command = ["install", app.name, packed, "--namespace", app.name, *flags]
        helm(*command, kubeconfig=cluster.kubeconfig, major=major)
        served.publish(FILES)

    return installed


def records(objects):
    return objects.all("Secret", "owner=helm")


def as_it_runs(here):
    web = here.get("Deployment", "web")
    return (
        web["metadata"]["uid"],
        web["spec"],
        secret_data(here),
        here.get("Job", "migrate")["metadata"]["uid"],
    )


@pytest.mark.parametrize("major", [3, 4])
def test_a_release_is_adopted_only_when_asked_and_as_it_is(by_helm, app, served, here, major):
    by_helm("--set=key=set,extra=true", major=major)
    before = as_it_runs(here)
    with here.cluster.audit() as log:
        app.create(repo=served.url, chart="app", values={"key": "set", "extra": True})
        assert "driftmend.dev/adopt" in app.fails("OwnedByOther")
    assert [each for each in writes(log) if each.namespace == here.namespace] == []

    annotate(app.beside, "Chart", app.name, adopt="true")
    app.until()
    eventually(lambda: records(here) == [])
    assert as_it_runs(here) == before
    assert_corrects_drift(here, "set")

    app.configure(values={"key": "ours", "extra": None})
    eventually(lambda: not here.find("ConfigMap", "extra"))
    assert (value(here), secret_data(here)) == ("ours", before[2])
    assert "extra" not in here.get("ConfigMap", "settings")["data"]


@pytest.mark.parametrize("values", ["extra=true", "cache.size=2"])
def test_with_other_values_it_is_an_upgrade_that_prunes(by_helm, app, served, here, values):
    by_helm(f"--set={values}")
    *_, password, hook = as_it_runs(here)
    app.beside.create(m.annotated(app.manifest(repo=served.url, chart="app"), adopt="true"))
    app.until()
    eventually(lambda: records(here) == [] and not here.find("ConfigMap", "extra"))
    assert as_it_runs(here)[2] == password
    assert as_it_runs(here)[3] != hook


def test_a_release_as_flux_leaves_it_is_adopted_too(by_helm, app, served, here):
    """Flux labels each object, and keeps the records beside its HelmRelease."""
    labels = {f"helm.toolkit.fluxcd.io/{part}": "flux" for part in ("name", "namespace")}
    by_helm(major=3)
    here.patch("Deployment", "web", {"metadata": {"labels": labels}}, "helm-controller")
    before = as_it_runs(here)
    (record,) = records(here)
    moved = {name: record["metadata"][name] for name in ("name", "labels")}
    app.beside.create(record | {"metadata": moved, "data": labelled(record["data"], labels)})
    here.delete("Secret", moved["name"])
    app.beside.create(m.annotated(app.manifest(repo=served.url, chart="app"), adopt="true"))
    app.until()
    eventually(lambda: records(app.beside) == [])
    assert as_it_runs(here) == before
    assert not any("flux" in name for name in here.get("Deployment", "web")["metadata"]["labels"])


def labelled(data, labels):
    record = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(data["release"]))))
    added = f"\nmetadata:\n  labels: {json.dumps(labels)}\n"
    record["manifest"] = record["manifest"].replace("\nmetadata:\n", added)
    record["chart"]["metadata"]["version"] += "+1"
    packed = base64.b64encode(gzip.compress(json.dumps(record).encode()))
    return {"release": base64.b64encode(packed).decode()}
