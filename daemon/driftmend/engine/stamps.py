"""Tells when the files of stacks and policies have changed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

DATA = (".yaml", ".yml", ".json")
_DEEPEST = 3


def stamps(roots: Iterable[Path]) -> dict[Path, tuple[int, int, int]]:
    found = {}
    for file in (file for root in roots for file in files_under(root, (".py", *DATA))):
        with suppress(OSError):  # such as an editor's lock, a link to nowhere
            status = file.stat()
            found[file] = status.st_mtime_ns, status.st_size, status.st_ino
    return found


def files_under(root: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    """Not those in a hidden directory, in a virtual environment or over three levels down."""
    if root.is_file():
        yield root
    for folder, folders, names in os.walk(root, followlinks=True):
        is_last = "pyvenv.cfg" in names or len(Path(folder).relative_to(root).parts) >= _DEEPEST
        folders[:] = [] if is_last else [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, n) for n in names if n.endswith(suffixes) and n[0] != ".")
