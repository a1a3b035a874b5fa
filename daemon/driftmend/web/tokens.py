"""The webhooks' tokens, looked up at a rate that no caller can raise."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import structlog

from driftmend.core.objects.identity import Key
from driftmend.core.problems import DriftmendError

FRESH_SECONDS = 2.0
LOOKUP_SECONDS = 5.0
GUESSES_PER_SECOND = 20
GUESSES_AT_ONCE = 200

log = structlog.get_logger()


class _Lookup(NamedTuple):
    task: asyncio.Task[bytes | None]
    started: float


class Tokens:
    """A name that is known to be real is always looked up. All others share one allowance."""

    def __init__(
        self,
        secret_of: Callable[[Key], Awaitable[bytes | None]],
        is_hooked: Callable[[Key], bool] | None,
    ) -> None:
        self._secret_of = secret_of
        self._is_hooked = is_hooked
        self._real: set[Key] = set()
        self._lookups: dict[Key, _Lookup] = {}
        self._allowance, self._counted = float(GUESSES_AT_ONCE), time.monotonic()

    async def of(self, key: Key, *, within_limit: bool) -> bytes | None:
        """`within_limit` says whether the allowance covers a name that may be made up."""
        if self._is_hooked and not self._is_hooked(key):
            return None
        self._forget_old()
        if key not in self._lookups:
            if not (within_limit or self._is_hooked or key in self._real):
                return None
            self._lookups[key] = _Lookup(asyncio.create_task(self._find(key)), time.monotonic())
        return await asyncio.shield(self._lookups[key].task)

    def spend(self) -> bool:
        """Takes one request out of the allowance. False if it is used up."""
        now = time.monotonic()
        earned = (now - self._counted) * GUESSES_PER_SECOND
        self._allowance, self._counted = min(self._allowance + earned, GUESSES_AT_ONCE), now
        if self._allowance < 1:
            return False
        self._allowance -= 1
        return True

    def refund(self) -> None:
        self._allowance += 1

    async def close(self) -> None:
        tasks = [lookup.task for lookup in self._lookups.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _forget_old(self) -> None:
        cutoff, old = time.monotonic() - FRESH_SECONDS, []
        for key, lookup in self._lookups.items():
            if lookup.started > cutoff:
                break
            if lookup.task.done():
                old.append(key)
        for key in old:
            del self._lookups[key]

    async def _find(self, key: Key) -> bytes | None:
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                token = await self._secret_of(key)
        except (DriftmendError, TimeoutError) as error:
            cause = str(error) or "timed out"
            log.warning("cannot read a webhook's token", owner=key.ref, cause=cause)
            return None
        if token is None:
            self._real.discard(key)
            return None
        if self._is_hooked is None:
            self._real.add(key)
        # A token that came from a file ends in a newline that the sender's form does not take.
        if not token.strip():
            log.warning("a webhook's token is empty, so it accepts nothing", owner=key.ref)
        return token.strip() or None
