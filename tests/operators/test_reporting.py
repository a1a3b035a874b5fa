import pytest
from structlog.testing import capture_logs

from driftmend.core.plan.ttl_jobs import job_hash
from driftmend.planner.stack import StackMemo
from tests.operators.objects import NOT_READY, awaited, named, only_problem, plan, shown
from tests.support.pure import live

DONE = {"bucket": {"name": "b1"}, "ok": True, "note": "fine", "runs": 3}


def test_one_childs_status_feeds_the_next_and_the_owners(cases):
    render = cases("wraps", live=[plan(**DONE)])
    assert named(render)["next"].manifest["data"] == {"bucket": "b1"}
    assert render.report.status == {"host": "nightly", "count": 3, "since": None, "addresses": None}
    assert render.report.conditions == (("BackedUp", True, "LastRun", "fine", False),)


def test_what_is_unknown_is_left_out_and_named(cases):
    render = cases("wraps")
    assert "count" not in render.report.status
    assert awaited(render.report.awaits) == ["status.bucket.name of Plan shop/nightly"]
    (own,) = render.report.conditions
    assert (own.status, own.reason) == (None, "Waiting")
    assert "status.ok of Plan shop/nightly" in own.message


def test_the_status_follows_an_unhealthy_child_from_which_no_child_is_made(cases):
    render = cases("wraps", live=[plan(**DONE | {"ok": False} | NOT_READY)])
    assert named(render)["next"].unknown
    assert (render.report.status["count"], render.report.conditions[0].status) == (3, False)

    down = live("apps/v1", "Deployment", "web", spec={}, status={"readyReplicas": 0})
    render = cases("follows_unhealthy", live=[down])
    assert (render.exports, render.report.status["count"]) == ({"ready": 0}, 10)
    assert (list(named(render)), render.partial) == (["web"], True)


def test_a_callback_that_fails_only_on_an_unhealthy_child_fails_no_render(cases):
    starting = live("apps/v1", "Deployment", "web", spec={}, status={"replicas": 1})
    with capture_logs() as logs:
        render = cases("follows_unhealthy", live=[starting])
    assert list(named(render)) == ["web"]
    assert "count" not in render.report.status
    assert "the status is stale while a child is unhealthy" in logs[0]["text"]


@pytest.mark.parametrize(("form", "holds_prunes"), [("direct", False), ("applied", True)])
def test_an_output_that_serves_only_a_condition_keeps_nobody_waiting(cases, form, holds_prunes):
    render = cases("only_reports", form)
    assert (render.report.awaits, render.partial) == ((), holds_prunes)


def test_a_status_is_written_as_yaml_spells_it_and_without_secrets(cases):
    addresses = "[Address(host_name=Output.from_input('a')), Address(host_name='b', port=1)]"
    since = "datetime.fromisoformat('2030-01-31T00:00:00Z')"
    program = f"CaseStatus(host=Output.secret('hunter22'), since={since}, addresses={addresses})"
    assert cases("evaluate", program).report.status == {
        "host": "[secret]",
        "count": None,
        "since": "2030-01-31T00:00:00Z",
        "addresses": [{"hostName": "a", "port": 80}, {"hostName": "b", "port": 1}],
    }


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("'False'", (False, "NotDone", "")),
        ("Output.secret(True), message=Output.secret('hunter22')", (True, "Done", "[secret]")),
        ("None", (None, "Unknown", "")),
    ],
)
def test_a_condition_takes_the_usual_spellings(cases, arguments, told):
    (own,) = cases("evaluate", f"condition('Done', {arguments})").report.conditions
    assert (own.status, own.reason, own.message) == told


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("CaseStatus(hots=Output.from_input('a'))", "CaseStatus has no field hots"),
        ("condition('Ready', True)", "driftmend sets the condition Ready itself"),
        ("condition('backed up', True)", "must be a CamelCase word"),
        ("condition('Done', True), condition('Done', False)", "set twice"),
    ],
)
def test_a_mistake_in_the_program_is_named(cases, program, words):
    problem = only_problem(cases("evaluate", program))
    assert words in problem.message
    assert problem.origin.file.endswith("cases.py")


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("CaseStatus(count=Output.from_input('many'))", 'status.count is "many"; it must be an'),
        ("Address.model_construct(host_name='a', port=None)", "status.hostName is not a field"),
        ("condition('Done', 3)", "must be True, False or None"),
        ("condition('Done', True, reason='last run')", "must be one CamelCase word"),
    ],
)
def test_a_value_that_does_not_fit_is_named_and_holds_up_no_child(cases, program, words):
    render = cases("evaluate", f"ConfigMap('a') and {program}")
    (fault,) = render.report.faults
    assert words in fault.message
    assert (list(named(render)), any(render.report.status.values())) == (["a"], False)


def test_an_expired_job_does_not_answer_for_the_one_that_a_read_has_changed(cases):
    image = "ConfigMap.get('t', 'tuning').data['image']"
    spec = f"{{'ttl_seconds_after_finished': 0, 'template': {{'metadata': {{'name': {image}}}}}}}"
    program, memo = f"k8s.batch.v1.Job('j', spec={spec}).status.succeeded.apply(str)", StackMemo()

    def with_image(name, **more):
        tuning = live("v1", "ConfigMap", "tuning", data={"image": name})
        return cases("shows", program, readable=[tuning], memo=memo, **more)

    status = {"startedJobs": [job_hash(named(with_image("a"))["j"])]}
    assert shown(with_image("a", status=status)) == "1"
    assert shown(with_image("b", status=status)) is None


def test_a_job_that_its_ttl_removed_is_read_as_it_ended(cases):
    def job(image):
        spec = {"ttl_seconds_after_finished": 0, "template": {"spec": {"containers": [image]}}}
        return f"k8s.batch.v1.Job('j', spec={spec}).status.succeeded.apply(str)"

    first = cases("shows", job({"image": "a"}))
    assert shown(first) is None
    name = job_hash(named(first)["j"])
    ended = {"succeeded": 2, "conditions": [{"type": "Complete", "status": "True"}]}
    status = {"startedJobs": [name], "remembered": {"jobs": {name: {"status": ended}}}}
    assert shown(cases("shows", job({"image": "a"}), status=status)) == "2"
    assert shown(cases("shows", job({"image": "b"}), status=status)) is None
    assert shown(cases("shows", job({"image": "a"}), status={"startedJobs": [name]})) == "1"
    failed = {"startedJobs": [name], "failedJobs": [{"job": name, "reason": "R", "message": ""}]}
    assert shown(cases("shows", job({"image": "a"}), status=failed)) is None


def test_a_failure_logs_its_frames_without_the_secret(cases):
    with capture_logs() as logs:
        cases("evaluate", "Output.secret('hunter' + '22').apply(int)")
    (entry,) = (each for each in logs if each["event"] == "stack failed")
    assert entry["traceback"][-1] == "ValueError on a secret value, so its message is withheld"
    assert "hunter22" not in str(entry)
