"""The files of one commit, read on demand through `git cat-file`."""

import hashlib
import posixpath
import re
import subprocess
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from cachetools import LRUCache

from driftmend.source import limits
from driftmend.source.errors import Refusal
from driftmend.source.git import command
from driftmend.source.tree import Entry, Mode, Tree, too_large

_MODES = {0o04: Mode.FOLDER, 0o12: Mode.LINK, 0o16: Mode.SUBMODULE}
_AHEAD = 32
"""Twice as many names fit in any pipe, so asking never waits for an answer to be read."""
_RECENT_BYTES = 2 * limits.MIB
_SMALL = 8192
_ROW_BYTES = 256


class Damaged(Exception):
    """The repository lacks an object of the commit, or holds a corrupt one."""


class Recent:
    """Folders and small files of one repository, by their ids. Safe to share between threads.

    To learn that its build has not changed, a GitSync reads a few of them. It starts no git for
    those that an earlier commit had too, or that another GitSync has just read.
    """

    def __init__(self) -> None:
        self._objects = LRUCache[object, bytes | dict[str, Entry]](_RECENT_BYTES, _size)
        self._lock = threading.Lock()

    def get(self, slot: object) -> bytes | dict[str, Entry] | None:
        with self._lock:
            return self._objects.get(slot)

    def put(self, slot: object, content: bytes | dict[str, Entry]) -> None:
        if _size(content) <= (_SMALL if isinstance(content, bytes) else _RECENT_BYTES // 4):
            with self._lock:
                self._objects[slot] = content


def _size(content: bytes | dict[str, Entry]) -> int:
    return _ROW_BYTES + len(content) * (1 if isinstance(content, bytes) else _ROW_BYTES)


class CommitTree(Tree):
    def __init__(self, git_dir: Path, revision: str, recent: Recent | None = None) -> None:
        hashing = "sha1" if len(revision) == 40 else "sha256"
        self._revision = revision
        self._recent = recent or Recent()
        self._row = re.compile(rb"([0-7]+) ([^\0/]+)\0(.{%d})" % (len(revision) // 2), re.DOTALL)
        self._folders: dict[str, dict[str, Entry]] = {}
        self._git, self._ahead = _CatFile(git_dir, hashing), _CatFile(git_dir, hashing)
        self._expected = deque[str]()

    def names(self, folder: Entry) -> list[str]:
        return list(self._entries(folder))

    def child(self, folder: Entry, name: str) -> Entry | None:
        return self._entries(folder).get(name)

    def expect(self, entries: Sequence[Entry]) -> None:
        """Another git unpacks them while the earlier ones are parsed."""
        self._ahead.close()
        committed = [entry.version for entry in entries if entry.version]
        self._expected = deque(committed if len(committed) > _AHEAD else ())

    def read(self, entry: Entry) -> bytes:
        expected, ahead = self._expected, self._ahead
        if not expected or expected[0] != entry.version:
            if not isinstance(data := self._recent.get(entry.version), bytes):
                self._recent.put(entry.version, data := self._object(entry.version))
            return data
        if ahead.unanswered < min(_AHEAD, len(expected)):
            ahead.ask(list(islice(expected, ahead.unanswered, 2 * _AHEAD)))
        expected.popleft()
        return ahead.answer()

    def commit(self) -> bytes:
        """The commit object itself. It leaves no git running."""
        with closing(self):
            return self._object(self._revision)

    def close(self) -> None:
        self._git.close()
        self._ahead.close()

    def _entries(self, folder: Entry) -> dict[str, Entry]:
        if folder.path not in self._folders:
            name = folder.version or f"{self._revision}^{{tree}}"
            if not isinstance(entries := self._recent.get(slot := (folder.path, name)), dict):
                self._recent.put(slot, entries := self._parsed(folder, self._object(name)))
            self._folders[folder.path] = entries
        return self._folders[folder.path]

    def _parsed(self, folder: Entry, data: bytes) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        at = 0
        while at < len(data):
            row = self._row.match(data, at)
            if not row or (name := row[2].decode(errors="surrogateescape")) in entries:
                raise Refusal("the commit's listing of this directory is malformed")
            mode = _MODES.get(int(row[1], 8) >> 12, Mode.FILE)
            entries[name] = Entry(posixpath.join(folder.path, name), mode, row[3].hex())
            at = row.end()
        return entries

    def _object(self, name: str) -> bytes:
        self._git.ask([name])
        return self._git.answer()


class _CatFile:
    """One process, which is started on demand and answers in the order in which it is asked."""

    def __init__(self, git_dir: Path, hashing: str) -> None:
        self.unanswered = 0
        self._git_dir = git_dir
        self._hash = hashing
        self._git: subprocess.Popen[bytes] | None = None

    def ask(self, names: Sequence[str]) -> None:
        git = self._git = self._git or self._start()
        assert git.stdin
        try:
            git.stdin.write("".join(f"{name}\n" for name in names).encode())
            git.stdin.flush()
        except BrokenPipeError:
            raise Damaged from None
        self.unanswered += len(names)

    def answer(self) -> bytes:
        assert self._git
        output = self._git.stdout
        assert output
        self.unanswered -= 1
        try:
            found, kind, size = output.readline().split()
        except ValueError:
            raise Damaged from None
        if int(size) > limits.FILE_BYTES:
            self.close()  # quicker than reading past it
            raise too_large()
        data = output.read(int(size) + 1)[:-1]
        # git does not check what it streams, and a damaged file must not pass for a shorter one.
        digest = hashlib.new(self._hash, b"%s %s\0%s" % (kind, size, data), usedforsecurity=False)
        if digest.hexdigest().encode() != found:
            raise Damaged
        return data

    def close(self) -> None:
        if self._git:
            self._git.kill()
            self._git.communicate()
            self._git, self.unanswered = None, 0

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
