"""The control commands when no daemon runs, and what a daemon finds when it starts again."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest
import yaml

from tests.support.controlling import NEVER, TRIGGER, annotate, annotations_of, fetch_now, value
from tests.support.manifests import IMAGE, configmap, crd, job, manifest, memcached
from tests.support.product import COMMAND
from tests.support.waiting import eventually


@contextmanager
def triggering(driftmend, sync, *flags):
    command = [*COMMAND, "trigger", f"gitsync/{sync.name}", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | driftmend.env, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def token(sync):
    return annotations_of(sync.live).get(TRIGGER)


def answer(sync, handled):
    synced = {"type": "Synced", "status": "True", "reason": "Synced", "message": ""}
    synced |= {"lastTransitionTime": "2030-01-01T00:00:00Z"}
    status = {"lastHandledTrigger": handled, "conditions": [synced]}
    sync.system.patch("GitSync", f"{sync.name}/status", {"status": status})


def test_a_forced_trigger_that_nobody_answers_is_taken_back(driftmend, sync):
    sync.create()
    error = driftmend("trigger", f"gitsync/{sync.name}", "--force", "--wait=2s", code=1).error
    assert "no daemon answered" in error
    assert token(sync) is None


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_forced_trigger_is_taken_back(driftmend, sync, ending):
    sync.create()
    inherited = signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # a background job has none
    try:
        with triggering(driftmend, sync, "--force") as process:
            assert eventually(lambda: token(sync)).startswith("force-")
            process.send_signal(ending)
            assert "withdrawn" in process.communicate(timeout=60)[0]
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert process.returncode == 1
    assert token(sync) is None


def test_a_trigger_is_answered_by_the_reconcile_for_a_later_one(driftmend, sync):
    sync.create()
    with triggering(driftmend, sync) as process:
        eventually(lambda: token(sync))
        annotate(sync.system, "GitSync", sync.name, trigger="later")
        answer(sync, "later")
        assert process.wait(60) == 0
    assert token(sync) == "later"


def test_force_is_not_lost_to_somebody_elses_trigger(driftmend, sync):
    sync.create()
    with triggering(driftmend, sync, "--force") as forced:
        eventually(lambda: token(sync))
        annotate(sync.system, "GitSync", sync.name, trigger="plain")
        eventually(lambda: token(sync).startswith("force-"))
        again = token(sync)
        driftmend("trigger", f"gitsync/{sync.name}", "--wait=1s", code=1)
        assert token(sync) == again
        answer(sync, again)
        assert forced.wait(60) == 0


def test_names_are_resolved_as_in_kubectl(driftmend, here, cluster, tmp_path):
    definition = crd("short.example.com", "Memcached")
    definition["spec"]["names"] |= {"categories": ["driftmend"], "shortNames": ["mcd"]}
    here.create(definition)
    try:
        here.kubectl("wait", "--for=condition=Established", "crd/memcacheds.short.example.com")
        here.create(manifest("short.example.com/v1", "Memcached", "carts", None))
        config = yaml.safe_load(cluster.daemon_kubeconfig.read_text())
        config["contexts"][0]["context"]["namespace"] = here.namespace
        (tmp_path / "config").write_text(yaml.safe_dump(config))

        driftmend("suspend", "MCD/carts", "--kubeconfig", tmp_path / "config", "--reason", "why")
        found = here.get("short.example.com/v1/Memcached", "carts")
        assert annotations_of(found) == {"driftmend.dev/suspend": "why"}
        assert driftmend("resume", "memcached/carts", code=1).error == (
            "memcached is ambiguous; "
            "write memcached.cache.example.com or memcached.short.example.com"
        )
    finally:
        here.kubectl("delete", "crd/memcacheds.short.example.com")


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("suspend modul/web", 1, "no kind 'modul'; the owners are chart.driftmend.dev, gitsync"),
        ("trigger deploy/carts", 1, "Deployment is not an owner"),
        ("suspend ns/{name}", 1, "is not a child of any owner"),
        ("resume memcached/carts", 1, "default/carts does not exist; pass -n, as there is one in"),
        ("resume memcached/cart -n {name}", 1, "did you mean carts?"),
        ("trigger carts", 2, "is not KIND/NAME"),
        ("trigger memcached/carts --force", 2, "--force is for a GitSync"),
        ("rollback {name} --to main", 1, "'main' is not a commit id"),
        ("rollback {name} --to abcdef1", 1, "give its full id"),
    ],
)
def test_a_slip_is_named_and_writes_nothing(driftmend, cluster, sync, here, words, code, cause):
    sync.create()
    here.create(memcached("carts"))
    with cluster.audit() as log:
        assert cause in driftmend(*words.format(name=sync.name).split(), code=code).stderr
    assert log.writes == []


def test_a_restart_runs_no_job_again_and_keeps_a_hold(driftmend, sync, repo, here):
    def migration(image):
        return {"job.yaml": job("migrate", image, ttlSecondsAfterFinished=0)}

    with driftmend.running():
        first = sync.push(migration(IMAGE) | {"settings.yaml": configmap("settings", key="one")})
        eventually(lambda: not here.find("Job", "migrate"))
        sync.until()
        sync.push({"settings.yaml": configmap("settings", key="two")}, schedule=NEVER)
        assert not here.find("Job", "migrate")
    recorded = driftmend("rollback", sync.name, "--to", first)
    assert "no child has changed yet" in recorded.stderr
    assert 'data.key: "two" -> "one"' in recorded.stdout
    with driftmend.running():
        assert fetch_now(sync)["Synced"]["reason"] == "RolledBack"
        assert value(here) == "one"
        assert not here.find("Job", "migrate")

        here.cluster.pause_node(here.namespace)
        repo.commit(migration("registry.example/web:2.0"))
        annotate(sync.system, "GitSync", sync.name, hold=None)
        fetch_now(sync)
        assert here.find("Job", "migrate")
