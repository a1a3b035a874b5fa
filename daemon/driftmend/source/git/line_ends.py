"""Which files of a working folder `git add` would store with LF in place of CRLF.

git reports each file's attributes and line ends. The rules are those of gitattributes(5).
"""

import os
import posixpath
import re
import subprocess
from functools import cached_property
from pathlib import Path

from driftmend.source.errors import Refusal
from driftmend.source.git.command import PREFIX, environment

_ROW = re.compile(r"(\S) i/(\S*) +w/(\S*) +attr/([^\t]*?) *\t(.*)", re.DOTALL)
_UNMODIFIED = "H"
_NO_REPOSITORY = "not a git repository"


class LineEnds:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._converted: dict[str, dict[str, bool]] = {}

    def as_committed(self, path: str, data: bytes) -> bytes:
        if b"\r\n" not in data:
            return data
        folder, name = posixpath.split(path)
        if folder not in self._converted:
            self._converted[folder] = self._ask(folder)
        return data.replace(b"\r\n", b"\n") if self._converted[folder].get(name) else data

    def _ask(self, folder: str) -> dict[str, bool]:
        asked = ("ls-files", "-z", "-t", "--eol", "--cached", "--modified", "--others")
        rows = map(_ROW.fullmatch, self._git(folder, *asked, "--", ":(glob)*").split("\0"))
        # A modified file has a second row, which counts.
        return {row[5]: self._converts(*row.groups()[:4]) for row in rows if row}

    def _converts(self, state: str, in_index: str, on_disk: str, attribute: str) -> bool:
        is_stored_with_crlf = in_index in ("crlf", "mixed")
        if attribute.startswith("text=auto") or (not attribute and self._autocrlf):
            return on_disk != "-text" and not is_stored_with_crlf
        return attribute.startswith("text") and not (is_stored_with_crlf and state == _UNMODIFIED)

    @cached_property
    def _autocrlf(self) -> bool:
        value = self._git("", "config", "--type=bool-or-str", "--get", "core.autocrlf")
        return value.strip().lower() in ("true", "input")

    def _git(self, folder: str, *args: str) -> str:
        """Empty without git or a repository, as nothing has then converted a file."""
        try:
            done = subprocess.run(
                [*PREFIX, f"--work-tree={self._root}", *args],
                env=environment(self._root / ".git"),
                cwd=self._root / folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=60,
                check=False,
            )
        except FileNotFoundError:
            return ""
        except subprocess.TimeoutExpired:
            raise Refusal(f"git {args[0]} did not finish in time") from None
        errors = " ".join(done.stderr.decode(errors="replace").split())
        if done.returncode > 1 and _NO_REPOSITORY not in errors:
            raise Refusal(f"cannot ask git about its line ends: {errors}")
        return os.fsdecode(done.stdout)
