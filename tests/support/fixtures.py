"""Fixtures that every test can ask for."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from click.testing import CliRunner, Result

from driftmend.cli.main import driftmend as command
from tests.support.access import Objects, Sync
from tests.support.cluster import Cluster, fresh_cluster
from tests.support.product import Driftmend
from tests.support.repo import Repo


@pytest.fixture(scope="session")
def cluster() -> Iterator[Cluster]:
    """One control plane for all the tests of this process whose folder has none of its own."""
    with fresh_cluster() as running:
        yield running


@pytest.fixture
def namespace(cluster: Cluster) -> str:
    """The name of a new, empty namespace."""
    return cluster.new_namespace()


@pytest.fixture
def here(cluster: Cluster, namespace: str) -> Objects:
    """The objects of the test's own namespace."""
    return Objects(cluster, namespace)


@pytest.fixture
def repo(tmp_path: Path) -> Repo:
    return Repo(tmp_path / "repo")


@pytest.fixture
def sync(cluster: Cluster, repo: Repo, namespace: str) -> Sync:
    """A GitSync of `repo` into `here`. It exists after `create` or the first `push`."""
    return Sync(cluster, repo, namespace)


@pytest.fixture
def driftmend(cluster: Cluster, tmp_path: Path) -> Driftmend:
    """The command, with an administrator's permissions."""
    return Driftmend(cluster.daemon_kubeconfig, tmp_path)


@pytest.fixture
def invoke(monkeypatch: pytest.MonkeyPatch) -> Callable[..., Result]:
    """The command inside this process, which saves a second where only its arguments matter."""
    # The command sets up the log for the whole process, which would outlast the test.
    for setter in ("structlog.configure", "logging.basicConfig", "logging.captureWarnings"):
        monkeypatch.setattr(setter, lambda *_, **__: None)
    return lambda *args: CliRunner().invoke(command, args, catch_exceptions=False)


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    """An empty folder for stacks."""
    (tmp_path / "stacks").mkdir()
    return tmp_path / "stacks"
