"""Installed as users install it, outside the checkout, `driftmend demo` tells its whole story."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.product import private_cache
from tests.support.repo import Repo

ROOT = Path(__file__).parents[3]
STORY = (
    "simulated",
    "+ Deployment shop/carts created",
    "spec.replicas: 5 -> 1",
    "spec.size: 1 -> 3",
    "is Degraded: Deployment shop/web",
    "ImagePullBackOff",
    " 0 writes",
)


def call(*command, **settings):
    done = subprocess.run(command, capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def clone(tmp_path):
    """The work tree as a commit, without what Git ignores."""
    repo = Repo(tmp_path / "clone")
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    names = [name for name in listed.stdout.split("\0") if (ROOT / name).is_file()]
    repo.commit({name: (ROOT / name).read_bytes() for name in names})
    return repo


def wheel(clone):
    call(sys.executable, "-m", "build", "--no-isolation", cwd=clone.path)
    (built,) = (clone.path / "dist").glob("*.whl")
    return built


def git_url(clone):
    return f"git+{clone.url}"


def install(requirement, folder):
    """The new environment sees this one's packages, but not the .pth file of an editable one."""
    venv.create(folder, symlinks=True)
    own = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
    Path(own, "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed")
    call(folder / "bin/python", "-m", "pip", "install", *offline, requirement, cwd=folder)
    where = "import driftmend; print(driftmend.__file__)"
    assert call(folder / "bin/python", "-c", where, cwd=folder).stdout.startswith(own)
    return folder / "bin/driftmend"


def processes_under(folder):
    """The demo's workers inherit its current folder, and its control plane works in TMPDIR."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(process / "cwd").startswith(str(folder)):
                found.append((process / "cmdline").read_text())
    return found


@pytest.mark.usefixtures("servers")
@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_runs_and_leaves_nothing_behind(source, clone, tmp_path):
    command = install(source(clone), tmp_path / "venv")
    shutil.rmtree(clone.path)
    with tempfile.TemporaryDirectory() as name:
        home = Path(name).resolve()
        kubeconfig, scratch = home / "kubeconfig", home / "tmp"
        os.mkfifo(kubeconfig)  # Whatever opened it would hang.
        scratch.mkdir()
        env = os.environ | {
            "HOME": str(home),
            "KUBECONFIG": str(kubeconfig),
            "DRIFTMEND_KUBECONFIG": str(kubeconfig),
            "TMPDIR": str(scratch),
            "XDG_CACHE_HOME": str(private_cache(tmp_path / "cache")),
        }
        done = call(command, "demo", cwd=home, env=env, timeout=240)
        assert processes_under(home) == []
        assert sorted(home.rglob("*")) == [kubeconfig, scratch]
        assert kubeconfig.is_fifo()
    assert "Traceback" not in done.stderr
    rest = done.stdout
    for part in STORY:
        assert part in rest, done.stdout
        rest = rest.partition(part)[2]
