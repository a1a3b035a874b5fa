"""Puts OpenSSH and GnuPG on PATH, from conda-forge if the machine lacks them.

Unlike the programs that driftmend fetches, these need libraries and know their own folder, so they
are installed with their dependencies.
"""

import asyncio
import os
import shutil
from pathlib import Path

from driftmend.programs.catalog import this_platform
from driftmend.programs.folders import cache_folder
from driftmend.programs.locking import locked

TOOLS = cache_folder() / "test-tools"
"""Fixed now, since some tests move HOME."""

_PACKAGES = {
    "openssh=10": ("ssh", "sshd", "ssh-keygen"),
    "gnupg=2": ("gpg", "gpgconf"),
}


def tool(name: str) -> str:
    """The program's path. From now on, subprocesses find it too."""
    if found := shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin"):
        return found
    spec = next(spec for spec, names in _PACKAGES.items() if name in names)
    prefix = conda_package(spec)
    os.environ["PATH"] += f"{os.pathsep}{prefix / 'bin'}"
    return str(prefix / "bin" / name)


def conda_package(spec: str) -> Path:
    """The folder that the package is installed in."""
    prefix = TOOLS / this_platform() / spec.replace("=", "-")
    prefix.mkdir(parents=True, exist_ok=True)
    asyncio.run(_install(spec, prefix))
    return prefix


async def _install(spec: str, prefix: Path) -> None:
    import rattler

    async with locked(prefix / "lock"):
        if not (prefix / "complete").exists():
            records = await rattler.solve(
                ["conda-forge"],
                [spec],
                gateway=rattler.Gateway(cache_dir=prefix.parent / "index"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(records, prefix, prefix.parent / "packages", show_progress=False)
            (prefix / "complete").touch()
