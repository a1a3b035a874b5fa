"""The choice of revision, at given times and with no Git."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.objects.health import HEALTHY, Failure, Health
from driftmend.core.objects.identity import Key
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Intent, Render
from driftmend.core.status.conditions import Findings
from driftmend.core.status.status import desired_status
from driftmend.owners.gitsync.select import Choice, Commit, choose
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.shared.dependencies import Peers
from tests.support.pure import gitsync, thing

FRIDAY_NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)
SATURDAY = FRIDAY_NOON + timedelta(days=1)
MONDAY_8 = datetime(2026, 1, 5, 8, tzinfo=UTC)
WEEKEND = [{"action": "deny", "schedule": "0 16 * * 5", "duration": "64h"}]
FILES = Render((Intent.of(thing("ConfigMap", "c")),))
NEW = Commit("new", FILES)
ON_INFRA = [{"name": "infra"}]


def enforcing(revision="old", **more):
    status = {
        "enforcedRevision": revision,
        "enforcedSource": spec_of(gitsync()).digest,
        "counts": {"applied": 1},
    }
    return gitsync("apps", status=status, **more)


def chosen(sync, commit=NEW, *peers, now=FRIDAY_NOON, timezone="UTC"):
    return choose(sync, commit, Peers({peer.key: peer for peer in peers}.get), timezone, now)


def reasons(choice):
    return [problem.reason for problem in choice.problems]


def test_a_sound_commit_is_taken_and_without_one_the_enforced_stays():
    assert chosen(enforcing()) == chosen(gitsync()) == Choice("new")
    assert chosen(enforcing(), None) == Choice("old")
    assert chosen(gitsync(), None) == Choice(None)


@pytest.mark.parametrize("reason", [Reason.SIGNATURE_INVALID, Reason.INVALID_MANIFEST])
def test_a_commit_with_a_fault_is_refused_and_does_not_count_as_waiting(reason):
    broken = Commit("new", Render(FILES.intents, (Problem(reason, "no"),)))
    choice = chosen(enforcing(windows=WEEKEND), broken, now=SATURDAY)
    assert (choice.revision, reasons(choice), choice.wait) == ("old", [reason], None)


def test_an_empty_commit_is_taken_only_when_that_is_allowed_or_approved():
    empty = Commit("new", Render())
    refused = chosen(enforcing(), empty)
    assert (refused.revision, reasons(refused)) == ("old", [Reason.PRUNE_HELD])
    approval = {"driftmend.dev/approved": f"new/{spec_of(gitsync()).digest}"}
    for sync in (enforcing(prune={"allowEmpty": True}), enforcing(annotations=approval)):
        assert chosen(sync, empty) == Choice("new")


def test_a_path_that_never_existed_is_called_misspelt():
    choice = chosen(gitsync(path="aps"), Commit("new", Render(), missing=True))
    assert choice.revision is None
    assert [str(each) for each in choice.problems] == ["the path aps does not exist in commit new"]


@given(st.integers(0, 7 * 24 * 60 - 1))
def test_a_commit_waits_exactly_while_the_window_is_closed(minutes):
    now = FRIDAY_NOON + timedelta(minutes=minutes)
    choice = chosen(enforcing(windows=WEEKEND), now=now)
    if FRIDAY_NOON + timedelta(hours=4) <= now < MONDAY_8:
        assert (choice.revision, choice.opens_at) == ("old", MONDAY_8)
        assert choice.wait.reason is Reason.WINDOW_CLOSED
    else:
        assert choice == Choice("new")


def test_a_window_goes_by_the_daemons_time_zone_unless_the_gitsync_has_its_own():
    assert chosen(enforcing(windows=WEEKEND), timezone="Asia/Tokyo").revision == "old"
    own = enforcing(windows=WEEKEND, timezone="UTC")
    assert chosen(own, timezone="Asia/Tokyo").revision == "new"


def test_force_overrides_a_window_but_not_a_dependency():
    forced = {"windows": WEEKEND, "annotations": {"driftmend.dev/trigger": "force-1"}}
    assert chosen(enforcing(**forced), now=SATURDAY) == Choice("new", overrides_window=True)
    assert chosen(enforcing(**forced)) == Choice("new")
    choice = chosen(enforcing(**forced, dependsOn=ON_INFRA), now=SATURDAY)
    assert (choice.revision, choice.overrides_window) == ("old", False)
    assert choice.wait.related == gitsync("infra").key


def test_a_rollback_waits_for_nothing_and_every_other_commit_waits_for_it():
    held = enforcing(annotations={"driftmend.dev/hold": "new"}, windows=WEEKEND, dependsOn=ON_INFRA)
    choice = chosen(held, now=SATURDAY)
    assert (choice.revision, reasons(choice), choice.wait) == ("new", [Reason.ROLLED_BACK], None)
    other = chosen(held, Commit("", FILES))
    assert (other.revision, other.wait.reason) == ("old", Reason.ROLLED_BACK)


def test_a_window_that_cannot_be_read_is_reported_with_or_without_a_new_commit():
    sync = enforcing(windows=[WEEKEND[0] | {"duration": "long"}])
    assert reasons(chosen(sync, Commit("old", FILES))) == [Reason.INVALID_MANIFEST]
    assert (chosen(sync).revision, chosen(sync).wait.reason) == ("old", Reason.INVALID_MANIFEST)


def infra_with(problems, health=HEALTHY):
    findings = Findings(problems, {Key("apps", "Deployment", "shop", "db"): health})
    return gitsync("infra", status=desired_status(gitsync(), findings, {}, FRIDAY_NOON, None))


def belonging_to(holder, count):
    return [
        Problem(Reason.OWNED_BY_OTHER, f"object {n}, in any words", related=gitsync(holder).key)
        for n in range(count)
    ]


@pytest.mark.parametrize("moved", [1, 10, 1000])
def test_a_dependency_that_lacks_only_what_we_hand_over_lets_the_commit_through(moved):
    apps, ours = enforcing(dependsOn=ON_INFRA), belonging_to("apps", moved)
    held_prune = Problem(Reason.PRUNE_HELD, "until every other change is applied")
    assert chosen(apps, NEW, infra_with([*ours, held_prune])).revision == "new"
    look_alike = Problem(Reason.APPLY_FAILED, f"it belongs to {apps.key}")
    for failure in (look_alike, *belonging_to("third", 1)):
        assert chosen(apps, NEW, infra_with([*ours, failure])).revision == "old"
    crashing = Health(failure=Failure("CrashLoopBackOff", ""))
    assert chosen(apps, NEW, infra_with(ours, crashing)).revision == "old"
