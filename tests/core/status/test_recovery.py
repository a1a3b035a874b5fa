from datetime import UTC, datetime

from driftmend.core.objects.health import HEALTHY, Failure, Health
from driftmend.core.objects.identity import Key
from driftmend.core.status.conditions import Findings
from driftmend.core.status.status import desired_status
from driftmend.runtime.notify import news
from tests.support.pure import gitsync

WEB = Key("apps", "Deployment", "shop", "web")
FAILING, ROLLING = Health(failure=Failure("OOMKilled", "out")), Health(waiting="rolling")


def events(*healths):
    owner, told = gitsync(), []
    for health in healths:
        status = desired_status(owner, Findings(health={WEB: health}), {}, datetime.now(UTC), None)
        before, owner = owner, gitsync(status=status)
        told.append((news(before, owner) or {}).get("event"))
    return told


def test_a_fix_that_fails_too_is_no_recovery():
    told = events(FAILING, ROLLING, FAILING, ROLLING, ROLLING, HEALTHY)
    assert told == ["degraded", None, None, None, None, "recovered"]


def test_a_rollout_that_never_failed_is_no_recovery():
    assert events(ROLLING, HEALTHY, ROLLING, HEALTHY) == [None] * 4
