"""No error ends a watch, or keeps it from serving the other objects."""

import asyncio
import gc
import json
import socket
import time
from contextlib import suppress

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
from tests.support.proxy import Proxy, refuse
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


def test_a_watch_is_opened_at_most_twelve_times_an_hour(following, proxy):
    following(lambda watch, store: until(proxy.watched))
    (opened,) = (call for call in proxy.calls if call.is_watch)
    assert 3600 / int(opened.query["timeoutSeconds"]) <= 12


@pytest.mark.parametrize("fate", ["half-open", "cut"])
def test_a_quiet_stream_that_dies_is_resumed_with_no_failure_and_no_list(
    following, here, proxy, monkeypatch, fate
):
    monkeypatch.setattr("driftmend.kube.watch._SILENCE", 1)
    monkeypatch.setattr("driftmend.kube.watch._IDLE", 0)

    async def work(watch, store):
        await until(lambda: "before" in names(store))
        here.create(configmap("heard"))
        await until(lambda: "heard" in names(store))
        await until(lambda: proxy.spoil_watches(fate, {"configmaps"}))
        here.create(configmap("meanwhile"))
        await until(lambda: "meanwhile" in names(store))

    here.create(configmap("before"))
    assert [entry for entry in following(work) if entry["log_level"] != "debug"] == []
    limits = [call.query.get("limit") for call in proxy.calls]
    assert (limits[:4], limits.count("500")) == (["500", None, "1", None], 1)


def test_a_quiet_stream_that_cannot_be_resumed_is_a_failure(following, proxy, monkeypatch):
    monkeypatch.setattr("driftmend.kube.watch._SILENCE", 1)
    monkeypatch.setattr("driftmend.kube.watch._IDLE", 0)

    async def work(watch, store):
        await until(lambda: proxy.spoil_watches("half-open", {"configmaps"}))
        proxy.on(lambda call: True, refuse(500), times=float("inf"))
        await until(lambda: "made-up 500" in str(watch.failure))

    following(work)


def test_an_event_shows_the_liveness_probe_that_a_long_stream_is_alive(following, here, proxy):
    async def work(watch, store):
        await until(proxy.watched)
        opened = time.monotonic()
        here.create(configmap("news"))
        await until(lambda: "news" in names(store))
        assert watch.stirred_at > opened

    following(work)


@pytest.mark.skipif(not hasattr(socket, "TCP_KEEPIDLE"), reason="it has another name on macOS")
def test_the_kernel_probes_a_quiet_connection(following, proxy):
    found, options = [], (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT)

    async def work(watch, store):
        await until(proxy.watched)
        for each in (each for each in gc.get_objects() if type(each) is socket.socket):
            with suppress(OSError):  # closed, or listening
                if each.getpeername() == ("127.0.0.1", int(proxy.url.rpartition(":")[2])):
                    idle, pause, count = (each.getsockopt(socket.IPPROTO_TCP, o) for o in options)
                    is_on = each.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
                    found.append(is_on and idle + pause * count)

    following(work)
    assert set(found) == {30}


@pytest.mark.parametrize(
    ("heard", "resumed"),
    [
        ("BOOKMARK:7 BOOKMARK:8", "8"),
        ("BOOKMARK:7 BOOKMARK:8 BOOKMARK:8", "7"),
        ("BOOKMARK:7 ADDED:8 BOOKMARK:8", "8"),
    ],
)
def test_a_quiet_kind_is_resumed_from_before_its_last_bookmark(following, proxy, heard, resumed):
    """The server sends no bookmark of the version at which a stream began."""
    lines = b""
    for what, version in (each.split(":") for each in heard.split()):
        subject = configmap("c")
        subject["metadata"] |= {"uid": "1", "resourceVersion": version}
        lines += json.dumps({"type": what, "object": subject}).encode() + b"\n"
    proxy.on(lambda call: call.is_watch, answer(lines))
    following(lambda watch, store: until(lambda: len(proxy.calls) > 2))
    assert proxy.calls[2].query["resourceVersion"] == resumed
