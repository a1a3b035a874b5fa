"""A Lease on a real server, whose holder or reader has a wrong clock."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from driftmend.control import leaders
from driftmend.control.daemon import is_served
from driftmend.controller import leader
from driftmend.core.objects.lease import Leader, held_by, lease_key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.shard import SHARD
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target
from driftmend.view.reader import Reader
from tests.support import manifests as m
from tests.support.waiting import eventually

SKEWS = pytest.mark.parametrize("minutes", [-100_000, -3, 3, 100_000])


def hold(cluster, key, minutes, seconds):
    daemon = Leader("other", True, timedelta(seconds=seconds))
    now = datetime.now(UTC) + timedelta(minutes=minutes)
    cluster.create("leases", held_by(None, key, daemon, now), key.namespace)


def connected(cluster, work):
    async def session():
        async with open_cluster(Target(cluster.daemon_kubeconfig), None) as kube:
            return await work(kube)

    return asyncio.run(session())


def set_clock(monkeypatch, minutes):
    class Skewed(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(minutes=minutes)

    monkeypatch.setattr(leaders, "datetime", Skewed)


@SKEWS
def test_a_lease_is_taken_only_once_it_was_seen_unchanged_for_its_duration(
    cluster, namespace, monkeypatch, minutes
):
    key, watched = lease_key(namespace), [1000.0]
    monkeypatch.setattr(leader, "_clock", lambda: watched[0])
    hold(cluster, key, minutes, 600)

    async def compete(kube):
        lease, taken = leader.Lease(kube.client, key, timedelta(minutes=1), is_daemon=True), []
        for seconds in (0, 599, 1):
            watched[0] += seconds
            taken.append(await lease.claim())
        return taken

    assert connected(cluster, compete) == [False, False, True]


@SKEWS
@pytest.mark.parametrize("whose", ["daemon", "command"])
def test_commands_see_a_live_daemon(cluster, namespace, monkeypatch, minutes, whose):
    hold(cluster, lease_key(namespace, namespace), minutes * (whose == "daemon"), 100)
    set_clock(monkeypatch, minutes * (whose == "command"))
    assert connected(cluster, lambda kube: is_served(kube.client, owner_in(namespace)))
    assert connected(cluster, lambda kube: Reader(kube).has_daemon(namespace))


def test_commands_see_that_a_daemon_whose_clock_was_ahead_has_died(cluster, namespace, monkeypatch):
    hold(cluster, lease_key(namespace, namespace), 100_000, 1)

    def is_gone():
        return connected(cluster, lambda kube: is_served(kube.client, owner_in(namespace))) is False

    eventually(is_gone)
    set_clock(monkeypatch, -3)
    assert is_gone()


def owner_in(namespace):
    """In a shard of its own, which no other test's daemon serves."""
    owner = m.module("web", namespace)
    owner["metadata"]["labels"] = {SHARD: namespace}
    return Owner.of(owner)
