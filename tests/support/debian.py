"""Unpacks Debian's packages in the cache folder, for programs that conda-forge does not have.

Nothing is installed, so this takes no root and starts no service.
"""

import fcntl
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.tools import TOOLS


def unpacked(program: str, *packages: str, dependencies: bool = False) -> Path | None:
    """The root folder of the first of `packages` that exists, or None on another system.

    `dependencies` adds those that the machine lacks.
    """
    root = TOOLS / "debian" / program
    if not shutil.which("apt-get"):
        return None
    root.parent.mkdir(parents=True, exist_ok=True)
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            with tempfile.TemporaryDirectory(dir=root.parent) as name:
                folder = Path(name)
                for archive in _download(packages, dependencies, folder):
                    subprocess.run(["dpkg-deb", "--extract", archive, folder / "root"], check=True)
                (folder / "root").rename(root)
    return root


def _download(packages: tuple[str, ...], dependencies: bool, folder: Path) -> list[Path]:
    # With package lists of its own, so that it needs no earlier `apt-get update`.
    for partial in ("lists/partial", "archives/partial"):
        (folder / partial).mkdir(parents=True)
    settings = (f"Dir::State::Lists={folder}/lists", f"Dir::Cache={folder}", "Debug::NoLocking=1")
    apt = ["apt-get", "-qq", *(word for setting in settings for word in ("-o", setting))]
    verb = ["download"]
    if dependencies:
        verb = ["install", "--download-only", "--no-install-recommends", "--reinstall"]
    said = subprocess.run([*apt, "update"], capture_output=True, text=True).stderr
    for package in packages:
        done = subprocess.run([*apt, *verb, package], cwd=folder, capture_output=True, text=True)
        if done.returncode == 0:
            return list(folder.rglob("*.deb"))
        said += done.stderr
    raise AssertionError(f"put {packages[0]} on PATH; apt-get could not fetch it: {said}")
