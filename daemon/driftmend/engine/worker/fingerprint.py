"""Short digests of source files, which do not depend on where the files lie."""

from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from types import ModuleType

import orjson


def fingerprint(value: object) -> str:
    return blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=6).hexdigest()


def of_files(root: Path, files: Iterable[Path]) -> str:
    """Covers those of the files that lie under `root`, or that are `root`."""
    ours = {file for file in files if file.is_relative_to(root)}
    names = {file.relative_to(root).as_posix(): file for file in ours}
    # A project may keep its virtual environment beside its own files.
    return fingerprint({n: _content(file) for n, file in names.items() if "site-packages" not in n})


def sources(modules: Iterable[ModuleType], roots: Iterable[Path]) -> list[Path]:
    prefixes = tuple(map(str, roots))
    files = map(_file_of, modules)
    return [Path(file) for file in files if isinstance(file, str) and file.startswith(prefixes)]


def _file_of(module: object) -> object:
    with suppress(AttributeError):
        return object.__getattribute__(module, "__file__")  # `getattr` would load a lazy module
    return None


def _content(file: Path) -> str:
    try:
        # Git may check a file out with either line ending.
        return blake2b(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    except OSError:
        return "unreadable"
