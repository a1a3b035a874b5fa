"""A cluster with the daemon installed. Its pods are simulated, so tests run the daemon for it."""

from collections.abc import Iterator

import pytest

from tests.support.access import remove_owners
from tests.support.cluster import Cluster, fresh_cluster
from tests.support.product import Driftmend
from tests.support.shipped import IMAGE


@pytest.fixture(scope="package")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with fresh_cluster() as running:
        command = Driftmend(running.kubeconfig, tmp_path_factory.mktemp("install"))
        command("install", "--image", IMAGE)
        yield running


@pytest.fixture
def driftmend(driftmend: Driftmend, cluster: Cluster) -> Iterator[Driftmend]:
    yield driftmend
    remove_owners(cluster)
