"""The task that asks a namespace's pods."""

import asyncio
import math

from driftmend.controller.clock import Clock
from driftmend.controller.tasks import Background
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Plan
from driftmend.reconcile.pods import PodChecks
from tests.support.manifests import deployment, memcached


def test_it_ends_with_the_last_unready_workload_and_not_at_its_next_list():
    async def scenario():
        live = Live(deployment("web") | {"status": {"replicas": 1}})
        plan = Plan(Owner.of(memcached("web")), children={live.key: live})
        pods = PodChecks(None, Clock(), Background(), print, lambda: True, repeats=True)
        checks = pods.of(plan, {})
        checks[live.key].due = math.inf
        (task,) = pods.tasks
        await asyncio.sleep(0.01)
        assert asyncio.all_tasks() == {asyncio.current_task(), task}
        checks.clear()
        await asyncio.wait_for(task, 20)
        assert pods.tasks == []

    asyncio.run(scenario())
