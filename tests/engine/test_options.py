"""Paths in resource options reach the child in the syntax that the planner reads."""

import pytest

from driftmend.core.diff.ignore import IGNORE, ignored
from driftmend.core.problems import DriftmendError
from driftmend.engine.worker.options import translated

POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "spec": {"hostIPC": False, "containers": [{"name": "a"}], "nodeSelector": {"my_key": "x"}},
}


@pytest.mark.parametrize(
    ("path", "selector"),
    [
        ("spec.hostIPC", ("spec", "hostIPC")),
        ('["spec"].containers[0].image', ("spec", "containers", 0, "image")),
        ("spec.containers[*].image", ("spec", "containers", None, "image")),
        ("spec.containers.*.image", ("spec", "containers", None, "image")),
        ("spec.nodeSelector.*", ("spec", "nodeSelector")),
        ("spec.nodeSelector.my_key", ("spec", "nodeSelector", "my_key")),
        ('spec.nodeSelector["a.b/c"]', ("spec", "nodeSelector", "a.b/c")),
        ('spec.nodeSelector["*"]', ("spec", "nodeSelector", "*")),
        ("spec.nodeSelector.two words", ("spec", "nodeSelector", "two words")),
    ],
)
def test_a_pulumi_path_means_the_same_to_the_planner(path, selector):
    annotations = {IGNORE: translated("ignore_changes", path, POD)}
    assert ignored({"metadata": {"annotations": annotations}}) == [selector]


def test_a_python_name_that_would_match_nothing_is_refused():
    with pytest.raises(DriftmendError, match="as the manifest does: hostIPC"):
        translated("ignore_changes", "spec.host_ipc", POD)


def test_a_path_into_string_data_follows_it_into_data():
    secret = {"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "b"}}
    assert translated("ignore_changes", "stringData.a", secret) == "data.a"


@pytest.mark.parametrize(
    ("paths", "stored"),
    [(["binary_data", "data.*"], "binaryData,data"), (["data", "*"], "*")],
)
def test_replace_on_changes_is_stored_on_the_child(trials, paths, stored):
    options = f"ResourceOptions(replace_on_changes={paths}, delete_before_replace=True)"
    (child,) = trials.case("evaluate", text=f"ConfigMap('a', opts={options})").intents
    assert child.manifest["metadata"]["annotations"] == {"driftmend.dev/replace-on-changes": stored}
