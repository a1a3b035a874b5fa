"""Delivers notifications in order, at a rate that Slack accepts.

Each one is either sent, or logged with its text and counted as lost.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

import structlog

from driftmend.core.backoff import Backoff
from driftmend.core.objects.identity import Json
from driftmend.metrics import NOTIFICATIONS

log = structlog.get_logger()

BACKLOG = 10_000
_INTERVAL = 1.0
"""Seconds between two posts. Slack allows one a second, and short bursts above that."""
_RETRIES = Backoff(1, 30, 5)
_ATTEMPTS = 4
_PATIENCE = 3600
"""Until it is this many seconds old, a notification outlasts an outage of the receiver."""
_DRAIN = 25
"""Seconds from the start of a shutdown, within a pod's default 30."""


class Failure(NamedTuple):
    cause: str
    status: int = 0
    """0 if there was no answer."""
    retry_after: float = 0

    @property
    def is_rate_limit(self) -> bool:
        return self.status == 429

    @property
    def is_outage(self) -> bool:
        return self.status in (0, 408) or self.status >= 500


@dataclass(slots=True)
class _Waiting:
    payload: Json
    since: float
    failures: int = 0


class Outbox:
    def __init__(self, post: Callable[[Json], Awaitable[Failure | None]]) -> None:
        self._post = post
        self._now = asyncio.get_running_loop().time
        self._waiting = deque[_Waiting]()
        self._changed = asyncio.Event()
        self._last_post = float("-inf")
        self._failure: Failure | None = None
        """Of the last post."""
        self._streak = 0
        """How many posts in a row have failed."""
        self._deadline: float | None = None
        self._is_closed = False

    def put(self, payload: Json) -> None:
        if len(self._waiting) >= BACKLOG:
            _lose(payload, "dropped", f"{BACKLOG:,} others are waiting")
        else:
            self._waiting.append(_Waiting(payload, self._now()))
            self._changed.set()

    def hurry(self) -> float:
        """A shutdown has begun. Returns the time by which all must be sent."""
        if self._deadline is None:
            self._deadline, self._streak = self._now() + _DRAIN, 0
            self._changed.set()
        return self._deadline

    @asynccontextmanager
    async def sending(self) -> AsyncIterator[None]:
        """On the way out, it sends what still waits."""
        sender = asyncio.create_task(self._send_all())
        try:
            yield
        finally:
            self._is_closed = True
            self._changed.set()
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(sender, self.hurry() - self._now())
            finally:
                cause = self._failure.cause if self._failure else "no time was left"
                while self._waiting:
                    _lose(self._waiting.popleft().payload, "dropped", f"shutting down: {cause}")

    async def _send_all(self) -> None:
        while self._waiting or not self._is_closed:
            self._changed.clear()
            due = self._last_post + self._pause() if self._waiting else None
            if due is not None and due <= self._now():
                await self._send_first()
            elif self._is_closed and self._is_hopeless(due or 0):
                return
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(due):
                        await self._changed.wait()

    def _pause(self) -> float:
        asked = self._failure.retry_after if self._failure else 0
        if self._deadline is None:
            backoff = _RETRIES.delay(self._streak - 1) if self._streak and not asked else 0
            return max(_INTERVAL, asked, backoff)
        if self._failure:
            return max(_INTERVAL, asked)
        # A short burst is better than a loss. Half of the time is left for the answers.
        return min(_INTERVAL, (self._deadline - self._now()) / 2 / len(self._waiting))

    def _is_hopeless(self, due: float) -> bool:
        """A receiver that is down must not hold up a shutdown for all of its time."""
        is_down = self._failure is not None and not self._failure.is_rate_limit
        return due > self.hurry() or (is_down and self._streak >= _ATTEMPTS)

    async def _send_first(self) -> None:
        first = self._waiting[0]
        self._failure = failure = await self._post(first.payload)
        self._last_post = self._now()
        if failure is None:
            self._streak = 0
            self._waiting.popleft()
            NOTIFICATIONS.labels("sent").inc()
            return
        log.warning("cannot send a notification", name=first.payload["name"], cause=failure.cause)
        self._streak += 1
        first.failures += not failure.is_rate_limit
        may_pass = failure.is_outage and self._now() - first.since < _PATIENCE
        if first.failures >= _ATTEMPTS and not (may_pass or failure.is_rate_limit):
            self._streak = 0
            _lose(self._waiting.popleft().payload, "failed", failure.cause)


def _lose(payload: Json, result: str, cause: str) -> None:
    NOTIFICATIONS.labels(result).inc()
    log.warning("a notification is dropped", cause=cause, text=payload["text"])
