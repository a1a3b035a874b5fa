"""Finding and fetching programs. The tests that fetch use the real channel."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from driftmend.core.problems import DriftmendError
from driftmend.programs.catalog import BUNDLE_OF, SANDBOX_KUBERNETES
from driftmend.programs.fetch import program
from driftmend.programs.folders import cache_folder
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

FETCH = """
import asyncio, sys
from driftmend.programs.fetch import program
print(asyncio.run(program("kustomize", pinned=True)), "rattler" in sys.modules, sep="\\n")
"""


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def offline(monkeypatch):
    """Sends every connection to a loopback port that refuses it."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


def start_fetch(prelude=""):
    return subprocess.Popen(
        [sys.executable, "-c", prelude + FETCH],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_a_program_on_path_wins_unless_the_pinned_one_is_asked_for(tmp_path, monkeypatch):
    own = tmp_path / "kubectl"
    own.touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert asyncio.run(program("kubectl")) == own
    pinned = asyncio.run(program("kubectl", pinned=True))
    assert "v1.34." in subprocess.check_output([pinned, "version", "--client"], text=True)


def test_a_cached_program_needs_neither_the_network_nor_rattler(request):
    cached = asyncio.run(program("kustomize", pinned=True))
    request.getfixturevalue("offline")
    assert start_fetch().communicate() == (f"{cached}\nFalse\n", "")


def test_after_a_killed_fetch_two_at_once_download_one_working_program(empty_cache):
    with start_fetch() as killed:
        eventually(lambda: list(empty_cache.glob("driftmend/programs/*/partial")))
        killed.kill()

    fetches = [start_fetch(), start_fetch()]
    outputs, messages = zip(*(fetch.communicate() for fetch in fetches), strict=True)

    assert [fetch.returncode for fetch in fetches] == [0, 0], messages
    assert sum("Fetching kustomize" in message for message in messages) == 1
    [path] = {Path(output.splitlines()[0]) for output in outputs}
    assert path.is_relative_to(empty_cache)
    assert BUNDLE_OF["kustomize"].version in subprocess.check_output([path, "version"], text=True)
    assert list(empty_cache.glob("driftmend/programs/*/partial")) == []


@pytest.mark.usefixtures("empty_cache")
def test_a_fetch_and_a_python_warning_leave_a_json_log_all_json():
    prelude = (
        "import warnings, driftmend.cli.output.logs as l; "
        "l.configure('json', 1); warnings.warn('old')"
    )
    _, log = start_fetch(prelude).communicate()
    warning, fetch = map(json.loads, log.splitlines())
    assert "UserWarning: old" in warning["event"]
    assert (fetch["event"], fetch["version"]) == ("fetching", BUNDLE_OF["kustomize"].version)


@pytest.mark.usefixtures("empty_cache", "offline")
def test_offline_gives_one_line_with_the_cause():
    with pytest.raises(DriftmendError) as failure:
        asyncio.run(program("etcd", pinned=True))
    [line] = str(failure.value).splitlines()
    assert line.startswith("cannot fetch etcd from conda-forge: ")
    assert "refused" in line


@pytest.mark.usefixtures("empty_cache", "offline")
def test_on_windows_the_error_points_to_the_guide(monkeypatch):
    with asyncio.Runner() as runner:
        monkeypatch.setattr(sys, "platform", "win32")
        with pytest.raises(DriftmendError, match=r"etcd .* for win-.*docs/getting-started\.md"):
            runner.run(program("etcd", pinned=True))


@pytest.mark.usefixtures("empty_cache")
def test_where_the_channel_has_no_build_the_error_points_to_the_guide(monkeypatch):
    monkeypatch.setitem(BUNDLE_OF, "etcd", replace(BUNDLE_OF["etcd"], version="0.0.0"))
    with pytest.raises(DriftmendError, match=r"no build of etcd .*docs/getting-started\.md"):
        asyncio.run(program("etcd", pinned=True))


@pytest.mark.parametrize(
    ("version", "error"),
    [
        ("1.29", f"{SANDBOX_KUBERNETES} is '1.29', but must be a full version"),
        ("1.0.999", f"no build of kube-apiserver .* 1.0.999 .*; set {SANDBOX_KUBERNETES} to"),
    ],
)
@pytest.mark.usefixtures("empty_cache")
def test_a_chosen_kubernetes_that_cannot_be_had_is_an_error_despite_one_on_path(
    tmp_path, monkeypatch, version, error
):
    (tmp_path / "kube-apiserver").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv(SANDBOX_KUBERNETES, version)
    with pytest.raises(DriftmendError, match=error):
        asyncio.run(program("kube-apiserver"))


def test_a_cache_that_cannot_be_written_says_what_to_set(empty_cache):
    empty_cache.write_text("a file where a folder should be")
    with pytest.raises(DriftmendError, match=r"cannot store programs in .*XDG_CACHE_HOME"):
        asyncio.run(program("etcd", pinned=True))


@pytest.mark.parametrize("value", ["", "relative/cache"])
def test_an_xdg_folder_that_is_not_absolute_is_ignored(monkeypatch, value):
    monkeypatch.setenv("XDG_CACHE_HOME", value)
    assert cache_folder() == Path.home() / ".cache/driftmend"
