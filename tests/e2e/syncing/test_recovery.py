"""States that a GitSync must get out of again, and what it says while it is in them."""

import pytest

from tests.support import manifests as m
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")


def test_a_kind_that_cannot_be_listed_is_forgotten_with_its_commit(sync, here):
    sync.push({"a.yaml": m.configmap("a"), "b.yaml": m.configmap("b")})
    review = m.manifest("authentication.k8s.io/v1", "TokenReview", "odd", None)
    assert "TokenReview" in sync.push_failing({"odd.yaml": review}, "ApplyFailed")
    sync.push({"odd.yaml": None, "b.yaml": None})
    assert here.find("ConfigMap", "b") is None
    assert sync.status["kinds"] == ["v1/ConfigMap"]


def test_observe_mode_compares_with_objects_that_are_not_ours_yet(sync, here, repo):
    here.create(m.configmap("theirs", colour="red"))
    repo.commit({"a.yaml": m.configmap("theirs", colour="blue")})
    observer = m.gitsync(sync.name, repo.url, defaultNamespace=here.namespace)
    sync.system.create(m.annotated(observer, mode="observe"))
    assert 'data.colour is "red", not "blue"' in sync.until("Synced", "False", "Drifted")["message"]
    here.patch("ConfigMap", "theirs", {"data": {"colour": "green"}})
    eventually(lambda: '"green"' in sync.until("Synced", "False", "Drifted")["message"])


def test_a_hand_fix_that_git_catches_up_with_can_be_dropped_again(sync, here):
    sync.push({"s.yaml": m.secret("login", user="app")})
    here.patch("Secret", "login", {"stringData": {"extra": "x"}}, manager="kubectl-edit")
    sync.push({"s.yaml": m.secret("login", user="app", extra="x")})
    sync.push({"s.yaml": m.secret("login", user="app")})
    assert list(here.get("Secret", "login")["data"]) == ["user"]


def test_a_suspension_stops_a_reconcile_that_is_under_way(sync, here, repo, daemon):
    sync.push({"first.yaml": m.configmap("first")})
    many = [m.configmap(f"c{number}") for number in range(2000)]
    repo.commit({"many.yaml": many})
    eventually(lambda: here.find("ConfigMap", "c0"))
    patch = {"metadata": {"annotations": {"driftmend.dev/suspend": "stop"}}}
    sync.system.patch("GitSync", sync.name, patch)
    sync.until("Synced", "False", "Suspended")
    assert here.find("ConfigMap", "c1999") is None
