"""Charts in `driftmend diff`: what they generate, their hooks, and which of them are rendered."""

import asyncio
import os

import pytest

from driftmend.programs.fetch import programs
from tests.support import manifests as m
from tests.support.charts import PASSWORD, WEB, chart_files, within
from tests.support.other_tools import FLUX, REPO, helm_release, kustomization, named_chart
from tests.support.previews import every_output, report, steps
from tests.support.repo import as_bytes, write_files

CONFIG = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: config}
data:
  made: {{ now | date "2006-01-02T15:04:05Z" | quote }}
  ca: {{ (genCA "ca" 1).Cert | quote }}
  file: |
    seed={{ randAlphaNum 12 }}
    port={{ .Values.port | default 1 }}
"""


def chart(name="web", path="app", **spec):
    spec = {"path": path, "targetNamespace": name} | spec
    return m.manifest("driftmend.dev/v1alpha1", "Chart", name, "driftmend-system", spec=spec)


def hook(phases, name="migrate"):
    job = m.job(name)
    job["metadata"]["annotations"] = {"helm.sh/hook": phases}
    return job


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """The programs that have run so far."""
    log = tmp_path / "runs"
    log.touch()
    for name, path in asyncio.run(programs("helm", "kustomize")).items():
        write_files(
            tmp_path, {f"bin/{name}": f'#!/bin/sh\necho {name} >> {log}\nexec {path} "$@"\n'}
        )
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    return lambda: sorted(log.read_text().split())


def test_generated_values_are_shown_as_such_and_hide_no_change(diff):
    files = within("app", chart_files(settings=None, password=PASSWORD, web=WEB, config=CONFIG))
    found = diff(files | {"root/a.yaml": chart()}, {"root/a.yaml": chart(values={"port": 2})})
    assert steps(found) == {"update Chart web", "update ConfigMap config"}
    shown = report(found)
    assert shown["steps"][1]["changes"] == [
        {
            "path": "data.file",
            "old": "seed=[generated]\nport=1\n",
            "new": "seed=[generated]\nport=2\n",
        }
    ]
    assert {each["object"]: each["paths"] for each in shown["generated"]} == {
        "ConfigMap/web/config": ["data.ca", "data.file", "data.made"],
        "Secret/web/password": ["data.password"],
        "Deployment/web/web": ["spec.template.metadata.annotations.checksum"],
    }
    assert "data.password: [generated]" in every_output(found)
    assert any("`lookup`" in each["message"] for each in shown["unknown"])


def test_an_edit_that_needs_no_new_render_generates_nothing(diff):
    files = within("app", chart_files(password=PASSWORD, migrate=hook("pre-upgrade")))
    found = diff(files | {"root/a.yaml": chart()}, {"root/a.yaml": chart(schedule="@every 5m")})
    assert (steps(found), report(found)["generated"]) == ({"update Chart web"}, [])


def test_only_what_the_change_can_affect_is_rendered_and_no_build_runs_twice(diff, runs):
    before = within("app", chart_files()) | {
        "root/values.yaml": m.configmap("values", "driftmend-system", **{"values.yaml": "key: a"})
    }
    for name in "abc":
        source = {"valuesFrom": [{"kind": "ConfigMap", "name": "values"}]} if name == "a" else {}
        before |= {f"root/{name}/chart.yaml": chart(name, **source)}
        before |= {f"root/{name}/kustomization.yaml": {"resources": ["chart.yaml"]}}
    values = m.configmap("values", "driftmend-system", **{"values.yaml": "key: b"})
    found = diff(before, {"root/values.yaml": values})
    assert steps(found) == {"update ConfigMap values", "update ConfigMap settings"}
    assert runs() == ["helm"] * 4 + ["kustomize"] * 3


@pytest.mark.parametrize("source", [{}, {"repo": REPO}], ids=["by path", "by address"])
def test_a_changed_template_reaches_its_chart(diff, source):
    before = within("app", chart_files()) | {"root/a.yaml": chart(**source)}
    assert "create Service web" in steps(diff(before, {"app/templates/s.yaml": m.service("web")}))


def test_a_helm_release_is_followed_and_so_is_what_an_unchanged_chart_leads_to(diff):
    def release(key):
        return helm_release("web", **named_chart("app", "GitRepository", FLUX), values={"key": key})

    before = within("app", chart_files()) | {"apps/web.yaml": release("a")}
    before |= within("fleet", chart_files(apps=kustomization("apps", targetNamespace="shop")))
    before |= {"root/a.yaml": chart("fleet", "fleet", translate=["flux"])}
    before["root/a.yaml"]["spec"]["inherited"] = {"repo": REPO}
    found = diff(before, {"apps/web.yaml": release("b")}, translate=["flux"])
    assert {step.split()[1] for step in steps(found)} == {"Chart", "ConfigMap"}


def test_an_upgrade_runs_its_own_hooks_and_a_deletion_its_own(diff):
    only_later = b"{{ if .Release.IsUpgrade }}\n%s{{ end }}" % as_bytes(m.service("later"))
    hooks = [hook("pre-upgrade"), hook("pre-install", "seed"), hook("pre-delete", "drain")]
    files = within("app", chart_files(hooks=hooks, later=only_later)) | {
        "root/b.yaml": m.secret("b")
    }

    def hooks_in(found):
        return {(s["name"], s["op"]) for s in report(found)["steps"] if "hook" in s}

    installed = diff(files, {"root/a.yaml": chart()})
    assert hooks_in(installed) == {("seed", "create")}
    assert "later" not in every_output(installed)
    upgraded = diff({}, {"root/a.yaml": chart(values={"key": "new"})})
    assert hooks_in(upgraded) == {("migrate", "replace")}
    deleted = diff(None, {"root/a.yaml": None})
    assert hooks_in(deleted) == {("drain", "create")}
    assert "delete Service later (DependencyNotReady)" in steps(deleted)


def test_a_chart_that_refuses_a_blind_upgrade_is_shown_as_an_install(diff):
    guard = '{{ if .Release.IsUpgrade }}{{ fail "give your passwords" }}{{ end }}'
    files = within("app", chart_files(guard=guard)) | {"root/a.yaml": chart()}
    found = diff(files, {"root/a.yaml": chart(values={"key": "new"})})
    assert steps(found) == {"update Chart web", "update ConfigMap settings"}
    assert "is shown as an install" in every_output(found)


def test_a_renamed_chart_keeps_its_release(diff):
    def named(name):
        return {"root/a.yaml": chart(name, releaseName="web", targetNamespace="shop")}

    found = diff(
        within("app", chart_files(migrate=hook("pre-upgrade"))) | named("old"), named("new")
    )
    assert steps(found) == {
        "create Chart new",
        "delete Chart old (DependencyNotReady)",
        "update ConfigMap settings",
    }


def test_a_chart_that_cannot_be_had_offline_is_not_taken_for_an_empty_one(diff):
    remote = chart(repo="https://charts.example", chart="app", version="1.0.0")
    del remote["spec"]["path"]
    found = diff(within("app", chart_files()) | {"root/a.yaml": chart()}, {"root/a.yaml": remote})
    assert (steps(found), found.would_fail) == ({"update Chart web"}, False)
    assert "is left unexpanded" in report(found)["unknown"][0]["message"]


def overlays(**more):
    """Three GitSyncs with a shared base."""
    files = {"base/a.yaml": [m.deployment("web"), m.configmap("settings")]}
    files |= {"base/kustomization.yaml": {"resources": ["a.yaml"]}}
    for name in "abc":
        files[f"root/{name}.yaml"] = m.gitsync(name, REPO, path=name)
        files[f"{name}/kustomization.yaml"] = {
            "namespace": f"team-{name}",
            "resources": ["../base", "own.yaml"],
        }
        files[f"{name}/own.yaml"] = more.get(name, m.secret("own"))
    return files


def test_a_gitsync_is_built_only_if_the_change_can_concern_it(diff, runs):
    found = diff(overlays(), {"a/own.yaml": [m.secret("own", key="new"), m.service("web")]})
    assert steps(found) == {"update Secret own", "create Service web"}
    assert runs() == ["kustomize"] * 2
    found = diff({}, {"base/a.yaml": [m.deployment("web"), m.configmap("settings", key="new")]})
    assert report(found)["summary"]["update"] == 3


def test_an_unchanged_gitsync_is_built_if_it_has_what_a_changed_owner_reads(diff):
    source = {"kind": "ConfigMap", "name": "shared", "namespace": "team-b"}
    files = within("app", chart_files()) | overlays(
        b=m.configmap("shared", **{"values.yaml": "key: far"})
    )
    found = diff(files, {"root/chart.yaml": chart(valuesFrom=[source])})
    (made,) = (row.step.intent for row in found.rows() if row.step.key.namespace == "web")
    assert (made.manifest["data"]["key"], found.warnings) == ("far", ())


def test_an_unchanged_release_follows_its_source_and_its_values_in_another_folder(diff):
    def sources(url, key):
        source = m.manifest(
            "source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", FLUX, spec={"url": url}
        )
        return {"sources/a.yaml": [source, m.configmap("shared", "shop", **{"values.yaml": key})]}

    reference = {"kind": "HelmRepository", "name": "charts", "namespace": FLUX}
    spec = {
        "chart": {"spec": {"chart": "app", "sourceRef": reference}},
        "valuesFrom": [{"kind": "ConfigMap", "name": "shared"}],
    }
    release = m.manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "shop", spec=spec)
    before = {
        "root/a.yaml": [kustomization("sources"), kustomization("apps")],
        "apps/a.yaml": release,
    }
    moved = diff(
        before | sources("https://a.example", "a: 1"),
        sources("https://b.example", "a: 1"),
        translate=["flux"],
    )
    assert steps(moved) == {"update Chart web.shop"}
    revalued = diff(None, sources("https://a.example", "a: 2"), translate=["flux"])
    assert "web.shop is left unexpanded" in every_output(revalued)
    edited = diff(
        None,
        sources("https://a.example", "a: 1") | {"apps/b.yaml": m.secret("b")},
        translate=["flux"],
    )
    assert (steps(edited), edited.would_fail) == ({"create Secret b"}, False)


def test_an_edit_of_a_chart_that_is_a_gitsyncs_own_path_is_shown(diff):
    sync = m.gitsync("app", REPO, path="app", translate=["argocd"])
    found = diff(
        within("app", chart_files()) | {"root/a.yaml": sync},
        {"app/templates/s.yaml": m.service("s")},
    )
    assert "create Service s" in steps(found)


def test_generated_names_and_numbers_are_no_fault(diff):
    template = """
{{ range list 1 2 }}
---
apiVersion: cache.example.com/v1alpha1
kind: Memcached
metadata: {name: "cache-{{ randAlpha 8 | lower }}"}
spec: {size: {{ $.Values.size | default 1 }}, containerPort: {{ randInt 2000 60000 }} }
{{ end }}"""
    files = within("app", chart_files(settings=None, caches=template)) | {"root/a.yaml": chart()}
    found = diff(files, {"root/a.yaml": chart(values={"size": 2})})
    assert (report(found)["summary"]["update"], found.would_fail) == (3, False)
