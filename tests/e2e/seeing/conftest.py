from collections.abc import Iterator

import pytest
from playwright.sync_api import Browser, Page, expect

from tests.e2e.seeing.world import World, troubled_world
from tests.support.access import Sync
from tests.support.chromium import chromium
from tests.support.repo import Repo

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(servers: None) -> Iterator[Browser]:
    with chromium() as running:
        yield running


@pytest.fixture(scope="package")
def world(servers: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[World]:
    with troubled_world(tmp_path_factory.mktemp("world")) as running:
        yield running


@pytest.fixture
def page(browser: Browser, world: World) -> Iterator[Page]:
    """Fails on a script's error, a breach of the security policy, or a request to elsewhere."""
    address, faults = world.daemon.address, []
    with browser.new_context(base_url=address) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "404" in said.text or faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture
def sync(world: World, repo: Repo) -> Sync:
    return Sync(world.cluster, repo, world.cluster.new_namespace())
