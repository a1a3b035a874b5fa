"""A new process renders only the resources for which something has moved, and misses none."""

import json
from textwrap import dedent

import pytest

from tests.support.access import conditions
from tests.support.authoring import resource, write_pack, write_stack
from tests.support.manifests import autoscaler, configmap, memcached
from tests.support.product import Driftmend
from tests.support.waiting import eventually

BODY = """
    import os, pathlib
    print("rendered")
    k8s.core.v1.ConfigMap(it.name, data={{"text": it.spec.text, "more": {more}}})
"""


class Notes:
    """A kind that says when it is rendered."""

    def __init__(self, here, folder):
        self.kind = f"{here.namespace}.example.com/v1/Note"
        self.here, self.folder = here, folder / "stacks"
        self.folder.mkdir()
        self.flags = ["--stacks", self.folder]
        self.command = Driftmend(here.cluster.daemon_kubeconfig, folder)

    def write(self, value='"x"', body=None, **options):
        body = body or BODY.format(more=value)
        write_stack(self.folder, self.kind, 'text: str = "a"', body, **options)

    def begin(self, *names, env=None):
        self.command("install", "--stacks", self.folder)
        for name in names:
            self.here.create(resource(self.kind, name))
        assert self.rendered("sync", env=env) == set(names)

    def rendered(self, *words, env=None, code=0):
        self.last = self.command(*words, *self.flags, "-v", "--log-format=json", env=env, code=code)
        entries = [json.loads(line) for line in self.last.stderr.splitlines() if line[:1] == "{"]
        return {e["source"].rpartition("/")[2] for e in entries if e.get("text") == "rendered"}

    def data(self, name="it"):
        return self.here.get("ConfigMap", name)["data"]


@pytest.fixture
def notes(here, tmp_path):
    return Notes(here, tmp_path)


def test_only_what_moved_while_nothing_ran_is_rendered(notes, here):
    edits = {
        "changed": ("ConfigMap", "changed", {"data": {"text": "by hand"}}),
        "added": ("ConfigMap", "added", {"data": {"extra": "by hand"}}),
        "removed": ("ConfigMap", "removed", {"data": {"more": None}}),
        "spec": (notes.kind, "spec", {"spec": {"text": "b"}}),
        "label": (notes.kind, "label", {"metadata": {"labels": {"a": "b"}}}),
        "status": (notes.kind, "status/status", {"status": {"conditions": None}}),
        "trigger": (
            notes.kind,
            "trigger",
            {"metadata": {"annotations": {"driftmend.dev/trigger": "now"}}},
        ),
    }
    notes.write()
    notes.begin("still", "deleted", *edits)
    with here.cluster.audit() as log:
        assert notes.rendered("sync") == set()
    assert (log.writes, log.dry_runs) == ([], [])

    for edit in edits.values():
        here.patch(*edit, manager="kubectl-edit")
    here.delete("ConfigMap", "deleted")
    assert notes.rendered("preview", "--all") == {"deleted", *edits}
    summary = " ".join(notes.last.stdout.split())
    assert "1 to create, 4 to update" in summary
    assert "4 unchanged" in summary

    assert notes.rendered("sync") == {"deleted", *edits}
    for name in ("changed", "added", "removed", "deleted"):
        assert notes.data(name) == {"text": "a", "more": "x"}
    assert notes.data("spec")["text"] == "b"
    assert conditions(here.get(notes.kind, "status"))["Ready"]["status"] == "True"


def test_a_changed_stack_or_policy_renders_again_once(notes, here, tmp_path):
    (text := notes.folder / "more.txt").write_text("one")
    notes.write('pathlib.Path(__file__).with_name("more.txt").read_text()')
    notes.begin("it")
    assert notes.rendered("sync") == set()

    text.write_text("two")
    assert notes.rendered("sync") == {"it"}
    assert notes.data()["more"] == "two"
    verdict = here.get(notes.kind, "it")["status"]["remembered"]
    with notes.command.running(*notes.flags):
        eventually(lambda: here.get(notes.kind, "it")["status"]["remembered"] != verdict)
    assert notes.rendered("sync") == set()

    notes.flags += ["--policies", write_pack(tmp_path / "pack", "ConfigMap", "first")]
    assert notes.rendered("sync") == {"it"}
    with notes.command.running(*notes.flags) as daemon:
        sample = 'driftmend_policy_violations{level="advisory",policy="trial"} 1.0'
        eventually(lambda: sample in daemon.get("/metrics")[1])
        assert not daemon.log("stack output")

    write_pack(tmp_path / "pack", "ConfigMap", "second", "MANDATORY")
    assert notes.rendered("sync", code=1) == {"it"}
    assert "second" in conditions(here.get(notes.kind, "it"))["Synced"]["message"]


def test_a_stack_that_reads_a_variable_is_rendered_by_each_process(notes):
    notes.write('os.environ["MORE"]')
    notes.begin("it", env={"MORE": "one"})
    assert notes.rendered("sync", env={"MORE": "two"}) == {"it"}
    assert notes.data()["more"] == "two"


def test_a_trigger_renders_what_no_digest_covers(notes, here, tmp_path):
    notes.write(f"str(os.path.exists({str(tmp_path / 'flag')!r}))")
    notes.begin("it")
    (tmp_path / "flag").touch()
    with notes.command.running(*notes.flags) as daemon:
        eventually(lambda: 'kind="Note"' in daemon.get("/metrics")[1])
        here.patch(notes.kind, "it", {"metadata": {"annotations": {"driftmend.dev/trigger": "1"}}})
        eventually(lambda: notes.data()["more"] == "True")


def test_what_a_stack_reads_from_the_cluster_counts(notes, here):
    read = 'k8s.core.v1.ConfigMap.get("source", f"{it.namespace}/source").data["key"]'
    notes.write(read, more=', reads=["v1/ConfigMap"]')
    here.create(configmap("source", key="one"))
    notes.begin("it")
    assert notes.rendered("sync") == set()

    here.patch("ConfigMap", "source", {"data": {"key": "two"}})
    assert notes.rendered("sync") == {"it"}
    assert notes.data()["more"] == "two"
    with notes.command.running(*notes.flags, "--schedule", "@every 24h") as daemon:
        eventually(lambda: 'kind="Note"' in daemon.get("/metrics")[1])
        assert not daemon.log("stack output")
        here.patch("ConfigMap", "source", {"data": {"key": "three"}})
        eventually(lambda: notes.data()["more"] == "three")


def test_a_render_that_was_put_off_still_tells_drift_and_keeps_generated_values(notes, here):
    body = """
        import pulumi_random
        print("rendered")
        pulumi_random.RandomPassword("password", length=12)
        k8s.core.v1.ConfigMap(it.name, data={"text": it.spec.text, "more": "x"})
    """
    notes.write(body=dedent(body), children=("v1/ConfigMap", "v1/Secret"))
    notes.begin("edited", "robbed")
    store = next(s for s in here.all("Secret") if s["metadata"]["name"].count("robbed"))
    with notes.command.running(*notes.flags) as daemon:
        ready = 'driftmend_owners{condition="Ready",kind="Note",status="True"} 2.0'
        eventually(lambda: ready in daemon.get("/metrics")[1])
        assert not daemon.log("stack output")

        here.patch("ConfigMap", "edited", {"data": {"more": None}})
        here.delete("Secret", name := store["metadata"]["name"])
        eventually(lambda: "DriftMended" in [e["reason"] for e in here.events("edited")])
        assert eventually(lambda: here.find("Secret", name))["data"] == store["data"]


def test_replicas_are_drift_again_once_their_autoscaler_has_gone(here, tmp_path):
    command = Driftmend(here.cluster.daemon_kubeconfig, tmp_path)
    here.create(memcached("web", size=1))
    command("sync", "--wait", "2m")
    here.create(autoscaler(here.get("Deployment", "web")))
    here.patch("Deployment", "web/scale", {"spec": {"replicas": 2}}, "kube-controller-manager")
    command("sync", "--wait", "2m")
    assert here.get("Memcached", "web")["status"]["remembered"]["verdict"]

    here.delete("HorizontalPodAutoscaler", "web")
    command("sync")
    assert here.get("Deployment", "web")["spec"]["replicas"] == 1
