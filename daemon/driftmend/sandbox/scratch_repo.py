"""A throwaway Git repository for the demo, untouched by the user's own Git settings."""

import os
import shutil
import subprocess
from pathlib import Path

from driftmend.core.problems import DriftmendError

_SETTINGS = ("-c", "user.name=driftmend demo", "-c", "user.email=demo@driftmend.invalid")


class ScratchRepo:
    def __init__(self, folder: Path, contents: Path) -> None:
        self.folder = folder
        shutil.copytree(contents, folder, copy_function=shutil.copyfile)
        folder.chmod(0o700)  # the original may be read-only
        self._git("init", "--quiet", "--template=")

    def edit(self, file: str, old: str, new: str) -> None:
        path = self.folder / file
        path.write_text(path.read_text().replace(old, new))

    def commit(self, message: str) -> str:
        self._git("add", "--all", "--force")
        self._git("commit", "--quiet", "--message", message)
        return self._git("rev-parse", "HEAD")

    def last_change(self) -> list[str]:
        """The newest commit's id and subject, then the files or the lines that it changed."""
        if self._git("rev-list", "--count", "HEAD") == "1":
            lines = self._git("show", "--format=%h %s", "--name-only").splitlines()
            return [line for line in lines if line]
        subject, *diff = self._git("show", "--format=%h %s", "--unified=0").splitlines()
        changed = (line for line in diff if line.startswith(("+", "-")) and line[:3] != "---")
        return [subject, *(line.removeprefix("+++ b/") for line in changed)]

    def _git(self, *args: str) -> str:
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        try:
            done = subprocess.run(
                ["git", *_SETTINGS, *args], cwd=self.folder, env=env, capture_output=True, text=True
            )
        except FileNotFoundError:
            raise DriftmendError("the demo needs git, which is not on PATH") from None
        if done.returncode:
            raise DriftmendError(f"git {args[0]} failed: {' '.join(done.stderr.split())}")
        return done.stdout.strip()
