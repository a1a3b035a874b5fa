"""Holds the results against the targets. Every figure is a median unless it says otherwise."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.results import DRIFTMEND, FLOOR, GO, HELM, IN_TURN, KOPF, PULUMI, UPKEEP, Figure, Results

LEVEL = 1.1
"""Up to this ratio, two contenders are level."""

Holds = bool | None
"""None if a figure that it needs was not measured."""
Finding = tuple[str, Holds, Holds]
_NOT_RUN: Finding = ("not run", None, None)
_OVERLAYS, _VALUES = "overlays-x10", "large-values-x10"
_FIRST_SYNC = (_OVERLAYS, "first sync")


@dataclass(frozen=True, slots=True)
class Verdict:
    case: str
    must: str
    goal: str
    measured: str
    must_holds: Holds
    goal_holds: Holds


def _ratio(ours: float | None, theirs: float | None) -> float | None:
    return ours / theirs if ours is not None and theirs else None


def _within(value: float | None, limit: float) -> Holds:
    return None if value is None else value <= limit


def _all(*parts: Holds) -> Holds:
    return False if False in parts else None if None in parts else True


def _times(ratio: float | None, what: str) -> str:
    return f"{what}: not run" if ratio is None else f"{ratio:.2f} x {what}"


def _convergence(results: Results) -> Finding:
    if (ours := results.median("small")) is None:
        return _NOT_RUN
    ratios = {name: _ratio(ours, results.median("small", name)) for name in (FLOOR, KOPF, GO)}
    floor, kopf = ratios[FLOOR], ratios[KOPF]
    return (
        ", ".join([f"{ours:.1f} s", *(_times(ratio, name) for name, ratio in ratios.items())]),
        _within(floor, 1.35),
        _all(_within(floor, 1.1), None if kopf is None else kopf < 1),
    )


def _growth(results: Results) -> Finding:
    def per_resource(step: str, figure: Figure) -> float | None:
        return _ratio(results.median(step, figure=figure), results.median(step, figure="size"))

    time = _ratio(per_resource("large", "seconds"), per_resource("small", "seconds"))
    memory = _ratio(per_resource("large", "megabytes"), per_resource("small", "megabytes"))
    if time is None or memory is None:
        return _NOT_RUN
    worst = max(time, memory)
    return f"time {time:.2f} x, memory {memory:.2f} x", worst <= 1.2, worst <= 1.0


def _memory(results: Results) -> Finding:
    def peak(name: str) -> float | None:
        steps = ("large", "drift", "restart", "idle")
        return max(
            filter(None, (results.median(s, name, "megabytes") for s in steps)), default=None
        )

    if (ours := peak(DRIFTMEND)) is None:
        return _NOT_RUN
    ratio = _ratio(ours, peak(GO))
    return f"{ours:.0f} MB, {_times(ratio, GO)}", _within(ratio, 1.5), _within(ratio, 1)


def _against(
    step: str, other: tuple[str, str], what: str, must: float, goal: float
) -> Callable[[Results], Finding]:
    def find(results: Results) -> Finding:
        if (ours := results.median(step)) is None:
            return _NOT_RUN
        ratio = _ratio(ours, results.median(*other))
        return (
            f"{duration(ours)}, {_times(ratio, what)}",
            _within(ratio, must),
            _within(ratio, goal),
        )

    return find


def _share(
    ours: tuple[str, str], other: tuple[str, str], figure: Figure, must: float, goal: float
) -> Callable[[Results], Finding]:
    def find(results: Results) -> Finding:
        if (value := results.median(*ours, figure)) is None:
            return _NOT_RUN
        ratio = _ratio(value, results.median(*other, figure))
        amount = f"{value:.1f} CPU s" if figure == "cpu" else f"{value:.0f} MB"
        return f"{amount}, {_times(ratio, other[1])}", _within(ratio, must), _within(ratio, goal)

    return find


def _idle(results: Results) -> Finding:
    runs, cpu = results.of("idle"), results.median("idle", figure="cpu")
    if cpu is None:
        return _NOT_RUN
    writes = max(run.writes for run in runs)
    requests = max(sum(n for verb, n in run.requests.items() if verb not in UPKEEP) for run in runs)
    # Even one list, in pages of 500, stays far below this.
    quiet = writes == 0 and requests <= runs[0].size / 100
    measured = f"{writes} writes and {requests} other requests at most, {cpu:.2f} CPU s"
    return measured, quiet and cpu <= 1, quiet and cpu <= 0.1


def _restart(results: Results) -> Finding:
    if not (runs := results.of("restart")):
        return _NOT_RUN
    timed = _against("restart", ("large", DRIFTMEND), "the first convergence", 0.12, 0.05)
    measured, must, goal = timed(results)
    writes = max(run.writes for run in runs)
    return f"{writes} writes at most, {measured}", _all(not writes, must), _all(not writes, goal)


def _charts(results: Results) -> Finding:
    if not (restarts := results.of("charts-restart")):
        return _NOT_RUN
    measured, must, goal = _against("charts", ("charts", HELM), HELM, 1, 0.5)(results)
    runs = max(run.helm_runs or 0 for run in restarts)
    return (
        f"{measured}, {runs} runs of helm in a restart",
        _all(not runs, must),
        _all(not runs, goal),
    )


def _help(results: Results) -> Finding:
    if (heavy := results.help_imports) is None:
        return _NOT_RUN
    return f"imports {' and '.join(heavy) or 'neither'}", not heavy, None


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def verdicts(results: Results) -> list[Verdict]:
    """Each case is named by the size that was measured, so a trial run cannot pass for more."""
    usual = {"small": 1000, "large": 10_000, "commit-many": 1000, "commit-few": 10, "charts": 100}
    usual |= {"fleet": 100, "diff-many": 1000, "diff-few": 10}
    small, large, many, few, charts, fleet, diff_many, diff_few = (
        f"{results.median(step, figure='size') or size:,.0f}" for step, size in usual.items()
    )
    rows = [
        (
            f"{small} resources, from process start to every status written",
            "≤ 1.35 x floor",
            "≤ 1.1 x, and ahead of kopf",
            _convergence,
        ),
        (
            f"{large} resources, time and memory per resource",
            f"≤ 1.2 x the figure at {small}",
            "≤ 1.0 x",
            _growth,
        ),
        (f"Peak memory at {large}", f"≤ 1.5 x {GO}", "≤ 1 x", _memory),
        (
            f"Drift corrected, p99, among {large}",
            f"≤ 1.5 x {GO}",
            "≤ 1 x",
            _against("drift", ("drift", GO), GO, 1.5, 1),
        ),
        (
            f"An idle scheduled run at {large}",
            "0 writes, no request per object, ≤ 1 CPU s",
            "≤ 0.1 s",
            _idle,
        ),
        (f"Restart at {large}", "0 writes, ≤ 0.12 x the first convergence", "≤ 0.05 x", _restart),
        (
            f"A commit that changes 1 of {many} files, from trigger to Deployment",
            f"≤ 3 x the same in a repository of {few}",
            "≤ 1.5 x",
            _against("commit-many", ("commit-few", DRIFTMEND), f"1 of {few}", 3, 1.5),
        ),
        (
            "`driftmend preview` of that commit",
            "≤ 0.8 x `pulumi preview` of one stack",
            "≤ 0.5 x",
            _against("preview", ("preview", PULUMI), PULUMI, 0.8, 0.5),
        ),
        (
            f"{charts} Charts, from process start to the last one installed",
            f"≤ 1 x as many of `{HELM}`, four at a time; a restart runs no helm",
            "≤ 0.5 x",
            _charts,
        ),
        (
            f"{fleet} nested syncs, each with a chart, rendered offline",
            f"≤ 0.5 x {IN_TURN}, once warm",
            "≤ 0.25 x",
            _against("fleet", ("fleet", IN_TURN), IN_TURN, 0.5, 0.25),
        ),
        (
            f"`driftmend diff` of 1 of {diff_many} files",
            f"≤ 1.5 x the same in a repository of {diff_few}",
            "level with it",
            _against("diff-many", ("diff-few", DRIFTMEND), f"1 of {diff_few}", 1.5, LEVEL),
        ),
        (
            f"CPU for {large} resources",
            f"≤ 2.5 x {GO}",
            "≤ 1.5 x",
            _share(("large", DRIFTMEND), ("large", GO), "cpu", 2.5, 1.5),
        ),
        (
            "200 GitSyncs: CPU of a prune in their shared base",
            "≤ 1.5 x their first sync",
            "≤ 1 x",
            _share((_OVERLAYS, "a prune in the base"), _FIRST_SYNC, "cpu", 1.5, 1),
        ),
        (
            "200 GitSyncs: CPU of a commit that changes one",
            "≤ 0.15 x their first sync",
            "≤ 0.05 x",
            _share((_OVERLAYS, "a commit that changes one"), _FIRST_SYNC, "cpu", 0.15, 0.05),
        ),
        (
            "Memory after 20 commits of 50 large ConfigMaps",
            "≤ 1.2 x that after 2",
            "≤ 1 x",
            _share(
                (_VALUES, "after 20 commits"), (_VALUES, "after 2 commits"), "megabytes", 1.2, 1
            ),
        ),
        ("`driftmend --help`", "imports neither pulumi nor kubernetes", "", _help),
    ]
    return [Verdict(case, must, goal, *find(results)) for case, must, goal, find in rows]
