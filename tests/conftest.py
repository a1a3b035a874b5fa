"""Fixtures and settings for every test."""

import os

import pytest
from hypothesis import HealthCheck, settings

from driftmend.programs.catalog import SANDBOX_KUBERNETES

pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["tests.support.servers", "tests.support.fixtures"]

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


def pytest_configure() -> None:
    """Cuts off every way to a developer's own cluster, for subprocesses too."""
    for name in list(os.environ):
        if name.startswith(("DRIFTMEND_", "KUBERNETES_")) and name != SANDBOX_KUBERNETES:
            del os.environ[name]
    os.environ["KUBECONFIG"] = "/nonexistent/kubeconfig"
    # The control planes take a third of the tests' CPU, and less if they collect less often.
    os.environ.update(GOGC="300", GOMEMLIMIT="2500MiB")
    # Several run at once, so their idle threads would spin on a core that another process needs.
    os.environ["GOMAXPROCS"] = "1"


def pytest_report_header() -> str:
    from tests.support.cluster import SERVER_VERSION

    return f"Kubernetes {SERVER_VERSION}"


@pytest.fixture(scope="session", autouse=True)
def _own_state_folder(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Keeps `driftmend sandbox down` away from a sandbox that the developer is using."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config: pytest.Config, log: object) -> object:
    from xdist.scheduler import LoadFileScheduling

    from tests.support.scheduling import ByFolder

    return (LoadFileScheduling if config.getoption("quick") else ByFolder)(config, log)
