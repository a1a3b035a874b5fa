"""/healthz fails for what a restart fixes, and /readyz for what it does not."""

import asyncio
import time
from contextlib import asynccontextmanager

from aiohttp.test_utils import TestClient, TestServer

from driftmend.core.cron import parse_schedule
from driftmend.core.objects.identity import GITSYNC
from driftmend.kube.config import Target
from driftmend.runtime.daemon import open_daemon
from driftmend.runtime.settings import Settings
from driftmend.web.server import probes
from tests.support.gauges import writes_to
from tests.support.manifests import configmap, manifest, memcached
from tests.support.proxy import refuse
from tests.support.replica import Replica
from tests.support.waiting import eventually

MINUTE = 60


def test_a_daemon_that_starts_in_an_outage_waits_unready_and_then_serves(
    cluster, sync, here, tmp_path
):
    sync.repo.commit({"c.yaml": configmap("c")})
    flags = ("--repo", sync.repo.url, "--name", sync.name, "--default-namespace", here.namespace)
    with Replica(cluster, tmp_path, *flags) as replica:
        replica.proxy.go_down()
        daemon = replica.start(until="listening").daemon
        eventually(lambda: "cannot reach the cluster" in daemon.get("/readyz")[1])
        assert (daemon.get("/readyz")[0], daemon.get("/healthz")[0]) == (503, 200)

        # A server that is just coming up still fails a few requests.
        replica.proxy.on(lambda call: call.path.endswith("/modules"), refuse(503))
        replica.proxy.on(lambda call: call.is_lease, refuse(500))
        replica.proxy.come_up()
        sync.until()
        eventually(lambda: daemon.get("/readyz") == (200, "ok\n"))


def test_a_kind_that_the_server_stops_listing_fails_only_its_owners(cluster, sync, here, tmp_path):
    account = manifest("v1", "ServiceAccount", "robot", None)
    with Replica(cluster, tmp_path, "--no-watch", "--schedule", "@every 300ms") as replica:
        daemon = replica.start().daemon
        sync.push({"a.yaml": account, "c.yaml": configmap("c")})
        replica.proxy.on(lambda call: "/serviceaccounts" in call.path, refuse(403), times=999)
        sync.until("Synced", "False", "ApplyFailed")  # until it knows, a prune would be right
        assert "cannot list" in sync.push_failing({"c.yaml": None}, "ApplyFailed")
        here.create(memcached("carts"))
        here.until("Memcached", "carts")
        assert daemon.get("/readyz")[0] == 200
        assert here.find("ConfigMap", "c")

        replica.proxy.rules.clear()
        sync.until()
        assert not here.find("ConfigMap", "c")


@asynccontextmanager
async def serving(replica, folder):
    settings = Settings(Target(replica.kubeconfig), parse_schedule("@every 24h"), folder)
    async with open_daemon(settings, lambda owner, step: None) as daemon:
        stop = asyncio.Event()
        work = asyncio.create_task(daemon.serve(stop.wait()))
        try:
            await soon(lambda: not daemon.readiness_errors())
            yield daemon
        finally:
            stop.set()
            await work


async def soon(check):
    return await asyncio.to_thread(eventually, check)


def test_a_stuck_reconcile_a_dead_watch_and_a_dead_scheduler_fail_healthz(cluster, here, tmp_path):
    async def scenario(replica):
        proxy = replica.proxy
        async with (
            serving(replica, tmp_path / "git") as daemon,
            TestClient(TestServer(probes(daemon), host="127.0.0.1")) as client,
        ):

            def ailing(word, at):
                return [ailment for ailment in daemon.liveness_errors(at) if word in ailment]

            with proxy.stalled(writes_to("deployments")) as stuck:
                here.create(memcached("carts"))
                await soon(lambda: stuck.hits)
                assert ailing("stuck", time.monotonic() + 20 * MINUTE) == []
                assert ailing("stuck", time.monotonic() + 31 * MINUTE) == [
                    f"the reconcile of Memcached {here.namespace}/carts is stuck"
                ]
            await soon(lambda: not ailing("stuck", time.monotonic() + 31 * MINUTE))

            daemon.cluster.cache._tracked[GITSYNC.group_kind].task.cancel()
            await soon(lambda: "gitsyncs" not in proxy.watched())
            died = time.monotonic()
            proxy.go_down()  # The other watches fail, which is a sign of life.
            await soon(lambda: len(ailing("watch", died + 5 * MINUTE)) == 1)
            assert "GitSync" in ailing("watch", died + 5 * MINUTE)[0]
            assert (await client.get("/healthz")).status == 200
            proxy.come_up()

            assert ailing("scheduler", time.monotonic() + MINUTE) == []
            assert ailing("scheduler", time.monotonic() + 3 * MINUTE)
            daemon.runtime.scheduler._scheduler.shutdown(wait=False)
            await soon(lambda: daemon.liveness_errors(time.monotonic()))
            answer = await client.get("/healthz")
            assert (answer.status, await answer.text()) == (503, "the scheduler is dead\n")

    with Replica(cluster, tmp_path) as replica:
        asyncio.run(scenario(replica))
