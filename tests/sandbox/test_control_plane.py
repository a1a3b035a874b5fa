"""The control plane is private, says why it failed, and leaves nothing running."""

import asyncio
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from driftmend.core.problems import DriftmendError
from driftmend.programs.catalog import SANDBOX_KUBERNETES
from driftmend.programs.fetch import programs
from driftmend.sandbox import flags
from driftmend.sandbox.control_plane import PROGRAMS, Sandbox
from tests.sandbox.processes import listening_addresses, working_in
from tests.support.waiting import eventually

# Root's Python and checkout may be unreadable to others, so a first start does all imports.
HOLD_A_SANDBOX = """
import asyncio, os, sys, tempfile
from pathlib import Path
from driftmend.sandbox.control_plane import Sandbox

async def start_once(folder):
    async with Sandbox(Path(folder, "sandbox"), controllers=False):
        pass

if "--unprivileged" in sys.argv and os.geteuid() == 0:
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(start_once(folder))
    os.setgroups([])
    os.setgid(65534)
    os.setuid(65534)

async def hold():
    async with Sandbox(Path(sys.argv[1]), controllers=False):
        print("ready", flush=True)
        await asyncio.Event().wait()

asyncio.run(hold())
"""


@pytest.fixture(scope="module")
def pinned(servers):
    return asyncio.run(programs(*PROGRAMS, pinned=True))


@contextmanager
def holder(folder, paths, *options):
    path = os.pathsep.join(str(program.parent) for program in paths.values())
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_A_SANDBOX, folder, *options],
        env={**os.environ, "PATH": path, SANDBOX_KUBERNETES: ""},
        stdout=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with SIGINT ignored, and Python would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def start_and_stop(folder, **options):
    async def run():
        async with Sandbox(folder, controllers=False, **options):
            pass

    asyncio.run(run())


def test_only_the_api_server_listens_and_only_on_loopback(cluster):
    listening = {
        name: listening_addresses(pid) for pid, name in working_in(cluster.sandbox.folder).items()
    }
    assert listening == {
        "sh": [],
        "etcd": [],
        "kube-apiserver": [f"0100007F:{urlsplit(cluster.sandbox.server).port:04X}"],
        "kube-controller": [],
    }


def test_secrets_are_closed_to_other_users(cluster):
    folder = cluster.sandbox.folder
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    secrets = [*folder.glob("*kubeconfig"), *folder.glob("*.key"), folder / flags.TOKENS]
    assert {stat.S_IMODE(secret.stat().st_mode) for secret in secrets} == {0o600}


def test_the_kubeconfig_verifies_the_server(cluster):
    assert cluster.kubectl("get", "--raw=/readyz").stdout == "ok"
    refused = cluster.kubectl("--tls-server-name=other.test", "get", "--raw=/readyz", check=False)
    assert "failed to verify certificate" in refused.stderr


def test_another_user_has_no_rights_until_a_role_is_bound(cluster, namespace):
    ask = ("--kubeconfig", cluster.user_kubeconfig("guest"), "-n", namespace, "get", "pods")
    assert 'User "guest" cannot list' in cluster.kubectl(*ask, check=False).stderr
    cluster.kubectl(
        "-n", namespace, "create", "rolebinding", "guest", "--clusterrole=view", "--user=guest"
    )
    eventually(lambda: cluster.kubectl(*ask, check=False).returncode == 0)


def test_a_folder_in_use_is_refused_and_its_sandbox_is_unharmed(cluster):
    with pytest.raises(DriftmendError, match="already running"):
        start_and_stop(cluster.sandbox.folder, pinned=True)
    assert cluster.kubectl("get", "--raw=/readyz").stdout == "ok"


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--service-cluster-ip-range=nonsense", "service-cluster-ip-range.* is not a valid cidr"),
        ("--no-such-flag", "unknown flag: --no-such-flag"),
    ],
)
@pytest.mark.usefixtures("servers")
def test_a_failed_start_gives_the_cause_and_leaves_no_process(tmp_path, monkeypatch, flag, cause):
    good = flags.apiserver
    monkeypatch.setattr(flags, "apiserver", lambda *a, **k: [*good(*a, **k), flag])
    with pytest.raises(DriftmendError, match=f"kube-apiserver exited with code 1: .*{cause}"):
        start_and_stop(tmp_path, pinned=True)
    assert working_in(tmp_path) == {}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_no_process_is_left_when_the_parent_ends_during_the_start(tmp_path, pinned, how):
    with holder(tmp_path, pinned) as parent:
        eventually(lambda: "kube-apiserver" in working_in(tmp_path).values())
        parent.send_signal(how)
        parent.wait(30)
        eventually(lambda: working_in(tmp_path) == {}, timeout=10)


def test_it_runs_without_root_and_no_process_survives_a_kill_of_the_parent(pinned):
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        home.chmod(0o777)
        paths = {program: Path(shutil.copy(path, home)) for program, path in pinned.items()}
        folder = home / "sandbox"
        with holder(folder, paths, "--unprivileged") as parent:
            assert parent.stdout.readline() == "ready\n"
            running = working_in(folder)
            assert sorted(running.values()) == ["etcd", "kube-apiserver", "sh"]
            assert all(Path(f"/proc/{pid}").stat().st_uid != 0 for pid in running)
            parent.kill()
            eventually(lambda: working_in(folder) == {}, timeout=10)
