"""Triggers, windows, suspension, rollback and approval, against a running daemon."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.access import conditions
from tests.support.controlling import (
    ALWAYS_CLOSED,
    NEVER,
    annotate,
    annotations_of,
    assert_corrects_drift,
    edit,
    fetch_now,
    reconcile_once,
    unreachable,
    value,
)
from tests.support.manifests import MISSING_IMAGE, configmap, deployment, memcached
from tests.support.settling import assert_silent
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")


def settings(text):
    return {"settings.yaml": configmap("settings", key=text)}


def many(count):
    return {"many.yaml": [configmap(f"one-of-{n}") for n in range(count)] or None}


def replicas(here, name):
    return here.get("Deployment", name)["spec"]["replicas"]


def scale_by_hand(here, name, count):
    here.patch("Deployment", name, {"spec": {"replicas": count}}, "kubectl-edit")


def test_trigger_fetches_now_and_answers_everyone_who_asks(driftmend, sync, repo, here):
    sync.push(settings("one"), schedule=NEVER)
    second = repo.commit(settings("two"))
    spellings = ["gitsync", "GitSyncs.driftmend.dev", "GITSYNC.v1alpha1.driftmend.dev"]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda k: driftmend("trigger", f"{k}/{sync.name}"), spellings))
    assert all(f"is synced at commit {second[:12]}" in answer.stdout for answer in answers)
    assert value(here) == "two"

    repo.commit({"broken.yaml": "kind: [\n"})
    assert "broken.yaml" in driftmend("trigger", f"gitsync/{sync.name}", code=1).error


def test_a_closed_window_holds_commits_but_not_drift_correction(
    daemon, driftmend, sync, repo, here
):
    first = sync.push(settings("one"))
    message = sync.push_failing({}, "WindowClosed", windows=ALWAYS_CLOSED)
    assert "no window ever opens" in message
    message = sync.push_failing(settings("two"), "WindowClosed")
    assert repo.head[:12] in message
    assert f"update ConfigMap {here.namespace}/settings" in message
    assert conditions(sync.live)["Ready"]["status"] == "True"
    assert sync.status["enforcedRevision"] == first
    assert_corrects_drift(here, "one")
    fetch_now(sync)
    assert_silent(daemon, sync)
    assert "WindowClosed" in driftmend("trigger", f"gitsync/{sync.name}").stdout
    assert value(here) == "one"

    driftmend("trigger", f"gitsync/{sync.name}", "--force")
    assert value(here) == "two"
    forced = repo.head
    sync.push_failing(settings("three"), "WindowClosed")
    assert value(here) == "two"
    [event] = [e for e in sync.system.events(sync.name) if e["reason"] == "WindowOverridden"]
    assert forced in event["message"]


def test_a_waiting_commit_is_applied_when_its_window_opens(sync, repo, here):
    sync.push(settings("one"), schedule=NEVER)
    zone = "Asia/Kathmandu"
    began = datetime.now(ZoneInfo(zone)).replace(second=0, microsecond=0) - timedelta(minutes=5)

    def deny_until(moment):
        start = f"{began.minute} {began.hour} * * *"
        length = f"{int(moment.timestamp() - began.timestamp())}s"
        allow = {"action": "allow", "schedule": "* * * * *", "duration": "1h"}
        deny = {"action": "deny", "schedule": start, "duration": length}
        sync.configure(timezone=zone, windows=[allow, deny])

    late = began.astimezone(UTC) + timedelta(hours=2)
    deny_until(late)
    sync.until()
    repo.commit(settings("two"))
    assert f"opens at {late:%Y-%m-%dT%H:%M:%SZ}" in fetch_now(sync)["Synced"]["message"]

    soon = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=3)
    deny_until(soon)
    sync.until()
    assert value(here) == "two"
    assert datetime.fromisoformat(sync.status["history"][0]["time"]) >= soon


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"windows": [ALWAYS_CLOSED[0] | {"duration": "soon"}]}, "spec.windows[0]"),
        ({"windows": ALWAYS_CLOSED, "timezone": "Mars/Olympus"}, "Mars/Olympus"),
    ],
)
def test_a_window_that_cannot_be_read_lets_no_commit_through(sync, repo, here, spec, cause):
    sync.push(settings("one"))
    sync.configure(**spec)
    assert cause in sync.until("Synced", "False", "InvalidManifest")["message"]
    repo.commit(settings("two"))
    fetch_now(sync)
    assert_corrects_drift(here, "one")


def test_a_suspension_covers_descendants_until_resumed(daemon, driftmend, sync, repo, here):
    sync.push(settings("one") | {"cache.yaml": memcached("carts", size=2)})
    sync.until()
    driftmend("suspend", f"gitsync/{sync.name}", "--reason", "night fix")
    assert "night fix" in sync.until("Synced", "False", "Suspended")["message"]
    edit(here)
    scale_by_hand(here, "carts", 1)
    repo.commit(settings("two") | {"new.yaml": configmap("new")})
    assert fetch_now(sync)["Synced"]["reason"] == "Suspended"
    assert "night fix" in here.until("Memcached", "carts", "Synced", "False")["message"]
    assert (value(here), replicas(here, "carts")) == ("by hand", 1)
    assert not here.find("ConfigMap", "new")

    below = driftmend("resume", "memcacheds/carts", "-n", here.namespace)
    assert f"{sync.name} is still suspended (night fix)" in below.stderr
    assert f"driftmend resume gitsync/{sync.name}" in below.stderr

    driftmend("resume", f"gitsync/{sync.name}")
    sync.until()
    eventually(lambda: (value(here), replicas(here, "carts")) == ("two", 2))


def test_a_resources_suspension_survives_a_sync_and_a_prune(driftmend, sync, here):
    sync.push(settings("one") | {"cache.yaml": memcached("carts", size=2)})
    sync.until()
    driftmend("suspend", "Memcached/carts", "-n", here.namespace)
    here.until("Memcached", "carts", "Synced", "False", "Suspended")
    sync.push({"cache.yaml": memcached("carts", size=3)})
    assert here.get("Memcached", "carts")["spec"]["size"] == 3
    here.until("Memcached", "carts", "Synced", "False", "Suspended")
    assert replicas(here, "carts") == 2
    managers = {e["manager"] for e in here.get("Memcached", "carts")["metadata"]["managedFields"]}
    assert "driftmend-control" in managers

    assert "not deleted" in sync.push_failing({"cache.yaml": None}, "Suspended")
    annotate(here, "Memcached", "carts", suspend=None)
    eventually(lambda: not here.find("Memcached", "carts"))


def test_observe_mode_names_drift_and_corrects_nothing(daemon, driftmend, sync, here):
    sync.push(settings("one") | {"cache.yaml": memcached("carts", size=2)})
    sync.until()
    annotate(sync.system, "GitSync", sync.name, mode="observe")
    fetch_now(sync)
    edit(here)
    scale_by_hand(here, "carts", 1)
    assert "data.key" in sync.until("Synced", "False", "Drifted")["message"]
    drifted = here.until("Memcached", "carts", "Synced", "False", "Drifted")
    assert "spec.replicas" in drifted["message"]
    assert "observe mode" in driftmend("resume", f"gitsync/{sync.name}").stderr
    assert annotations_of(sync.live)["driftmend.dev/mode"] == "observe"
    reconcile_once(here, "Memcached", "carts")
    fetch_now(sync)
    assert_silent(daemon, sync)
    assert (value(here), replicas(here, "carts")) == ("by hand", 1)

    annotate(sync.system, "GitSync", sync.name, mode=None)
    eventually(lambda: (value(here), replicas(here, "carts")) == ("one", 2))


def test_rollback_holds_the_last_ready_commit_until_resumed(driftmend, sync, repo, here):
    def release(text, **container):
        return sync.push(settings(text) | {"web.yaml": deployment("web", container=container)})

    first = release("one")
    sync.until()
    second = release("two")
    sync.until()
    release("three", image=MISSING_IMAGE)
    fourth = release("four", image=MISSING_IMAGE)
    sync.configure(windows=ALWAYS_CLOSED)

    said = driftmend("rollback", sync.name).stdout
    assert f"held at commit {second[:12]}" in said
    assert f"was at commit {fourth[:12]}" in said
    assert f"driftmend resume gitsync/{sync.name}" in said
    assert annotations_of(sync.live)["driftmend.dev/hold"] == second
    sync.system.until("GitSync", sync.name)
    assert conditions(sync.live)["Synced"]["reason"] == "RolledBack"
    sync.configure(windows=None)
    sync.push_failing(settings("five") | {"web.yaml": deployment("web")}, "RolledBack")
    assert_corrects_drift(here, "two")

    driftmend("rollback", sync.name)
    eventually(lambda: sync.status["revision"] == first)
    assert "no Ready commit before" in driftmend("rollback", sync.name, code=1).error

    assert (
        f"no longer held at commit {first[:12]}"
        in driftmend("resume", f"gitsync/{sync.name}").stdout
    )
    sync.until()
    assert value(here) == "five"


def test_history_keeps_ten_commits_through_a_force_push_and_an_outage(driftmend, sync, repo, here):
    revisions = [sync.push(settings(f"v{n}")) for n in range(11)]
    assert [entry["revision"] for entry in sync.status["history"]] == revisions[:0:-1]
    repo.git("checkout", "--quiet", "--orphan", "rewritten")
    repo.git("branch", "--delete", "--force", "main")
    sync.push(settings("rewritten"))
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--quiet", "--prune=now")

    with unreachable(repo):
        sync.until("Synced", "False", "SourceUnavailable")
        assert_corrects_drift(here, "rewritten")
        driftmend("rollback", sync.name, "--to", revisions[2][:7].upper())
        eventually(lambda: value(here) == "v2")
        assert_corrects_drift(here, "v2")


def test_a_hold_on_a_commit_that_does_not_exist_changes_nothing(driftmend, sync, here):
    first = sync.push(settings("one"))
    refused = driftmend("rollback", sync.name, "--to", "1" * 40, code=1)
    assert refused.errors[-1] == f"commit {'1' * 12} is not applied; the hold stays"
    assert "1" * 12 in sync.until("Synced", "False", "SourceUnavailable")["message"]
    assert sync.status["enforcedRevision"] == first
    assert_corrects_drift(here, "one")


def test_after_a_rollback_a_broken_head_brings_back_nothing(sync, here):
    good = sync.push(settings("good"))
    sync.until()
    sync.push(settings("bad"))
    annotate(sync.system, "GitSync", sync.name, hold=good)
    sync.push_failing({"broken.yaml": "kind: [\n"}, "RolledBack")
    annotate(sync.system, "GitSync", sync.name, hold=None)
    sync.until("Synced", "False", "InvalidManifest")
    assert_corrects_drift(here, "good")


def test_rollback_never_goes_to_the_commit_that_was_rolled_back_from(driftmend, sync, here):
    good = sync.push(settings("good"))
    sync.until()
    sync.push(settings("bad, though Ready"))
    sync.until()
    annotate(sync.system, "GitSync", sync.name, hold=good)
    sync.push_failing(settings("a fix that fails"), "RolledBack")
    annotate(sync.system, "GitSync", sync.name, hold=None)
    sync.until()
    driftmend("rollback", sync.name)
    assert annotations_of(sync.live)["driftmend.dev/hold"] == good


def test_approve_releases_one_commits_deletions_only(driftmend, sync, repo, here):
    first = sync.push(settings("one") | many(8))
    message = sync.push_failing(settings("two") | many(0), "PruneHeld")
    assert f"driftmend approve {sync.name} --revision {repo.head[:12]}" in message
    assert value(here) == "two"
    assert (
        "is not the fetched" in driftmend("approve", sync.name, "--revision", first, code=1).error
    )
    assert here.find("ConfigMap", "one-of-0")

    driftmend("approve", sync.name, "--revision", repo.head[:12])
    sync.until()
    assert here.names("ConfigMap") == {"settings"}

    sync.push(many(8))
    sync.push_failing(many(0), "PruneHeld")
    assert len(here.names("ConfigMap")) == 9


def test_an_empty_commit_can_be_approved(driftmend, sync, repo, here):
    sync.push(settings("one"))
    sync.push_failing({"settings.yaml": None}, "PruneHeld")
    driftmend("approve", sync.name, "--revision", repo.head)
    eventually(lambda: not here.names("ConfigMap"))
    sync.until()


def test_an_approval_does_not_cover_a_later_slip_in_the_path(driftmend, sync, repo, here):
    sync.push(settings("one") | many(8))
    sync.push_failing(many(0), "PruneHeld")
    driftmend("approve", sync.name, "--revision", repo.head)
    sync.until()
    sync.configure(path="misspelt")
    fetch_now(sync)
    assert here.names("ConfigMap") == {"settings"}
