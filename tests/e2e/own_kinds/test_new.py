import ast
from pathlib import Path

import pytest

from driftmend.cli.scaffold import scaffold
from tests.support.authoring import WEBAPP, python
from tests.support.product import run

pytestmark = pytest.mark.slow

STARTS = [
    ("Banner",),
    ("Queue",),
    ("Memcached", "--from", "memcached"),
    ("Pod", "--from", "module"),
]


@pytest.fixture(scope="module")
def project(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("project")
    for start in STARTS:
        assert "install --stacks stacks" in run("new", "acme.example/v1", *start, cwd=folder).stdout
    return folder


@pytest.fixture
def new(invoke, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *args: invoke("new", *args)


def test_new_install_and_sync_give_ready_resources_with_no_edit(project, driftmend, here):
    sync = ("sync", "--stacks", "stacks", "-n", here.namespace, "--wait", "2m")
    driftmend("install", "--stacks", "stacks", cwd=project)
    for file in sorted((project / "samples").iterdir()):
        text = file.read_text().replace("name: sample", f"name: {file.stem.replace('_', '-')}")
        here.kubectl("apply", "-f", "-", input=text)
    driftmend(*sync, cwd=project)
    for kind in ("Banner", "Memcached", "Pod"):
        here.until(f"acme.example/v1/{kind}", kind.lower())
    selector = here.get("Deployment", "memcached")["spec"]["selector"]["matchLabels"]
    assert selector == {"acme.example/memcached": "memcached"}


def test_a_kind_without_its_crd_says_how_to_install_it(new, driftmend):
    assert new("absent.example/v1", "Absent").exit_code == 0
    assert "install --stacks" in driftmend("sync", "--stacks", "stacks", code=1).error


def test_each_copy_has_helpers_of_its_own(project):
    helpers = sorted(file.stem for file in project.glob("stacks/_*.py"))
    assert helpers == ["_memcached_common", "_pod_common"]
    assert "from _pod_common import" in (project / "stacks/pod.py").read_text()


def test_the_tests_pass_as_written(project):
    assert "8 passed" in python("-m", "pytest", "stacks", cwd=project)


def test_a_users_stack_and_test_pass_strict_mypy(project, pytestconfig):
    files = ["stacks/banner.py", "stacks/test_banner.py", WEBAPP / "stacks" / "webapp.py"]
    # Pulumi's types take 20 s without a cache. The project's own, with other settings, is no use.
    cache = pytestconfig.rootpath / ".mypy_cache" / "users-stack"
    assert "Success" in python("-m", "mypy", "--strict", "--cache-dir", cache, *files, cwd=project)


@pytest.mark.parametrize("taken", ["stacks/banner.py", "samples/banner.yaml", "samples"])
def test_nothing_is_overwritten_or_left_half_done(new, tmp_path, taken):
    file = tmp_path / taken
    file.parent.mkdir(exist_ok=True)
    file.write_text("mine")
    result = new("example.com/v1", "Banner")
    assert (result.exit_code, taken in result.stderr) == (1, True)
    assert [each for each in tmp_path.rglob("*") if each.is_file()] == [file]
    assert file.read_text() == "mine"


@pytest.mark.parametrize(
    ("api_version", "kind", "cause"),
    [
        ("v1", "Banner", "GROUP/VERSION is 'v1'"),
        ("example.com/v1", "../banner", "KIND is '../banner'"),
        ("apps.k8s.io/v1", "Banner", "reserved"),
        ("driftmend.dev/v1", "Banner", "domain of your own"),
        ("cache.example.com/v2", "Memcached", "domain of your own"),
    ],
)
def test_names_that_make_no_kind_are_wrong_usage(new, tmp_path, api_version, kind, cause):
    result = new(api_version, kind)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("model", [None, "memcached", "module"])
@pytest.mark.parametrize("kind", ["Class", "Stack", "Pulumi", "Cache", "Rule", "List", "TestRun"])
def test_a_kinds_name_shadows_nothing(kind, model):
    source, *_, test, _ = scaffold("example.com/v1", kind, model).values()
    ast.parse(test)
    names = [
        name
        for node in ast.parse(source).body
        for part in getattr(node, "names", [node])
        if (name := getattr(part, "asname", None) or getattr(part, "name", None))
    ]
    assert len(names) == len(set(names))
    assert "list" not in names
    assert "driftmend.dev/" not in source
    assert "cache.example.com/" not in source
