from collections.abc import Iterator

import pytest
from playwright.sync_api import Browser, expect

from tests.e2e.seeing.world import World, troubled_world
from tests.support.chromium import chromium

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(servers: None) -> Iterator[Browser]:
    with chromium() as running:
        yield running


@pytest.fixture(scope="package")
def world(servers: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[World]:
    with troubled_world(tmp_path_factory.mktemp("world")) as running:
        yield running
