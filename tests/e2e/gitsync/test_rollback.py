"""A rollback goes to the last different, healthy state, and says what became of it."""

import pytest

from tests.support.controlling import annotate, annotations_of, fetch_now, value
from tests.support.manifests import (
    MISSING_IMAGE,
    configmap,
    crd,
    deployment,
    gitsync,
    manifest,
    module,
    secret,
)

GROUP = "rollback.example.com"
BUCKET = manifest(f"{GROUP}/v1", "Bucket", "files", None)

pytestmark = pytest.mark.usefixtures("daemon")


def settings(text):
    return {"settings.yaml": configmap("settings", key=text)}


def release(sync, files, **spec):
    revision = sync.push(files, **spec)
    sync.until()
    return revision


def revisions(sync):
    return [entry["revision"] for entry in sync.status["history"]]


def test_commits_that_change_no_object_are_not_history(driftmend, sync, here):
    good = release(sync, settings("good") | {"login.yaml": secret("login", password="hunter-1")})
    more = {"login.yaml": secret("login", password="hunter-2"), "new.yaml": configmap("new")}
    faulty = release(sync, settings("faulty") | more)
    for number in range(11):
        sync.push({"README.md": f"edit {number}"})
    assert revisions(sync) == [faulty, good]

    said = driftmend("rollback", sync.name).stdout
    assert value(here) == "good"
    assert not here.find("ConfigMap", "new")
    assert f"held at commit {good[:12]}" in said
    assert f"update ConfigMap {here.namespace}/settings" in said
    assert 'data.key: "faulty" -> "good"' in said
    assert f"delete ConfigMap {here.namespace}/new" in said
    assert f"update Secret {here.namespace}/login" in said
    for form in ("hunter", "aHVudGVy"):
        assert form not in said + str(sync.status)


def test_a_history_of_the_released_version_is_searched_for_different_objects(
    driftmend, sync, repo, here
):
    good = release(sync, settings("good"))
    commits = [good, release(sync, settings("faulty")), release(sync, {"README.md": "typo"})]
    stored = [{"revision": revision, "ready": True} for revision in reversed(commits)]
    released = {"history": stored, "nextRollback": None}
    sync.system.patch("GitSync", f"{sync.name}/status", {"status": released})
    fetch_now(sync)
    assert sync.status["history"] == stored
    driftmend("rollback", sync.name)
    assert annotations_of(sync.live)["driftmend.dev/hold"] == good


def test_a_state_that_failed_after_it_was_ready_is_passed_over(driftmend, sync, here):
    good = release(sync, settings("good"))
    late = release(sync, {"bucket.yaml": [crd(GROUP, "Bucket"), BUCKET]})
    stalled = {"conditions": [{"type": "Stalled", "status": "True", "reason": "Lost"}]}
    here.patch(f"{GROUP}/v1/Bucket", "files", {"status": stalled})
    sync.until("Degraded", "True")
    sync.push(settings("a fix that does not help"))

    said = driftmend("rollback", sync.name).stdout
    assert f"held at commit {good[:12]}" in said
    assert f"Skipped commit {late[:12]}" in said
    assert f"keep CustomResourceDefinition buckets.{GROUP}" in said


def test_a_revert_is_not_rolled_back_to_the_same_objects(driftmend, sync, here):
    first = release(sync, settings("good"))
    sync.push({"web.yaml": deployment("web", container={"image": MISSING_IMAGE})})
    release(sync, {"web.yaml": None})
    assert "no Ready commit" in driftmend("rollback", sync.name, code=1).error
    assert "No object differs" in driftmend("rollback", sync.name, "--to", first).stdout


def test_a_nested_gitsync_is_named_as_not_rolled_back(driftmend, sync, repo, here):
    name = f"{sync.name}-apps"
    spec = {"path": "apps", "defaultNamespace": here.namespace, "schedule": "@every 200ms"}
    nested = {"root/apps.yaml": gitsync(name, repo.url, **spec)}
    release(sync, nested | {"apps/a.yaml": configmap("settings", key="good")}, path="root")
    release(sync, {"apps/a.yaml": configmap("settings", key="faulty")})
    advice = f"`driftmend rollback {name}`"
    assert advice in driftmend("rollback", sync.name, code=1).stderr

    release(sync, {"root/web.yaml": module("web", replicas=0)})
    done = driftmend("rollback", sync.name)
    assert f"{name} is not rolled back" in done.stderr
    assert advice in done.stderr
    assert value(here) == "faulty"


def test_a_rollback_that_does_not_happen_fails(driftmend, sync, repo, here):
    good = release(sync, settings("good"))
    frozen = configmap("settings", key="frozen") | {"immutable": True}
    release(sync, {"settings.yaml": frozen})

    annotate(sync.system, "GitSync", sync.name, mode="observe")
    observed = driftmend("rollback", sync.name, code=1)
    assert "observe mode" in observed.stderr
    assert "is not rolled back" in observed.errors[-1]

    annotate(sync.system, "GitSync", sync.name, mode=None)
    refused = driftmend("rollback", sync.name, "--to", good, code=1)
    assert "immutable" in refused.stderr
    assert value(here) == "frozen"
