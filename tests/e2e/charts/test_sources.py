"""Where a running daemon gets a chart from, and what it does with one that is no good."""

import json
import tarfile

import pytest

from tests.support import manifests as m
from tests.support.access import SYSTEM, Objects, conditions
from tests.support.charts import (
    PASSWORD,
    RANDOM_PASSWORD,
    WEB,
    archive,
    chart_files,
    depending,
    helm_hook,
    secret_data,
    version_in,
    within,
)
from tests.support.controlling import (
    ALWAYS_CLOSED,
    NEVER,
    assert_corrects_drift,
    store_secret,
    uid,
    value,
)
from tests.support.deleting import STAYS, follow, previewed
from tests.support.git_servers import https_server
from tests.support.settling import assert_silent
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")


def install(app, served, files=None, **spec):
    served.publish(files or chart_files())
    app.create(repo=served.url, chart="app", **spec)
    app.until()


def test_a_range_moves_on_its_schedule_and_only_in_an_open_window(app, served, here, driftmend):
    install(app, served, version="1.x", schedule=NEVER)
    for version in ("1.1.0", "2.0.0"):
        served.publish(chart_files(version))
    assert_corrects_drift(here, "default")
    assert version_in(here) == "1.0.0"
    app.configure(schedule="@every 200ms")
    eventually(lambda: version_in(here) == "1.1.0")

    app.configure(windows=ALWAYS_CLOSED)
    app.until()
    served.publish(chart_files("1.2.0"))
    assert "1.2.0" in app.fails("WindowClosed")
    assert_corrects_drift(here, "default")
    assert version_in(here) == "1.1.0"
    assert "at version 1.2.0" in driftmend("trigger", f"chart/{app.name}", "--force").stdout


def test_while_the_source_is_down_the_last_render_is_enforced(app, served, here):
    install(app, served)
    served.down = True
    assert "answered 503" in app.fails("SourceUnavailable")
    assert_corrects_drift(here, "default")
    app.configure(values={"key": "from the cache"})
    eventually(lambda: value(here) == "from the cache")
    served.down = False
    app.until("Synced")


def test_a_folder_follows_the_commit_of_its_gitsync(daemon, app, sync, served, here):
    for version in ("1.0.0", "1.1.0"):
        served.publish(chart_files(version, name="sub", settings=m.configmap("sub", key=version)))
    sub = {"name": "sub", "version": "1.x", "repository": served.url}
    lock = {"Chart.lock": {"dependencies": [sub | {"version": "1.0.0"}]}}
    files = within("charts/app", depending(chart_files(more=lock), sub))
    sync.push(files | {"app.yaml": app.manifest(path="charts/app")})
    sync.until()
    assert (value(here), value(here, "sub")) == ("default", "1.0.0")

    sync.push({"charts/app/values.yaml": "key: edited"})
    sync.until()
    assert value(here) == "edited"
    assert_silent(daemon, sync)
    sync.push({"charts/app/templates/bad.yaml": "{{ end }}"})
    assert "bad.yaml:1" in app.fails("RenderFailed")
    assert_corrects_drift(here, "edited")


def test_a_folder_of_another_repository_follows_its_ref(app, repo, here):
    repo.commit(within("web", chart_files("1.0.0")) | {"prod.yaml": "key: prod"})
    repo.git("tag", "v1")
    repo.commit(within("web", chart_files("2.0.0")))
    with https_server(repo) as server:
        login = store_secret(app.beside, app.name, server.secret)
        app.create(
            repo=server.url, path="web", ref="v1", secretRef=login, valuesFiles=["/prod.yaml"]
        )
        app.until()
        assert (version_in(here), value(here)) == ("1.0.0", "prod")
        app.configure(ref="main")
        eventually(lambda: version_in(here) == "2.0.0")
        repo.commit({"prod.yaml": "key: later"})
        eventually(lambda: value(here) == "later")


def test_a_chart_takes_over_the_manifests_that_it_replaces(app, sync, here):
    sync.push(STAYS | {"settings.yaml": m.configmap("settings"), "b.yaml": m.service("b")})
    first = uid(here, "ConfigMap", "settings"), uid(here, "Service", "b")
    files = within("app", chart_files()) | {"app.yaml": app.manifest(path="app")}
    sync.push(files | {"settings.yaml": None})
    sync.until()
    assert value(here) == "default"
    sync.push({"b.yaml": None, "app/templates/b.yaml": m.service("b")})
    sync.until()
    assert (uid(here, "ConfigMap", "settings"), uid(here, "Service", "b")) == first


@pytest.mark.parametrize("key", ["default", "changed"])
def test_a_renamed_chart_keeps_its_release(driftmend, app, sync, here, key):
    def named(name, **values):
        found = app.manifest(path="app", releaseName="shop", values=values)
        return {"app.yaml": found | {"metadata": {"name": name, "namespace": SYSTEM}}}

    hooks = [helm_hook(m.job("hook"), "pre-install,pre-delete")]
    random = {"password": RANDOM_PASSWORD if key == "default" else PASSWORD, "web": WEB}
    sync.push(within("app", chart_files(hooks=hooks, **random)) | named("old"))
    sync.until()
    renamed = named(app.name) if key == "default" else named(app.name, key=key)
    steps = previewed(driftmend, sync, renamed)
    assert [name for name, step in steps.items() if step["op"] == "delete"] == ["old"]
    before = secret_data(here), here.get("Deployment", "web")["spec"]
    with here.cluster.audit() as log:
        sync.push(renamed)
        sync.until()
        eventually(lambda: not app.beside.find("Chart", "old"))
    inside = [each for each in log.writes if each.namespace == here.namespace]
    assert {(each.verb, each.code) for each in inside if each.code < 300} == {("patch", 200)}
    assert (secret_data(here), here.get("Deployment", "web")["spec"]) == before
    assert_corrects_drift(here, key)


def test_a_copy_of_a_chart_takes_nothing_and_is_deleted_without_a_hook(app, served, here):
    install(app, served, chart_files(hook=helm_hook(m.job("wipe"), "pre-delete")))
    copy = app.manifest(repo=served.url, chart="app", releaseName=app.name)
    app.beside.create(copy | {"metadata": {"name": "copy"}})
    app.beside.until("Chart", "copy", "Synced", "False", "OwnedByOther")
    with here.cluster.audit() as log:
        app.beside.delete("Chart", "copy")
        eventually(lambda: not app.beside.find("Chart", "copy"))
    assert [each for each in log.writes if each.namespace == here.namespace] == []


def test_bad_input_gets_one_cause_and_what_runs_stays(app, served, here):
    install(app, served, version="1.0.0")
    first = uid(here, "ConfigMap", "settings")
    schema = json.dumps({"required": ["host"]})
    escaping = chart_files("1.0.5")
    served.publish(chart_files("1.0.2", bad="{{ .Values.a.b }}"))
    served.publish(chart_files("1.0.3", {"values.schema.json": schema}))
    served.publish(chart_files("1.0.4"), digest="0" * 64)
    served.publish(escaping, archive(escaping, tarfile.TarInfo("app/../../x")))
    served.publish(chart_files("1.0.6", {"big": bytes(101 * 2**20)}))
    served.publish(chart_files("1.0.7", loop="{{ include (print .Template.Name) . }}"))
    served.publish(chart_files("1.0.8", settings=m.service("bad", ports=[{"port": 0}])))
    served.publish(chart_files("1.0.9", settings=None))
    for version, reason, cause in [
        ("1.0.1", "SourceUnavailable", "there is no such version"),
        ("1.0.2", "RenderFailed", "app/templates/bad.yaml:1"),
        ("1.0.3", "RenderFailed", "missing property 'host'"),
        ("1.0.4", "SourceUnavailable", "wrong digest"),
        ("1.0.5", "InvalidManifest", "leaves the chart's directory"),
        ("1.0.6", "InvalidManifest", "larger than the limit of 100 MiB"),
        ("1.0.7", "RenderFailed", "nested reference"),
        ("latest", "InvalidManifest", "spec.version is wrong"),
    ]:
        app.configure(version=version)
        assert cause in app.fails(reason)
        assert len(app.status["problems"]) == 1
    assert_corrects_drift(here, "default")
    for version, reason in (("1.0.8", "ApplyFailed"), ("1.0.9", "PruneHeld")):
        app.configure(version=version)
        app.fails(reason)
    assert (version_in(here), uid(here, "ConfigMap", "settings")) == ("1.0.0", first)


def test_a_held_prune_is_approved_as_a_gitsyncs_is(app, served, here, driftmend):
    install(app, served, chart_files(many=[m.configmap(f"c{n}") for n in range(8)]))
    served.publish(chart_files("2.0.0"))
    advice = app.fails("PruneHeld")
    assert here.find("ConfigMap", "c0")
    follow(driftmend, advice)
    eventually(lambda: not here.find("ConfigMap", "c0"))


def test_it_waits_for_the_chart_that_it_depends_on(app, served, here):
    for name in ("app", "base"):
        served.publish(chart_files(name=name, settings=m.configmap(name)))
    app.create(repo=served.url, chart="app", dependsOn=[{"name": "base"}])
    assert "base" in app.fails("DependencyNotReady")
    assert not here.find("ConfigMap", "app")
    base = app.manifest(repo=served.url, chart="base")
    app.beside.create(base | {"metadata": {"name": "base"}})
    app.until()
    assert here.find("ConfigMap", "app")


@pytest.mark.parametrize(("crds", "versions"), [("Apply", 2), ("Create", 1), ("Skip", 0)])
def test_the_crds_folder_is_applied_created_or_skipped(app, served, here, crds, versions):
    def with_crd(version, *served):
        return chart_files(version, {"crds/a.yaml": m.crd(f"{app.name}.example.com", "A", served)})

    install(app, served, with_crd("1.0.0", "v1"), crds=crds)
    served.publish(with_crd("2.0.0", "v1", "v2"))
    eventually(lambda: version_in(here) == "2.0.0")
    app.until()
    app.delete()
    eventually(lambda: not app.beside.find("Chart", app.name))
    found = here.find("CustomResourceDefinition", f"as.{app.name}.example.com")
    assert len(found["spec"]["versions"] if found else ()) == versions


def test_patches_apply_and_a_namespace_that_it_created_stays(app, served, here):
    target = Objects(here.cluster, f"{here.namespace}-new")
    patch = json.dumps([{"op": "replace", "path": "/data/key", "value": "patched"}])
    patches = [{"target": {"kind": "ConfigMap"}, "patch": patch}]
    install(app, served, targetNamespace=target.namespace, createNamespace=True, patches=patches)
    assert value(target) == "patched"
    app.delete()
    eventually(lambda: not app.beside.find("Chart", app.name))
    assert not target.find("ConfigMap", "settings")
    assert here.get("Namespace", target.namespace)["status"]["phase"] == "Active"


def test_a_kustomization_with_helm_charts_recovers_with_its_source(sync, served, here):
    served.publish(chart_files())
    entry = {"name": "app", "repo": served.url, "version": "1.0.0", "valuesInline": {"key": "k"}}
    served.down = True
    sync.repo.commit({"kustomization.yaml": {"helmCharts": [entry]}})
    sync.create(schedule="@every 200ms")
    eventually(lambda: "503" in conditions(sync.live).get("Synced", {}).get("message", ""))
    served.down = False
    sync.until()
    assert value(here) == "k"
