"""`driftmend sandbox up` and `down`."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from driftmend.programs.catalog import SANDBOX_KUBERNETES
from driftmend.programs.fetch import programs
from driftmend.sandbox.control_plane import PROGRAMS
from tests.sandbox.processes import working_in
from tests.support.waiting import eventually

COMMAND = [Path(sys.executable).with_name("driftmend"), "sandbox"]


def sandbox(*args):
    return subprocess.run([*COMMAND, *args], capture_output=True, text=True, timeout=200)


@pytest.fixture
def folder(servers, tmp_path, monkeypatch):
    """Where the sandbox will keep its files."""
    pinned = asyncio.run(programs(*PROGRAMS, "kubectl", pinned=True))
    for path in pinned.values():
        monkeypatch.setenv("PATH", str(path.parent), prepend=os.pathsep)
    monkeypatch.delenv(SANDBOX_KUBERNETES, raising=False)  # It would pass over those on PATH.
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    yield tmp_path / "state/driftmend/sandbox"
    sandbox("down")


def test_the_sandbox_runs_from_up_until_down(folder, tmp_path, monkeypatch):
    own_kubeconfig = tmp_path / "own-kubeconfig"
    own_kubeconfig.write_text("mine")
    monkeypatch.setenv("KUBECONFIG", str(own_kubeconfig))

    def kubectl(*args):
        login = ["--kubeconfig", folder / "kubeconfig"]
        subprocess.run(["kubectl", *login, *args], check=True, capture_output=True)

    with subprocess.Popen([*COMMAND, "up"], stdout=subprocess.PIPE, text=True) as rival:
        up = sandbox("up")
        assert up.stdout == rival.stdout.read() == f"{folder / 'kubeconfig'}\n"
    assert (up.returncode, rival.returncode) == (0, 0)
    assert "simulated" in up.stderr
    kubectl("run", "web", "--image=web:1")
    running = working_in(folder)
    assert list(running.values()).count("kube-apiserver") == 1

    again = sandbox("up")
    assert (again.returncode, again.stdout) == (0, up.stdout)
    assert working_in(folder) == running
    kubectl("wait", "pod/web", "--for=condition=Ready")

    down = sandbox("down")
    assert (down.returncode, down.stdout, down.stderr) == (0, "", "The sandbox is down.\n")
    assert working_in(folder) == {}
    assert not folder.exists()
    assert own_kubeconfig.read_text() == "mine"


def test_down_is_safe_when_nothing_runs(folder):
    down = sandbox("down")
    assert (down.returncode, down.stderr) == (0, "No sandbox is running.\n")


def test_a_sandbox_that_crashed_is_replaced_by_the_next_up(folder):
    assert sandbox("up").returncode == 0
    [etcd] = [pid for pid, name in working_in(folder).items() if name == "etcd"]
    os.kill(etcd, signal.SIGKILL)
    eventually(lambda: working_in(folder) == {})
    assert "etcd was killed by signal 9" in (folder / "keeper.log").read_text()

    assert "The sandbox is up." in sandbox("up").stderr
    assert "etcd" in working_in(folder).values()


def test_an_up_that_is_killed_leaves_no_process(folder):
    with subprocess.Popen([*COMMAND, "up"]) as up:
        eventually(lambda: "etcd" in working_in(folder).values())
        up.kill()
    eventually(lambda: working_in(folder) == {})


def test_a_failed_up_gives_the_cause_in_one_line(folder, tmp_path, monkeypatch):
    broken = tmp_path / "etcd"
    broken.write_text("#!/bin/sh\necho 'no space left on device' >&2\nexit 3\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    up = sandbox("up")
    assert (up.returncode, up.stdout) == (1, "")
    [line] = up.stderr.splitlines()
    assert "etcd exited with code 3: no space left on device" in line
    assert working_in(folder) == {}
