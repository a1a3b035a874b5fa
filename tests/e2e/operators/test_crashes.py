import json

from driftmend.core.objects.lease import lease_key
from tests.e2e.operators import database
from tests.e2e.operators.conftest import STACKS
from tests.support.access import SYSTEM, Objects, conditions
from tests.support.replica import Replica


def test_the_password_survives_a_kill_after_each_write(cluster, here, tmp_path):
    lease = Objects(cluster, SYSTEM).path("coordination.k8s.io/v1/Lease", lease_key().name)
    database.create(here)

    def is_done():
        ready = conditions(here.get(database.POSTGRES, "db")).get("Ready", {})
        return ready.get("status") == "True"

    with Replica(cluster, tmp_path, "-n", here.namespace, *STACKS) as replica:
        taken = replica.kill_after_each_write(is_done)
        assert len(replica.lives) > 8
    cluster.request("DELETE", lease)  # or the next daemon would wait for a dead one
    stored, copy = (json.loads(call.body)["data"] for call in taken if "/secrets/" in call.path)
    assert list(stored.values()) == [copy["PGPASSWORD"]]
    assert here.get("Secret", "db")["data"] == copy
