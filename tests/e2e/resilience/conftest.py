import pytest

from tests.support.journeys import cluster, no_owner_left
from tests.support.replica import Replica

__all__ = ["cluster", "no_owner_left"]


@pytest.fixture(scope="module")
def replica(cluster, tmp_path_factory):
    """Leads until its file's last test."""
    with Replica(cluster, tmp_path_factory.mktemp("replica"), "--schedule", "@every 300ms") as one:
        yield one.start()
    assert not [life for life in one.lives if "Traceback" in life.text]
