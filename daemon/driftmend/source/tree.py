"""Files and directories, be they on disk or in a commit. Paths are relative to the repository.

Builders read only through a tree, so one tree laid over another can change what all of them see.
Its entries must then have versions of their own, as builds are cached by them.
"""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from driftmend.core.wording import printable
from driftmend.source import limits
from driftmend.source.errors import Refusal

NOT_ALLOWED = (
    "remote bases and files are not supported unless spec.remoteBases or --remote-base allows "
    "a prefix of their address"
)

_MOST_LINKS = 40
_LEAVES = "a symlink is absolute or leaves the repository"


class Mode(Enum):
    FILE = auto()
    FOLDER = auto()
    LINK = auto()
    SUBMODULE = auto()


class Entry(NamedTuple):
    path: str
    mode: Mode
    version: str = ""
    """Changes when the content does. Empty where that is not known."""


ROOT = Entry("", Mode.FOLDER)


class Tree(ABC):
    """Every method may block, and raises a Refusal for what cannot be read."""

    is_repository = True
    decrypts = False

    @abstractmethod
    def names(self, folder: Entry) -> list[str]: ...

    @abstractmethod
    def child(self, folder: Entry, name: str) -> Entry | None:
        """Does not follow a link."""

    @abstractmethod
    def read(self, entry: Entry) -> bytes:
        """A file's content or a link's target."""

    def expect(self, entries: Sequence[Entry]) -> None:
        """A hint that these files will be read, in this order."""

    def show(self, path: str) -> str:
        return printable(path or ".")

    def stored(self, entry: Entry) -> bytes:
        """A file as the repository has it, though `read` may decrypt it."""
        return self.read(entry)

    def opened(self, data: bytes, name: str) -> tuple[bytes, list[tuple[str | int, Any]]]:
        """What `read` makes of a stored file, and each field and value that was encrypted."""
        return data, []

    def remote(self, text: str, may_be_folder: bool) -> str:
        """The path at which this tree has a remote base or file. May raise a SourceError."""
        raise Refusal(NOT_ALLOWED)

    def part_of(self, path: str) -> str:
        """The directory of the remote base that a path lies in, if it does."""
        return ""

    def find(self, path: str) -> Entry | None:
        """Follows links as the system would, but never out of the repository."""
        trail, ahead, links = [ROOT], path.split("/")[::-1], 0
        while ahead:
            here = trail[-1]
            if here.mode is not Mode.FOLDER or not self._step(trail, ahead.pop()):
                return None
            if trail[-1].mode is Mode.LINK:
                if (links := links + 1) > _MOST_LINKS:
                    raise Refusal("symlinks form a loop")
                target = self.read(trail.pop()).decode(errors="surrogateescape")
                if posixpath.isabs(target):
                    if self.is_repository:
                        raise Refusal(_LEAVES)
                    trail = [ROOT]
                ahead += target.split("/")[::-1]
        return trail[-1]

    def _step(self, trail: list[Entry], name: str) -> bool:
        """Moves the end of the trail by one name. False if there is nothing of that name."""
        if name == "..":
            if len(trail) == 1:
                raise Refusal(_LEAVES)
            trail.pop()
        elif name not in ("", "."):
            if (entry := self.child(trail[-1], name)) is None:
                return False
            if entry.mode is Mode.SUBMODULE:
                raise Refusal("Git submodules are not supported; commit a copy of its files")
            trail.append(entry)
        return True


class Layer(Tree):
    """The tree below it, but for what a subclass overrides."""

    def __init__(self, below: Tree) -> None:
        self.below = below
        self.is_repository = below.is_repository
        self.decrypts = self.decrypts or below.decrypts

    def names(self, folder: Entry) -> list[str]:
        return self.below.names(folder)

    def child(self, folder: Entry, name: str) -> Entry | None:
        return self.below.child(folder, name)

    def read(self, entry: Entry) -> bytes:
        return self.below.read(entry)

    def expect(self, entries: Sequence[Entry]) -> None:
        self.below.expect(entries)

    def show(self, path: str) -> str:
        return self.below.show(path)

    def stored(self, entry: Entry) -> bytes:
        return self.below.stored(entry)

    def opened(self, data: bytes, name: str) -> tuple[bytes, list[tuple[str | int, Any]]]:
        return self.below.opened(data, name)


def plain(path: str) -> str:
    """`./apps/` is `apps`, and the top is empty."""
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def too_large() -> Refusal:
    return Refusal(f"the file is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB")
