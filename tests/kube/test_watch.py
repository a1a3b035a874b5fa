"""No error ends a watch, or keeps it from serving the other objects."""

import asyncio
import json

import pytest
from aiohttp import web
from structlog.testing import capture_logs

from driftmend.core.objects.identity import Key, Type
from driftmend.core.objects.live import Live
from driftmend.kube.config import Target
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError
from driftmend.kube.store import Store
from driftmend.kube.watch import Watch
from tests.support.manifests import configmap
from tests.support.network import edited_kubeconfig
from tests.support.proxy import Proxy
from tests.support.waiting import eventually

CONFIG_MAPS = Endpoint(Type("v1", "ConfigMap"), "configmaps")


async def until(check):
    return await asyncio.to_thread(eventually, check)


def names(store):
    return {key.name for key in list(store.objects)}


def crashes(logs):
    return [entry for entry in logs if entry["log_level"] == "error" and entry["exc_info"]]


@pytest.fixture
def proxy(cluster):
    with Proxy(cluster.sandbox) as running:
        yield running


@pytest.fixture
def following(connected, cluster, here, proxy, tmp_path):
    """Runs `await work(watch, store)` while a watch follows the ConfigMaps `here`."""
    config = edited_kubeconfig(cluster.kubeconfig, tmp_path / "config", server=proxy.url)

    def run(work, pack=Live, listener=lambda old, new: None):
        async def session(kube):
            store = Store(listener)
            watch = Watch(kube.client, CONFIG_MAPS, store, pack, namespace=here.namespace)
            task = asyncio.create_task(watch.follow())
            await work(watch, store)
            assert not task.done()

        with capture_logs() as logs:
            connected(session, Target(config))
        return logs

    return run


def answer(body):
    async def action(call, forward):
        return web.Response(body=body)

    return action


@pytest.mark.parametrize("line", [b"<html>", b"[]", b'{"type":"ADDED","object":{}}'])
def test_an_event_that_makes_no_sense_is_a_failure_until_the_watch_has_caught_up(
    following, here, proxy, line
):
    garbled = proxy.on(lambda call: call.is_watch, answer(line + b"\n"), times=float("inf"))

    async def work(watch, store):
        await until(lambda: "internal error in the watch of ConfigMap" in str(watch.failure))
        here.create(configmap("meanwhile"))
        proxy.rules.remove(garbled)
        await until(lambda: "meanwhile" in names(store) and watch.failure is None)

    assert crashes(following(work))


def test_an_object_that_cannot_be_packed_hides_no_other(following, here):
    def pack(manifest):
        if manifest["metadata"]["name"].endswith("bad"):
            raise ZeroDivisionError
        return Live(manifest)

    async def work(watch, store):
        await until(lambda: "good" in names(store))
        for name in ("later-bad", "later-good"):
            here.create(configmap(name))
        await until(lambda: "later-good" in names(store))
        assert "ZeroDivisionError" in str(watch.failure)
        for name in ("bad", "later-bad"):
            here.delete("ConfigMap", name)
        await until(lambda: watch.failure is None)

    for name in ("bad", "good"):
        here.create(configmap(name))
    assert crashes(following(work, pack))


def test_a_sink_that_raises_still_gets_the_other_objects(following, here):
    def listener(old, new):
        if new.key.name == "bad":
            raise ZeroDivisionError

    async def work(watch, store):
        await until(lambda: "good" in names(store) and watch.failure is None)

    for name in ("bad", "good"):
        here.create(configmap(name))
    assert len(crashes(following(work, listener=listener))) == 1


def test_a_listener_that_raises_keeps_nothing_from_the_others(connected, here):
    told = []

    def broken(old, new):
        if new and new.key.namespace == here.namespace and new.key.name.endswith("bad"):
            raise ZeroDivisionError

    async def work(kube):
        def listen(old, new):
            if new and new.key.namespace == here.namespace and "kube" not in new.key.name:
                told.append((new.key.name, "ZeroDivisionError" in str(kube.cache.failures)))

        kube.cache.listeners += [broken, listen]
        await kube.cache.track(CONFIG_MAPS.type, whole=True)
        for name in ("later-bad", "later-good"):
            here.create(configmap(name))
        await until(lambda: len(told) == 4)
        assert kube.cache.get(Key("", "ConfigMap", here.namespace, "later-bad"))

    for name in ("bad", "good"):
        here.create(configmap(name))
    with capture_logs() as logs:
        connected(work, watch=True)
    assert told == [("bad", False), ("good", False), ("later-bad", True), ("later-good", False)]
    assert len(crashes(logs)) == 2


def test_a_version_that_the_server_has_not_reached_brings_a_new_list(
    following, cluster, here, proxy
):
    params = {"resourceVersion": str(10**12), "resourceVersionMatch": "NotOlderThan"}
    code, refusal = cluster.request("GET", here.path("ConfigMap"), params=params)
    assert not ApiError(code, {"message": refusal["message"]}).is_version_too_large
    event = {"type": "ERROR", "object": refusal | {"message": "in other words"}}
    proxy.on(lambda call: call.is_watch, answer(json.dumps(event).encode() + b"\n"))

    async def work(watch, store):
        await until(proxy.watched)

    assert following(work) == []
    assert [call.query.get("limit") for call in proxy.calls] == ["500", None, "500", None]
