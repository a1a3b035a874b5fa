"""A single sync: by this process, or by the daemon if one leads."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import structlog

from driftmend.concurrency import each
from driftmend.core.objects.annotations import pending_trigger
from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError
from driftmend.core.status.status import stored_faults
from driftmend.kube.errors import ClusterError, is_passing
from driftmend.runtime.runtime import Runtime
from driftmend.runtime.triggers import send_trigger

log = structlog.get_logger()

_RETRY_PAUSES = (0.3, 1.0)
"""What failed is tried this often, since no later tick will."""
_PATIENCE = timedelta(minutes=5)
"""For a daemon, or for another sync, when no wait was given."""


@dataclass(frozen=True, slots=True)
class Result:
    owners: list[Live]
    failures: dict[Key, list[str]]
    unfinished: set[Key] = field(default_factory=set)
    """Owners whose pass had not ended when the time was up."""
    daemon: str | None = None
    """The daemon that did the work."""


async def sync(parts: Runtime, wait: timedelta | None) -> Result:
    """Returns when nothing is left to do; with `wait`, when all is Ready or the time is up."""
    return await parts.background.beside(_sync(parts, wait))


async def _sync(parts: Runtime, wait: timedelta | None) -> Result:
    while True:
        daemon = await _leading_daemon(parts, wait or _PATIENCE)
        await parts.load()
        if parts.overtaken.is_set():
            await parts.start_afresh()
            parts.term = parts.lease.term
            parts.overtaken.clear()
        if daemon:
            if result := await _through(daemon, parts, wait):
                return result
            parts.overtaken.set()
            continue
        work = asyncio.create_task(_by_itself(parts, wait))
        overtaken = asyncio.create_task(parts.overtaken.wait())
        try:
            await asyncio.wait([work, overtaken], return_when=asyncio.FIRST_COMPLETED)
            if not parts.overtaken.is_set():
                return work.result()
            parts.dispatcher.pause()
        finally:
            work.cancel()
            overtaken.cancel()


async def _leading_daemon(parts: Runtime, patience: timedelta) -> str | None:
    """Waits out another sync, and a daemon that has died."""
    lease, told = parts.lease, False
    with suppress(TimeoutError):
        async with asyncio.timeout(patience.total_seconds()):
            while other := await lease.look():
                if other.is_daemon and lease.was_renewed:
                    return other.identity
                if not told and not (other.is_daemon and lease.is_fresh(datetime.now(UTC))):
                    log.warning("waiting for the Lease", holder=other.identity)
                    told = True
                await asyncio.sleep(0.2)
            return None
    raise DriftmendError(
        f"another sync still holds the Lease: {lease.other and lease.other.identity}"
    )


async def _by_itself(parts: Runtime, wait: timedelta | None) -> Result:
    dispatcher = parts.dispatcher
    syncs = [Owner.of(live.manifest) for live in dispatcher.owners() if live.type == GITSYNC]
    await each(syncs, lambda one: parts.pipeline.sources.of(one).look(one))
    dispatcher.resume()
    if wait:
        with suppress(TimeoutError):
            async with asyncio.timeout(wait.total_seconds()):
                await _until_ready(parts)
    else:
        await _until_idle(parts)
        for pause in _RETRY_PAUSES:
            if dispatcher.failures:
                await asyncio.sleep(pause)
                for key in list(dispatcher.failures):
                    dispatcher.retry(key)
                await _until_idle(parts)
    return Result(list(dispatcher.owners()), dict(dispatcher.failures), set(dispatcher.unvisited))


async def _until_idle(parts: Runtime) -> None:
    queues = parts.dispatcher.queues
    while True:
        await parts.looks.finished()
        if all(queue.is_idle for queue in queues):
            return
        for queue in queues:
            await queue.idle()


async def _until_ready(parts: Runtime) -> None:
    dispatcher = parts.dispatcher
    while True:
        await asyncio.sleep(0.1)
        # A stored Ready counts only once a pass of this run has confirmed it.
        confirmed = not dispatcher.unvisited and not dispatcher.failures
        if confirmed and all(live.health.ready for live in dispatcher.owners()):
            return


async def _through(daemon: str, parts: Runtime, wait: timedelta | None) -> Result | None:
    """None if the daemon goes away meanwhile and no other takes over."""
    cluster, dispatcher = parts.cluster, parts.dispatcher
    syncs = [live.key for live in dispatcher.owners() if live.type == GITSYNC]
    await each(syncs, lambda key: send_trigger(cluster, GITSYNC, key))
    result, calm = Result([], {}, set(syncs), daemon), 0
    with suppress(TimeoutError):
        async with asyncio.timeout((wait or _PATIENCE).total_seconds()):
            # Twice in a row, as the kinds are read one by one and a new child could slip between.
            while calm < 2:
                await asyncio.sleep(0.3)
                try:
                    leader = await parts.lease.look()
                    await cluster.cache.refresh()
                except ClusterError as error:
                    if not is_passing(error):
                        raise
                    log.warning("waiting for the cluster", cause=str(error))
                    await asyncio.sleep(2)
                    continue
                if leader is None or not leader.is_daemon:
                    return None
                result = _as_stored(list(dispatcher.owners()), daemon)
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
