"""The files of one commit, read on demand through a single `git cat-file`."""

import hashlib
import posixpath
import re
import subprocess
from contextlib import closing
from pathlib import Path

from driftmend.source import limits
from driftmend.source.errors import Refusal
from driftmend.source.git import command
from driftmend.source.tree import Entry, Mode, Tree, too_large

_MODES = {0o04: Mode.FOLDER, 0o12: Mode.LINK, 0o16: Mode.SUBMODULE}


class Damaged(Exception):
    """The cache lacks an object of the commit, or holds a corrupt one."""


class CommitTree(Tree):
    def __init__(self, git_dir: Path, revision: str) -> None:
        self._git_dir = git_dir
        self._revision = revision
        self._hash = "sha1" if len(revision) == 40 else "sha256"
        self._row = re.compile(rb"([0-7]+) ([^\0/]+)\0(.{%d})" % (len(revision) // 2), re.DOTALL)
        self._folders: dict[str, dict[str, Entry]] = {}
        self._git: subprocess.Popen[bytes] | None = None

    def names(self, folder: Entry) -> list[str]:
        return list(self._entries(folder))

    def child(self, folder: Entry, name: str) -> Entry | None:
        return self._entries(folder).get(name)

    def read(self, entry: Entry) -> bytes:
        return self._object(entry.version)

    def commit(self) -> bytes:
        """The commit object itself. It leaves no git running."""
        with closing(self):
            return self._object(self._revision)

    def close(self) -> None:
        if self._git:
            self._git.kill()
            self._git.communicate()
            self._git = None

    def _entries(self, folder: Entry) -> dict[str, Entry]:
        if folder.path not in self._folders:
            data = self._object(folder.version or f"{self._revision}^{{tree}}")
            entries, at = {}, 0
            while at < len(data):
                row = self._row.match(data, at)
                if not row or (name := row[2].decode(errors="surrogateescape")) in entries:
                    raise Refusal("the commit's listing of this folder is malformed")
                mode = _MODES.get(int(row[1], 8) >> 12, Mode.FILE)
                entries[name] = Entry(posixpath.join(folder.path, name), mode, row[3].hex())
                at = row.end()
            self._folders[folder.path] = entries
        return self._folders[folder.path]

    def _object(self, name: str) -> bytes:
        git = self._git = self._git or self._start()
        assert git.stdin
        assert git.stdout
        try:
            git.stdin.write(f"{name}\n".encode())
            git.stdin.flush()
            found, kind, size = git.stdout.readline().split()
        except (BrokenPipeError, ValueError):
            raise Damaged from None
        if int(size) > limits.FILE_BYTES:
            self.close()  # quicker than reading past it
            raise too_large()
        data = git.stdout.read(int(size) + 1)[:-1]
        # git does not check what it streams, and a damaged file must not pass for a shorter one.
        digest = hashlib.new(self._hash, b"%s %s\0%s" % (kind, size, data), usedforsecurity=False)
        if digest.hexdigest().encode() != found:
            raise Damaged
        return data

    def _start(self) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                [*command.PREFIX, "cat-file", "--batch"],
                env=command.environment(self._git_dir),
                cwd=self._git_dir.anchor,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError as error:
            raise command.not_started(error) from error
