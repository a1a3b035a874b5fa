"""What left Git is pruned. When in doubt, nothing is."""

import pytest

from tests.support.access import OWNER_LABEL, Sync
from tests.support.manifests import (
    MISSING_IMAGE,
    annotated,
    configmap,
    crd,
    deployment,
    manifest,
    memcached,
    module,
    namespace_named,
    service,
)
from tests.support.repo import Repo
from tests.support.settling import assert_at_rest, assert_silent
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")


def numbered(count, prefix="c"):
    return [configmap(f"{prefix}{number}") for number in range(count)]


def uid(here, kind, name):
    return here.get(kind, name)["metadata"]["uid"]


def deletions(log):
    return [(write.resource, write.name) for write in log.writes if write.verb == "delete"]


def test_a_commit_with_a_broken_file_is_not_applied_and_the_last_good_one_is_enforced(sync, here):
    good = sync.push({"a.yaml": configmap("a"), "b.yaml": configmap("b"), "c.yaml": configmap("c")})
    broken = {"a.yaml": configmap("a", key="new"), "b.yaml": None, "c.yaml": "kind: X\na: [\n"}
    assert sync.push_failing(broken, "InvalidManifest").startswith("c.yaml:")
    assert sync.status["enforcedRevision"] == sync.status["revision"] == good
    assert here.names("ConfigMap") == {"a", "b", "c"}
    here.delete("ConfigMap", "a")
    assert eventually(lambda: here.find("ConfigMap", "a"))["data"] == {"key": "value"}

    sync.push({"c.yaml": configmap("c")})
    assert here.names("ConfigMap") == {"a", "c"}


def test_a_rejected_object_stops_pruning_but_no_other_change(sync, here):
    good = sync.push({"old.yaml": service("old"), "a.yaml": configmap("a")})
    files = {"a.yaml": configmap("a", key="new"), "b.yaml": configmap("b"), "old.yaml": None}
    bad = service("new", ports=[{"port": 70000}])
    message = sync.push_failing(files | {"new.yaml": bad}, "ApplyFailed")
    assert message.startswith(f"new.yaml:9: Service {here.namespace}/new: spec.ports[0].port")
    assert here.get("ConfigMap", "a")["data"] == {"key": "new"}
    assert here.find("ConfigMap", "b")
    assert here.names("Service") == {"old"}
    assert (sync.status["revision"], sync.status["enforcedRevision"]) == (good, sync.repo.head)

    sync.push({"new.yaml": service("new")})
    assert here.names("Service") == {"new"}


@pytest.mark.parametrize("rest", [{}, {"apps/README.md": "Moved."}], ids=["gone", "empty"])
def test_a_path_without_objects_prunes_nothing_unless_allowed(sync, here, rest):
    sync.push({"apps/a.yaml": configmap("a")}, path="apps")
    assert "allowEmpty" in sync.push_failing({"apps/a.yaml": None} | rest, "PruneHeld")
    assert here.names("ConfigMap") == {"a"}
    sync.configure(prune={"allowEmpty": True})
    sync.until("Synced")
    assert here.names("ConfigMap") == set()


def test_a_misspelt_path_prunes_nothing(sync, here):
    sync.push({"apps/a.yaml": configmap("a")}, path="apps")
    sync.configure(path="aps")
    assert "aps" in sync.until("Synced", "False")["message"]
    assert here.names("ConfigMap") == {"a"}


def test_dropping_most_objects_is_held_and_stays_held(daemon, sync, here):
    sync.push({"c.yaml": numbered(10)})
    message = sync.push_failing({"c.yaml": numbered(4)}, "PruneHeld")
    assert "6 of 10" in message
    assert "maxPercent" in message
    sync.push_failing({"more.yaml": numbered(10, "d")}, "PruneHeld")
    eventually(lambda: len(here.names("ConfigMap")) == 20)
    assert_silent(daemon, sync)
    assert len(here.names("ConfigMap")) == 20

    sync.configure(prune={"maxPercent": 60})
    sync.until("Synced")
    assert len(here.names("ConfigMap")) == 14


@pytest.mark.parametrize(("before", "after"), [(6, 1), (12, 6)], ids=["five", "half"])
def test_a_prune_at_the_guards_limit_goes_ahead(sync, here, before, after):
    sync.push({"c.yaml": numbered(before)})
    sync.push({"c.yaml": numbered(after)})
    assert len(here.names("ConfigMap")) == after


def test_swapping_every_object_for_another_is_held(sync, here):
    sync.push({"c.yaml": numbered(6)})
    sync.push_failing({"c.yaml": numbered(8, "d")}, "PruneHeld")
    assert len(here.names("ConfigMap")) == 14


def test_nothing_is_pruned_while_pruning_is_off(sync, here):
    sync.push({"a.yaml": configmap("a"), "s.yaml": service("s")}, prune={"enabled": False})
    sync.push({"s.yaml": None})
    assert here.find("Service", "s")
    sync.configure(prune={"enabled": True})
    eventually(lambda: not here.find("Service", "s"))


def test_an_object_with_a_copy_of_our_labels_is_not_ours(cluster, sync, here):
    unrelated = manifest("v1", "Endpoints", "manual", None)
    sync.push({"a.yaml": [service("web"), unrelated, configmap("a")]})
    copied = eventually(lambda: here.find("Endpoints", "web"))
    assert OWNER_LABEL in copied["metadata"]["labels"]
    marks = {
        name: here.get("ConfigMap", "a")["metadata"][name] for name in ("labels", "annotations")
    }
    copy = configmap("copy")
    copy["metadata"] |= marks
    here.create(copy)
    with cluster.audit() as log:
        sync.push({"a.yaml": service("web")})
    assert sorted(deletions(log)) == [("configmaps", "a"), ("endpoints", "manual")]


def test_a_moved_file_or_a_new_api_version_is_the_same_object(daemon, cluster, sync, here):
    def scaler(version):
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
        spec = {"scaleTargetRef": target, "maxReplicas": 3}
        return manifest(f"autoscaling/{version}", "HorizontalPodAutoscaler", "h", None, spec=spec)

    def widget(version):
        return manifest(f"{group}/{version}", "Widget", "w", None, spec={"a": 1})

    group = f"{here.namespace}.example.com"
    definition = crd(group, "Widget", ("v1", "v2"))
    sync.push({"a.yaml": [configmap("a"), scaler("v1"), widget("v1")], "crd.yaml": definition})
    children = [("ConfigMap", "a"), ("HorizontalPodAutoscaler", "h"), (f"{group}/v2/Widget", "w")]
    before = [uid(here, *child) for child in children]
    assert_at_rest(daemon, sync)
    with cluster.audit() as log:
        sync.push({"a.yaml": None, "b/c.yaml": [configmap("a"), scaler("v2"), widget("v2")]})
    assert deletions(log) == []
    assert_at_rest(daemon, sync)

    definition["spec"]["versions"][0]["served"] = False
    sync.push({"crd.yaml": definition})
    assert [uid(here, *child) for child in children] == before
    here.patch(*children[2], {"spec": {"a": 2}})
    eventually(lambda: here.get(*children[2])["spec"] == {"a": 1})


def test_an_object_that_somebody_made_again_is_not_pruned(sync, here):
    sync.push({"a.yaml": configmap("a"), "b.yaml": configmap("b")})
    sync.push_failing({"a.yaml": None, "bad.yaml": configmap("Bad_Name")}, "ApplyFailed")
    here.delete("ConfigMap", "a")
    theirs = here.create(configmap("a"))
    sync.push({"bad.yaml": None})
    assert here.get("ConfigMap", "a") == theirs


def test_an_old_configmap_stays_until_the_rollout_away_from_it_is_done(sync, here):
    def release(name, **more):
        return [configmap(name), module("web", envFrom=[{"configMapRef": {"name": name}}], **more)]

    sync.push({"a.yaml": release("v1")})
    sync.until()
    sync.repo.commit({"a.yaml": release("v2", image=MISSING_IMAGE)})
    sync.until("Degraded")
    assert here.names("ConfigMap") == {"v1", "v2"}
    sync.push({"a.yaml": release("v2")})
    assert here.names("ConfigMap") == {"v2"}


def test_what_holds_data_is_pruned_only_when_annotated(daemon, cluster, sync, here):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    holders = [
        namespace_named(f"{here.namespace}-data"),
        crd(f"{here.namespace}.example.com", "Widget"),
        manifest("v1", "PersistentVolumeClaim", "data", None, spec=spec),
    ]
    kept = annotated(configmap("kept"), prune="false")
    sync.push({"a.yaml": configmap("a"), "data.yaml": [*holders, kept]})
    with cluster.audit() as log:
        sync.push({"data.yaml": None})
        sync.push({"data.yaml": [annotated(each, prune="true") for each in holders]})
    assert deletions(log) == []
    with cluster.audit() as log:
        sync.push({"data.yaml": None})
    resources = {resource for resource, _ in deletions(log)}
    assert resources == {"namespaces", "customresourcedefinitions", "persistentvolumeclaims"}
    assert_at_rest(daemon, sync)


def test_a_namespace_is_not_pruned_from_under_what_stays(sync, here):
    name = f"{here.namespace}-data"
    doomed = annotated(namespace_named(name), prune="true")
    sync.push({"n.yaml": doomed, "a.yaml": configmap("a", name)})
    assert f"ConfigMap {name}/a" in sync.push_failing({"n.yaml": None}, "PruneHeld")
    assert "deletionTimestamp" not in here.get("Namespace", name)["metadata"]


def test_a_gitsync_never_takes_anothers_child_until_that_one_is_gone(cluster, sync, here, tmp_path):
    sync.push({"a.yaml": configmap("a", key="first")})
    second = Sync(cluster, Repo(tmp_path / "second"), f"{here.namespace}-second")
    wanted = {"a.yaml": configmap("a", here.namespace, key="second")}
    assert sync.name in second.push_failing(wanted, "OwnedByOther")
    assert here.get("ConfigMap", "a")["data"] == {"key": "first"}
    before = uid(here, "ConfigMap", "a")

    sync.delete()
    second.until()
    assert here.get("ConfigMap", "a")["data"] == {"key": "second"}
    assert uid(here, "ConfigMap", "a") == before


def test_a_gitsync_deleted_while_git_is_down_goes_at_once_and_keeps_its_children(sync, here):
    sync.push({"a.yaml": configmap("a"), "b.yaml": configmap("b")})
    away = sync.repo.path.rename(sync.repo.path.with_name("away"))
    sync.until("Synced", "False", "SourceUnavailable")
    sync.delete()
    assert sync.system.find("GitSync", sync.name) is None
    assert here.names("ConfigMap") == {"a", "b"}

    away.rename(sync.repo.path)
    sync.push({"b.yaml": None})
    assert here.names("ConfigMap") == {"a"}


def test_a_port_taken_from_a_module_takes_its_service(here):
    here.create(module("web", ports=[{"name": "http", "containerPort": 80}]))
    here.until("Module", "web")
    assert here.names("Service") == {"web"}
    here.patch("Module", "web", {"spec": {"ports": None}})
    here.until("Module", "web")
    assert here.names("Service") == set()


# These need the garbage collector, which learns of a new CRD within 30 s, so they come last.


def test_removing_a_file_prunes_its_objects_and_their_children_only(cluster, sync, here):
    here.create(deployment("theirs"))
    here.create(memcached("by-hand"))
    sync.push({"a.yaml": [memcached("a"), configmap("a")], "b.yaml": [module("b"), configmap("b")]})
    sync.until()
    with cluster.audit() as log:
        sync.push({"a.yaml": None})
        eventually(lambda: here.names("Deployment") == {"b", "theirs", "by-hand"})
        eventually(lambda: here.names("Service") == {"by-hand"})
    assert sorted(deletions(log)) == [("configmaps", "a"), ("memcacheds", "a")]
    assert here.names("ConfigMap") == {"b"}


def test_a_resource_deleted_before_its_first_success_leaves_nothing(daemon, cluster, here):
    cluster.pause_node(here.namespace)
    for number in range(8):
        here.create(memcached(f"brief-{number}"))
        if number % 2:
            eventually(lambda name=f"brief-{number}": here.find("Service", name))
        here.delete("Memcached", f"brief-{number}")
    daemon.scheduled_runs(3)
    eventually(lambda: not here.names("Deployment") and not here.names("Service"))


@pytest.mark.parametrize(("cascade", "left"), [("orphan", {"carts"}), ("foreground", set())])
def test_each_way_to_cascade_is_respected(daemon, here, cascade, left):
    here.create(memcached("carts"))
    here.until("Memcached", "carts")
    here.kubectl("delete", "memcached/carts", f"--cascade={cascade}")
    daemon.scheduled_runs(3)
    assert here.names("Deployment") == here.names("Service") == left
    assert not any("ownerReferences" in each["metadata"] for each in here.all("Deployment"))
