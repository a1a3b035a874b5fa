import json
import math
import threading

from driftmend.core.objects.lease import lease_key
from tests.e2e.operators import database
from tests.e2e.operators.conftest import STACKS
from tests.support.access import SYSTEM, Objects, conditions
from tests.support.proxy import hold
from tests.support.replica import Replica
from tests.support.waiting import eventually


def test_the_password_survives_a_kill_after_each_write(cluster, here, tmp_path):
    lease = Objects(cluster, SYSTEM).path("coordination.k8s.io/v1/Lease", lease_key().name)
    database.create(here)

    def is_done():
        ready = conditions(here.get(database.POSTGRES, "db")).get("Ready", {})
        return ready.get("status") == "True"

    with Replica(cluster, tmp_path, "-n", here.namespace, *STACKS) as replica:

        async def and_die(_, forward):
            await forward()
            replica.kill()
            raise ConnectionAbortedError

        def is_step(call):
            return call.is_write and "/events" not in call.path

        while not is_done():
            assert len(replica.lives) < 40
            cluster.request("DELETE", lease)
            replica.proxy.rules.clear()
            replica.proxy.on(is_step, and_die)
            replica.proxy.on(is_step, hold(threading.Event()), times=math.inf)  # sent beside it
            replica.start(until=None)
            eventually(lambda: not replica.is_running or is_done())
        assert len(replica.lives) > 8
        taken = [call for call in replica.proxy.calls if call.is_write and call.code in (200, 201)]
    cluster.request("DELETE", lease)
    stored, copy = (json.loads(call.body)["data"] for call in taken if "/secrets/" in call.path)
    assert list(stored.values()) == [copy["PGPASSWORD"]]
    assert here.get("Secret", "db")["data"] == copy
