"""The order of the runs."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from bench import charts, commit, converge, diffs, fleet, previews, steady
from bench.cliffs.catalog import CLIFFS
from bench.cliffs.cliff import Cliff
from bench.harness import Bench
from bench.results import DRIFTMEND, FLOOR, GO, HELM, IN_TURN, KOPF, PULUMI

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Sizes:
    rounds: int
    cliff_rounds: int
    small: int
    large: int
    edits: int
    few_files: int
    many_files: int
    commits: int
    sharded: int
    charts: int
    fleet: int


def _turns(entrants: Sequence[T], rounds: int) -> Iterator[T]:
    """Every other round is reversed, so that a machine that slows down favours nobody."""
    for number in range(rounds):
        yield from reversed(entrants) if number % 2 else entrants


def _present(bench: Bench, *rivals: str) -> list[str]:
    """driftmend goes first, as the others' objects are compared with its own."""
    return [DRIFTMEND, *(name for name in rivals if name not in bench.results.skipped)]


async def _small(bench: Bench, sizes: Sizes) -> None:
    for name in _turns(_present(bench, FLOOR, KOPF, GO, PULUMI), sizes.rounds):
        async with bench.attempt(f"small, {name}"):
            if name == PULUMI:
                await previews.pulumi_preview(bench, "small")
                continue
            async with (
                bench.site() as site,
                converge.converged(bench, site, "small", name, sizes.small),
            ):
                pass


async def _large(bench: Bench, sizes: Sizes) -> None:
    for name in _turns(_present(bench, GO), sizes.rounds):
        async with bench.attempt(f"large, {name}"), bench.site() as site:
            async with converge.converged(bench, site, "large", name, sizes.large) as process:
                await steady.drift(bench, site, process, sizes.large, sizes.edits)
            if name == DRIFTMEND:
                await steady.restart_and_idle(bench, site, sizes.large)


async def _commit(bench: Bench, sizes: Sizes) -> None:
    async with bench.attempt("commit"), bench.site() as site:
        files = (sizes.few_files, sizes.many_files)
        await commit.commits(bench, site, files, sizes.commits, sizes.rounds)


async def _shards(bench: Bench, sizes: Sizes) -> None:
    for shards in _turns((1, 2, 4), sizes.rounds):
        async with bench.attempt(f"shards, {shards}"), bench.site() as site:
            await converge.sharded(bench, site, shards, sizes.sharded)


async def _charts(bench: Bench, sizes: Sizes) -> None:
    for name in _turns((DRIFTMEND, HELM), sizes.rounds):
        async with bench.attempt(f"charts, {name}"), bench.site() as site:
            install = charts.by_helm if name == HELM else charts.by_driftmend
            await install(bench, site, sizes.charts)


async def _fleet(bench: Bench, sizes: Sizes) -> None:
    for name in _turns((DRIFTMEND, IN_TURN), sizes.rounds):
        async with bench.attempt(f"fleet, {name}"):
            await (fleet.in_turn if name == IN_TURN else fleet.by_driftmend)(bench, sizes.fleet)


async def _diff(bench: Bench, sizes: Sizes) -> None:
    repositories = (("diff-few", sizes.few_files), ("diff-many", sizes.many_files))
    for step, files in _turns(repositories, sizes.commits):
        async with bench.attempt(step):
            await diffs.one_file(bench, step, files)


async def _cliff(cliff: Cliff, bench: Bench, sizes: Sizes) -> None:
    for step, size in _turns(list(cliff.steps.items()), sizes.cliff_rounds):
        async with bench.attempt(step):
            await cliff.run(bench, step, size)


CASES: dict[str, Callable[[Bench, Sizes], Awaitable[None]]] = {
    "small": _small,
    "commit": _commit,
    "diff": _diff,
    "shards": _shards,
    "charts": _charts,
    "fleet": _fleet,
    **{cliff.name: partial(_cliff, cliff) for cliff in CLIFFS},
    "large": _large,
}
