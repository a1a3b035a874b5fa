"""Manifests in a working folder."""

import os
import posixpath
import re
import stat
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from driftmend.core.wording import printable
from driftmend.programs.folders import cache_folder
from driftmend.source import limits
from driftmend.source.charts.store import ChartStore
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal
from driftmend.source.git.line_ends import LineEnds
from driftmend.source.memo import Memo
from driftmend.source.settings import AS_IT_IS, Settings, read_with
from driftmend.source.tree import Entry, Mode, Tree, too_large


async def read_path(
    path: Path,
    exclude: Sequence[str] = (),
    charts: ChartStore | None = None,
    settings: Settings = AS_IT_IS,
    root: Path | None = None,
    ignored: Container[str] = (),
) -> Contents:
    """Reads a file or a folder. In a Git checkout, it is read as a commit of it would be."""
    tree, charts = DiskTree(path, root, ignored), charts or ChartStore(cache_folder() / "charts")
    return await read_with(settings, nullcontext(tree), tree.top, exclude, charts, Memo())


class DiskTree(Tree):
    def __init__(self, given: Path, root: Path | None = None, ignored: Container[str] = ()) -> None:
        """`root` is the top of its repository, for a folder that is outside Git."""
        self._ignored = ignored
        real = Path(os.path.realpath(given))
        if not os.path.isdir(real):
            real = Path(os.path.realpath(given.parent), given.name)
        checkout = next((at for at in (real, *real.parents) if _is_checkout(at)), root)
        self.is_repository = checkout is not None
        self._root = checkout or Path(real.anchor)
        self._given = given
        self._submodules = _submodules(checkout) if checkout else set()
        self._line_ends = LineEnds(checkout) if checkout and _is_checkout(checkout) else None
        self.top = "/".join(real.relative_to(self._root).parts)

    def show(self, path: str) -> str:
        if path == self.top or path.startswith(posixpath.join(self.top, "")):
            return printable(str(self._given / path.removeprefix(self.top).lstrip("/")))
        file = self._root / path
        return printable(str(file) if self._given.is_absolute() else os.path.relpath(file))

    def names(self, folder: Entry) -> list[str]:
        with _readable():
            names = os.listdir(self._root / folder.path)
        return [name for name in names if posixpath.join(folder.path, name) not in self._ignored]

    def child(self, folder: Entry, name: str) -> Entry | None:
        path = posixpath.join(folder.path, name)
        if self.is_repository and name == ".git":
            return None  # it is in no commit, and may hold credentials
        if path in self._ignored:
            return None
        with _readable():
            try:
                mode = os.lstat(self._root / path).st_mode
            except (FileNotFoundError, ValueError):
                return None
        if not stat.S_ISDIR(mode):
            return Entry(path, Mode.LINK if stat.S_ISLNK(mode) else Mode.FILE)
        nested = self.is_repository and os.path.exists(self._root / path / ".git")
        return Entry(path, Mode.SUBMODULE if nested or path in self._submodules else Mode.FOLDER)

    def read(self, entry: Entry) -> bytes:
        file = self._root / entry.path
        with _readable():
            if entry.mode is Mode.LINK:
                return os.fsencode(os.readlink(file))
            status = file.stat()
            if not stat.S_ISREG(status.st_mode):
                raise Refusal("this is not a regular file")
            if status.st_size > limits.FILE_BYTES:
                raise too_large()
            data = file.read_bytes()
            return self._line_ends.as_committed(entry.path, data) if self._line_ends else data


def _is_checkout(folder: Path) -> bool:
    return os.path.exists(folder / ".git")


def _submodules(checkout: Path) -> set[str]:
    """One that was never checked out is an empty folder, known only from this list."""
    listing = checkout / ".gitmodules"
    if not (os.path.isfile(listing) and os.access(listing, os.R_OK)):
        return set()
    text = listing.read_text(errors="replace")
    paths = re.findall(r'^\s*path\s*=\s*"?(.+?)"?\s*$', text, re.MULTILINE)
    return {path for path in paths if not any((checkout / path).glob("*"))}


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"cannot be read: {error.strerror}") from None
