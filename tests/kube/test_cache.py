"""The cache and the watches that feed it."""

import asyncio

import pytest

from driftmend.core.objects.identity import Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.ownership import OWNER_LABEL, mark
from driftmend.kube.store import Store
from driftmend.kube.watch import Watch
from tests.support.manifests import crd, manifest
from tests.support.waiting import eventually

OWNER = Key("example.com", "Boss", "shop", "boss")


async def until(check):
    return await asyncio.to_thread(eventually, check)


class Widgets:
    """A kind of the test's own, so that the cache sees no other test's objects."""

    def __init__(self, here):
        self.here = here
        self.type = Type(f"{here.namespace}.example.com/v1", "Widget")
        self.kind = str(self.type)
        self.crd = ("CustomResourceDefinition", f"widgets.{here.namespace}.example.com")
        self.collection = f"/apis/{self.type.api_version}/widgets"
        here.create(crd(self.type.group_kind.group, "Widget"))
        for path in (f"/apis/{self.type.api_version}", self.collection):
            eventually(lambda path=path: here.cluster.request("GET", path)[0] == 200)

    def named(self, name, **spec):
        return manifest(*self.type, name, self.here.namespace, spec=spec)

    def key(self, name):
        return Key.of(self.named(name))


@pytest.fixture
def widgets(here):
    made = Widgets(here)
    yield made
    here.cluster.request("DELETE", here.path(*made.crd))


def test_a_watch_brings_each_change_even_in_a_line_over_a_mebibyte(connected, here, widgets):
    text = "🎉x" * 220_000

    async def work(kube):
        await kube.cache.track(widgets.type, whole=True)
        here.create(widgets.named("w", text=text))
        live = await until(lambda: kube.cache.get(widgets.key("w")))
        assert live.manifest["spec"]["text"] == text
        here.delete(widgets.kind, "w")
        await until(lambda: kube.cache.get(widgets.key("w")) is None)
        assert kube.cache.failures == []

    assert len(text.encode()) > 2**20
    connected(work, watch=True)


def test_an_expired_watch_lists_again_and_reports_what_vanished(connected, cluster, here, widgets):
    told = []

    def expire(version):
        # A changed CRD gets a new watch cache in the server, which knows nothing of the past.
        versions = here.get(*widgets.crd)["spec"]["versions"]
        versions[0]["schema"]["openAPIV3Schema"]["description"] = "Changed."
        here.patch(*widgets.crd, {"spec": {"versions": versions}})
        params = {"watch": "true", "resourceVersion": version, "timeoutSeconds": "1"}
        path = widgets.collection.replace("/widgets", "/namespaces/none/widgets")

        def is_gone():
            try:
                _, event = cluster.request("GET", path, params=params)
            except ValueError:  # an empty stream
                return False
            return event.get("object", {}).get("code") == 410

        eventually(is_gone)

    async def work(kube):
        store = Store(lambda old, new: told.append((old and old.key.name, new and new.key.name)))
        watch = Watch(kube.client, await kube.discovery.endpoint(widgets.type), store, Live)
        await watch.relist()
        told.clear()
        version = cluster.request("GET", widgets.collection)[1]["metadata"]["resourceVersion"]
        here.delete(widgets.kind, "gone")
        here.create(widgets.named("new"))
        expire(version)
        following = asyncio.create_task(watch.follow())
        await until(lambda: len(told) >= 2)
        here.create(widgets.named("later"))
        await until(lambda: len(told) >= 3)
        assert not following.done()
        assert watch.failure is None

    here.create(widgets.named("gone"))
    here.create(widgets.named("same"))
    connected(work)
    assert told == [("gone", None), (None, "new"), (None, "later")]


def test_a_child_without_its_label_is_still_a_child_but_a_successor_is_not(
    connected, here, widgets
):
    async def work(kube):
        endpoint = await kube.discovery.endpoint(widgets.type)
        for name in ("stripped", "remade"):
            mark(child := widgets.named(name), OWNER, None)
            await kube.client.apply(endpoint, child)
        here.create(widgets.named("unrelated"))
        await kube.cache.track(widgets.type)
        assert len(kube.cache.all(widgets.type.group_kind)) == 2

        here.patch(widgets.kind, "stripped", {"metadata": {"labels": {OWNER_LABEL: None}}})
        here.delete(widgets.kind, "remade")
        here.create(widgets.named("remade"))
        await until(lambda: not kube.cache.all(widgets.type.group_kind))
        return list(await kube.cache.children_of(OWNER, None))

    assert connected(work, watch=True) == [widgets.key("stripped")]


def test_a_watch_behind_our_own_writes_never_turns_the_cache_back(connected, here, widgets):
    seen = []

    async def work(kube):
        await kube.cache.track(widgets.type, whole=True)
        kube.cache.listeners.append(lambda _, new: seen.append(new.manifest["spec"]["n"]))
        here.create(widgets.named("w", n=0))
        # These block the event loop, so the watch has read none of them when the last is learnt.
        answers = [here.patch(widgets.kind, "w", {"spec": {"n": n}}) for n in (1, 2, 3)]
        kube.cache.learn(answers[-1])
        here.patch(widgets.kind, "w", {"spec": {"n": 4}})
        await until(lambda: 4 in seen)

    connected(work, watch=True)
    assert seen == [3, 4]


@pytest.mark.parametrize("watch", [True, False])
def test_a_kind_that_is_removed_has_no_objects(connected, here, widgets, watch):
    async def work(kube):
        await kube.cache.track(widgets.type, whole=True)
        assert kube.cache.get(widgets.key("w"))
        here.delete(*widgets.crd)
        await until(lambda: here.cluster.request("GET", widgets.collection)[0] == 404)
        await kube.cache.refresh()
        await until(lambda: kube.cache.get(widgets.key("w")) is None)
        assert kube.cache.failures == []

    here.create(widgets.named("w"))
    connected(work, watch=watch)
