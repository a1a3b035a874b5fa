"""Problems and pending changes are written as data, and are read back as they were meant."""

import json
from datetime import UTC, datetime

import pytest

from driftmend.core.diff.changes import Change
from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.health import HEALTHY, Failure, Health, health_of
from driftmend.core.objects.identity import Key
from driftmend.core.plan.gate import Held, Rules, gate
from driftmend.core.plan.plan import Op, Step
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.render.policy import Violation
from driftmend.core.status.conditions import Findings
from driftmend.core.status.schema import status_schema
from driftmend.core.status.status import desired_status, findings_of, merge_patch
from driftmend.core.status.stored import (
    StoredProblem,
    held_child,
    stored_deletes,
    stored_omitted,
    stored_pending,
    stored_problems,
)
from tests.support.pure import gitsync, plan, step, thing

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
WEB = Key("apps", "Deployment", "shop", "web")
OLD = gitsync("old").key
HELD = Problem(Reason.PRUNE_HELD, "nothing is pruned")


def written(findings, before=None):
    return gitsync(status=desired_status(before or gitsync(), findings, {}, NOON, None))


def owned(number, by=OLD):
    key = Key("", "ConfigMap", "shop", f"c{number}")
    return Problem(Reason.OWNED_BY_OTHER, f"{key}: it belongs to {by}", subject=key, related=by)


def test_a_problem_is_read_back_with_all_its_parts():
    parts = {"subject": WEB, "related": OLD, "remedy": "ask; twice", "field": "spec.secretRef"}
    problem = Problem(Reason.APPLY_FAILED, "no", Origin("web.yaml", 7), **parts)
    assert stored_problems(written(Findings([problem]))) == [
        StoredProblem("ApplyFailed", "no", origin=Origin("web.yaml", 7), **parts)
    ]


def test_failing_children_come_after_faults_and_before_what_is_held():
    health = {WEB: Health(failure=Failure("ImagePullBackOff", "no such image"))}
    found = stored_problems(written(Findings([owned(0), HELD], health)))
    assert [each.reason for each in found] == ["OwnedByOther", "ImagePullBackOff", "PruneHeld"]
    assert found[1].subject == WEB


def test_the_lists_go_when_nothing_is_wrong():
    pending = [Held(Step(Op.DELETE, WEB), HELD)]
    broken = written(Findings([*map(owned, range(100)), HELD], pending=pending))
    assert {"problems", "pending", "omitted"} <= broken.status.keys()
    corrected = written(Findings(health={WEB: HEALTHY}), broken)
    assert corrected.status.keys() == {"conditions", "observedGeneration"}


@pytest.mark.parametrize("moved", [10, 1000])
def test_a_list_that_is_cut_keeps_every_reason_and_every_related_object(moved):
    other, failed = gitsync("other").key, Problem(Reason.APPLY_FAILED, "no", subject=WEB)
    owner = written(Findings([*map(owned, range(moved)), owned("x", other), failed, HELD]))
    found = stored_problems(owner)
    assert list(dict.fromkeys((each.reason, each.related) for each in found)) == [
        ("OwnedByOther", OLD),
        ("OwnedByOther", other),
        ("ApplyFailed", None),
        ("PruneHeld", None),
    ]
    assert len(found) + stored_omitted(owner, "problems") == moved + 3


@pytest.mark.parametrize("sign", ["a", "<", "\x01", "é", "😀"])
def test_a_status_stays_far_below_etcds_limit_whatever_it_is_given(sign):
    long = sign * 5000
    keys = [Key(long, long, long, f"{number}{long}") for number in range(60)]
    place = Origin(long, 1)
    problems = [Problem(Reason.APPLY_FAILED, long, place, False, k, k, long, long) for k in keys]
    changes = (Change(long, long, long),) * 20
    steps = [Step(Op.UPDATE, key, changes=changes, editors=(long,) * 20) for key in keys]
    advice = [Violation(long, False, key, long) for key in keys]
    owner = written(Findings(problems, pending=[Held(s, HELD) for s in steps], violations=advice))
    for name in ("problems", "pending", "advisories"):
        assert len(json.dumps(owner.status[name]).replace("<", r"\u003c")) < 70_000
        assert len(owner.status[name]) + stored_omitted(owner, name) == 60
    assert stored_pending(owner)[0].omitted_changes == 10


def test_the_order_in_which_children_were_met_causes_no_write():
    keys = [WEB._replace(name=f"w{number}") for number in range(80)]

    def findings(order):
        health = {key: Health(failure=Failure("OOMKilled", "")) for key in order}
        return Findings([HELD], health, pending=[Held(Step(Op.DELETE, k), HELD) for k in order])

    first = written(findings(keys))
    assert merge_patch(first.status, written(findings(keys[::-1]), first).status) == {}


def test_a_suspension_names_who_is_suspended_and_what_is_held():
    inherited = InheritedControls(suspended=(OLD, "outage"))
    held = plan(step(Op.CREATE, thing("Deployment", "web")))
    owner = written(findings_of(held, gate(held, Rules(inherited=inherited)), inherited, {}))
    (problem,), (pending,) = stored_problems(owner), stored_pending(owner)
    assert (problem.reason, problem.subject, problem.related) == ("Suspended", WEB, OLD)
    assert (pending.reason, pending.subject, pending.operation) == ("Suspended", WEB, "create")


def test_no_value_of_an_invalid_resource_is_written():
    invalid = Step(
        Op.UPDATE, WEB, changes=(Change("spec.password", None, "hunter2"),), invalid=True
    )
    assert "hunter2" not in str(written(Findings([HELD], pending=[Held(invalid, HELD)])).status)


def test_a_status_without_the_lists_gives_its_messages_whole():
    synced = {"type": "Synced", "status": "False", "reason": "PruneHeld", "message": "a; b"}
    failures = [{"reason": "PruneHeld", "message": "a"}]
    assert stored_problems(gitsync(status={"conditions": [synced]})) == [
        StoredProblem("PruneHeld", "a; b")
    ]
    assert stored_problems(gitsync(status={"conditions": [synced], "failures": failures})) == [
        StoredProblem("PruneHeld", "a")
    ]


def test_a_kind_cannot_redefine_a_field_of_every_status():
    with pytest.raises(ValueError, match="already has pending"):
        status_schema({"pending": {"type": "boolean"}})


def test_long_values_are_stored_from_where_they_differ():
    old = "".join(f"option{number} = on\n" for number in range(100))
    change = Change("data.conf", old, old.replace("option70 = on", "option70 = off"))
    held = Held(Step(Op.UPDATE, WEB, changes=(change,)), HELD)
    (row,) = stored_pending(written(Findings([HELD], pending=[held])))[0].differences
    assert ("option70 = on" in row.live, "option70 = off" in row.intent) == (True, True)
    assert max(len(row.live), len(row.intent)) == 120


def test_the_change_to_a_failing_child_outlasts_a_cut():
    keys = [WEB._replace(name=f"w{number:02}") for number in range(80)]
    health = dict.fromkeys(keys, HEALTHY) | {keys[-1]: Health(failure=Failure("OOMKilled", ""))}
    owner = written(
        Findings([HELD], health, pending=[Held(Step(Op.UPDATE, k), HELD) for k in keys])
    )
    assert [each.subject for each in stored_pending(owner)] == [*keys[:49], keys[-1]]
    assert "omittedDeletes" not in owner.status


@pytest.mark.parametrize(("count", "known"), [(40, 40), (300, 300), (5000, 4050)])
def test_deletes_are_counted_and_known_beyond_those_that_are_listed(count, known):
    keys = [WEB._replace(name=f"w{number}") for number in range(count)]
    owner = written(Findings([HELD], pending=[Held(Step(Op.DELETE, k), HELD) for k in keys]))
    deletes = stored_deletes(owner)
    assert (deletes.count, sum(key in deletes for key in keys), WEB in deletes) == (
        count,
        known,
        False,
    )
    assert len(json.dumps(owner.status.get("omittedDeletes"))) < 64 * 1024


def test_a_step_that_is_held_already_is_not_put_down_to_the_commit_that_waits():
    refused = step(Op.CREATE, thing("ConfigMap", "a"), problem=Problem(Reason.APPLY_FAILED, "no"))
    fixed, closed = (
        step(Op.CREATE, thing("ConfigMap", "a", data={})),
        Problem(Reason.WINDOW_CLOSED, ""),
    )

    def reasons(newer):
        held, waiting = plan(refused), [Held(newer, closed)]
        found = findings_of(held, gate(held, Rules()), InheritedControls(), {}, waiting=waiting)
        return [each.reason for each in stored_pending(written(found))]

    assert (reasons(refused), reasons(fixed)) == (["ApplyFailed"], ["ApplyFailed", "WindowClosed"])


@pytest.mark.parametrize("reason", [Reason.SUSPENDED, Reason.DRIFTED, Reason.PRUNE_HELD])
def test_a_held_owner_is_a_problem_of_those_above_it_unless_something_is_under_way(reason):
    rolling = Health(waiting="1 of 2 pods")

    def above(child, **siblings):
        health = {WEB._replace(name=name): each for name, each in siblings.items()}
        return written(Findings(health=health | {OLD: health_of(child.manifest)}))

    held = written(Findings([Problem(reason, "held")], {WEB: HEALTHY}))
    assert held_child(above(held, web=HEALTHY)).subject == OLD
    assert held_child(above(above(held))).subject == OLD
    assert held_child(above(held, web=rolling)) is None
    assert held_child(above(written(Findings([Problem(reason, "held")], {WEB: rolling})))) is None
