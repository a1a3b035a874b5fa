"""The daemon has only the permissions that `install` gives it."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.e2e.forge.hosted import Hosted
from tests.support.access import Sync
from tests.support.cluster import Cluster, fresh_cluster
from tests.support.gitea import Gitea, running_gitea
from tests.support.journeys import no_owner_left
from tests.support.product import Driftmend
from tests.support.shipped import IMAGE, token_kubeconfig

__all__ = ["no_owner_left"]


@pytest.fixture(scope="package")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with fresh_cluster() as running:
        command = Driftmend(running.kubeconfig, tmp_path_factory.mktemp("install"))
        command("install", "--image", IMAGE)
        yield running


@pytest.fixture(scope="package")
def gitea(servers: None) -> Iterator[Gitea]:
    with running_gitea() as running:
        yield running


@pytest.fixture(scope="package")
def kubeconfig(cluster: Cluster, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return token_kubeconfig(cluster, tmp_path_factory.mktemp("account"))


@pytest.fixture
def driftmend(kubeconfig: Path, tmp_path: Path) -> Driftmend:
    return Driftmend(kubeconfig, tmp_path)


@pytest.fixture(scope="module")
def daemon(kubeconfig, gitea, tmp_path_factory):
    command = Driftmend(kubeconfig, tmp_path_factory.mktemp("daemon"))
    with command.running("--schedule", "@every 200ms") as running:
        yield running
    assert gitea.token not in running.text


@pytest.fixture
def hosted(gitea: Gitea, sync: Sync) -> Hosted:
    return Hosted(gitea, sync)
