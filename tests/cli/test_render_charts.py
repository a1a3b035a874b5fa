"""`driftmend render` on Charts, with no cluster."""

import json
from pathlib import Path

import pytest

from tests.support.access import SYSTEM
from tests.support.chart_servers import chart_repository
from tests.support.charts import chart, chart_files, within
from tests.support.manifests import configmap, memcached
from tests.support.product import private_cache, run
from tests.support.repo import write_files

pytestmark = pytest.mark.slow


@pytest.fixture
def render(tmp_path):
    """The objects by kind and name, and what went to stderr."""
    env = {"XDG_CACHE_HOME": str(private_cache(tmp_path / "cache"))}

    def rendered(files, *flags, code=0):
        write_files(tmp_path / "files", files)
        done = run("render", ".", "-ojson", *flags, env=env, cwd=tmp_path / "files", code=code)
        items = json.loads(done.stdout)["items"] if done.stdout else ()
        return {f"{each['kind']}/{each['metadata']['name']}": each for each in items}, done.stderr

    return rendered


def test_the_example_renders_and_breaks_no_policy():
    done = run("render", Path(__file__).parents[2] / "examples" / "charts")
    assert ("kind: Deployment" in done.stdout, "[secret]" in done.stdout) == (True, True)
    assert done.stderr == ""


def test_a_chart_takes_values_from_the_files_and_its_children_are_expanded_too(render):
    references = [{"kind": "ConfigMap", "name": name} for name in ("here", "elsewhere")]
    named = chart("shop", path="app", targetNamespace="prod", valuesFrom=references)
    values = configmap("here", SYSTEM, **{"values.yaml": "key: from the files"})
    files = within("app", chart_files(cache=memcached("carts"))) | {"all.yaml": [named, values]}
    objects, said = render(files)
    assert objects["ConfigMap/settings"]["data"]["key"] == "from the files"
    assert objects["Deployment/carts"]["metadata"]["namespace"] == "prod"
    assert f"without ConfigMap {SYSTEM}/elsewhere, which only a cluster has" in said


@pytest.mark.usefixtures("servers")
def test_offline_it_uses_the_cache_and_names_what_that_lacks(render):
    with chart_repository() as served:
        served.publish(chart_files())
        files = {"shop.yaml": chart("shop", repo=served.url, chart="app", version="1.x")}
        objects, said = render(files, "--offline")
        assert (list(objects), served.requests) == (["Chart/shop"], [])
        assert "is left unexpanded: chart app 1.x" in said
        online, _ = render(files)
        served.requests.clear()
        assert render(files, "--offline") == (online, "")
        assert ("ConfigMap/settings" in online, served.requests) == (True, [])


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({}, "spec needs either repo and chart, or path"),
        ({"chart": "app", "repo": "bitnami"}, "spec.repo must begin with https://"),
        ({"path": "app", "valuez": {}}, "valuez"),
        ({"path": "app", "valuesFiles": ["prod.yaml"]}, "the chart has no file"),
        ({"path": "app", "patches": [{"patch": "a: ["}]}, "spec.patches"),
        ({"path": "app", "values": {"fail": "set a host"}}, "fail.yaml:1:26): set a host"),
    ],
)
def test_a_chart_that_is_wrong_is_named_with_its_file(render, spec, cause):
    files = within("app", chart_files(fail="{{ with .Values.fail }}{{ fail . }}{{ end }}"))
    good = chart("good", path="app", targetNamespace="other")
    objects, said = render(files | {"shop.yaml": chart("shop", **spec), "z.yaml": good}, code=1)
    (line,) = said.splitlines()
    assert (objects, "shop.yaml:" in line, cause in line) == ({}, True, True), line
