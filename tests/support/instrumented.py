"""Runs the `driftmend` command with what only a test may do to its process.

SIGUSR1 writes the number of asyncio tasks to stdout, and SIGUSR2 that of large values. CHAOS_BREAK
names guards to take out.
"""

import asyncio
import ctypes
import dataclasses
import gc
import os
import signal

from driftmend.cli.main import main

_PR_SET_PDEATHSIG = 1


def count_tasks(*_):
    os.write(1, b"%d\n" % len(asyncio.all_tasks()))


def count_large_values(*_):
    """Texts and bytes of 100 kB or more, also those that only a garbage collection would free."""
    found, holders = set(), gc.get_objects()
    for holder in holders:
        for each in gc.get_referents(holder):
            if type(each) in (str, bytes) and len(each) >= 100_000:
                found.add(id(each))
            elif type(each) in (dict, tuple) and not gc.is_tracked(each):
                holders.append(each)
    os.write(1, b"%d\n" % len(found))


def believe_copied_marks():
    from driftmend.core.objects import ownership

    held = {"f:metadata": {"f:annotations": {f"f:{ownership.OWNER_ANNOTATION}": {}}}}
    ownership.our_tree = lambda manifest: held


def call_everything_healthy():
    from driftmend.core.objects.health import HEALTHY
    from driftmend.core.objects.live import Live

    Live.health = property(lambda self: HEALTHY, lambda self, value: None)


def orphan_nothing():
    from driftmend.kube.client import Client

    send = Client.send

    async def cascading(self, request):
        if request.method == "DELETE":
            body = request.body.replace(b'"Orphan"', b'"Background"')
            request = dataclasses.replace(request, body=body)
        return await send(self, request)

    Client.send = cascading


def write_equal_statuses():
    from driftmend.reconcile import status

    status.merge_patch = lambda stored, desired, least=status.merge_patch: (
        least(stored, desired) | {"observedGeneration": desired.get("observedGeneration")}
    )


def leak_a_task_per_write():
    from driftmend.reconcile import apply

    leaked, attempt = [], apply._attempt

    async def leaking(cluster, step):
        leaked.append(asyncio.create_task(asyncio.Event().wait()))
        return await attempt(cluster, step)

    apply._attempt = leaking


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # it never outlives the test
    signal.signal(signal.SIGUSR1, count_tasks)
    signal.signal(signal.SIGUSR2, count_large_values)
    for name in os.environ.get("CHAOS_BREAK", "").split():
        globals()[name]()
    main()
