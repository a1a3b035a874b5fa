"""What people do with kubectl is corrected at once: no scheduled run comes during these tests."""

import json
import sys

import pytest

from tests.support.access import OWNER_LABEL
from tests.support.manifests import IMAGE, configmap, deployment, module, secret, service
from tests.support.product import Driftmend
from tests.support.waiting import eventually

PORTS = [{"name": "http", "containerPort": 8080}]
ENV = [{"name": "MODE", "value": "live"}]
SOURCES = {
    "Module": [module("web", replicas=1, ports=PORTS, env=ENV)],
    "GitSync": [
        deployment("web", replicas=1, container={"ports": PORTS, "env": ENV}),
        service("web"),
    ],
}


@pytest.fixture(scope="module", autouse=True)
def daemon(cluster, tmp_path_factory):
    command = Driftmend(cluster.daemon_kubeconfig, tmp_path_factory.mktemp("daemon"))
    with command.running("--schedule", "@every 24h") as running:
        yield running
        assert running.log("tick") == []


@pytest.fixture
def start(sync):
    def started(objects):
        sync.repo.commit({"all.yaml": objects})
        sync.create()
        sync.until()

    return started


@pytest.fixture(params=SOURCES)
def owner(request, start):
    """The kind of the owner of the Deployment and the Service `web`."""
    start(SOURCES[request.param])
    return request.param


def assert_corrected(here, kind, edit):
    before = here.get(kind, "web")
    edit()

    def as_before():
        now = here.get(kind, "web")
        assert now["spec"] == before["spec"]
        assert now["metadata"]["resourceVersion"] != before["metadata"]["resourceVersion"]
        assert now["metadata"]["uid"] == before["metadata"]["uid"]
        return OWNER_LABEL in now["metadata"].get("labels", ())

    eventually(as_before, 30)


def json_patch(here, target, *operations):
    patch = [dict(zip(("op", "path", "value"), each, strict=False)) for each in operations]
    return lambda: here.kubectl("patch", target, "--type=json", "--patch", json.dumps(patch))


def test_scale_set_env_edit_and_delete_are_corrected(owner, sync, here, tmp_path, monkeypatch):
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n"
        f"file.write_text(file.read_text().replace({IMAGE!r}, 'other:2'))"
    )
    monkeypatch.setenv("KUBE_EDITOR", f"{sys.executable} {editor}")
    for command in (
        "scale deployment/web --replicas=4",
        "set env deployment/web DEBUG=1",
        "set env deployment/web MODE-",
        "edit deployment/web",
    ):
        assert_corrected(here, "Deployment", lambda words=command: here.kubectl(*words.split()))

    before = here.get("Deployment", "web")
    here.kubectl("delete", "deployment/web", "--wait=false")
    again = eventually(lambda: here.find("Deployment", "web"), 30)
    assert again["metadata"]["uid"] != before["metadata"]["uid"]
    assert again["spec"] == before["spec"]
    sync.until()
    events = here.events("web") if owner == "Module" else sync.system.events(sync.name)
    told = [event["message"] for event in events if event["reason"] == "DriftMended"]
    assert any("kubectl-set" in message and "DEBUG" in message for message in told), told
    assert any("MODE" in message for message in told), told


def test_edits_that_make_a_plain_apply_invalid_are_corrected(owner, here):
    container = "/spec/template/spec/containers/0"
    reference = {"name": "MODE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
    for kind, operation in (
        ("Deployment", ("replace", f"{container}/ports/0/containerPort", 9090)),
        ("Deployment", ("replace", f"{container}/env/0", reference)),
        ("Deployment", ("replace", f"{container}/name", "renamed")),
        ("Deployment", ("replace", "/spec/strategy", {"type": "Recreate"})),
        ("Service", ("replace", "/spec/ports/0/port", 81)),
        ("Service", ("replace", "/spec/type", "NodePort")),
        ("Service", ("add", "/spec/selector/extra", "yes")),
    ):
        assert_corrected(here, kind, json_patch(here, f"{kind}/web", operation))


def test_additions_of_whole_parts_are_corrected(owner, here):
    pod = "/spec/template/spec"
    for operation in (
        ("add", f"{pod}/containers/-", {"name": "debug", "image": IMAGE}),
        ("add", f"{pod}/containers/0/command", ["sleep", "1000"]),
        ("add", f"{pod}/containers/0/resources", {"limits": {"cpu": "1"}}),
        ("add", f"{pod}/nodeSelector", {"disk": "ssd"}),
        ("add", f"{pod}/serviceAccountName", "default"),
        ("add", f"{pod}/containers/0/imagePullPolicy", "Always"),
    ):
        assert_corrected(here, "Deployment", json_patch(here, "deployment/web", operation))


def test_replace_and_rollout_pause_are_hand_edits(owner, here):
    def replace():
        live = here.get("Deployment", "web")
        live["metadata"] = {"name": "web"}
        live["spec"]["minReadySeconds"] = 7
        live["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "B", "value": "b"}]
        here.kubectl("replace", "--filename=-", input=json.dumps(live))

    assert_corrected(here, "Deployment", lambda: here.kubectl("rollout", "pause", "deployment/web"))
    assert_corrected(here, "Deployment", replace)
    references = here.get("Deployment", "web")["metadata"].get("ownerReferences", [])
    assert [each["kind"] for each in references] == ([owner] if owner == "Module" else [])


def test_rollout_undo_is_a_hand_edit(here):
    here.create(module("web", env=ENV))
    here.until("Module", "web")
    here.patch("Module", "web", {"spec": {"image": "registry.example/web:2.0", "env": None}})
    here.until("Module", "web")
    assert_corrected(here, "Deployment", lambda: here.kubectl("rollout", "undo", "deployment/web"))


def test_a_child_stripped_of_its_labels_is_still_ours(owner, here):
    unlabel = ("label", "deployment/web", f"{OWNER_LABEL}-")
    assert_corrected(here, "Deployment", lambda: here.kubectl(*unlabel))
    wipe = json_patch(
        here,
        "deployment/web",
        ("replace", "/metadata/managedFields", [{}]),
        ("replace", "/spec/replicas", 2),
    )
    assert_corrected(here, "Deployment", wipe)


def test_fields_of_before_first_apply_are_hand_edits(start, here):
    start(SOURCES["GitSync"])
    wipe = json_patch(
        here,
        "deployment/web",
        ("replace", "/metadata/managedFields", [{}]),
        ("add", "/spec/minReadySeconds", 7),
        ("replace", "/spec/replicas", 2),
    )
    assert_corrected(here, "Deployment", wipe)


def test_labels_finalizers_restarts_and_other_controllers_fields_stay(owner, here):
    here.kubectl("rollout", "restart", "deployment/web")
    marks = {"labels": {"team": "a"}, "annotations": {"note": "b"}, "finalizers": ["a.example/b"]}
    here.patch("Deployment", "web", {"metadata": marks}, "kubectl-edit")
    here.patch("Deployment", "web", {"spec": {"minReadySeconds": 1}}, "other-controller")
    assert_corrected(
        here, "Deployment", lambda: here.kubectl("set", "env", "deployment/web", "A=1")
    )
    live = here.get("Deployment", "web")
    here.patch("Deployment", "web", {"metadata": {"finalizers": None}})
    assert live["metadata"]["labels"]["team"] == "a"
    assert live["metadata"]["annotations"]["note"] == "b"
    assert live["metadata"]["finalizers"] == ["a.example/b"]
    assert live["spec"]["minReadySeconds"] == 1
    stamps = live["spec"]["template"]["metadata"]["annotations"]
    assert "kubectl.kubernetes.io/restartedAt" in stamps


def test_an_added_key_leaves_a_configmap_and_stays_in_a_secret(daemon, start, sync, here):
    start([configmap("c", a="1"), secret("s", password="hunter2-original")])
    before = here.get("Secret", "s")["data"]
    here.patch("ConfigMap", "c", {"data": {"b": "2"}}, "kubectl-edit")
    edit = {"password": "hunter2-edited", "token": "x"}
    here.patch("Secret", "s", {"stringData": edit}, "kubectl-edit")
    eventually(lambda: here.get("ConfigMap", "c")["data"] == {"a": "1"})
    eventually(lambda: here.get("Secret", "s")["data"] == before | {"token": "eA=="})
    daemon.wait_for("updated", child=f"Secret/{here.namespace}/s")
    said = daemon.text + json.dumps([sync.live, sync.system.events(sync.name)])
    assert "hunter2" not in said
    assert "aHVudGVyMi" not in said


def test_a_hand_edit_of_a_resource_from_git_is_corrected(start, here):
    start(SOURCES["Module"])
    assert_corrected(here, "Module", lambda: here.kubectl("scale", "module/web", "--replicas=3"))
    assert_corrected(here, "Module", json_patch(here, "module/web", ("add", "/spec/args", ["-v"])))
    here.until("Module", "web")
    assert here.get("Deployment", "web")["spec"]["replicas"] == 1


def test_a_status_that_somebody_wiped_is_written_again(here):
    here.create(module("web"))
    here.until("Module", "web")
    here.patch("Module", "web/status", {"status": {"conditions": None, "readyReplicas": 9}})
    here.until("Module", "web")
    assert here.get("Module", "web")["status"]["readyReplicas"] == 1
