"""Asks for a reconcile and waits for its answer, while others may be asking too."""

import asyncio
import secrets
from datetime import timedelta

from driftmend.control.handle import Annotations, Handle
from driftmend.core.duration import format_duration
from driftmend.core.objects.annotations import FORCE, TRIGGER, is_forced, pending_trigger
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError
from driftmend.kube.errors import ClusterError

_POLL = 0.2


class Trigger:
    """An owner has room for one token. One that replaces ours is newer, so it serves us too.

    The exception is force, which only a forced token carries: a plain trigger waits its turn behind
    a forced one, and a forced one that was replaced all the same is sent again.
    """

    def __init__(self, handle: Handle, *, force: bool) -> None:
        self._handle = handle
        self._force = force
        self._ours: str | None = None
        self._serving: set[str] = set()
        """Tokens that were set since we first asked."""
        self.taken_back = False

    async def run(self, patience: timedelta) -> Owner:
        """The owner, with the status of a reconcile that began after this call."""
        try:
            async with asyncio.timeout(patience.total_seconds()):
                return await self._answer()
        except BaseException as error:
            await self._take_back()
            if not isinstance(error, TimeoutError):
                raise
        fate = "; the forced trigger was withdrawn" if self.taken_back else ""
        raise DriftmendError(
            f"no daemon answered for {self._handle.key} within {format_duration(patience)}{fate}; "
            "check that `driftmend run` serves it and read its log, or use `driftmend sync`"
        )

    async def _answer(self) -> Owner:
        while True:
            _, owner = await self._handle.annotate(self._ask)
            if (token := owner.annotation(TRIGGER)) and token == self._ours:
                self._serving.add(token)
            if self._is_answered(owner):
                return owner
            await asyncio.sleep(_POLL)

    def _is_answered(self, owner: Owner) -> bool:
        return owner.status.get("lastHandledTrigger") in self._serving

    def _ask(self, owner: Owner) -> Annotations:
        token = owner.annotation(TRIGGER)
        # Our own token counts also when the reply to the write that set it was lost.
        is_newer = token is not None and (bool(self._serving) or token == self._ours)
        if token and is_newer and (token.startswith(FORCE) or not self._force):
            self._serving.add(token)
            return {}
        if self._is_answered(owner) or (is_forced(owner) and not self._force):
            return {}
        self._ours = FORCE * self._force + secrets.token_hex(8)
        return {TRIGGER: self._ours}

    async def _take_back(self) -> None:
        """Left in place, it would override a window whenever a daemon next starts."""
        if not (self._force and self._ours):
            return
        try:
            before, after = await self._handle.annotate(
                lambda owner: {TRIGGER: None} if pending_trigger(owner) == self._ours else {}
            )
        except ClusterError as error:
            raise DriftmendError(
                f"the forced trigger may still be on {self._handle.key}, and would override a "
                f"window later; remove its annotation {TRIGGER} ({error})"
            ) from error
        self.taken_back = before is not after
