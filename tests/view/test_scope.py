"""An owner reaches as far as the owners below it."""

from datetime import UTC, datetime

import pytest

from driftmend.core.objects.health import Failure, Health
from driftmend.core.objects.identity import CHART, Key, Type
from driftmend.core.objects.owner import Owner
from driftmend.core.status.conditions import Findings
from driftmend.core.status.status import desired_status
from driftmend.kube.endpoint import Endpoint
from driftmend.view.definitions import Definition, far_reaching
from driftmend.view.scope import confined, is_shared
from tests.support.pure import thing

SITE, SHOP, CACHE = (Type("example.com/v1", kind) for kind in ("Site", "Shop", "Cache"))
MAKES = {SHOP: SITE, SITE: CHART, CACHE: Type("apps/v1", "Deployment")}
KINDS = far_reaching(
    {kind.group_kind: Definition(Endpoint(kind, "all"), [made]) for kind, made in MAKES.items()}
)


@pytest.mark.parametrize("kind", [CHART, SITE, SHOP, CACHE])
def test_what_a_child_says_is_dropped_if_it_may_lead_elsewhere(kind):
    owner, child = Owner.of(thing("GitSync", "own")), Key(*kind.group_kind, "shop", "web")
    findings = Findings(health={child: Health(failure=Failure("Failed", "relayed"))})
    status = desired_status(owner, findings, {}, datetime(2026, 1, 1, tzinfo=UTC), None)
    owner = Owner.of(owner.manifest | {"status": status})
    assert is_shared(owner, "shop", KINDS) == (kind != CACHE)
    assert not is_shared(owner, "shop", KINDS, {child})
    assert ("relayed" in str(confined(owner, "shop", KINDS).status)) == (kind == CACHE)
