"""A kind that changes: its code, and its version."""

import json
import subprocess
import uuid

import pytest

from tests.support.authoring import place_of, resource, write_stack
from tests.support.manifests import configmap
from tests.support.product import COMMAND
from tests.support.waiting import eventually

CRD = "CustomResourceDefinition"


@pytest.fixture
def group():
    return f"g{uuid.uuid4().hex[:8]}.example.com"


def test_a_kind_moves_to_a_new_version_and_no_child_is_touched(driftmend, here, folder, group):
    old, new, flags = f"{group}/v1alpha1/Widget", f"{group}/v1/Widget", ("--stacks", folder)
    body, crd = "k8s.core.v1.ConfigMap(it.name)", f"widgets.{group}"

    def apply(kind, size):
        text = json.dumps(resource(kind, size=size))
        here.kubectl("apply", "--server-side", "-f", "-", input=text)

    def sync():
        driftmend("sync", "-n", here.namespace, *flags)

    write_stack(folder, old, "size: int = 1", body)
    driftmend("install", *flags)
    apply(old, 2)
    sync()
    child = here.get("ConfigMap", "it")

    write_stack(folder, new, "size: int = 1", body)
    assert 'add also_served=["v1alpha1"]' in driftmend("install", *flags, code=1).stderr
    write_stack(folder, new, "size: int = 1", body, more=', also_served=["v1alpha1"]')
    assert "Widget: 1 resource moved to v1" in driftmend("install", *flags).stdout
    assert here.get(CRD, crd)["status"]["storedVersions"] == ["v1"]
    stored = here.cluster.etcdctl(
        "get", "--print-value-only", f"/registry/{group}/widgets/{here.namespace}/it"
    )
    assert json.loads(stored)["apiVersion"] == f"{group}/v1"
    assert here.get(old, "it")["spec"] == here.get(new, "it")["spec"] == {"size": 2}
    with here.cluster.audit() as log:
        sync()
    assert (log.writes, here.get("ConfigMap", "it")) == ([], child)

    # Once the old version is gone, applying still works, and the collector still finds the owner.
    write_stack(folder, new, "size: int = 1", body)
    assert "v1alpha1 is no longer served" in driftmend("install", *flags).stderr
    apply(new, 3)
    sync()
    after = here.get("ConfigMap", "it")["metadata"]
    assert (after["uid"], after["ownerReferences"][0]["apiVersion"]) == (
        child["metadata"]["uid"],
        f"{group}/v1",
    )


def test_reload_takes_up_an_edit_and_outlives_a_broken_one(driftmend, here, folder, group):
    widget, flags = f"{group}/v1/Widget", ("--stacks", folder)

    def write(text):
        return write_stack(folder, widget, body=f"k8s.core.v1.ConfigMap(it.name, data={text})")

    def says(text):
        eventually(lambda: (here.find("ConfigMap", "it") or {}).get("data") == {"a": text})

    write("{'a': 'one'}")
    driftmend("install", *flags)
    here.create(resource(widget))
    with driftmend.running("--reload", "-n", here.namespace, *flags) as daemon:
        says("one")
        write("{'a': 'two'}")
        says("two")
        file = write("{'a': ")
        assert str(file) in daemon.wait_for("reload failed")["cause"]
        here.delete("ConfigMap", "it")
        says("two")
        write("{'a': 1 / 0}")
        assert "1 / 0" in str(daemon.wait_for("stack failed", source=f"Widget/{here.namespace}/it"))
        file.unlink()
        daemon.wait_for("reloaded", 3)
        write("{'a': 'three'}")
        says("three")


def test_verbose_shows_the_traceback_of_a_stack(folder, tmp_path):
    body = "def inner():\n    raise KeyError('colour')\ninner()"
    file = write_stack(folder, "example.com/v1/Widget", body=body)
    (tmp_path / "it.json").write_text(json.dumps(resource("example.com/v1/Widget")))
    words = [*COMMAND, "render", tmp_path / "it.json", "--stacks", folder]
    plain, verbose = (
        subprocess.run([*words, *more], capture_output=True, text=True).stderr
        for more in ([], ["-v"])
    )
    line = place_of("raise KeyError", file).rpartition(":")[2]
    assert "Traceback" not in plain
    assert f'File "{file}", line {line}, in inner' in verbose.partition("Traceback (most")[2]


def test_without_a_watch_what_is_read_is_read_on_the_schedule(driftmend, here, folder, group):
    widget, flags = f"{group}/v1/Widget", ("--stacks", folder)
    body = "k8s.core.v1.ConfigMap(it.name, data=k8s.core.v1.ConfigMap.get('s', 'source').data)"
    write_stack(folder, widget, body=body, more=', reads=["v1/ConfigMap"]')
    driftmend("install", *flags)
    here.create(configmap("source", a="one"))
    here.create(resource(widget))
    often = ("--no-watch", "--schedule", "@every 300ms", "-n", here.namespace)
    with driftmend.running(*often, *flags) as daemon:
        here.until(widget, "it")
        daemon.scheduled_runs(2)
        here.patch("ConfigMap", "source", {"data": {"a": "two"}})
        eventually(lambda: here.get("ConfigMap", "it")["data"] == {"a": "two"})
