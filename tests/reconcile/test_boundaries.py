"""A bug that one owner or one task brings out stops no other, and never the daemon."""

import pytest
from structlog.testing import capture_logs

from driftmend.controller import controller
from driftmend.core.backoff import Backoff
from driftmend.owners.gitsync.source import GitSource
from driftmend.owners.stack import StackKind
from driftmend.reconcile.status import StatusWriter
from tests.reconcile.serving import serving
from tests.support.manifests import configmap, memcached
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def daemon(cluster, tmp_path_factory):
    with serving(cluster, tmp_path_factory.mktemp("git")) as running:
        yield running


@pytest.fixture
def plant(monkeypatch):
    """Makes a method raise whenever its first argument is about the owner of this name."""
    monkeypatch.setattr(controller, "_BACKOFF", Backoff(0.05, 0.2))
    crashes = []

    def planted(holder, method, name):
        sound = getattr(holder, method)

        async def broken(self, subject, *args, **more):
            if getattr(subject, "owner", subject).key.name == name:
                crashes.append(method)
                raise ZeroDivisionError
            return await sound(self, subject, *args, **more)

        monkeypatch.setattr(holder, method, broken)
        return crashes

    return planted


def test_an_owner_that_keeps_crashing_says_so_and_recovers(daemon, here, plant, monkeypatch):
    plant(StackKind, "render", "cursed")
    for name in ("cursed", "sound"):
        here.create(memcached(name))
    here.until("Memcached", "sound")
    message = here.until("Memcached", "cursed", "Degraded", reason="ApplyFailed")["message"]
    assert "internal error (ZeroDivisionError)" in message
    monkeypatch.undo()
    here.until("Memcached", "cursed")


def test_a_crash_while_reporting_a_crash_ends_nothing(daemon, here, plant, monkeypatch):
    plant(StackKind, "render", "cursed")
    crashes = plant(StatusWriter, "report_error", "cursed")
    with capture_logs():
        here.create(memcached("cursed"))
        eventually(lambda: crashes.count("report_error") > 1)
        here.create(memcached("sound"))
        here.until("Memcached", "sound")
    monkeypatch.undo()
    here.until("Memcached", "cursed")


@pytest.mark.parametrize("method", ["newest", "fetch"])
def test_a_crash_in_the_poller_ends_nothing(daemon, sync, here, plant, monkeypatch, method):
    sync.push({"c.yaml": configmap("c")})
    crashes = plant(GitSource, method, sync.name)
    eventually(lambda: len(crashes) > 2)
    if method == "newest":
        assert "internal error" in sync.until("Synced", "False", "SourceUnavailable")["message"]
    here.delete("ConfigMap", "c")
    eventually(lambda: here.find("ConfigMap", "c"))
    monkeypatch.undo()
    sync.push({"c.yaml": configmap("c", key="new")})
