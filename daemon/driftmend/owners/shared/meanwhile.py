"""Works out an owner's desired state beside the queue, so that nothing slow holds up drift.

A reconcile waits for it only for a moment. If a fetch, a build or a render takes longer, the
reconcile goes on with the last desired state and is unfinished: it corrects drift, and concludes
nothing. The owner is woken for the result.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from driftmend.core.objects.annotations import is_forced
from driftmend.owners.shared.approval import prune_guard
from driftmend.owners.shared.poller import Poller
from driftmend.reconcile.kind import Context, Desired

_FRESH = 5
"""Seconds for which a result holds, as a window may close."""


@dataclass(slots=True)
class _Work:
    context: Context
    task: asyncio.Task[None] = field(init=False)
    result: Desired | Exception | None = None
    ended: float = 0.0
    is_late: bool = False
    was_passed: bool = False
    """A reconcile has had news that the work may have missed."""


class Meanwhile:
    """Of one owner."""

    def __init__(
        self,
        poller: Poller,
        read: Callable[[Context], Awaitable[Desired]],
        terms: Callable[[Context], object],
        patience: float | None,
    ) -> None:
        """The last desired state counts for as long as its `terms` are the same.

        With no `patience`, a reconcile waits for as long as it takes.
        """
        self._poller = poller
        self._read = read
        self._terms = terms
        self._patience = patience
        self._work: _Work | None = None
        self._has_expired = False
        self.last: tuple[object, Desired] | None = None

    async def desired(self, context: Context) -> Desired:
        if self._work and self._work.context.owner.generation != context.owner.generation:
            self.cancel()  # an edit may be the way out of what hangs
        if self._work and context.was_woken:
            self._work.was_passed = True
        if desired := self._take(context):
            return desired
        if self._work:
            self._work.was_passed = True
        else:
            work = self._work = _Work(replace(context))
            name = f"the desired state of {context.owner.key}"
            work.task = self._poller.background.detach(self._run(work), name)
            # Behind a long queue, every late result would expire before its turn.
            patience = self._patience and (_FRESH if self._has_expired else self._patience)
            await asyncio.wait([work.task], timeout=patience)
            if desired := self._take(context):
                return desired
            work.is_late = True
        context.is_unfinished = True
        return self._in_force(context)

    def offer(self, context: Context, desired: Desired) -> None:
        """For the work to say what is in force, before it goes on to what may be slow."""
        self.last = self._terms(context), desired
        if self._work and self._work.is_late:
            self._poller.enqueue(context.owner.key)

    def cancel(self) -> None:
        if self._work:
            self._work.task.cancel()
            self._work = None

    async def _run(self, work: _Work) -> None:
        try:
            work.result = await self._read(work.context)
        except Exception as error:
            work.result = error
        work.ended = work.context.clock.monotonic()
        if work.is_late:
            self._poller.enqueue(work.context.owner.key)

    def _take(self, context: Context) -> Desired | None:
        """The result, if there is one and it still holds. Raises what the work raised."""
        if (work := self._work) is None or work.result is None:
            return None
        self._work = None
        if isinstance(work.result, Exception):
            raise work.result
        self._has_expired = context.clock.monotonic() > work.ended + _FRESH
        if self._has_expired or _inputs(work.context) != _inputs(context):
            return None
        # What has happened since the work began is not in its result. But work that is always late
        # must not go on for ever.
        if work.is_late and (work.was_passed or not self._is_last(work.result)):
            self._poller.enqueue(context.owner.key)
        self.last = self._terms(context), work.result
        return work.result

    def _is_last(self, desired: Desired) -> bool:
        last = self.last[1] if self.last else Desired()
        return desired == replace(last, requeue_at=desired.requeue_at)

    def _in_force(self, context: Context) -> Desired:
        """One without a render if what was asked for last may not be what is asked for now."""
        owner = context.owner
        if self.last is None or self.last[0] != self._terms(context) or is_forced(owner):
            return Desired()
        last = self.last[1]
        if (
            last.render is None
            or last.revision is None
            or last.revision != owner.status.get("enforcedRevision")
        ):
            return Desired()
        # What is being worked out may want back what this has dropped, so nothing is pruned.
        render, guard = replace(last.render, partial=True), prune_guard(owner, last.revision)
        return replace(last, render=render, prune=guard, fields={}, warnings=(), requeue_at=None)


def _inputs(context: Context) -> object:
    return context.owner.inputs, context.inherited, context.owner.status.get("enforcedRevision")
