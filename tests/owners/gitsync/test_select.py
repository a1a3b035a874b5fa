from datetime import UTC, datetime

from driftmend.core.diff.changes import Change
from driftmend.core.plan import flapping
from driftmend.core.plan.plan import Op
from driftmend.owners.gitsync import history
from driftmend.owners.gitsync.crd import gitsync_faults
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import enforced_revision
from driftmend.owners.shared.dependencies import Peers, cycle, unready_dependency
from driftmend.owners.shared.windows import closed_window, windows_of
from tests.support.pure import gitsync, step, thing

SATURDAY = datetime(2026, 1, 3, 12, tzinfo=UTC)
WEEKEND = [{"action": "deny", "schedule": "0 16 * * 5", "duration": "64h"}]


def among(*syncs):
    return Peers({sync.key: sync for sync in syncs}.get)


def ready_at(revision):
    return {
        "observedGeneration": 1,
        "revision": revision,
        "enforcedRevision": revision,
        "conditions": [{"type": "Ready", "status": "True"}],
    }


def test_an_old_commit_is_never_enforced_at_a_new_path():
    status = {"enforcedRevision": "a", "enforcedSource": spec_of(gitsync(path="one")).digest}
    assert enforced_revision(gitsync(path="one", ref="other", status=status)) == "a"
    assert enforced_revision(gitsync(path="two", status=status)) is None


def test_a_forced_trigger_overrides_a_window_once():
    def verdict(handled):
        annotations = {"driftmend.dev/trigger": "force-1"}
        sync = gitsync(
            windows=WEEKEND, annotations=annotations, status={"lastHandledTrigger": handled}
        )
        return closed_window(sync, "abc", windows_of(sync, "UTC"), SATURDAY)

    assert verdict(handled="earlier") is None
    assert "2026-01-05T08:00:00Z" in verdict(handled="force-1").message


def test_a_dependency_on_the_same_branch_must_be_ready_on_the_same_commit():
    apps = gitsync("apps", dependsOn=[{"name": "infra"}])
    behind = gitsync("infra", status=ready_at("old"))
    elsewhere = gitsync("infra", repo="other", status=ready_at("old"))
    assert "has not applied it yet" in unready_dependency(apps, "new", among(behind)).message
    assert unready_dependency(apps, "old", among(behind)) is None
    assert unready_dependency(apps, "new", among(elsewhere)) is None


def test_a_cycle_is_named_and_one_further_down_is_not_ours():
    a, b, c, d = (gitsync(n, dependsOn=[{"name": m}]) for n, m in ("ab", "bc", "ca", "da"))
    assert cycle(a, among(a, b, c)).message.endswith("a -> b -> c -> a")
    assert cycle(d, among(a, b, c, d)) is None


def test_each_rollback_goes_to_the_next_older_ready_commit():
    past = []
    for number in range(12):
        past = history.begun(past, f"r{number}", "", SATURDAY)
        past = history.was_ready(past, f"r{number}") if number != 10 else past
    assert len(past) == 10
    assert history.ready_before(past, "r11") == "r9"
    assert history.ready_before(past, "r9") == "r8"
    assert history.ready_before(past, "r2") is None


def test_a_correction_that_keeps_being_undone_waits_longer_until_it_holds():
    correction = step(Op.UPDATE, thing("Service", "s"), changes=(Change("spec.x", 1, 2),))
    fight, now, pauses = None, 0.0, []
    for _ in range(8):
        fight = flapping.corrected(flapping.undone(fight, correction, now + 0.1), correction, now)
        pauses.append(fight.resumes_at - now)
        fight = flapping.undone(fight, correction, now + 0.1)
        now = fight.resumes_at + 0.1
    assert [round(pause) for pause in pauses] == [0, 0, 0, 0, 2, 4, 8, 16]
    assert flapping.undone(flapping.corrected(fight, correction, now), correction, now + 60) is None


def test_rolling_a_dependency_back_does_not_release_the_commit_that_broke_it():
    apps = gitsync("apps", dependsOn=[{"name": "infra"}])
    past = [{"revision": "bad", "ready": True}, {"revision": "good", "ready": True}]
    status = ready_at("good") | {"history": past, "enforcedSource": spec_of(apps).digest}
    assert unready_dependency(apps, "bad", among(gitsync("infra", status=status))) is not None
    moved_on = gitsync("infra", status=status | ready_at("bad"))
    assert unready_dependency(apps, "good", among(moved_on)) is None


def test_a_gitsync_that_no_server_has_checked_is_refused_for_its_shape():
    faults = gitsync_faults(gitsync(dependsOn=["infra"], path=2026, verify={}).manifest)
    assert [path for path, _ in faults] == [
        ("spec", "path"),
        ("spec", "verify", "secretRef"),
        ("spec", "dependsOn", 0),
    ]
    assert gitsync_faults(gitsync(dependsOn=[{"name": "infra"}], ref=None).manifest) == []
