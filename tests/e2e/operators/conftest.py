from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import manifests
from tests.support.access import SYSTEM, Objects
from tests.support.authoring import ROOT
from tests.support.cluster import fresh_cluster
from tests.support.product import Driftmend
from tests.support.shipped import ACCOUNT, IMAGE, may, token_kubeconfig
from tests.support.waiting import eventually

FOLDERS = [
    Path(__file__).parent / "stacks",
    *(ROOT / "examples" / name / "stacks" for name in ("postgres", "tenant")),
]
STACKS = [word for folder in FOLDERS for word in ("--stacks", folder)]


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with fresh_cluster() as running:
        plans = manifests.crd("backup.example.com", "Plan")
        plans["spec"]["versions"][0]["subresources"] = {"status": {}}
        Objects(running, SYSTEM).create(plans)
        command = Driftmend(running.kubeconfig, tmp_path_factory.mktemp("install"))
        assert command("install", "--image", IMAGE, *STACKS).stderr == ""
        eventually(lambda: may(running, ACCOUNT, "watch", "tenants.platform.example.com"))
        yield running


class Operator:
    """The daemon, as its ServiceAccount."""

    def __init__(self, cluster, folder):
        self.lives = []
        self._cluster = cluster
        self._command = Driftmend(token_kubeconfig(cluster, folder), folder)
        self._running = ExitStack()

    def start(self):
        running = self._command.running("--schedule", "@every 300ms", *STACKS)
        self.lives.append(self._running.enter_context(running))

    def stop(self):
        self._running.close()

    def assert_silent(self, *namespaces, restart=False):
        self.lives[-1].scheduled_runs(2)  # An Event follows the status that it tells of.
        with self._cluster.audit() as log:
            if restart:
                self.stop()
                self.start()
            self.lives[-1].scheduled_runs(3)
        assert [each for each in log.writes if each.namespace in ("", *namespaces)] == []
        return log


@pytest.fixture(scope="module")
def operator(cluster, tmp_path_factory):
    made = Operator(cluster, tmp_path_factory.mktemp("operator"))
    made.start()
    yield made
    made.stop()
