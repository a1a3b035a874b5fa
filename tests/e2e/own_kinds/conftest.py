from collections.abc import Iterator

import pytest

from tests.support.cluster import Cluster, fresh_cluster


@pytest.fixture(scope="package")
def cluster() -> Iterator[Cluster]:
    """Has no CRDs until a test installs them."""
    with fresh_cluster() as running:
        yield running
