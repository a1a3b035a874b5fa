"""Lets a pack believe that it is the program: its directory is current, and first on `sys.path`.

Packs share one process, so each one's own modules are in `sys.modules` only while it runs.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType


class Environment:
    def __init__(self, folder: Path) -> None:
        self.modules: dict[str, ModuleType] = {}
        self._folder = folder
        self._path = [str(folder), *sys.path]
        self._neighbours = {file.stem for file in folder.glob("*.py")}
        self._neighbours |= {file.parent.name for file in folder.glob("*/__init__.py")}
        self._neighbours -= {"__main__", *sys.stdlib_module_names}

    @contextmanager
    def entered(self) -> Iterator[None]:
        shadowed = self._take_out(self._neighbours & sys.modules.keys())
        sys.modules.update(self.modules)
        count, path, bytecode = len(sys.modules), sys.path, sys.dont_write_bytecode
        sys.path, sys.dont_write_bytecode = self._path, True
        before = os.open(".", getattr(os, "O_PATH", os.O_RDONLY))
        with suppress(FileNotFoundError):  # The directory may go once its code is loaded.
            os.chdir(self._folder)
        try:
            yield
        finally:
            os.fchdir(before)
            os.close(before)
            if len(sys.modules) != count:
                added = {os.path.join(self._folder, entry) for entry in set(sys.path) - set(path)}
                self.modules |= self._take_out(_found_in(added))
            self._path, sys.path, sys.dont_write_bytecode = sys.path, path, bytecode
            for name in self.modules:
                sys.modules.pop(name, None)
            sys.modules.update(shadowed)

    @staticmethod
    def _take_out(packages: set[str]) -> dict[str, ModuleType]:
        if not packages:
            return {}
        names = [name for name in sys.modules if name.partition(".")[0] in packages]
        return {name: sys.modules.pop(name) for name in names}


def _found_in(folders: set[str]) -> set[str]:
    """The top-level modules and packages that were imported from these directories."""
    folders = {os.path.normpath(folder) for folder in folders}
    found = set()
    for name, module in list(sys.modules.items()):
        if "." not in name and type(module) is ModuleType and name != "__main__":
            places = vars(module).get("__path__") or [vars(module).get("__file__") or ""]
            if any(os.path.dirname(os.path.normpath(place)) in folders for place in places):
                found.add(name)
    return found
