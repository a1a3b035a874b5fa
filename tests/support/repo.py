"""A real Git repository for tests."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

Content = str | bytes | dict[str, Any] | list[dict[str, Any]] | None


class _Dumper(yaml.SafeDumper):
    """Also quotes strings such as `y` and `1e3`, which only kubectl reads as something else."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        bare = text[:1].isalpha() and text.lower() not in ("y", "n")
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if bare else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def as_bytes(content: Content) -> bytes:
    """A dict is written as YAML, and a list as several documents."""
    if isinstance(content, dict | list):
        documents = content if isinstance(content, list) else [content]
        content = yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False)
    return content.encode() if isinstance(content, str) else content


def write_files(folder: Path, files: Mapping[str, Content]) -> None:
    """None deletes the file."""
    for name, content in files.items():
        file = folder / name
        if content is None:
            file.unlink()
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(as_bytes(content))


class Repo:
    """A repository on the branch `main`, untouched by the developer's own Git settings."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder.resolve()
        self.url = self.path.as_uri()
        self.git("init", "--quiet", "--template=", "--initial-branch=main")

    def git(self, *args: str) -> str:
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        settings = ["user.name=Test", "user.email=test@example.com", "maintenance.auto=false"]
        settings += [f"core.excludesFile={os.devnull}", f"core.attributesFile={os.devnull}"]
        command = ["git", *(word for setting in settings for word in ("-c", setting)), *args]
        done = subprocess.run(command, cwd=self.path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"git {' '.join(args)}: {done.stderr}"
        return done.stdout.strip()

    def commit(self, files: Mapping[str, Content], message: str = "Change manifests") -> str:
        """Writes the files as `write_files` does, and returns the new commit's id."""
        write_files(self.path, files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.head

    @property
    def head(self) -> str:
        return self.git("rev-parse", "HEAD")
