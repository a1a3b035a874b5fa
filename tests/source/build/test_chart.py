"""A chart's folder in a repository, and a kustomization's `helmCharts`."""

import asyncio
import json

import pytest
import yaml

from driftmend.source.charts.store import ChartStore
from driftmend.source.folder import read_path
from tests.support.chart_servers import chart_repository
from tests.support.charts import PASSWORD, chart, chart_files, depending, helm_hook, within
from tests.support.manifests import crd, job
from tests.support.repo import write_files
from tests.support.shapes import names, problems

K = "kustomization.yaml"
WEB = within("charts/web", chart_files(more={"values.yaml": "a: chart\nb: chart"}))


def only(contents):
    assert (problems(contents), contents.warnings) == ([], ())
    (document,) = contents.documents
    return document


def test_a_folder_that_no_chart_names_gets_the_chart_to_write(read):
    (problem,) = problems(read(WEB))
    assert problem.startswith("charts/web/Chart.yaml: this directory is a Helm chart")
    advised = yaml.safe_load(problem[problem.index("{") :])
    assert only(read({"web.yaml": advised})).attached.files.keys() == {
        path.removeprefix("charts/web/") for path in WEB
    }


def test_a_chart_changes_with_the_files_that_it_names_and_with_no_others(read):
    def digest(files):
        return only(read(files, "apps")).manifest["spec"]["filesDigest"]

    lib = {"name": "lib", "version": "1.0.0", "repository": "file://../lib"}
    files = within("charts/web", depending(chart_files(more={".helmignore": "*.md"}), lib))
    files |= within("charts/lib", chart_files(name="lib")) | {"env/prod.yaml": "a: 1"}
    named = chart("web", path="charts/web", valuesFiles=["/env/prod.yaml"])
    seen = [digest(files | {"apps/web.yaml": named})]
    assert digest({"charts/web/README.md": "Read me", "env/test.yaml": "a: 2"}) == seen[0]
    for path in ("charts/web/templates/a.yaml", "charts/lib/values.yaml", "env/prod.yaml"):
        seen.append(digest({path: "b: 1"}))
    assert len(set(seen)) == 4


@pytest.mark.parametrize(
    ("target", "cause"),
    [("../../../outside", "repository"), ("/nonexistent/file", "repository"), ("..", "loop")],
)
def test_a_link_that_leaves_the_repository_or_loops_fails_only_its_chart(read, repo, target, cause):
    write_files(repo.path, WEB | {"../outside": "not in the repository"})
    (repo.path / "charts/web/link").symlink_to(target)
    attached = only(read({"apps/web.yaml": chart("web", path="charts/web")}, "apps")).attached
    assert cause in attached.problem.message
    assert not attached.files


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"path": "charts/wb"}, "charts/wb does not exist"),
        ({"path": "charts"}, "charts is not a directory with a Chart.yaml"),
        ({"path": "../x"}, "leaves the repository"),
        ({"path": "charts/web", "valuesFiles": ["/prod.yaml"]}, "prod.yaml does not exist"),
    ],
)
def test_a_wrong_path_is_named(read, spec, cause):
    attached = only(read(WEB | {"apps/web.yaml": chart("web", **spec)}, "apps")).attached
    assert cause in attached.problem.message


def test_a_chart_that_depends_on_itself_ends_at_the_limit(read):
    itself = {"name": "app", "version": "1.0.0", "repository": "file://."}
    files = within("web", depending(chart_files(), itself)) | {"a.yaml": chart("a", path="web")}
    assert "does one include itself?" in only(read(files)).attached.problem.message


@pytest.mark.parametrize(
    ("entry", "values"),
    [
        ({}, {"a": "chart", "b": "chart"}),
        ({"valuesInline": {"a": "inline"}}, {"a": "inline", "b": "chart"}),
        ({"valuesInline": {"a": "inline"}, "valuesMerge": "merge"}, {"a": "chart", "b": "chart"}),
        ({"valuesInline": {"a": "inline"}, "valuesFile": "v.yaml"}, {"a": "inline", "b": "file"}),
        (
            {"valuesInline": {"a": "inline"}, "additionalValuesFiles": ["v.yaml"]},
            {"a": "file", "b": "file"},
        ),
    ],
)
def test_helm_charts_get_their_values_as_in_kustomize(read, entry, values):
    settings = {"helmCharts": [{"name": "web"} | entry], "namePrefix": "prod-"}
    made = only(read(WEB | {K: settings, "v.yaml": "a: file\nb: file"})).manifest
    assert made["metadata"]["name"] == "prod-settings"
    assert json.loads(made["data"]["values"]) == values


def test_helm_charts_bring_crds_if_asked_and_hooks_unless_asked_and_never_tests(read):
    hooks = [helm_hook(job("migrate"), "pre-install"), helm_hook(job("check"), "test")]
    files = chart_files(more={"crds/a.yaml": crd("example.com", "Widget")}, hooks=hooks)
    files = within("charts/web", files) | {K: {"helmCharts": [{"name": "web"}]}}
    assert sorted(names(read(files))) == ["migrate", "settings"]
    entry = {"name": "web", "includeCRDs": True, "skipHooks": True}
    assert sorted(names(read({K: {"helmCharts": [entry]}}))) == ["settings", "widgets.example.com"]


@pytest.mark.usefixtures("servers")
def test_helm_charts_are_fetched_and_one_that_generates_values_is_warned_of(tmp_path):
    with chart_repository() as served:
        served.publish(chart_files(password=PASSWORD))
        entry = {"name": "app", "repo": served.url, "version": "1.0.0"}
        base = {f"base/{K}": {"helmCharts": [entry]}}
        write_files(tmp_path, base | {f"prod/{K}": {"resources": ["../base"], "nameSuffix": "-a"}})

        def read():
            return asyncio.run(read_path(tmp_path / "prod", charts=ChartStore(tmp_path / "cache")))

        assert sorted(names(contents := read())) == ["password-a", "settings-a"]
        assert "Chart" in contents.warnings[0]
        write_files(tmp_path, {f"base/{K}": {"helmCharts": [entry | {"version": "2.0.0"}]}})
        (problem,) = problems(read())
        assert f"base/{K}" in problem
        assert "there is no such version; the newest are 1.0.0" in problem


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"name": "wb"}, "charts/wb does not exist"),
        ({"name": "web", "nameTemplate": "x"}, "of a chart is not supported"),
        ({"name": "web", "valuesFile": "http://127.0.0.1:0/v"}, "remote values files"),
        ({"name": "web", "releaseName": "--help"}, "release name"),
    ],
)
def test_a_wrong_entry_of_helm_charts_is_named(read, entry, cause):
    (problem,) = problems(read(WEB | {K: {"helmCharts": [entry]}}))
    assert problem.startswith(K)
    assert cause in problem
