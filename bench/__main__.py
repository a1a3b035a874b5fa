"""`python -m bench`."""

import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click
import uvloop

from bench import contenders
from bench.cases import CASES, Sizes
from bench.chart import chart
from bench.harness import Bench
from bench.previews import help_imports
from bench.report import report
from bench.results import GO, Results, load
from driftmend.core.problems import DriftmendError
from driftmend.engine.engine import Engine
from driftmend.install.base import base_manifests

F = TypeVar("F", bound=Callable[..., Any])

_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


def _number(flag: str, default: int, most: int, meaning: str) -> Callable[[F], F]:
    kind = click.IntRange(1, most)
    return click.option(flag, type=kind, default=default, show_default=True, help=meaning)


@click.command()
@click.option(
    "--case", "cases", type=click.Choice(list(CASES)), multiple=True, help="Default: all."
)
@_number("--rounds", 3, 20, "Runs of each contender.")
@_number("--cliff-rounds", 1, 20, "Runs of each cliff, at each of its two sizes.")
@_number("--small", 1000, 20_000, "Resources in the case small.")
@_number("--large", 10_000, 20_000, "Resources in the case large.")
@_number("--edits", 300, 2000, "Drifted Deployments in the case large.")
@_number("--few-files", 10, 20_000, "Files of the small repository in the cases commit and diff.")
@_number("--many-files", 1000, 20_000, "Files of the large one.")
@_number("--commits", 7, 100, "Commits to each of the two.")
@_number("--sharded", 1000, 20_000, "Resources in the case shards, of all shards together.")
@_number("--charts", 100, 5000, "Releases in the case charts.")
@_number("--fleet", 100, 2000, "Nested syncs in the case fleet, each with a chart.")
@click.option("--json", "file", type=_OUTPUT, help="Keep the results here, after every run.")
@click.option("--chart", "picture", type=_OUTPUT, help="Draw the cases small and large, as SVG.")
@click.option(
    "--from",
    "sources",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="Measure nothing, and report on this file of --json. Several are joined.",
)
def main(
    cases: Sequence[str],
    file: Path | None,
    picture: Path | None,
    sources: Sequence[Path],
    **sizes: int,
) -> None:
    """Measure driftmend beside a bare client, kopf, controller-runtime, Pulumi and Helm.

    Every run has a fresh control plane on loopback. The report goes to stdout, as Markdown. Exits
    with 1 if a run failed; a missed target is only reported.
    """
    if sources and cases:
        raise click.UsageError("--from measures nothing, so it takes no --case")
    try:
        results = load(sources) if sources else Results(_machine())
        if not sources:
            _measure(results, list(dict.fromkeys(cases or CASES)), Sizes(**sizes), file)
        click.echo(report(results), nl=False)
        if file:
            results.save(file)
        if picture:
            picture.write_text(chart(results))
    except (DriftmendError, OSError, ValueError) as error:
        raise click.ClickException(str(error)) from error
    sys.exit(1 if results.failures else 0)


def _measure(results: Results, cases: Sequence[str], sizes: Sizes, file: Path | None) -> None:
    async def run(folder: Path) -> None:
        # Closed again at once: its workers would share pages with driftmend's, and flatter it.
        async with Engine() as engine:
            bench = Bench(results, file, folder, base_manifests(engine.kinds.values()))
        results.help_imports = await help_imports()
        for case in cases:
            await CASES[case](bench, sizes)

    if file and not file.parent.is_dir():
        raise DriftmendError(f"--json: the folder {file.parent} does not exist")
    results.skipped = contenders.unavailable()
    if GO not in results.skipped and {"small", "large"} & set(cases):
        click.echo("building the Go operator, which takes minutes the first time", err=True)
        contenders.build_operator()
    contenders.compile_sources()
    with tempfile.TemporaryDirectory(prefix="driftmend-bench-") as folder:
        uvloop.run(run(Path(folder)))


def _machine() -> str:
    if not Path("/proc/self/smaps_rollup").exists():
        raise DriftmendError("measuring needs Linux, as it reads /proc/PID/smaps_rollup")
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M)
    processor = model[1] if model else platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cores, python = len(os.sched_getaffinity(0)), platform.python_version()
    return f"{cores} cores of {processor}, {memory:.0f} GiB, Python {python}"


if __name__ == "__main__":
    main(prog_name="python -m bench")
