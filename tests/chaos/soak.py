"""Runs seed after seed until enough faults have struck, and prints the counts."""

import argparse
import itertools
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import structlog

from tests.chaos.faults import WEIGHTS
from tests.chaos.run import Report, deck, run
from tests.support.replica import installed_cluster


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--faults", type=int, default=1000, help="in all (default: 1000)")
    parser.add_argument("--per-run", type=int, default=250, help="for each seed (default: 250)")
    parser.add_argument("--seed", type=int, default=100, help="the first (default: 100)")
    parser.add_argument("--minutes", type=float, default=60, help="no fault after (default: 60)")
    options, total, began = parser.parse_args(), Report(), time.monotonic()
    # The simulated node would warn of each restart.
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    deadline = began + 60 * options.minutes
    with installed_cluster() as cluster:
        for seed in itertools.count(options.seed):
            missing = options.faults - total.struck.total()
            if missing <= 0 or time.monotonic() > deadline:
                break
            folder = Path(tempfile.mkdtemp(prefix=f"driftmend-soak-{seed}-"))
            cards = deck(seed, min(options.per_run, missing * 5 // 4), list(WEIGHTS))
            report = run(cluster, folder, seed, cards, deadline=deadline)
            _print_run(seed, report)
            total.struck += report.struck
            total.work += report.work
            total.violations += report.violations
            if report.violations:
                print(f"  the repository and the logs are in {folder}", flush=True)
            else:
                shutil.rmtree(folder)
    for counts in (total.struck + Counter(faults=total.struck.total()), total.work):
        print("", *(f"{count:6} {name}" for name, count in counts.most_common()), sep="\n")
    print(f"\n{len(total.violations)} violations in {time.monotonic() - began:.0f} s")
    if missing > 0:
        print(f"error: the time was up with {missing} faults to go", file=sys.stderr)
    return int(bool(total.violations) or missing > 0)


def _print_run(seed: int, report: Report) -> None:
    before, after = report.levels
    levels = (f"{n} {a} -> {b}" for n, a, b in zip(before._fields, before, after, strict=True))
    summary = f"{report.struck.total()} faults, recovered in {report.recovery:.0f} s"
    headline = f"seed {seed}: {summary}; {', '.join(levels)}"
    print(headline, *report.violations, sep="\n  ", flush=True)


if __name__ == "__main__":
    sys.exit(main())
