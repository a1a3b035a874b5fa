"""A teardown runs in reverse, and each step waits until the one before is gone."""

import pytest

from tests.support.access import SYSTEM
from tests.support.deleting import CLEANUP, STAYS, uids, why, with_metadata
from tests.support.manifests import configmap, crd, deployment, gitsync, manifest, secret
from tests.support.repo import Repo
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")


class Buckets:
    """A kind whose operator is the test."""

    def __init__(self, here):
        self.here = here
        group = f"{here.namespace}.example.com"
        self.kind = f"{group}/v1/Bucket"
        self.operator = [crd(group, "Bucket"), deployment("operator"), secret("cloud", key="k")]
        self.bucket = manifest(f"{group}/v1", "Bucket", "logs", None)

    def set_finalizers(self, *names):
        eventually(lambda: self.here.names("Deployment") and self.here.names(self.kind))
        self.here.patch(self.kind, "logs", {"metadata": {"finalizers": list(names)}})

    def assert_operator_outlasts_its_bucket(self, daemon, driftmend, sync):
        here = self.here
        eventually(lambda: not uids(here, self.kind))
        daemon.scheduled_runs(3)
        assert (here.names("Deployment"), here.names("Secret")) == ({"operator"}, {"cloud"})
        told = why(driftmend, sync)
        assert f"Bucket {here.namespace}/logs is being deleted" in told
        assert CLEANUP in told
        self.set_finalizers()
        eventually(lambda: not here.names("Deployment") and not here.names("Secret"))


def nested(name, folder, files, here, **spec):
    repo = Repo(folder / name)
    repo.commit(files)
    spec |= {"defaultNamespace": here.namespace, "deletionPolicy": "Delete"}
    return gitsync(f"{here.namespace}-{name}", repo.url, schedule="@every 200ms", **spec)


@pytest.mark.parametrize("how", ["pruned", "owner deleted"])
def test_an_operator_stays_until_its_resource_is_gone(daemon, driftmend, sync, here, how):
    buckets = Buckets(here)
    sync.push(STAYS | {"a.yaml": [*buckets.operator, buckets.bucket]}, deletionPolicy="Delete")
    buckets.set_finalizers(CLEANUP)
    daemon.scheduled_runs(2)
    if how == "pruned":
        sync.repo.commit({"a.yaml": None})
    else:
        sync.delete()
    buckets.assert_operator_outlasts_its_bucket(daemon, driftmend, sync)
    if how == "pruned":
        sync.until()
    else:
        eventually(lambda: not sync.system.find("GitSync", sync.name))


def test_depends_on_is_reversed(daemon, driftmend, sync, here, tmp_path):
    buckets = Buckets(here)
    operator = nested("op", tmp_path, {"a.yaml": buckets.operator}, here)
    after = [{"name": operator["metadata"]["name"]}]
    user = nested("use", tmp_path, {"a.yaml": buckets.bucket}, here, dependsOn=after)
    sync.push(STAYS | {"a.yaml": [operator, user]})
    buckets.set_finalizers(CLEANUP)
    sync.repo.commit({"a.yaml": None})
    buckets.assert_operator_outlasts_its_bucket(daemon, driftmend, sync)
    sync.until()
    assert sync.system.names("GitSync") == {sync.name}


def test_gitsyncs_that_are_deleted_by_hand_go_in_reverse_too(daemon, sync, here, tmp_path):
    buckets = Buckets(here)
    operator = sync.system.create(nested("op", tmp_path, {"a.yaml": buckets.operator}, here))
    after = [{"name": operator["metadata"]["name"]}]
    user = sync.system.create(
        nested("use", tmp_path, {"a.yaml": buckets.bucket}, here, dependsOn=after)
    )
    buckets.set_finalizers(CLEANUP)
    daemon.scheduled_runs(2)
    for each in (user, operator):
        sync.system.delete("GitSync", each["metadata"]["name"])
    waits = sync.system.until("GitSync", after[0]["name"], "Synced", "False")
    assert "as spec.dependsOn asks" in waits["message"]
    assert here.names("Deployment") == {"operator"}
    buckets.set_finalizers()
    eventually(lambda: not sync.system.names("GitSync"))
    assert not here.names("Deployment")


def test_a_tenant_keeps_its_permissions_until_it_has_cleaned_up(daemon, sync, here, tmp_path):
    name, rbac = f"{here.namespace}-team", "rbac.authorization.k8s.io"
    role = {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"}
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": SYSTEM}]
    slow = with_metadata(deployment("slow"), finalizers=[CLEANUP])
    files = {"a.yaml": [slow, configmap("app")]}
    tenant = [
        manifest("v1", "ServiceAccount", name, SYSTEM),
        manifest(f"{rbac}/v1", "RoleBinding", "team", None, roleRef=role, subjects=subjects),
        nested("team", tmp_path, files, here, serviceAccountName=name),
    ]
    sync.push(STAYS | {"tenant.yaml": tenant})
    sync.until()
    sync.repo.commit({"tenant.yaml": None})
    eventually(lambda: not uids(here, "Deployment"))
    daemon.scheduled_runs(3)
    assert here.names(f"{rbac}/v1/RoleBinding") == {"team"}
    here.patch("Deployment", "slow", {"metadata": {"finalizers": None}})
    sync.until()
    assert (here.names("ConfigMap"), here.names(f"{rbac}/v1/RoleBinding")) == ({"stays"}, set())
    assert name not in sync.system.names("ServiceAccount")
