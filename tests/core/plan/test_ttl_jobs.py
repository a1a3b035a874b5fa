from driftmend.core.plan.plan import Op
from driftmend.core.plan.ttl_jobs import job_fields
from driftmend.core.problems import Problem, Reason
from tests.support.pure import gitsync, plan, step, thing

FAILED = {"conditions": [{"type": "Failed", "status": "True", "reason": "Late", "message": "no"}]}


def migration(**status):
    return step(Op.SAME, thing("Job", "m", spec={"ttlSecondsAfterFinished": 5}, status=status))


def test_a_failure_is_kept_through_a_bad_commit_and_goes_with_a_new_run_or_with_its_job():
    stored = job_fields(plan(migration(**FAILED)))
    (receipt,) = stored["startedJobs"]
    assert stored["failedJobs"] == [{"job": receipt, "reason": "Late", "message": "no"}]

    owner, bad = gitsync(status=stored), (Problem(Reason.INVALID_MANIFEST, "bad"),)
    assert job_fields(plan(owner=owner, problems=bad)) == stored
    assert job_fields(plan(migration(), owner=owner, problems=bad)) == stored | {"failedJobs": None}
    assert job_fields(plan(owner=owner)) == {"startedJobs": None, "failedJobs": None}
