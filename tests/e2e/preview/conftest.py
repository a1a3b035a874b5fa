from collections.abc import Iterator

import pytest

from tests.e2e.preview.session import Session, open_session
from tests.support.cluster import Cluster
from tests.support.journeys import cluster, daemon, no_owner_left
from tests.support.product import private_cache

__all__ = ["cluster", "daemon", "no_owner_left"]


@pytest.fixture(scope="package")
def session(cluster: Cluster, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Session]:
    folder = tmp_path_factory.mktemp("preview")
    with pytest.MonkeyPatch.context() as patch, open_session(cluster, folder) as opened:
        patch.setenv("XDG_CACHE_HOME", str(private_cache(folder / "cache")))
        yield opened
