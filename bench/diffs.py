"""`driftmend diff` of one edited file, in a small and in a large repository."""

import sys
import tempfile
from pathlib import Path

import yaml

from bench.harness import Bench
from bench.process import started, timed
from bench.results import DRIFTMEND, Run
from bench.workload import memcached, size_of
from driftmend.core.problems import DriftmendError
from driftmend.sandbox.scratch_repo import ScratchRepo


async def one_file(bench: Bench, step: str, files: int) -> None:
    """One Memcached a file, and an empty cache, as in CI."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        for number in range(files):
            _write(draft, number, size_of(number))
        repo = ScratchRepo(Path(scratch, "repo"), draft)
        repo.commit("Add the caches")
        _write(repo.folder, 0, size_of(0) % 3 + 1)
        words = ["diff", str(repo.folder), "--base", "HEAD", "--output", "json"]
        command, log = [sys.executable, "-m", "driftmend", *words], Path(scratch, "log")
        async with started(DRIFTMEND, command, log, {"XDG_CACHE_HOME": scratch}) as process:
            seconds = await timed(process.end(), process)
            if '"update":2,' not in "".join(process.log.read_text().split()):
                raise DriftmendError(f"the diff did not find two updates: {process.last_words()}")
            bench.record(Run(step, DRIFTMEND, files, seconds, process.cpu(), process.megabytes))


def _write(folder: Path, number: int, size: int) -> None:
    (folder / f"cache-{number}.yaml").write_text(yaml.safe_dump(memcached(f"cache-{number}", size)))
