"""Runs promtool: the one on PATH, or Debian's."""

import shutil
import subprocess
from pathlib import Path

from tests.support import debian


def promtool(*args: str | Path, text: str = "") -> None:
    done = subprocess.run([_path(), *args], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _path() -> str | Path:
    if found := shutil.which("promtool"):
        return found
    root = debian.unpacked("promtool", "promtool", "prometheus")  # its own package from Debian 13
    assert root, "these tests need promtool on PATH; it comes with Prometheus"
    return root / "usr/bin/promtool"
