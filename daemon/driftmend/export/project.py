"""Writes the folder of an export, and runs the Pulumi CLI in it."""

import asyncio
import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import orjson
import yaml

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig
from driftmend.core.problems import DriftmendError
from driftmend.engine.protocol import PolicyPack
from driftmend.export import snapshot, urns
from driftmend.export.capture import Capture
from driftmend.export.snapshot import REFUSAL

_MARK = ".driftmend-export"
_PRIVATE = ".pulumi-files"
_SETTINGS = f"Pulumi.{urns.STACK}.yaml"
_BACKEND = f"file://./{_PRIVATE}"
_UNSET = ("PULUMI_CONFIG_PASSPHRASE_FILE",)

_PROGRAM = """\
from pathlib import Path

from driftmend.export.program import run

run(Path(__file__).resolve().parent)
"""
_PACK_FILE = "PulumiPolicy.yaml"
_PACK = """\
import os
import runpy
import sys

main = {main!a}
os.chdir(os.path.dirname(main))
sys.path.insert(0, os.getcwd())
sys.dont_write_bytecode = True
runpy.run_path(main, run_name="__main__")
"""
_PYTHON = """\
#!/bin/sh
# The CLI asks pip which plugins to download. None is needed, and there may be no pip.
if [ "$1 $2" = "-m pip" ]; then echo '[]'; exit; fi
exec {python} "$@"
"""
_PROVIDER = """\
#!/bin/sh
exec {python} -P -m driftmend.export.provider {folder}
"""


def check_unused(folder: Path) -> None:
    try:
        taken = folder.exists() and not (folder / _MARK).is_file() and any(folder.iterdir())
    except OSError as error:
        raise DriftmendError(f"{folder}: cannot export here: {error.strerror}") from error
    if taken:
        raise DriftmendError(f"{folder} is neither empty nor an earlier export; choose another")


@dataclass(frozen=True, slots=True)
class Project:
    folder: Path
    """Absolute."""
    pulumi: Path
    packs: Sequence[PolicyPack]

    @property
    def policy_flags(self) -> list[str]:
        return [
            word
            for number in range(len(self.packs))
            for word in ("--policy-pack", _pack(number), "--policy-pack-config", _config(number))
        ]

    async def write(self, capture: Capture) -> None:
        check_unused(self.folder)
        try:
            self._write_files(capture)
            await self._set_up("stack", "init", urns.STACK, "--secrets-provider", "passphrase")
            await self._set_up("stack", "import", given=orjson.dumps(capture.state()))
            if not capture.has_live_children:
                self._lock()
        except OSError as error:
            place = error.filename or self.folder
            raise DriftmendError(f"{place}: cannot export: {error.strerror}") from error

    async def preview(self, flags: Sequence[str]) -> tuple[int, str]:
        """The CLI's exit code, and the end of its stderr. Both streams reach the user as well."""
        process = await self._start("preview", *self.policy_flags, *flags)
        assert process.stderr is not None
        said = b""
        try:
            while data := await process.stderr.read(65536):
                sys.stderr.buffer.write(data)
                sys.stderr.buffer.flush()
                said = (said + data)[-65536:]
        except asyncio.CancelledError:
            if process.returncode is None:
                process.terminate()
            await process.wait()
            raise
        return await process.wait(), said.decode(errors="replace")

    def _write_files(self, capture: Capture) -> None:
        """Replaces an earlier export's files, and leaves any others alone."""
        self._write(_MARK, "`driftmend export` may replace its own files in this folder.\n")
        if (self.folder / _PRIVATE).exists():
            shutil.rmtree(self.folder / _PRIVATE)
        (self.folder / _SETTINGS).unlink(missing_ok=True)
        project: Json = {
            "name": urns.PROJECT,
            "description": "A read-only snapshot by `driftmend export`, for `pulumi preview`.",
            "runtime": "python",
            "backend": {"url": _BACKEND},
            "plugins": {"providers": [{"name": "kubernetes", "path": _PRIVATE}]},
        }
        self._write("Pulumi.yaml", yaml.dump(project, sort_keys=False))
        self._write("__main__.py", _PROGRAM)
        self._write(snapshot.FILE, capture.snapshot.dump().decode())
        self._write(snapshot.RESOURCES, yaml.safe_dump(capture.resources))
        exports = [f"export {name}={shlex.quote(v)}" for name, v in self._variables().items()]
        path = f'export PATH={shlex.quote(str(self.pulumi.parent))}:"$PATH"'
        self._write("env.sh", "\n".join([*exports, path, f"unset {' '.join(_UNSET)}", ""]))
        words = {"python": shlex.quote(sys.executable), "folder": shlex.quote(str(self.folder))}
        for name, script in (("python", _PYTHON), ("pulumi-resource-kubernetes", _PROVIDER)):
            self._write(f"{_PRIVATE}/{name}", script.format(**words)).chmod(0o755)
        for number, pack in enumerate(self.packs):
            self._write(_config(number), orjson.dumps(pack.config).decode())
            self._write(f"{_pack(number)}/{_PACK_FILE}", yaml.safe_dump(_pack_settings(pack)))
            self._write(
                f"{_pack(number)}/__main__.py", _PACK.format(main=str(pack.main.absolute()))
            )

    def _write(self, name: str, text: str) -> Path:
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8", errors="surrogateescape")
        return file

    def _lock(self) -> None:
        """With no child in the state, `destroy` and `refresh` would ask nobody, and succeed."""
        lock = {"username": "driftmend", "hostname": f"export ({REFUSAL})"}
        locks = f"{_PRIVATE}/.pulumi/locks/organization/{urns.PROJECT}/{urns.STACK}"
        self._write(f"{locks}/read-only.json", orjson.dumps(lock).decode())

    def _variables(self) -> dict[str, str]:
        private = self.folder / _PRIVATE
        return {
            "PULUMI_HOME": str(private / "home"),
            "PULUMI_BACKEND_URL": _BACKEND,
            "PULUMI_STACK": urns.STACK,
            "PULUMI_CONFIG_PASSPHRASE": "",
            "PULUMI_PYTHON_CMD": str(private / "python"),
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        }

    async def _set_up(self, *words: str, given: bytes = b"") -> None:
        process = await self._start(*words, "--non-interactive", piped=True)
        _, said = await process.communicate(given)
        if process.returncode:
            cause = " ".join(said.decode(errors="replace").split())
            raise DriftmendError(f"`{self.pulumi} {' '.join(words[:2])}` failed: {cause}")

    async def _start(self, *words: str, piped: bool = False) -> asyncio.subprocess.Process:
        inherited = {name: value for name, value in os.environ.items() if name not in _UNSET}
        path = os.pathsep.join([str(self.pulumi.parent), os.environ.get("PATH", os.defpath)])
        return await asyncio.create_subprocess_exec(
            self.pulumi,
            *words,
            cwd=self.folder,
            env=inherited | self._variables() | {"PATH": path},
            stdin=asyncio.subprocess.PIPE if piped else None,
            stdout=asyncio.subprocess.DEVNULL if piped else None,
            stderr=asyncio.subprocess.PIPE,
        )


def _pack_settings(pack: PolicyPack) -> Json:
    """Without `virtualenv` or `toolchain`: a pack runs with our packages, as in the daemon."""
    file = pack.folder / _PACK_FILE
    own = yaml.safe_load(file.read_bytes()) if file.exists() else None
    kept = {name: value for name in ("version", "description") if (value := dig(own, name))}
    return {"runtime": "python"} | kept


def _pack(number: int) -> str:
    return f"{_PRIVATE}/policy-pack-{number + 1}"


def _config(number: int) -> str:
    return f"{_PRIVATE}/policy-config-{number + 1}.json"
