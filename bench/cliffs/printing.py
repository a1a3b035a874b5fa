"""`driftmend render` of a large output. YAML must not cost much more than JSON."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import orjson

from bench.cliffs.cliff import Cliff
from bench.harness import Bench
from bench.process import started, timed
from bench.results import Run
from driftmend.core.objects.identity import Json
from driftmend.core.problems import DriftmendError

_A_FILE = 25


async def _run(data: Callable[[int], Json], bench: Bench, step: str, size: int) -> None:
    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch:
        (folder := Path(scratch, "objects")).mkdir()
        for first in range(0, size, _A_FILE):
            items = [_object(n, data(n)) for n in range(first, min(first + _A_FILE, size))]
            listed = {"apiVersion": "v1", "kind": "List", "items": items}
            (folder / f"{first}.json").write_bytes(orjson.dumps(listed))
        for form in ("JSON", "YAML"):
            words = ["render", str(folder), "--output", form.lower()]
            command, log = [sys.executable, "-m", "driftmend", *words], Path(scratch, "log")
            async with started(form, command, log, {"XDG_CACHE_HOME": scratch}) as process:
                seconds = await timed(process.end(), process)
                if (found := process.log.read_text().count("ConfigMap")) != size:
                    raise DriftmendError(f"there are {found} ConfigMaps: {process.last_words()}")
                costs = (seconds, process.cpu(), process.megabytes)
                bench.record(Run(step, f"as {form}", size, *costs))


def _object(number: int, data: Json) -> Json:
    metadata = {"name": f"settings-{number}", "labels": {"app": f"app-{number}"}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def _large(number: int) -> Json:
    """A text that is printed as a block, and one that needs escapes."""
    lines = [f"{f'line {line} of {number} ':.<98}" for line in range(4400)]
    return {"block": "\n".join(lines), "quoted": "\t".join(lines)}


def _small(number: int) -> Json:
    return {f"key-{key}": f"value {key} of {number}" for key in range(40)}


PRINTING_LARGE = Cliff(
    "printing-large", "`render` of ConfigMaps of 900 kB", usual=4, run=partial(_run, _large)
)
PRINTING_SMALL = Cliff(
    "printing-small", "`render` of ConfigMaps of 1 kB", usual=2000, run=partial(_run, _small)
)
