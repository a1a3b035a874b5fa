from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.health import HEALTHY, Failure, Health, health_of
from driftmend.core.objects.identity import Key
from driftmend.core.objects.pods import cause_among
from driftmend.core.plan.gate import Rules, gate
from driftmend.core.plan.pending import described, would_be_taken
from driftmend.core.plan.plan import Op
from driftmend.core.problems import Problem, Reason
from driftmend.core.status.conditions import Condition, Findings, judge, merge
from driftmend.core.status.status import desired_status, findings_of, merge_patch
from driftmend.owners.shared.children import after_applying
from tests.support.pure import ROLLED_OUT, gitsync, plan, step, thing

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
LATER = NOON + timedelta(hours=1)
WEB = Key("apps", "Deployment", "shop", "web")


def verdicts(findings):
    return {condition.type: (condition.status, condition.reason) for condition in judge(findings)}


def test_the_transition_time_moves_only_when_the_status_flips():
    stored = merge([], [Condition("Ready", False, "A", "one")], 1, NOON)
    (reworded,) = merge(stored, [Condition("Ready", False, "B", "two")], 2, LATER)
    (flipped,) = merge(stored, [Condition("Ready", True, "A", "one")], 2, LATER)
    assert (reworded["lastTransitionTime"], reworded["reason"]) == ("2026-01-01T12:00:00Z", "B")
    assert flipped["lastTransitionTime"] == "2026-01-01T13:00:00Z"


def test_a_condition_fits_the_servers_limits_whatever_a_child_says():
    (stored,) = merge([], [Condition("Ready", False, "not camel case", "é" * 40_000)], 1, NOON)
    assert stored["reason"] == "Failed"
    assert len(stored["message"].encode()) <= 32_768


def test_the_same_findings_later_need_no_patch():
    findings = Findings(health={WEB: HEALTHY})
    foreign = {"type": "Audited", "status": "True"}
    first = desired_status(gitsync(status={"conditions": [foreign]}), findings, {}, NOON, None)
    assert foreign in first["conditions"]
    again = desired_status(gitsync(status=first), findings, {}, LATER, None)
    assert merge_patch(first, again) == {}


def test_a_heartbeat_is_written_at_most_as_often_as_asked():
    sync, findings = gitsync(status={"lastCheckedTime": "2026-01-01T12:00:00Z"}), Findings()
    for hours, expected in ((2, "2026-01-01T12:00:00Z"), (1, "2026-01-01T13:00:00Z")):
        status = desired_status(sync, findings, {}, LATER, timedelta(hours=hours))
        assert status["lastCheckedTime"] == expected


MAPS = st.recursive(
    st.integers(0, 1) | st.booleans(),
    lambda inner: st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
).filter(lambda value: isinstance(value, dict))


def patched(target, patch):
    """RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    base = target if isinstance(target, dict) else {}
    merged = base | {name: patched(base.get(name), value) for name, value in patch.items()}
    return {name: value for name, value in merged.items() if value is not None}


@given(MAPS, MAPS)
def test_a_merge_patch_leads_from_the_stored_status_to_the_desired(stored, desired):
    assert patched(stored, merge_patch(stored, desired)) == desired


@pytest.mark.parametrize("reason", [Reason.WINDOW_CLOSED, Reason.ROLLED_BACK])
def test_a_freeze_turns_nothing_red(reason):
    found = verdicts(Findings([Problem(reason, "")], {WEB: HEALTHY}))
    assert (found["Synced"], found["Ready"]) == ((False, reason), (True, "Ready"))
    assert verdicts(Findings([Problem(reason, "")], {}))["Ready"] == (False, reason)


def test_children_that_cannot_be_read_are_unknown_and_never_ready():
    found = verdicts(Findings(health=None))
    assert (found["Available"][0], found["Ready"][0]) == (None, None)


def test_a_failing_child_degrades_its_owner_with_its_own_reason():
    found = verdicts(Findings(health={WEB: Health(failure=Failure("OOMKilled", "out"))}))
    assert found["Degraded"] == (True, "OOMKilled")
    assert found["Ready"] == (False, "OOMKilled")


@pytest.mark.parametrize(
    "difference",
    [
        {"observedGeneration": 0},
        {"updatedReplicas": 0},
        {"replicas": 2},
        {"availableReplicas": 0},
        {"conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]},
    ],
)
def test_a_deployment_is_ready_only_when_its_rollout_is_done(difference):
    assert health_of(thing("Deployment", "web", status=ROLLED_OUT)).ready
    assert not health_of(thing("Deployment", "web", status=ROLLED_OUT | difference)).ready


@pytest.mark.parametrize("status", ["fine", {"conditions": "x"}, {"conditions": [1, None]}])
def test_a_status_of_any_shape_does_not_break_the_health_of_an_unknown_kind(status):
    assert health_of(thing("Widget", "w", status=status)) == HEALTHY


def pod(**container):
    status = {"containerStatuses": [{"name": "app", "image": "web:1"} | container]}
    return thing("Pod", "web-x1", status=status)


def test_the_states_that_a_kubelet_alternates_between_give_one_cause():
    pulls = [pod(state={"waiting": {"reason": r}}) for r in ("ErrImagePull", "ImagePullBackOff")]
    exited = {"terminated": {"exitCode": 3}}
    crashes = [
        pod(restartCount=4, lastState=exited, state=state)
        for state in ({"waiting": {"reason": "CrashLoopBackOff"}}, {"running": {}}, exited)
    ]
    assert {cause_among([each], NOON).reason for each in pulls} == {"ImagePullBackOff"}
    assert {cause_among([each], NOON) for each in crashes} == {
        Failure("CrashLoopBackOff", "container app keeps exiting with code 3")
    }


def test_an_unschedulable_pod_is_given_time_for_a_new_node():
    waiting = {"type": "PodScheduled", "reason": "Unschedulable", "message": "0/3 nodes"}
    conditions = [waiting | {"lastTransitionTime": "2026-01-01T12:00:00Z"}]
    pending = thing("Pod", "p", status={"conditions": conditions})
    assert cause_among([pending], NOON) is None
    assert cause_among([pending], LATER).reason == "Unschedulable"


def test_a_resource_that_says_it_is_not_available_is_not_healthy():
    status = {"conditions": [{"type": "Available", "status": "False"}]}
    assert health_of(thing("Prometheus", "main", status=status)).available is False


def test_what_is_kept_is_neither_announced_as_a_delete_nor_counted_as_unready():
    kept, gone = (step(Op.DELETE, thing(kind, "old")) for kind in ("Namespace", "Service"))
    pending = plan(step(Op.SAME, thing("Service", "web")), kept, gone)
    assert described(would_be_taken(pending, Rules())) == "it would delete Service shop/old"
    gated = gate(pending, Rules())
    counts = after_applying(
        pending, gated, findings_of(pending, gated, InheritedControls(), {}), {}
    )["counts"]
    assert (counts["ready"], counts["children"]) == (3, 3)
