"""An Argo CD repository as it is: from beside Argo CD, through the switch, to everyday changes."""

import base64

import pytest
import yaml

from driftmend.core.objects.annotations import MODE
from tests.e2e.migrating.switch import (
    applied_by,
    assert_no_more_writes,
    differences,
    observe,
    owners,
    running,
    switch,
    until_all_ready,
    writes_to,
)
from tests.support import manifests as m
from tests.support.charts import chart_files, helm, within
from tests.support.controlling import annotate, store_secret, value
from tests.support.other_tools import application, application_set
from tests.support.repo import as_bytes
from tests.support.sops import ONLY_DATA, AgeKey
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

KEY = AgeKey.new()


def in_wave(base, number):
    annotations = {"argocd.argoproj.io/sync-wave": str(number)}
    return base | {"metadata": base["metadata"] | {"annotations": annotations}}


def fleet(url, namespace):
    def app(name, **spec):
        return application(
            name, namespace, **spec | {"source": {"repoURL": url} | spec.pop("source", {})}
        )

    scaled = [{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]
    sources = [
        {"repoURL": url, "path": "charts/web", "helm": {"valueFiles": ["$git/env/web.yaml"]}},
        {"repoURL": url, "ref": "git"},
    ]
    folders = {"git": {"repoURL": url, "revision": "HEAD", "directories": [{"path": "services/*"}]}}
    template = app(
        "{{ .path.basename }}", source={"path": "{{ .path.path }}"}, ignoreDifferences=scaled
    )
    of_a_chart = b"%s" % as_bytes(app("db", source={"kustomize": {"namePrefix": "main-"}}))
    sources[0]["helm"]["parameters"] = [{"name": "domain", "value": "${DOMAIN}"}]
    domain = m.configmap("domain", host="{{ .Values.domain }}")
    return {
        "root/apps.yaml": [
            in_wave(app("platform"), -1),
            application("web", namespace, sources=sources),
            in_wave(application_set("services", template, folders, goTemplate=True), 1),
        ],
        **within("platform", chart_files(settings=None, db=of_a_chart)),
        "db/kustomization.yaml": {"resources": ["db.yaml", "login.yaml"]},
        "db/login.yaml": KEY.encrypt(m.secret("login", password="s3cret"), ONLY_DATA),
        "db/db.yaml": [in_wave(m.deployment("db"), 1), m.service("db")],
        **within("charts/web", chart_files(web=m.deployment("web"), domain=domain)),
        "env/web.yaml": "key: from-git",
        "services/api/api.yaml": m.deployment("api", replicas=1),
    }


def as_argo_applies_it(here, repo):
    def apply(name, objects):
        marks = {
            "argocd.argoproj.io/tracking-id": f"{name}:apps/Deployment:{here.namespace}/{name}"
        }
        applied_by("argocd-controller", here, objects, "annotations", marks)

    def prefixed(base):
        return base | {"metadata": base["metadata"] | {"name": "main-db"}}

    values = ("--values", repo.path / "env/web.yaml", "--set=domain=example.com")
    rendered = helm("template", "web", repo.path / "charts/web", *values)
    apply("web", list(filter(None, yaml.safe_load_all(rendered))))
    apply("db", [prefixed(in_wave(m.deployment("db"), 1)), prefixed(m.service("db"))])
    password = {"password": base64.b64encode(b"s3cret").decode()}
    apply("db", [m.manifest("v1", "Secret", "main-login", None, data=password)])
    apply("api", [m.deployment("api", replicas=2)])


def test_it_is_observed_adopted_and_then_followed(daemon, cluster, sync, here):
    sync.repo.commit(fleet(sync.repo.url, here.namespace))
    as_argo_applies_it(here, sync.repo)
    eventually(lambda: len(here.all("Pod")) == 4)
    before = running(here)
    store_secret(sync.system, sync.name, KEY.secret)
    settings = {
        "decryption": {"secretRef": {"name": sync.name}},
        "substitute": {"DOMAIN": "example.com"},
    }

    with cluster.audit() as log:
        observe(sync, translate=["argocd"], **settings)
        assert differences(cluster, 5) == []
    assert writes_to(log, here.namespace) == []

    switch(sync)
    until_all_ready(cluster)
    assert running(here) == before
    assert "tracking-id" not in str(
        [each["metadata"]["annotations"] for each in here.all("Deployment")]
    )
    assert_no_more_writes(daemon, cluster)

    # A new folder is a new Application, and a values file of another source is followed.
    sync.repo.commit({"services/new/a.yaml": m.configmap("new"), "env/web.yaml": "key: changed"})
    eventually(lambda: here.find("ConfigMap", "new") and value(here) == "changed")

    # An ApplicationSet deletes what it made; an Application without the finalizer does not.
    sync.repo.commit(
        {"services/new/a.yaml": None, "platform/templates/db.yaml": m.configmap("other")}
    )
    eventually(lambda: not {"GitSync/new.argocd", "GitSync/db.argocd"} & owners(cluster).keys())
    assert (here.find("ConfigMap", "new"), "main-db" in here.names("Deployment")) == (None, True)

    # To go back: observe again, and then delete every owner.
    before = running(here)
    annotate(sync.system, "GitSync", sync.name, mode="observe")

    def modes():
        return {o["metadata"]["annotations"].get(MODE) for o in owners(cluster).values()}

    eventually(lambda: modes() == {"observe"})
    sync.delete()
    for name in owners(cluster):
        sync.system.delete(*name.split("/"))
    eventually(lambda: not owners(cluster))
    assert running(here) == before


def test_an_application_that_was_synced_by_hand_changes_nothing(cluster, sync, here):
    def app(name, **spec):
        return application(name, here.namespace, source={"repoURL": sync.repo.url}, **spec)

    files = {"root/a.yaml": [app("manual", syncPolicy=None), in_wave(app("later"), 1)]}
    files |= {"manual/a.yaml": m.configmap("manual"), "later/a.yaml": m.configmap("later")}
    sync.push(files, path="root", translate=["argocd"])
    sync.until()
    sync.system.until("GitSync", "manual.argocd", "Synced", "False", "Drifted")
    assert here.names("ConfigMap") - {"kube-root-ca.crt"} == {"later"}
