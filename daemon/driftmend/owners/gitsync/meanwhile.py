"""Works out a GitSync's desired state beside the queue, so that nothing slow holds up drift.

A reconcile waits for it only for a moment. If a fetch or a build takes longer, the reconcile goes
on with the last desired state and is unfinished: it corrects drift, and concludes nothing. The
GitSync is woken for the result.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from driftmend.core.objects.annotations import TRIGGER, is_forced
from driftmend.owners.gitsync.stored import enforced_revision
from driftmend.owners.shared.approval import prune_guard
from driftmend.owners.shared.poller import Poller
from driftmend.reconcile.kind import Context, Desired

PATIENCE = 0.25
"""Seconds. No more than a GitSync rests between two reconciles, which waiting saves."""
_FRESH = 5
"""Seconds for which a result holds, as a window may close."""


@dataclass(slots=True)
class _Work:
    inputs: object
    task: asyncio.Task[None] = field(init=False)
    result: Desired | Exception | None = None
    ended: float = 0.0
    is_late: bool = False


class Meanwhile:
    """Of one GitSync."""

    def __init__(
        self, poller: Poller, read: Callable[[Context], Awaitable[Desired]], patience: float | None
    ) -> None:
        """With no `patience`, a reconcile waits for as long as it takes."""
        self._poller = poller
        self._read = read
        self._patience = patience
        self._work: _Work | None = None
        self._last: tuple[object, Desired] | None = None

    async def desired(self, context: Context) -> Desired:
        if desired := self._take(context):
            # What has woken the GitSync since that work began is not in its result.
            self._poller.wake(context.owner.key)
            return desired
        if self._work is None:
            work = self._work = _Work(_inputs(context))
            name = f"reading the commit of {context.owner.key}"
            work.task = self._poller.background.detach(self._run(work, replace(context)), name)
            await asyncio.wait([work.task], timeout=self._patience)
            work.is_late = True
            if desired := self._take(context):
                return desired
        context.is_unfinished = True
        return self._in_force(context)

    def cancel(self) -> None:
        if self._work:
            self._work.task.cancel()

    async def _run(self, work: _Work, context: Context) -> None:
        try:
            work.result = await self._read(context)
        except Exception as error:
            work.result = error
        work.ended = context.clock.monotonic()
        if work.is_late:
            self._poller.wake(context.owner.key)

    def _take(self, context: Context) -> Desired | None:
        """The result, if there is one and it still holds. Raises what the work raised."""
        if (work := self._work) is None or work.result is None:
            return None
        self._work = None
        if isinstance(work.result, Exception):
            raise work.result
        if work.inputs != _inputs(context) or context.clock.monotonic() > work.ended + _FRESH:
            return None
        self._last = _terms(context), work.result
        return work.result

    def _in_force(self, context: Context) -> Desired:
        """One without a render if what was asked for last may not be what is asked for now."""
        sync = context.owner
        if self._last is None or self._last[0] != _terms(context) or is_forced(sync):
            return Desired()
        last = self._last[1]
        if last.revision is None or last.revision != enforced_revision(sync):
            return Desired()
        guard = prune_guard(sync, last.revision)
        return replace(last, prune=guard, fields={}, warnings=(), requeue_at=None)


def _inputs(context: Context) -> object:
    return context.owner.inputs, context.inherited, context.owner.status.get("enforcedRevision")


def _terms(context: Context) -> object:
    """All that is asked of a GitSync, but for what only has it look for another commit."""
    sync = context.owner
    annotations = sync.manifest["metadata"].get("annotations") or {}
    ours = {name: text for name, text in annotations.items() if name.startswith("driftmend.dev/")}
    return sync.spec | {"ref": None}, ours | {TRIGGER: None}, context.inherited
