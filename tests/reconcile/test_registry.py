"""Whose state is whose, when an owner is deleted and recreated under its name."""

import asyncio

from driftmend.core.objects.live import Live
from driftmend.kube.cache import Cache
from driftmend.reconcile.registry import Registry
from tests.reconcile.test_new_kind import NotebookKind, notebook


class TidyKind(NotebookKind):
    def __init__(self):
        self.cleaned = []

    async def clean_up(self, key, state):
        self.cleaned.append(state.uid)


def made(uid):
    owner = notebook("n")
    owner["metadata"] |= {"namespace": "shop", "uid": uid, "resourceVersion": "1"}
    return Live(owner)


def test_a_successor_starts_anew_and_a_late_task_of_its_predecessor_cannot_evict_it():
    registry, kind = Registry(Cache(None, None)), TidyKind()
    registry.add(kind)

    async def scenario():
        first = await registry.begin(made("first"))
        first.task = asyncio.create_task(asyncio.Event().wait())
        second = await registry.begin(made("second"))
        await asyncio.wait([first.task])
        assert (second.uid, kind.cleaned, first.task.cancelled()) == ("second", ["first"], True)
        assert registry.state_of(made("first")) is not second
        assert await registry.begin(made("second")) is second
        assert kind.cleaned == ["first"]

    asyncio.run(scenario())
