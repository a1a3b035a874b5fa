"""A desired state that is worked out beside the queue."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

from driftmend.controller.clock import Clock
from driftmend.controller.tasks import Background
from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.owner import Owner
from driftmend.core.render.intent import Render
from driftmend.owners.shared.meanwhile import Meanwhile
from driftmend.reconcile.kind import Context, Desired
from tests.support.manifests import gitsync

DESIRED = Desired(Render(), revision="a")


async def late_result(*, was_woken):
    """What is in force while the same result comes late, and the reconciles asked for after it."""
    owner = Owner.of(gitsync("it", repo="r") | {"status": {"enforcedRevision": "a"}})
    context = Context(owner, None, None, InheritedControls(), Clock(), None, None)
    go_on, enqueued = asyncio.Event(), asyncio.Queue()

    async def read(_):
        await go_on.wait()
        return DESIRED

    poller = SimpleNamespace(background=Background(), enqueue=enqueued.put_nowait)
    meanwhile = Meanwhile(poller, read, lambda _: None, patience=0.001)
    meanwhile.offer(context, DESIRED)
    in_force = await meanwhile.desired(replace(context))
    go_on.set()
    await enqueued.get()
    assert await meanwhile.desired(replace(context, was_woken=was_woken)) == DESIRED
    return in_force, enqueued.qsize()


def test_news_that_comes_with_a_late_result_is_read_afterwards():
    assert asyncio.run(late_result(was_woken=True))[1] == 1
    assert asyncio.run(late_result(was_woken=False))[1] == 0


def test_nothing_is_pruned_by_the_last_desired_state():
    in_force, _ = asyncio.run(late_result(was_woken=False))
    assert (in_force.revision, in_force.render.partial) == ("a", True)
