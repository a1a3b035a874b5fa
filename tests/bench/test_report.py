from dataclasses import replace
from xml.etree import ElementTree

import pytest

from bench.chart import chart
from bench.report import report
from bench.results import (
    DRIFTMEND,
    FLOOR,
    GO,
    HELM,
    IN_TURN,
    KOPF,
    PULUMI,
    Results,
    Run,
    load,
    percentile,
)
from bench.verdicts import verdicts

AT_THE_GOALS = [
    Run("small", FLOOR, 1000, 10, 1, 30),
    Run("small", DRIFTMEND, 1000, 11, 5, 200, {"APPLY": 2000, "PATCH": 1000}),
    Run("small", KOPF, 1000, 17, 8, 137),
    Run("small", GO, 1000, 12, 3, 60),
    Run("large", DRIFTMEND, 10_000, 110, 45, 300),
    Run("large", GO, 10_000, 100, 30, 300),
    Run("drift", DRIFTMEND, 10_000, 0.02, 1, 300),
    Run("drift", GO, 10_000, 0.02, 1, 300),
    Run("idle", DRIFTMEND, 10_000, 10, 0.1, 300),
    Run("restart", DRIFTMEND, 10_000, 5, 9, 300, {"LIST": 60}),
    Run("commit-few", DRIFTMEND, 10, 0.25, 0.1, 200),
    Run("commit-many", DRIFTMEND, 1000, 0.375, 0.1, 200),
    Run("preview", DRIFTMEND, 1000, 1.5, 3, 200),
    Run("preview", PULUMI, 1, 3, 3, 200),
    Run("charts", DRIFTMEND, 100, 10, 9, 300, helm_runs=200),
    Run("charts", HELM, 100, 20, 30, 400),
    Run("charts-restart", DRIFTMEND, 100, 3, 2, 200, helm_runs=0),
    Run("fleet", DRIFTMEND, 100, 2, 2, 200),
    Run("fleet", IN_TURN, 100, 10, 10, 50),
    Run("diff-few", DRIFTMEND, 10, 1, 1, 150),
    Run("diff-many", DRIFTMEND, 1000, 1.1, 1, 150),
    Run("overlays-x10", "first sync", 200, 20, 20, 200),
    Run("overlays-x10", "a prune in the base", 200, 20, 20, 200),
    Run("overlays-x10", "a commit that changes one", 200, 1, 1, 200),
    Run("large-values-x10", "after 2 commits", 50, 5, 9, 400),
    Run("large-values-x10", "after 20 commits", 50, 5, 90, 400),
]


def results(step="", contender=DRIFTMEND, **changes):
    runs = [
        replace(run, **changes) if (run.step, run.contender) == (step, contender) else run
        for run in AT_THE_GOALS
    ]
    return Results("a machine", runs, help_imports=[])


def misses(measured):
    return {
        row: (verdict.must_holds, verdict.goal_holds)
        for row, verdict in enumerate(verdicts(measured)[:-1])
        if not (verdict.must_holds and verdict.goal_holds)
    }


@pytest.mark.parametrize(
    ("measured", "expected"),
    [
        (results(), {}),
        (results("small", seconds=13.5), {0: (True, False)}),
        (results("small", seconds=13.6), {0: (False, False)}),
        (results("small", KOPF, seconds=11), {0: (True, False)}),
        (results("large", seconds=130), {1: (True, False)}),
        (results("small", megabytes=20), {1: (False, False)}),
        (results("drift", megabytes=450), {2: (True, False)}),
        (results("restart", megabytes=451), {2: (False, False)}),
        (results("drift", seconds=0.029), {3: (True, False)}),
        (results("drift", seconds=0.031), {3: (False, False)}),
        (results("idle", cpu=0.2), {4: (True, False)}),
        (results("idle", requests={"PATCH": 1}), {4: (False, False)}),
        (results("idle", requests={"GET": 10_000}), {4: (False, False)}),
        (results("restart", seconds=13), {5: (True, False)}),
        (results("restart", requests={"APPLY": 1}), {5: (False, False)}),
        (results("commit-many", seconds=0.8), {6: (False, False)}),
        (results("preview", seconds=2.3), {7: (True, False)}),
        (results("charts", seconds=20), {8: (True, False)}),
        (results("charts", seconds=21), {8: (False, False)}),
        (results("fleet", seconds=5), {9: (True, False)}),
        (results("fleet", seconds=5.1), {9: (False, False)}),
        (results("restart", seconds=14), {5: (False, False)}),
        (results("preview", seconds=2.5), {7: (False, False)}),
        (results("large", cpu=75), {11: (True, False)}),
        (results("large", cpu=76), {11: (False, False)}),
        (results("overlays-x10", "a prune in the base", cpu=31), {12: (False, False)}),
        (results("overlays-x10", "a commit that changes one", cpu=3), {13: (True, False)}),
        (results("large-values-x10", "after 20 commits", megabytes=490), {14: (False, False)}),
        (results("charts-restart", helm_runs=1), {8: (False, False)}),
    ],
)
def test_a_worse_figure_misses_its_own_target_and_no_other(measured, expected):
    assert misses(measured) == expected


def test_a_heavy_import_misses_its_target():
    assert verdicts(results())[-1].must_holds
    assert verdicts(Results("", help_imports=["pulumi"]))[-1].must_holds is False


def test_what_was_not_run_is_not_judged():
    found = {(v.measured, v.must_holds, v.goal_holds) for v in verdicts(Results(""))}
    assert found == {("not run", None, None)}


def test_a_skipped_contender_is_named_and_never_counts_as_beaten():
    runs = [run for run in AT_THE_GOALS if run.contender != GO]
    measured = Results("", runs, skipped={GO: "no Go"})
    assert misses(measured) == dict.fromkeys((2, 3, 11), (None, None))
    assert "| controller-runtime |  | 0 | skipped: no Go |" in report(measured)


def test_a_row_gives_medians_and_the_range():
    runs = [Run("small", FLOOR, 20, s, s / 2, s * 10, {"APPLY": 40}) for s in (9, 2, 3)]
    text = report(Results("", runs, failures=["small, kopf: timed out"]))
    assert "| floor | 20 | 3 | 3.0 s | 2.0 s to 9.0 s | 1.50 s | 30 MB | 40 APPLY |" in text
    assert "- small, kopf: timed out" in text


def test_a_target_is_named_by_the_size_that_was_measured():
    assert verdicts(results("small", size=20))[0].case.startswith("20 resources")


def test_saved_files_are_joined_only_if_they_are_comparable(tmp_path):
    results().save(first := tmp_path / "first.json")
    assert load([first]) == results()
    assert len(load([first, first]).of("small")) == 2
    for other in (results("small", size=20), Results("another machine")):
        other.save(second := tmp_path / "second.json")
        with pytest.raises(ValueError, match="different"):
            load([first, second])
    second.write_text("[]")
    with pytest.raises(ValueError, match="was not written by --json"):
        load([second])


def test_the_percentile_is_by_nearest_rank():
    assert percentile(range(300, 0, -1), 99) == 297
    assert percentile([5], 99) == 5


def test_bars_are_in_proportion_and_shortest_first():
    bars = ElementTree.fromstring(chart(results())).findall("{*}rect")
    widths = [int(bar.get("width")) for bar in bars[:4]]
    assert [round(17 * width / widths[-1]) for width in widths] == [10, 11, 12, 17]
