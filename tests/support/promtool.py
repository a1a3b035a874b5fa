"""Finds promtool. conda-forge has none, so the fallback is Debian's package."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from driftmend.programs.folders import cache_folder


def promtool(*args: str | Path, text: str = "") -> None:
    done = subprocess.run([_path(), *args], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _path() -> str | Path:
    kept = cache_folder() / "test-tools" / "promtool"
    if found := shutil.which("promtool") or shutil.which(kept):
        return found
    assert shutil.which("apt-get"), "these tests need promtool on PATH; it comes with Prometheus"
    kept.parent.mkdir(parents=True, exist_ok=True)
    # Unpacked and not installed, since installing would start a Prometheus server.
    with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
        # With package lists of its own, which takes no root and no earlier `apt-get update`.
        Path(folder, "partial").mkdir()
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={folder}", "-o", f"Dir::Cache={folder}"]
        subprocess.run([*apt, "update"], capture_output=True)
        for package in ("promtool", "prometheus"):  # a package of its own from Debian 13 on
            command = [*apt, "download", package]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            for archive in Path(folder).glob("*.deb"):
                subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
                return Path(folder, "usr/bin/promtool").replace(kept)
    raise AssertionError(f"put promtool on PATH; apt-get could not fetch it: {done.stderr}")
