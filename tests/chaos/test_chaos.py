"""A few quick seeds. `scripts/soak` runs long ones."""

import pytest

from tests.chaos.faults import SLOW, WEIGHTS
from tests.chaos.run import deck, run
from tests.support.replica import installed_cluster

QUICK = [kind for kind in WEIGHTS if kind not in SLOW]


@pytest.fixture(scope="module")
def cluster():
    """Its own, since it is restarted."""
    with installed_cluster() as running:
        yield running


@pytest.mark.parametrize(("seed", "kinds"), [(2, QUICK), (3, QUICK), (1, list(WEIGHTS))])
def test_the_invariants_hold_after_faults(cluster, tmp_path, seed, kinds):
    report = run(cluster, tmp_path, seed, deck(seed, 20, kinds))
    assert report.violations == []
    # A fault that finds nothing to strike, such as a watch that is already cut, is not counted.
    assert len(report.struck) >= len(kinds) - 3, report.struck
    assert report.work["Ready claims"]


def test_a_daemon_without_its_guards_breaks_each_invariant(cluster, tmp_path):
    broken = (
        "believe_copied_marks call_everything_healthy write_equal_statuses leak_a_task_per_write "
        "orphan_nothing"
    )
    report = run(cluster, tmp_path, 4, deck(4, 4, ["409", "cut watch"]), broken=broken)
    failed = {violation.partition(":")[0] for violation in report.violations}
    expected = {"1 (at rest)", "2 (harm)", "3 (Ready)", "4 (leaks)", "5 (claims)", "6 (outage)"}
    # Whether a ConfigMap goes before its pods do is a race with the garbage collector.
    assert failed - {"6 (config)"} == expected, report.violations


def test_a_seed_fixes_the_faults_and_each_kind_is_among_them():
    cards = deck(7, 40, list(WEIGHTS))
    assert cards == deck(7, 40, list(WEIGHTS)) != deck(8, 40, list(WEIGHTS))
    assert (len(cards), set(cards)) == (40, set(WEIGHTS))
