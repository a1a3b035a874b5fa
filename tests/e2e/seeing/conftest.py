from collections.abc import Iterator

import pytest

from tests.e2e.seeing.world import World, troubled_world


@pytest.fixture(scope="package")
def world(servers: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[World]:
    with troubled_world(tmp_path_factory.mktemp("world")) as running:
        yield running
