"""Fixtures for a folder of journeys. The conftest.py that imports `cluster` gets one of its own."""

from collections.abc import Iterator

import pytest

from tests.support.access import remove_owners
from tests.support.cluster import Cluster
from tests.support.product import Daemon, Driftmend
from tests.support.replica import installed_cluster


@pytest.fixture(scope="package")
def cluster() -> Iterator[Cluster]:
    with installed_cluster() as running:
        yield running


@pytest.fixture(autouse=True)
def no_owner_left(request: pytest.FixtureRequest) -> Iterator[None]:
    cluster = request.getfixturevalue("cluster") if "cluster" in request.fixturenames else None
    yield
    if cluster:
        remove_owners(cluster)


@pytest.fixture(scope="module")
def daemon(cluster: Cluster, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Daemon]:
    """Runs until its file's last test, so tests that run the command belong in another file."""
    command = Driftmend(cluster.daemon_kubeconfig, tmp_path_factory.mktemp("daemon"))
    with command.running("--schedule", "@every 200ms") as running:
        yield running
