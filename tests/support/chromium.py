"""A real Chromium: the one that CHROMIUM names, one on PATH, Debian's, or Playwright's own."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, sync_playwright

from tests.support import debian
from tests.support.servers import check_servers_allowed

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    check_servers_allowed()
    options = _launch_options()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(args=_OFFLINE, **options)


def _launch_options() -> dict[str, Any]:
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    if program := next(filter(None, map(shutil.which, names)), None):
        return {"executable_path": program}
    # Debian itself only: Ubuntu's package holds no browser, just a script that installs a snap.
    if sys.platform == "linux" and platform.freedesktop_os_release()["ID"] == "debian":
        return _run_from(debian.unpacked("chromium", "chromium", dependencies=True))
    fetch = [sys.executable, "-m", "playwright", "install", "chromium"]
    advice = "these tests need Chromium: install it, or set CHROMIUM to its path"
    assert subprocess.run(fetch).returncode == 0, advice
    return {}


def _run_from(root: Path) -> dict[str, Any]:
    """Points Chromium at the libraries and fonts that were unpacked with it."""
    libraries = sorted({str(file.parent) for file in root.rglob("lib*.so*")})
    env = os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(libraries)}
    if (root / "etc/fonts").exists():
        env |= {"FONTCONFIG_PATH": str(root / "etc/fonts"), "XDG_DATA_HOME": f"{root}/usr/share"}
    return {"executable_path": root / "usr/lib/chromium/chromium", "env": env}
