from collections.abc import Iterator

import pytest

from tests.e2e.upgrade.backup import FORMATS, REPO, restore
from tests.support.cluster import Cluster, fresh_cluster
from tests.support.repo import Repo


@pytest.fixture(params=sorted(FORMATS.iterdir()), ids=lambda folder: f"format-{folder.name}")
def backup(request):
    return request.param


@pytest.fixture
def repo(tmp_path, monkeypatch) -> Repo:
    monkeypatch.chdir(tmp_path)
    return Repo(tmp_path / REPO)


@pytest.fixture
def cluster(backup, repo) -> Iterator[Cluster]:
    """As the release left it. Each test has its own, since an upgrade happens once."""
    with fresh_cluster() as running:
        restore(backup, running, repo)
        yield running
