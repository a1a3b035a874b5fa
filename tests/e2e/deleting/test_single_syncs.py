"""Each `sync` is a new process, so what it waits for must be in the cluster."""

import pytest

from tests.support.deleting import CLAIM, CLEANUP, database, relabelled, uids
from tests.support.manifests import MISSING_IMAGE, annotated, configmap, deployment
from tests.support.waiting import eventually


def test_a_rename_is_waited_for_across_restarts(driftmend, sync, here):
    sync.repo.commit({"a.yaml": deployment("web")})
    sync.create()
    driftmend("sync", "--wait", "60s")
    sync.repo.commit({"a.yaml": deployment("web2", container={"image": MISSING_IMAGE})})
    for _ in range(2):
        driftmend("sync", code=None)
        assert here.names("Deployment") == {"web", "web2"}
    sync.repo.commit({"a.yaml": deployment("web2")})
    driftmend("sync", "--wait", "60s")
    assert here.names("Deployment") == {"web2"}


def interrupt_a_replace(driftmend, sync, here, old, new):
    """Leaves the old workload gone, its pods running, and the new one not yet made."""
    kind, name = old["kind"], old["metadata"]["name"]
    sync.repo.commit({"a.yaml": old, "stays.yaml": configmap("stays")})
    sync.create()
    driftmend("sync", "--wait", "60s")
    here.patch(kind, name, {"metadata": {"finalizers": [CLEANUP]}})
    sync.repo.commit({"a.yaml": new})
    driftmend("sync", code=None)
    eventually(lambda: here.get(kind, name)["metadata"]["finalizers"] == [CLEANUP])
    here.patch(kind, name, {"metadata": {"finalizers": None}})
    assert here.find(kind, name) is None
    return uids(here, "Pod")


def test_the_pods_of_an_unfinished_replace_go_when_git_drops_the_workload(driftmend, sync, here):
    grown = annotated(database("db", "2Gi"), replace="true")
    assert len(interrupt_a_replace(driftmend, sync, here, database("db"), grown)) == 2
    claims = uids(here, CLAIM)
    sync.repo.commit({"a.yaml": None})
    driftmend("sync", "--wait", "60s")
    assert (uids(here, "Pod"), uids(here, CLAIM)) == ({}, claims)
    assert "orphaning" not in sync.status
    assert sync.status["kinds"] == ["v1/ConfigMap"]


@pytest.mark.parametrize("name", ["web", "renamed"])
def test_they_serve_until_a_successor_that_cannot_adopt_them_is_up(driftmend, sync, here, name):
    second = relabelled(deployment("web"), "second")
    pods = interrupt_a_replace(driftmend, sync, here, deployment("web"), second)
    assert len(pods) == 1
    broken = deployment(name, container={"image": MISSING_IMAGE})
    sync.repo.commit({"a.yaml": relabelled(broken, "third")})
    for _ in range(2):
        driftmend("sync", code=None)
        assert pods.items() <= uids(here, "Pod").items()
    sync.repo.commit({"a.yaml": relabelled(deployment(name), "third")})
    driftmend("sync", "--wait", "60s")
    eventually(lambda: not pods.keys() & here.names("Pod"))
