"""How each contender is started."""

import compileall
import importlib.resources
import importlib.util
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path

import orjson

from bench.process import Process, started
from bench.results import DRIFTMEND, FLOOR, GO, KOPF
from bench.site import Site
from bench.workload import Write, writes_for
from driftmend.concurrency import each
from driftmend.core.objects.identity import Json
from driftmend.core.problems import DriftmendError
from driftmend.engine.engine import Engine
from driftmend.programs.bundled import bundled
from driftmend.programs.folders import cache_folder

Start = AbstractAsyncContextManager[Process]
"""The process starts, and its clock with it, when this is entered."""


def unavailable() -> dict[str, str]:
    missing = {}
    if importlib.util.find_spec("kopf") is None:
        missing[KOPF] = "kopf is not installed; it is in the extra `bench`"
    if shutil.which("go") is None:
        missing[GO] = "Go is not on PATH"
    return missing


def build_operator() -> None:
    command = ["go", "build", "-buildvcs=false", "-o", str(_operator()), "."]
    if subprocess.run(command, cwd=Path(__file__).parent / "operator", stdout=2).returncode:
        raise DriftmendError("`go build` failed in bench/operator")


def compile_sources() -> None:
    """pip does this for kopf and for a released driftmend, but not for a checkout."""
    package = Path(str(importlib.resources.files("driftmend")))
    for folder in (package, bundled("stacks"), bundled("policies"), Path(__file__).parent):
        if not compileall.compile_dir(folder, quiet=1):
            raise DriftmendError(f"the Python files in {folder} do not compile")


def _operator() -> Path:
    return cache_folder() / "bench" / "operator"


def driftmend(
    site: Site, label: str, *words: str, variables: Mapping[str, str] | None = None
) -> Start:
    """Each label has a log and a Git cache of its own."""
    folder = site.box.folder
    command = [sys.executable, "-m", "driftmend", *words, "--kubeconfig", str(site.box.kubeconfig)]
    cache = {"XDG_CACHE_HOME": str(folder / f"{label}-cache")}
    return started(DRIFTMEND, command, folder / f"{label}.log", {**cache, **(variables or {})})


def daemon(
    site: Site, *flags: str, label: str = "daemon", variables: Mapping[str, str] | None = None
) -> Start:
    return driftmend(site, label, "run", "--listen", "127.0.0.1:0", *flags, variables=variables)


async def prepare(name: str, site: Site, resources: Sequence[Json]) -> Start:
    box = site.box
    if name == DRIFTMEND:
        return daemon(site)
    log = box.folder / "contender.log"
    if name == GO:
        return started(name, [str(_operator()), "--kubeconfig", str(box.kubeconfig)], log)
    writes: list[list[Write]] = []
    if name == FLOOR:
        async with Engine() as engine:
            writes = await each(resources, partial(writes_for, site.cluster, engine))
    plan = {"server": box.server, "ca": str(box.ca_file), "token": box.token, "resources": writes}
    (file := box.folder / "plan.json").write_bytes(orjson.dumps(plan))
    module = {FLOOR: "bench.floor", KOPF: "bench.kopf_operator"}[name]
    return started(name, [sys.executable, "-m", module, str(file)], log)
