"""`--quick` runs the tests that need no API server, Git server, sshd or browser.

A test needs one if it uses the fixture `cluster` or `servers`, itself or through another fixture.
Any other test fails when it starts one, in a full run too, so the selection cannot go stale.
The few modules that are marked `slow` are left out as well.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

# Its etcd only fails, which stops a command that would start a control plane.
_NO_CONTROL_PLANE = f"{Path(__file__).with_name('no_control_plane')}{os.pathsep}"


@pytest.fixture(scope="session")
def servers() -> None:
    """Lets a test, or a fixture, start servers of its own."""


def check_servers_allowed() -> None:
    """Called by each helper that starts a server."""
    assert _NO_CONTROL_PLANE not in os.environ["PATH"], (
        'to start a server, use the fixture "servers", which keeps the test out of --quick'
    )


def needs_server(item: pytest.Item) -> bool:
    return not {"cluster", "servers"}.isdisjoint(item.fixturenames)


def _is_quick(item: pytest.Item) -> bool:
    return not needs_server(item) and not item.get_closest_marker("slow")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--quick", action="store_true", help="only fast tests that need no server")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    if not needs_server(item):
        os.environ["PATH"] = _NO_CONTROL_PLANE + os.environ["PATH"]
    try:
        return (yield)
    finally:
        os.environ["PATH"] = os.environ["PATH"].replace(_NO_CONTROL_PLANE, "")
