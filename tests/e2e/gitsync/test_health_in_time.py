"""Health that changes with time alone, while nothing happens in the cluster."""

from tests.support.access import conditions
from tests.support.controlling import NEVER, sibling
from tests.support.operated import bucket, bucket_crd, report, stated, until_message


def test_the_deadline_and_the_time_for_a_first_status_end_by_themselves_after_a_restart(
    driftmend, sync, here
):
    quiet = sibling(sync, "quiet")
    sync.repo.commit({"a/all.yaml": [bucket_crd(), bucket("bad")], "b/all.yaml": bucket("quiet")})
    sync.create(path="a", schedule=NEVER, progressDeadline="1h")
    with driftmend.running("--schedule", NEVER):
        sync.until("Synced")
        quiet.create(path="b", schedule=NEVER, defaultNamespace=sync.name)
        quiet.until("Synced")
        assert conditions(quiet.live)["Ready"]["status"] == "False"
        report(here, "bad", stated("Ready", "False", "Denied", "no access"))
        until_message(sync, "Denied: no access")
        (problem,) = sync.status["problems"]
        assert conditions(sync.live)["Degraded"]["status"] == "False"

    sync.configure(progressDeadline="10s")
    with driftmend.running("--schedule", NEVER):
        assert "no access" in sync.until("Degraded", "True", "Denied")["message"]
        assert sync.status["problems"] == [problem]
        assert "since" in problem
        quiet.until()
