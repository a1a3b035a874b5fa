"""The results as Markdown."""

import statistics
from collections.abc import Iterable, Sequence

from bench.cliffs.catalog import CLIFFS
from bench.results import GO, KOPF, Results, Run
from bench.verdicts import LEVEL, Holds, duration, verdicts

_STEPS = {
    "small": "From process start to every status written",
    "large": "The same, with many resources",
    "drift": "From an edit of a Deployment until it is corrected, p99",
    "restart": "A restart, until every owner has been checked",
    "idle": "One period of the schedule, with its run and nothing to do",
    "commit-few": "A commit in a small repository, from trigger to Deployment",
    "commit-many": "A commit in a large repository, from trigger to Deployment",
    "preview": "A preview of that commit, and Pulumi's of one stack",
    "shards": "Shards: time and requests for all, CPU and memory for each daemon",
    "charts": "Releases of one chart, from process start to the last one installed",
    "charts-restart": "A restart among them, with an empty cache",
    "fleet": "An offline render of nested syncs and their charts, once warm",
    "fleet-cold": "The same with an empty cache",
    "diff-few": "A diff of one file in the small repository",
    "diff-many": "The same in the large one",
}
_RIVALS = {"small": (KOPF, GO), "large": (GO,), "drift": (GO,)}
_COLUMNS = ("Contender", "Size", "Runs", "Median", "Range", "CPU", "Peak memory", "Requests")
_METHOD = f"""\
Figures are medians. CPU and memory are those of the contender's whole process tree, without the
control plane. Memory is sampled PSS, in which a shared page is divided among its users. Requests
are the API server's own count for the workload's kinds, Pods and Events. Watches and Lease
renewals are counted only in the idle period. Pulumi's CPU is a lower bound, as its plugins can only
be sampled. controller-runtime writes with Create and Update, which cost the server less than the
applies of the floor and the others. "Level" is within {LEVEL - 1:.0%}."""


def report(results: Results) -> str:
    parts = [f"Measured on {results.machine}.", _METHOD]
    for step, title in _STEPS.items():
        if names := results.contenders(step):
            rows = [_row(results.of(step, name)) for name in names]
            rows += [
                [name, "", "0", f"skipped: {results.skipped[name]}", "", "", "", ""]
                for name in _RIVALS.get(step, ())
                if name in results.skipped and name not in names
            ]
            parts += [f"### {title}", _table(_COLUMNS, rows)]
    for cliff in CLIFFS:
        compared = [(step, name) for step in cliff.steps for name in results.contenders(step)]
        if rows := [_row(results.of(*each)) for each in compared]:
            parts += [f"### {cliff.title}", _table(("Case", *_COLUMNS[1:]), rows)]
    if results.failures:
        parts += ["### Runs that failed", "\n".join(f"- {each}" for each in results.failures)]
    judged = [
        [v.case, v.measured, _marked(v.must, v.must_holds), _marked(v.goal, v.goal_holds)]
        for v in verdicts(results)
    ]
    parts += ["### Targets", _table(("Case", "Measured", "Must", "Goal"), judged)]
    return "\n\n".join(parts) + "\n"


def _row(runs: Sequence[Run]) -> list[str]:
    times = [run.seconds for run in runs]
    verbs = sorted({verb for run in runs for verb in run.requests})
    counts = {v: statistics.median_high(run.requests.get(v, 0) for run in runs) for v in verbs}
    counts["bytes from Git"] = statistics.median_high(run.git_bytes or 0 for run in runs)
    none = "none" if runs[0].step in _STEPS else "not counted"
    server = [run.server_cpu for run in runs if run.server_cpu is not None]
    return [
        runs[0].contender,
        f"{runs[0].size:,}",
        str(len(runs)),
        duration(statistics.median(times)),
        f"{duration(min(times))} to {duration(max(times))}" if len(runs) > 1 else "",
        f"{statistics.median(run.cpu for run in runs):.2f} s"
        + (f", API server {statistics.median(server):.1f} s" if server else ""),
        f"{statistics.median(run.megabytes for run in runs):.0f} MB",
        ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or none,
    ]


def _marked(target: str, holds: Holds) -> str:
    word = {True: "holds", False: "**missed**", None: "not judged"}[holds]
    return f"{word}: {target}" if target else ""


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))
