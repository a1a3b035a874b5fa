"""A single sync: by this process, or by the daemon if one leads."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

import structlog

from driftmend.concurrency import each
from driftmend.controller.controller import Why
from driftmend.core.backoff import Backoff
from driftmend.core.objects.annotations import pending_trigger
from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError
from driftmend.core.status.status import stored_faults
from driftmend.kube.errors import ClusterError, is_passing
from driftmend.runtime.runtime import Runtime
from driftmend.runtime.triggers import send_trigger

log = structlog.get_logger()

_RETRY_DELAYS = Backoff(0.3, 1, 4).delays(2)
"""What failed is tried this often, since no later tick will."""
_PATIENCE = timedelta(minutes=5)
"""For a daemon, or for another sync, when no wait was given."""
_POSTING = 30
"""Seconds for the commit statuses, once all else is done."""


@dataclass(frozen=True, slots=True)
class Result:
    owners: list[Live]
    failures: Mapping[Key, Sequence[str]]
    unfinished: set[Key] = field(default_factory=set)
    """Owners whose reconcile had not ended when the time was up."""
    daemon: str | None = None
    """The daemon that did the work."""


async def sync(runtime: Runtime, wait: timedelta | None) -> Result:
    """Returns when nothing is left to do; with `wait`, when all is Ready or the time is up."""
    return await runtime.background.beside(_sync(runtime, wait))


async def _sync(runtime: Runtime, wait: timedelta | None) -> Result:
    while True:
        daemon = await _leading_daemon(runtime, wait or _PATIENCE)
        await runtime.load()
        if runtime.overtaken.is_set():
            await runtime.start_afresh()
            runtime.term = runtime.lease.term
            runtime.overtaken.clear()
        if daemon:
            if result := await _through(daemon, runtime, wait):
                return result
            runtime.overtaken.set()
            continue
        work = asyncio.create_task(_by_itself(runtime, wait))
        overtaken = asyncio.create_task(runtime.overtaken.wait())
        try:
            await asyncio.wait([work, overtaken], return_when=asyncio.FIRST_COMPLETED)
            if not runtime.overtaken.is_set():
                return work.result()
            runtime.pause()
        finally:
            work.cancel()
            overtaken.cancel()


async def _leading_daemon(runtime: Runtime, patience: timedelta) -> str | None:
    """Waits out another sync, and a daemon that has died."""
    lease, told = runtime.lease, False
    with suppress(TimeoutError):
        async with asyncio.timeout(patience.total_seconds()):
            while other := await lease.read():
                if other.is_daemon and lease.was_renewed:
                    return other.identity
                if not told and (lease.is_overdue or not other.is_daemon):
                    log.warning("waiting for the Lease", holder=other.identity)
                    told = True
                await asyncio.sleep(0.2)
            return None
    raise DriftmendError(
        f"another sync still holds the Lease: {lease.other and lease.other.identity}"
    )


async def _by_itself(runtime: Runtime, wait: timedelta | None) -> Result:
    kinds = runtime.registry.kinds
    await each(_with_source(runtime), lambda owner: kinds[owner.key.group_kind].fetch(owner))
    runtime.resume()
    if wait:
        with suppress(TimeoutError):
            async with asyncio.timeout(wait.total_seconds()):
                await _until_ready(runtime)
    else:
        await _until_idle(runtime)
        for delay in _RETRY_DELAYS:
            if failed := _failures(runtime):
                await asyncio.sleep(delay)
                for key in failed:
                    runtime.controller.enqueue(key, Why.RETRY)
                await _until_idle(runtime)
    result = Result(list(runtime.registry.owners()), _failures(runtime), set(_unvisited(runtime)))
    await runtime.commit_statuses.finish(_POSTING)
    return result


def _with_source(runtime: Runtime) -> list[Owner]:
    registry = runtime.registry
    lives = (live for live in registry.owners() if registry.kinds[live.key.group_kind].has_source)
    return [Owner.of(live.manifest) for live in lives]


def _failures(runtime: Runtime) -> dict[Key, Sequence[str]]:
    return {key: state.failures for key, state in runtime.registry.states.items() if state.failures}


def _unvisited(runtime: Runtime) -> Iterator[Key]:
    for live in runtime.registry.owners():
        state = runtime.registry.states.get(live.key)
        if not (state.was_reconciled if state else live.deleting):
            yield live.key


async def _until_ready(runtime: Runtime) -> None:
    while True:
        await asyncio.sleep(0.1)
        # A stored Ready counts only once a reconcile of this run has confirmed it.
        is_confirmed = not any(_unvisited(runtime)) and not _failures(runtime)
        if is_confirmed and all(live.health.ready for live in runtime.registry.owners()):
            return


async def _until_idle(runtime: Runtime) -> None:
    while True:
        await runtime.controller.idle()
        tasks = [*(state.task for state in runtime.registry.states.values()), *runtime.pods.tasks]
        if running := [task for task in tasks if task and not task.done()]:
            await asyncio.wait(running)
        else:
            return


async def _through(daemon: str, runtime: Runtime, wait: timedelta | None) -> Result | None:
    """None if the daemon goes away meanwhile and no other takes over."""
    cluster, sourced = runtime.cluster, _with_source(runtime)
    await each(sourced, lambda owner: send_trigger(cluster, owner.type, owner.key))
    result, calm = Result([], {}, {owner.key for owner in sourced}, daemon), 0
    with suppress(TimeoutError):
        async with asyncio.timeout((wait or _PATIENCE).total_seconds()):
            # Twice in a row, as the kinds are read one by one and a new child could slip between.
            while calm < 2:
                await asyncio.sleep(0.3)
                try:
                    leader = await runtime.lease.read()
                    await cluster.cache.refresh()
                except ClusterError as error:
                    if not is_passing(error):
                        raise
                    log.warning("waiting for the cluster", cause=str(error))
                    await asyncio.sleep(2)
                    continue
                if leader is None or not leader.is_daemon:
                    return None
                result = _as_stored(list(runtime.registry.owners()), daemon)
                ready = wait is None or all(live.health.ready for live in result.owners)
                calm = calm + 1 if ready and not result.unfinished else 0
    return result


def _as_stored(lives: list[Live], daemon: str) -> Result:
    owners = [Owner.of(live.manifest) for live in lives if not live.deleting]
    unfinished = {
        owner.key
        for owner in owners
        if pending_trigger(owner) or owner.status.get("observedGeneration") != owner.generation
    }
    faults = {o.key: stored_faults(o) for o in owners if o.key not in unfinished}
    return Result(lives, {key: found for key, found in faults.items() if found}, unfinished, daemon)
