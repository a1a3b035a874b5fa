"""Finds the kinds that directories of stack files, and installed packages, define."""

import importlib
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from driftmend.api.definition import Definition
from driftmend.core.objects.identity import GroupKind
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.engine.stamps import DATA, files_under
from driftmend.engine.worker import fingerprint, packages
from driftmend.engine.worker.blame import Blame
from driftmend.engine.worker.folders import Folder
from driftmend.engine.worker.outside import Outside

_NOT_STACKS = (".*", "_*", "test_*.py", "*_test.py", "conftest.py")


class Stacks:
    """Call `load` for each of `files()`."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.definitions: dict[GroupKind, Definition] = {}
        self.problems: list[Problem] = []
        self.roots = list(folders)
        """The directories, and the directory or file of each installed package."""
        self._seen: list[Definition] = []
        self._folders: dict[Path, Folder] = {}
        for folder in folders:
            if folder.is_dir() and os.access(folder, os.R_OK | os.X_OK):
                self._folders[folder] = Folder(folder)
            else:
                self._fail("there is no readable directory of stacks here", Origin(str(folder)))
        self._installed: dict[Path, str] = {}
        for module in packages.advertised():
            self._add_package(module)
        self.blame = Blame(self.roots)
        self.outside = Outside(self.roots)

    def files(self) -> list[Path]:
        return [
            *(file for folder in self._folders for file in _stacks_in(folder)),
            *self._installed,
        ]

    def fingerprint(self) -> tuple[str, str, str]:
        """Call it once all code is loaded. The first is for people, and the others are a `Code`."""
        return self._of_sources(), *self.outside.loaded()

    def _of_sources(self) -> str:
        """Covers the stack files, the neighbours that they have imported so far, and their YAML."""
        files = [*self.files(), *fingerprint.sources(list(sys.modules.values()), self.roots)]
        for root in self.roots:
            ours = (file for file in files if file.is_relative_to(root))
            files += files_under(root, DATA) if any(map(_may_read_yaml, ours)) else ()
        return fingerprint.fingerprint(sorted(fingerprint.of_files(r, files) for r in self.roots))

    def load(self, file: Path, trace: Callable[[BaseException, str], None] | None = None) -> None:
        try:
            if file in self._installed:
                module = importlib.import_module(self._installed[file])
            else:
                module = self._folders[file.parent].load(file)
        except BaseException as error:
            problem = self.blame.problem(error, Origin(str(file)))
            if trace:
                trace(error, problem.message)
            if problem.origin and problem.origin.file != str(file):
                self._fail(f"the file did not load: {problem}", Origin(str(file)))
            else:
                self.problems.append(problem)
            return
        for value in list(vars(module).values()):
            # A file may import a neighbour's kind; that is no second definition.
            if issubclass(type(value), Definition) and all(value is not s for s in self._seen):
                self._add(value)

    def _add_package(self, module: str) -> None:
        root = packages.locate(module)
        if root is None:
            message = f"no module {module} is installed; fix or remove the package that names it"
            self._fail(message, Origin(f"entry point {packages.GROUP}"))
            return
        if (root if root.is_dir() else root.parent).resolve() in self._folders:
            return  # Loaded both ways, each of its kinds would be defined twice.
        self.roots.append(root)
        if (first := root / "__init__.py" if root.is_dir() else root).is_file():
            self._installed[first] = module
        self._installed |= {file: f"{module}.{file.stem}" for file in _stacks_in(root)}

    def _add(self, definition: Definition) -> None:
        kind = definition.kind
        name = kind.type.group_kind
        first = next((s.kind for s in self._seen if s.kind.type.group_kind == name), None)
        self._seen.append(definition)
        if first is None:
            self.definitions[name] = definition
            return
        # The wrong one of the two would prune the children of the right one.
        self.definitions.pop(name, None)
        message = (
            f"{kind.type} is also defined at {first.origin}; neither is used until one is removed"
        )
        self._fail(message, kind.origin)

    def _fail(self, message: str, origin: Origin) -> None:
        self.problems.append(Problem(Reason.RENDER_FAILED, message, origin))


def _stacks_in(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.glob("*.py")) if not any(map(file.match, _NOT_STACKS))]


def _may_read_yaml(file: Path) -> bool:
    return os.access(file, os.R_OK) and bool(re.search(rb"Config(File|Group)", file.read_bytes()))
