"""Imports a directory of users' files as a package of its own.

`import common` in such a file finds its neighbour, yet the directory is not on `sys.path`. So two
directories may each have a `common.py`, and a stack named `secrets.py` breaks no library.
"""

import builtins
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from itertools import count
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_numbers = count()


class Folder:
    def __init__(self, path: Path) -> None:
        self._package = f"driftmend_folder_{next(_numbers)}"
        names = {file.stem for file in path.glob("*.py")}
        names |= {file.parent.name for file in path.glob("*/*.py")}
        self._neighbours = names - sys.stdlib_module_names
        self._builtins = vars(builtins) | {"__import__": self._import}
        spec = ModuleSpec(self._package, None, is_package=True)
        spec.submodule_search_locations = [str(path)]
        sys.modules[self._package] = module_from_spec(spec)
        sys.meta_path.insert(0, self)

    def load(self, file: Path) -> ModuleType:
        if "." in file.stem:
            raise ImportError("the name of a Python file may hold no dot before .py; rename it")
        return importlib.import_module(f"{self._package}.{file.stem}")

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        if not name.startswith(f"{self._package}."):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self._builtins)
        return spec

    def _import(
        self, name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        neighbour = f"{self._package}.{top}"
        # A stack named redis.py that imports redis means the library.
        itself = scope and scope.get("__name__") == neighbour and "__path__" not in scope
        if level or itself or top not in self._neighbours:
            return builtins.__import__(name, scope, local, fromlist, level)
        module = builtins.__import__(f"{self._package}.{name}", scope, local, fromlist)
        return module if fromlist else sys.modules[neighbour]


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, its_builtins: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._builtins = its_builtins

    def get_code(self, fullname: str) -> CodeType:
        # Cached bytecode would litter the directory, and miss an edit made within the same second.
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)
