"""`driftmend.render`, as a user's unit test calls it."""

import asyncio
import os
import re

import pytest

import driftmend
from driftmend import render
from tests.support.authoring import STACKS, place_of, python, resource, write_stack

FAULTY, WIRED = "trial.example.com/v1/Faulty", "trial.example.com/v1/Wired"


@pytest.fixture(autouse=True)
def _stacks(monkeypatch):
    monkeypatch.setenv("DRIFTMEND_STACKS", str(STACKS))


def test_there_are_six_public_names():
    names = ["CustomResource", "Resource", "Spec", "condition", "render", "stack"]
    assert sorted(driftmend.__all__) == names


def test_children_are_plain_manifests_that_the_caller_may_change():
    first, _ = render(resource(FAULTY))
    expected = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "it", "namespace": "default"},
        "data": {"fault": "none", "even": "0"},
    }
    assert first == expected
    first["data"].clear()
    assert render(resource(FAULTY))[0] == expected


def test_a_bundled_kind_renders_inside_a_running_loop():
    async def inside():
        return render(resource("cache.example.com/v1alpha1/Memcached", size=3))

    assert asyncio.run(inside())[0]["spec"]["replicas"] == 3


def test_what_only_a_cluster_knows_is_none():
    assert render(resource(WIRED))[-1]["data"] == {"both": None}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (
            resource(FAULTY, fault="raise"),
            f"{place_of('KeyError', STACKS / 'faulty.py')}: KeyError",
        ),
        (resource(FAULTY, fault="cluster"), "it is cluster-scoped"),
        (resource(FAULTY, even=1), "spec.even: it must be even"),
        (resource(FAULTY, falt="x"), "did you mean fault?"),
        (resource(FAULTY, even={1}), "cannot be written as JSON"),
        (resource("trial.example.com/v1/Ordered", image="a b"), "Module default/it: spec.image"),
        (resource("trial.example.com/v2/Faulty"), "defines trial.example.com/v1/Faulty, not"),
        (resource("trial.example.com/v1/Nowhere"), "import its file in the test"),
        ({"apiVersion": "a.b/v1", "kind": "A"}, "needs metadata.name"),
        ("absent.yaml", "absent.yaml: there is no such file"),
    ],
)
def test_a_fault_is_a_value_error_that_gives_its_cause(given, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        render(given)


def test_a_fault_in_a_file_gives_its_line(tmp_path):
    file = tmp_path / "it.yaml"
    head = "apiVersion: trial.example.com/v1\nkind: Faulty\nmetadata: {name: it}\n"
    file.write_text(f"{head}spec:\n  even: 1\n")
    with pytest.raises(ValueError, match=r"it\.yaml:5: "):
        render(file)


def test_an_imported_stack_is_found_follows_edits_and_leaves_no_process(folder, monkeypatch):
    monkeypatch.delenv("DRIFTMEND_STACKS")
    body = "import os; k8s.core.v1.ConfigMap('old', data={'pids': f'{os.getpid()} {os.getppid()}'})"
    write_stack(folder, "a.example/v1/Widget", body=body)
    script = f"""
import pathlib, widget, driftmend
def show():
    (child,) = driftmend.render({resource("a.example/v1/Widget")})
    print(child["metadata"]["name"], child["data"]["pids"])
show(); show()
file = pathlib.Path("widget.py")
file.write_text(file.read_text().replace("'old'", "'edited'"))
show()
"""
    first, second, third = map(str.split, python("-c", script, cwd=folder).splitlines())
    assert (first[0], third[0]) == ("old", "edited")
    assert first[2] == second[2], "the engine stays warm"
    for pid in {*first[1:], *second[1:], *third[1:]}:
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


def test_an_installed_kind_is_rendered_without_loading_its_neighbours(folder, monkeypatch):
    write_stack(folder, "a.example/v1/Widget", body="k8s.core.v1.ConfigMap('packaged')")
    (folder / "unrelated.py").write_text("raise RuntimeError('this is no stack')")
    info = folder / "acme-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[driftmend.stacks]\nacme = widget\n")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    script = f"import widget, driftmend; print(driftmend.render({resource('a.example/v1/Widget')}))"
    assert "'name': 'packaged'" in python("-c", script, cwd=folder.parent)
