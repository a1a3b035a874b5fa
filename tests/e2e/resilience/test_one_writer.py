"""Two daemons, and `sync` beside them."""

import signal
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from tests.support.access import SYSTEM
from tests.support.gauges import deploy, metric, trigger, value_of, writes_to
from tests.support.manifests import configmap, memcached, secret
from tests.support.product import Driftmend
from tests.support.proxy import hold, refuse
from tests.support.replica import Replica
from tests.support.waiting import eventually

SECONDS = 3
FLAGS = ("--schedule=@every 24h", f"--lease-duration={SECONDS}s", "--webhook-listen=127.0.0.1:0")
ALWAYS = float("inf")


@pytest.fixture(scope="module")
def replicas(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicas")
    with Replica(cluster, folder, *FLAGS) as one, Replica(cluster, folder, *FLAGS) as other:
        yield one, other
    for replica in (one, other):
        assert not [life.text for life in replica.lives if "Traceback" in life.text]


@pytest.fixture
def pair(replicas, here):
    """The leader and the standby."""
    for replica in replicas:
        replica.proxy.rules.clear()
        if not replica.is_running:
            replica.start(until=None)
    eventually(lambda: all(each.daemon.get("/readyz")[0] == 200 for each in replicas))
    eventually(lambda: sum(map(leads, replicas)) == 1)
    yield sorted(replicas, key=leads, reverse=True)
    for replica in replicas:
        replica.proxy.rules.clear()
        replica.daemon.process.send_signal(signal.SIGCONT)


def leads(replica):
    return metric(replica, "leader") == 1


def lease_of(cluster):
    return cluster.get("coordination.k8s.io/v1", "leases", "driftmend", SYSTEM)["spec"]


def has_renewed(lease):
    return lease.get("holderIdentity") and lease["renewTime"] != lease["acquireTime"]


def hand_over(leader, new_owner):
    """The leader is cut off from the Lease alone, so nothing but its own check stops its writes."""
    new_owner.proxy.rules = [rule for rule in new_owner.proxy.rules if rule.times != ALWAYS]
    leader.proxy.on(lambda call: call.is_lease, refuse(503), times=ALWAYS)
    eventually(lambda: leads(new_owner))
    assert not leads(leader)


def writers(log):
    return {write.user for write in log.writes}


def test_only_the_leader_writes_and_a_webhook_to_the_standby_reaches_it(cluster, pair, sync, here):
    leader, standby = pair
    sync.system.create(secret(sync.name, token="hook"))
    with cluster.audit() as log:
        files = {"a.yaml": [configmap("c"), memcached("carts")]}
        deploy(sync, files, webhook={"secretRef": {"name": sync.name}})
        sync.until()
    assert writers(log) == {leader.user}
    assert metric(standby, "owners") == 0

    sync.repo.commit({"b.yaml": configmap("pushed")})
    address = standby.daemon.wait_for("accepting webhooks")["address"]
    push = urllib.request.Request(
        f"{address}/hooks/{SYSTEM}/{sync.name}", b"{}", {"X-Gitlab-Token": "hook"}
    )
    with cluster.audit() as log:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(push) as answer:
            assert answer.status == 202
        sync.until()
    assert here.find("ConfigMap", "pushed")
    by_standby = [(w.resource, w.subresource) for w in log.writes if w.user == standby.user]
    assert by_standby == [("gitsyncs", "")]


def test_sync_beside_a_leader_only_triggers_and_waits(cluster, pair, sync, here, tmp_path):
    command = Driftmend(cluster.daemon_kubeconfig, tmp_path)
    deploy(sync, {"c.yaml": configmap("c")})
    with cluster.audit() as log:
        sync.repo.commit({"c.yaml": configmap("c", key="new"), "m.yaml": memcached("carts")})
        said = command("sync", "--wait", "1m").stdout
        assert value_of(here, "c") == "new"
        assert "2 of 2 owners Ready" in said

        sync.repo.commit({"m.yaml": memcached("carts", size=5)})
        assert "spec.size is 5" in command("sync", code=1).errors[0]
    own = [w for w in (*log.writes, *log.lease_writes) if w.user == "driftmend"]
    assert [(w.resource, w.subresource) for w in own] == [("gitsyncs", "")] * 2


def test_a_leader_that_is_cut_off_starts_no_write_and_never_goes_back(cluster, pair, sync, here):
    first, second = pair
    deploy(sync, {"c.yaml": configmap("c", key="old")})
    hand_over(first, second)
    with cluster.audit() as log:
        newer = deploy(sync, {"c.yaml": configmap("c", key="new")})
    assert writers(log) == {second.user}

    hand_over(second, first)
    here.delete("ConfigMap", "c")
    assert eventually(lambda: value_of(here, "c")) == "new"
    assert sync.status["enforcedRevision"] == newer


def test_a_reconcile_that_slept_through_anothers_term_writes_no_more(pair, sync, here):
    first, second = pair
    deploy(sync, {"c.yaml": configmap("c", key="oldest")})
    woken = threading.Event()
    asleep = first.proxy.on(writes_to("configmaps"), hold(woken, refuse(429, retry_after=0)))
    sync.repo.commit({"c.yaml": configmap("c", key="stale")})
    trigger(sync)
    eventually(lambda: asleep.hits)
    # The status that it wrote before it slept tells what a rollback from "stale" would change.
    earlier = [c for c in first.proxy.calls if c.path.endswith("/status")]
    hand_over(first, second)
    newest = deploy(sync, {"c.yaml": configmap("c", key="newest")})

    terms = len(first.daemon.log("serving"))
    hand_over(second, first)
    woken.set()
    first.daemon.wait_for("serving", terms + 1)
    done = [c for c in first.proxy.calls if c.is_write and c.code and c not in earlier]
    assert not [c for c in done if b"stale" in c.body]
    assert (value_of(here, "c"), sync.status["enforcedRevision"]) == ("newest", newest)


def test_a_leader_that_wakes_past_its_deadline_starts_no_write(cluster, pair, sync, here):
    leader, standby = pair
    deploy(sync, {"c.yaml": configmap("c")})
    sync.until()
    pauses = len(leader.daemon.log("standing by"))
    standby.proxy.on(lambda call: call.is_write, refuse(503), times=ALWAYS)  # so the work stays
    leader.daemon.process.send_signal(signal.SIGSTOP)
    here.delete("ConfigMap", "c")
    eventually(lambda: leads(standby))
    with cluster.audit() as log:
        leader.daemon.process.send_signal(signal.SIGCONT)
        leader.daemon.wait_for("standing by", pauses + 1)
        renewals = sum(call.is_lease for call in leader.proxy.calls)
        eventually(lambda: sum(call.is_lease for call in leader.proxy.calls) > renewals + 3)
    assert log.writes == []
    assert leads(standby)


def test_after_a_kill_the_standby_takes_over_when_the_lease_runs_out(cluster, pair, sync, here):
    leader, standby = pair
    deploy(sync, {"c.yaml": configmap("c")})
    leader.daemon.kill()
    here.delete("ConfigMap", "c")
    last = lease_of(cluster)
    eventually(lambda: value_of(here, "c"))
    taken = lease_of(cluster)
    gap = datetime.fromisoformat(taken["acquireTime"]) - datetime.fromisoformat(last["renewTime"])
    assert SECONDS <= gap.total_seconds() < 1.5 * SECONDS
    assert taken["leaseTransitions"] == last["leaseTransitions"] + 1
    assert leads(standby)


def test_sync_does_the_work_itself_when_the_last_daemon_dies(
    cluster, replicas, sync, here, tmp_path
):
    daemon, other = sorted(replicas, key=lambda each: not each.is_running)
    if other.is_running:
        other.stop()
    if not daemon.is_running:
        daemon.start()
    deploy(sync, {"c.yaml": configmap("c")})
    sync.until()
    sync.repo.commit({"c.yaml": configmap("c", key="new")})
    daemon.proxy.on(lambda call: call.is_write, refuse(503), times=ALWAYS)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(Driftmend(cluster.daemon_kubeconfig, tmp_path), "sync", "--wait", "1m")
        eventually(lambda: "driftmend.dev/trigger" in sync.live["metadata"].get("annotations", ()))
        daemon.kill()
        assert "1 updated" in run.result().stdout
    assert value_of(here, "c") == "new"


def test_sigterm_finishes_a_write_in_flight_and_then_releases_the_lease(cluster, pair, sync, here):
    leader, standby = pair
    standby.stop()
    with leader.proxy.stalled(writes_to("configmaps")) as in_flight:
        revision = sync.repo.commit({"c.yaml": configmap("c")})
        sync.create()
        eventually(lambda: in_flight.hits)
        leader.daemon.process.terminate()
        leader.daemon.wait_for("stopping")
        before = lease_of(cluster)
        eventually(lambda: lease_of(cluster)["renewTime"] != before["renewTime"])
        assert lease_of(cluster)["holderIdentity"] == before["holderIdentity"] != ""

    assert leader.daemon.process.wait(60) == 0
    assert (value_of(here, "c"), sync.status["revision"]) == ("value", revision)
    assert not lease_of(cluster).get("holderIdentity")


def test_two_syncs_at_once_both_succeed_and_one_writes(cluster, replicas, sync, here):
    for replica in replicas:
        replica.proxy.rules.clear()
        if replica.is_running:
            replica.stop()
    sync.repo.commit({"c.yaml": [configmap(f"c{number}") for number in range(3)]})
    sync.create()
    # Both find the Lease free and reach for it. The winner is slow.
    go, finish = threading.Event(), threading.Event()
    claims = [
        each.proxy.on(lambda call: call.is_lease and call.method != "GET", hold(go))
        for each in replicas
    ]
    for each in replicas:
        each.proxy.on(writes_to("configmaps"), hold(finish))
    with cluster.audit() as log, ThreadPoolExecutor() as pool:
        runs = [pool.submit(each.command, "sync") for each in replicas]
        try:
            eventually(lambda: all(claim.hits for claim in claims))
            go.set()
            eventually(lambda: has_renewed(lease_of(cluster)))
        finally:
            go.set()
            finish.set()
        for run in runs:
            run.result()
    assert len(writers(log)) == 1
    assert here.names("ConfigMap") == {"c0", "c1", "c2"}
