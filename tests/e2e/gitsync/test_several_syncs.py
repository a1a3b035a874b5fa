"""GitSyncs beside each other: order, handover and deletion."""

import pytest

from tests.support.controlling import (
    ALWAYS_CLOSED,
    NEVER,
    annotate,
    annotations_of,
    delete,
    edit,
    fetch_now,
    sibling,
    store_secret,
    uid,
    unreachable,
    value,
)
from tests.support.git_servers import sign_with_ssh, ssh_key
from tests.support.manifests import (
    MISSING_IMAGE,
    annotated,
    configmap,
    deployment,
    gitsync,
    memcached,
)
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

SETTINGS = {"settings.yaml": configmap("settings", key="one")}


@pytest.fixture
def pair(sync, repo, here):
    """Two GitSyncs of the folders `a` and `b`, which fetch only when asked."""
    repo.commit(
        {
            "a/own.yaml": configmap("a", key="one"),
            "a/moving.yaml": configmap("moving"),
            "b/own.yaml": configmap("b", key="one"),
        }
    )
    both = sibling(sync, "a"), sibling(sync, "b")
    for each, path in zip(both, "ab", strict=True):
        each.create(path=path, defaultNamespace=here.namespace, schedule=NEVER)
        each.until()
    return both


MOVE = {"a/moving.yaml": None, "b/moving.yaml": configmap("moving", key="moved")}


def assert_handed_over(here, new_owner, before):
    eventually(lambda: value(here, "moving") == "moved")
    moved = here.get("ConfigMap", "moving")
    assert moved["metadata"]["uid"] == before
    assert annotations_of(moved)["driftmend.dev/owned-by"].endswith(f"/{new_owner.name}")


def test_a_commit_waits_for_the_gitsync_that_it_depends_on(pair, repo, here):
    infra, apps = pair
    apps.configure(dependsOn=[{"name": infra.name}])
    apps.until()
    failing = deployment("web", container={"image": MISSING_IMAGE})
    repo.commit({"a/web.yaml": failing, "b/own.yaml": configmap("b", key="two")})
    assert "has not applied it yet" in fetch_now(apps)["Synced"]["message"]
    fetch_now(infra)
    waiting = fetch_now(apps)["Synced"]
    assert waiting["reason"] == "DependencyNotReady"
    assert f"{infra.name}, which is not Ready" in waiting["message"]
    assert value(here, "b") == "one"

    repo.commit({"a/web.yaml": deployment("web")})
    fetch_now(apps)
    fetch_now(infra)
    apps.until()
    assert value(here, "b") == "two"


def test_a_commit_that_its_dependency_skipped_gives_way_at_the_next_fetch(pair, repo, here):
    infra, apps = pair
    apps.configure(dependsOn=[{"name": infra.name}])
    apps.until()
    repo.commit({"b/own.yaml": configmap("b", key="two")})
    assert fetch_now(apps)["Synced"]["reason"] == "DependencyNotReady"
    repo.commit({})
    fetch_now(infra)
    infra.until()
    fetch_now(apps)
    assert value(here, "b") == "two"


def test_a_first_commit_that_waits_says_so_once(sync, repo):
    repo.commit({"a.yaml": configmap("a")})
    sync.create(dependsOn=[{"name": "absent"}])
    message = sync.until("Synced", "False", "DependencyNotReady")["message"]
    assert (message.count("which does not exist"), message.count("it would create")) == (1, 1)


def test_a_cycle_and_a_missing_dependency_are_named(pair, repo):
    a, b = pair
    a.configure(dependsOn=[{"name": b.name}])
    b.configure(dependsOn=[{"name": a.name}])
    assert f"{a.name} -> {b.name} -> {a.name}" in a.until("Degraded")["message"]
    assert f"{b.name} -> {a.name} -> {b.name}" in b.until("Degraded")["message"]
    b.configure(dependsOn=None)
    a.until()
    repo.commit({})
    a.configure(dependsOn=[{"name": "absent"}])
    assert "absent, which does not exist" in fetch_now(a)["Synced"]["message"]


@pytest.mark.parametrize("first", ["giver", "heir"])
def test_an_object_that_moves_is_handed_over(pair, repo, here, first):
    giver, new_owner = pair
    before = uid(here, "ConfigMap", "moving")
    repo.commit(MOVE)
    for each in pair if first == "giver" else reversed(pair):
        fetch_now(each)
        assert uid(here, "ConfigMap", "moving") == before
    assert_handed_over(here, new_owner, before)
    eventually(lambda: giver.status["counts"]["children"] == 1)
    giver.until()
    new_owner.until()


def test_an_object_waits_for_an_heir_whose_window_is_closed(pair, repo, here):
    giver, new_owner = pair
    before = uid(here, "ConfigMap", "moving")
    new_owner.configure(windows=ALWAYS_CLOSED)
    fetch_now(new_owner)
    repo.commit(MOVE)
    assert new_owner.name in fetch_now(giver)["Synced"]["message"]
    fetch_now(new_owner)
    new_owner.configure(windows=None)
    assert_handed_over(here, new_owner, before)


def test_an_object_that_two_gitsyncs_name_stays_with_the_first(pair, repo, here):
    holder, rival = pair
    repo.commit({"b/moving.yaml": configmap("moving", key="taken")})
    fetch_now(holder)
    refused = fetch_now(rival)["Synced"]
    assert refused["reason"] == "OwnedByOther"
    assert holder.name in refused["message"]
    assert value(here, "moving") == "value"


def test_a_move_that_the_heir_cannot_read_deletes_nothing(pair, repo, here):
    giver, new_owner = pair
    before = uid(here, "ConfigMap", "moving")
    repo.commit(MOVE | {"b/moving.yaml": "kind: [\n"})
    fetch_now(giver)
    assert uid(here, "ConfigMap", "moving") == before
    repo.commit({"b/moving.yaml": MOVE["b/moving.yaml"]})
    fetch_now(giver)
    fetch_now(new_owner)
    assert_handed_over(here, new_owner, before)


def test_a_move_to_a_branch_that_cannot_be_fetched_deletes_nothing(pair, repo, here):
    giver, new_owner = pair
    before = uid(here, "ConfigMap", "moving")
    repo.git("branch", "release")
    new_owner.configure(ref="release")
    fetch_now(new_owner)
    repo.git("branch", "--delete", "release")
    repo.commit(MOVE)
    assert f"{new_owner.name} cannot read its branch" in fetch_now(giver)["Synced"]["message"]
    repo.git("branch", "release")
    fetch_now(giver)
    fetch_now(new_owner)
    assert_handed_over(here, new_owner, before)


def test_an_object_can_move_to_the_gitsync_that_its_holder_depends_on(pair, repo, here):
    apps, infra = pair
    before = uid(here, "ConfigMap", "moving")
    apps.configure(dependsOn=[{"name": infra.name}])
    apps.until()
    repo.commit(MOVE)
    fetch_now(infra)
    assert fetch_now(apps)["Synced"]["reason"] != "DependencyNotReady"
    assert_handed_over(here, infra, before)


def test_many_moved_objects_do_not_hide_a_dependencys_failure(pair, repo, here):
    apps, infra = pair
    many = [configmap(f"many-{number}") for number in range(40)]
    repo.commit({"a/many.yaml": many})
    apps.configure(dependsOn=[{"name": infra.name}], prune={"maxPercent": 100})
    fetch_now(infra)
    fetch_now(apps)
    apps.until()

    refused = configmap("refused", **{"not a key": "x"})
    moved = {"a/many.yaml": None, "b/many.yaml": many, "b/refused.yaml": refused}
    repo.commit(moved | {"a/own.yaml": configmap("a", key="two")})
    fetch_now(infra)
    assert fetch_now(apps)["Synced"]["reason"] == "DependencyNotReady"
    assert value(here, "a") == "one"

    repo.commit({"b/refused.yaml": None})
    fetch_now(infra)
    assert fetch_now(apps)["Synced"]["reason"] != "DependencyNotReady"
    infra.until()
    assert value(here, "a") == "two"


def test_an_object_can_move_to_a_gitsync_that_the_same_commit_creates(sync, repo, here):
    sync.push({"a/own.yaml": configmap("a"), "a/moving.yaml": configmap("moving")}, path="a")
    before, new_owner = uid(here, "ConfigMap", "moving"), sibling(sync, "b")
    split = gitsync(new_owner.name, repo.url, path="b", defaultNamespace=here.namespace)
    sync.push(MOVE | {"a/split.yaml": split})
    new_owner.until()
    assert_handed_over(here, new_owner, before)

    annotate(sync.system, "GitSync", sync.name, suspend="from above")
    fetch_now(sync)
    edit(here, "moving")
    assert "from above" in new_owner.until("Synced", "False", "Suspended")["message"]
    assert value(here, "moving") == "by hand"


def test_a_gitsync_that_deletes_its_children_can_be_renamed(sync, here):
    sync.push({"moving.yaml": configmap("moving", key="moved")}, deletionPolicy="Delete")
    before, new_owner = uid(here, "ConfigMap", "moving"), sibling(sync, "renamed")
    new_owner.create(defaultNamespace=here.namespace)
    new_owner.until("Synced", "False", "OwnedByOther")
    delete(sync)
    new_owner.until()
    assert_handed_over(here, new_owner, before)


def test_children_outlive_a_gitsync_unless_its_policy_is_delete(sync, repo, here):
    kept = annotated(configmap("kept"), prune="false")
    many = [configmap(f"one-of-{n}") for n in range(8)]
    sync.push({"all.yaml": [kept, *many, memcached("carts")]}, deletionPolicy="Delete")
    sync.configure(deletionPolicy="Orphan")
    delete(sync)
    assert len(here.names("ConfigMap")) == 9

    sync.push({}, deletionPolicy="Delete")
    with unreachable(repo):
        sync.until("Synced", "False", "SourceUnavailable")
        delete(sync)
    assert here.names("ConfigMap") == {"kept"}
    assert not here.names("Memcached")


def test_a_deletion_that_waited_for_a_peers_commit_ends_once_that_is_readable(pair, repo, here):
    leaver, peer = pair
    private, public = ssh_key()
    sign_with_ssh(repo, private)
    peer.configure(verify={"secretRef": {"name": peer.name}})
    fetch_now(peer)
    leaver.configure(deletionPolicy="Delete")
    fetch_now(leaver)
    leaver.delete()
    assert f"{peer.name} cannot read" in leaver.until("Synced", "False", "PruneHeld")["message"]
    store_secret(peer.system, peer.name, {"release": public})
    fetch_now(peer)
    eventually(lambda: not leaver.system.find("GitSync", leaver.name))
    assert here.names("ConfigMap") == {"b"}


def test_a_gitsync_that_never_succeeded_can_be_deleted(sync, repo, here):
    sync.create(repo=f"{repo.url}-absent", deletionPolicy="Delete")
    sync.until("Synced", "False", "SourceUnavailable")
    delete(sync)

    files = SETTINGS | {"bad.yaml": deployment("web", replicas=-1)}
    sync.push_failing(files, "ApplyFailed", deletionPolicy="Delete")
    assert here.find("ConfigMap", "settings")
    delete(sync)
    assert not here.names("ConfigMap")


def test_deleting_a_suspended_gitsync_deletes_nothing(sync, here):
    sync.push(SETTINGS, deletionPolicy="Delete")
    annotate(sync.system, "GitSync", sync.name, suspend="")
    delete(sync)
    assert value(here) == "one"
