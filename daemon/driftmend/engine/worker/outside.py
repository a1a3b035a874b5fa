"""Notes what users' code takes from outside its request: files, variables and other programs.

A verdict may outlast this process only if the next one can tell that all of that is as it was. So
what is read on loading goes into a digest, and a worker that reads anything else later says so.
"""

import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from hashlib import blake2b
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from driftmend.engine.stamps import files_under
from driftmend.engine.worker.fingerprint import fingerprint

_OWN = Path(__file__).parents[2]
_LARGEST = 1 << 20
_MOST_FILES = 2000
_SITES = ("site-packages", "dist-packages")
_INSTALLERS = ("pip-", "setuptools-", "wheel-")
_OF_THE_RUNTIME = ("PULUMI_", "PYDANTIC_", "PYTHON")
_CALLS = (
    *("os.exec", "os.posix_spawn", "os.system", "subprocess.Popen"),
    *("socket.connect", "socket.getaddrinfo", "socket.sendto", "sqlite3.connect"),
)
_IMPORTING = ("importlib", "_frozen_importlib")
"""They list directories only to find modules, and those are opened in turn."""
_EVENTS = frozenset({"open", "os.listdir", "os.scandir", *_CALLS})


class Outside:
    def __init__(self, roots: Iterable[Path]) -> None:
        """Call it before users' code is loaded. It watches this process for good."""
        self.unseen = ""
        """The first thing that was used, and that no digest covers."""
        self._is_loading = True
        sites = [entry for entry in sys.path if entry.endswith(_SITES)]
        archives = (entry for entry in sys.path if entry.endswith(".zip"))
        fixed = (*sites, *archives, sysconfig.get_path("stdlib"), str(_OWN), "/dev", "/proc")
        self._fixed = tuple(f"{os.path.realpath(each)}/" for each in fixed)
        self._variables = {"PULUMI_CONFIG": os.environ.get("PULUMI_CONFIG")}
        self._files: dict[str, str] = {}
        ours = [self._contents(root) for root in (_OWN, *roots)]
        self._release = fingerprint([sys.version_info[:2], _packages(sites), sorted(ours)])
        self._watch()

    def loaded(self) -> tuple[str, str]:
        """Digests of the installation with the stacks' directories, and of all that was read."""
        self._is_loading = False
        return self._release, fingerprint([self._variables, sorted(self._files.values())])

    def _contents(self, root: Path) -> str:
        found = (file for file in files_under(root, ("",)) if "__pycache__" not in file.parts)
        files = sorted(found)[:_MOST_FILES]
        digests = {path: _digest(path) for path in {*files, *(file.parent for file in files)}}
        digests.pop(root.parent, None)  # if the root is a file
        self._files |= {os.path.realpath(file): its for file, its in digests.items() if its}
        return fingerprint({str(file.relative_to(root)): its for file, its in digests.items()})

    def _watch(self) -> None:
        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in _EVENTS:
                self._used(event, args)

        class Environment(type(os.environ)):  # type: ignore[misc]
            def __getitem__(variables, name: str) -> Any:
                self._read_variable(name)
                return super().__getitem__(name)

        os.environ.__class__ = Environment
        sys.addaudithook(hook)

    def _read_variable(self, name: str) -> None:
        if name in self._variables or (name.startswith(_OF_THE_RUNTIME) and _runtime_asks()):
            return
        if self._is_loading:
            self._variables[name] = None  # or reading it would come back here
            self._variables[name] = os.environ.get(name)
        else:
            self.unseen = self.unseen or f"the variable {name}"

    def _used(self, event: str, args: tuple[Any, ...]) -> None:
        if self.unseen:
            return
        if event in _CALLS:
            self.unseen = event
        elif not isinstance(args[0], int):
            path = os.path.realpath(os.fsdecode(args[0] or "."))
            if event == "open":
                if not args[2] & os.O_WRONLY and not os.path.isdir(path):
                    self._read(_source_of(path))
            elif not sys._getframe(2).f_globals.get("__name__", "").startswith(_IMPORTING):
                self._read(path)

    def _read(self, path: str) -> None:
        if path in self._files or f"{path}/".startswith(self._fixed):
            return
        if self._is_loading:
            self._files[path] = ""  # or reading it would come back here
            self._files[path] = _digest(Path(path)) if os.path.exists(path) else "absent"
        if not self._files.get(path):
            self.unseen = path


def _runtime_asks() -> bool:
    """Python, Pulumi or pydantic itself reads the variable, and not a stack."""
    modules = (f.f_globals.get("__name__", "") for f, _ in traceback.walk_stack(sys._getframe()))
    reader = next(name for name in modules if name not in (__name__, "os", "collections.abc"))
    return reader.partition(".")[0] in (*sys.stdlib_module_names, "pulumi", "pydantic")


def _packages(sites: Iterable[str]) -> list[str]:
    """The name and version of each."""
    found = (each.name for site in sites for each in Path(site).glob("*.*-info"))
    return sorted(name for name in found if not name.startswith(_INSTALLERS))


def _source_of(path: str) -> str:
    try:
        return source_from_cache(path) if path.endswith(".pyc") else path
    except ValueError:  # compiled code without a source
        return path


def _digest(path: Path) -> str:
    """Of a file, or of the names in a directory. Empty for what is too large or cannot be read."""
    try:
        if path.is_dir():
            # A ConfigMap volume has a directory such as `..2026_01_01_...`, named anew in each pod.
            names = (name for name in os.listdir(path) if not name.startswith(".."))
            return fingerprint(sorted(set(names) - {"__pycache__"}))
        is_small = path.is_file() and path.stat().st_size <= _LARGEST
        return blake2b(path.read_bytes(), digest_size=16).hexdigest() if is_small else ""
    except OSError:
        return ""
