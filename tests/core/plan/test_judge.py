"""The part of a child's health that depends on the time."""

from datetime import UTC, datetime, timedelta

import pytest

from driftmend.core.objects.live import Live
from driftmend.core.objects.pods import cause_of, is_left_behind
from driftmend.core.plan.judge import DEADLINE, GRACE, Judge
from driftmend.core.status.conditions import timestamp
from tests.support.operated import stated, with_status
from tests.support.pure import thing

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


def ago(minutes):
    return timestamp(NOON - minutes * MINUTE)


def child(*conditions, applied=60, answered=60):
    """The times are minutes before noon."""
    body = with_status(*conditions)
    writes = [
        {"manager": "driftmend", "operation": "Apply", "time": ago(applied)},
        {"manager": "theirs", "subresource": "status", "time": ago(answered)},
    ]
    body["metadata"] |= {"creationTimestamp": ago(max(applied, answered)), "managedFields": writes}
    return Live(body)


def failing(since, **times):
    return child(stated("Ready", "False", "Denied", lastTransitionTime=ago(since)), **times)


def test_a_reported_failure_counts_once_it_has_lasted_for_the_deadline():
    judge = Judge(now=NOON)
    assert judge.health_of(failing(9)).failure is None
    assert judge.next_change([failing(9), failing(2)]) == MINUTE
    assert judge.health_of(failing(10)).failure.reason == "Denied"
    assert judge.next_change([failing(10)]) is None


def test_a_controller_that_rewrites_its_time_does_not_put_the_deadline_off():
    live = failing(0)
    assert Judge(now=NOON, troubled_since={live.key: NOON - DEADLINE}).health_of(live).failure


def test_a_change_to_the_child_begins_the_deadline_again():
    live = failing(30, applied=1)
    judge = Judge(now=NOON, troubled_since={live.key: NOON - 30 * MINUTE})
    assert judge.next_change([live]) == DEADLINE - MINUTE


@pytest.mark.parametrize(
    "live", [child(applied=0, answered=0), child(stated("Ready", "True"), applied=0)]
)
def test_a_controller_gets_time_to_answer_where_no_generation_tells_whether_it_has(live):
    kinds = {live.key.group_kind}
    assert Judge(now=NOON, reporting=kinds).next_change([live]) == GRACE
    assert not Judge(now=NOON, reporting=kinds).health_of(live).ready
    assert Judge(now=NOON + GRACE, reporting=kinds).health_of(live).ready
    assert Judge(now=NOON).health_of(live).ready


def test_a_child_that_has_answered_is_not_waited_for():
    for live in (
        child(stated("Ready", "True"), applied=0, answered=0),
        child(stated("Ready", "True", observedGeneration=2), applied=0),
    ):
        assert Judge(now=NOON, reporting={live.key.group_kind}).health_of(live).ready


@pytest.mark.parametrize(
    ("began", "ended", "state", "is_loop"),
    [
        (2, 1, {"running": {"startedAt": ago(0)}}, True),
        (6, 5, {"running": {"startedAt": ago(3)}}, False),
        (900, 899, {"running": {"startedAt": ago(0)}}, False),
        (900, 0, {"running": {"startedAt": ago(0)}}, False),
        (2, 1, {"waiting": {"reason": "PodInitializing"}}, False),
    ],
)
def test_only_short_and_recent_runs_make_a_crash_loop(began, ended, state, is_loop):
    last = {"terminated": {"exitCode": 1, "startedAt": ago(began), "finishedAt": ago(ended)}}
    container = {"name": "app", "restartCount": 5, "state": state, "lastState": last}
    pod = thing("Pod", "web", status={"containerStatuses": [container]})
    assert bool(cause_of(pod, NOON)) == is_loop


def test_a_pod_below_the_partition_keeps_its_template_and_is_not_to_be_deleted():
    spec = {"updateStrategy": {"rollingUpdate": {"partition": 1}}}
    status = {"observedGeneration": 1, "updateRevision": "new"}
    workload = thing("StatefulSet", "db", apiVersion="apps/v1", spec=spec, status=status)
    pods = [thing("Pod", name) for name in ("db-0", "db-1", "db-2")]
    for pod, revision in zip(pods, ("old", "old", "new"), strict=True):
        pod["metadata"]["labels"] = {"controller-revision-hash": revision}
    assert [is_left_behind(pod, workload) for pod in pods] == [False, True, False]
