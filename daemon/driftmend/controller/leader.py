"""Takes, renews and releases the Lease, and says whether we may write."""

import asyncio
import math
import secrets
import socket
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import structlog

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.lease import LEASE, Leader, held_by, holder
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, ClusterError, UnreachableError

log = structlog.get_logger()

LEASES = Endpoint(LEASE, "leases")


class Lease:
    """No two clocks need agree.

    A holder writes for two thirds of the duration after it sent a renewal. Any other takes over
    only when it has itself seen the Lease unchanged for the whole duration, however old its
    `renewTime` seems.
    """

    def __init__(self, client: Client, key: Key, duration: timedelta, *, is_daemon: bool) -> None:
        self._client = client
        self._key = key
        seconds = math.ceil(duration.total_seconds())
        name = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._me = Leader(name, is_daemon, timedelta(seconds=seconds))
        self._seconds = seconds
        self._stored: Json | None = None
        self._unchanged_since = 0.0
        self._deadline = 0.0
        self.other: Leader | None = None
        """Who else held it when we last read it."""
        self.was_renewed = False
        """We have seen that holder renew it."""
        self.term = 0
        """Goes up each time we take it anew, so somebody else may have written in between."""
        self.failure: ClusterError | None = None

    @property
    def is_held(self) -> bool:
        return _clock() < self._deadline

    @property
    def is_overdue(self) -> bool:
        """The other holder has missed a renewal while we watched."""
        unchanged = timedelta(seconds=_clock() - self._unchanged_since)
        return self.other is not None and unchanged > self.other.duration / 3

    @property
    def version(self) -> str | None:
        return _version(self._stored)

    async def read(self) -> Leader | None:
        """Who else holds it, and may still be alive."""
        stored = await self._client.get(LEASES, self._key)
        if _version(stored) != _version(self._stored):
            self._unchanged_since = _clock()
            self.was_renewed = holder(stored) == holder(self._stored)
        self._stored, named = stored, holder(stored)
        alive = (
            named is not None
            and named.identity != self._me.identity
            and _clock() - self._unchanged_since < named.duration.total_seconds()
        )
        if alive:
            self._deadline = 0
        self.other = named if alive else None
        return self.other

    async def claim(self) -> bool:
        """One attempt to take or renew it."""
        try:
            async with asyncio.timeout(self._seconds / 3):
                return await self._claim()
        except TimeoutError:
            raise UnreachableError("cannot renew the Lease: no answer in time") from None

    async def keep(self, on_change: Callable[[], None]) -> None:
        """Competes until it is cancelled. `on_change` follows each gain and each loss."""
        state = (self.is_held, self.term)
        while True:
            await asyncio.sleep(self._pause())
            lapsed = state[0] and not self.is_held
            try:
                await self.claim()
                self.failure = None
            except ClusterError as error:
                if str(error) != str(self.failure):
                    log.warning("cannot reach the Lease", cause=str(error))
                self.failure = error
            # A lapse counts even when it is over, since writes were refused while it lasted.
            if lapsed or state != (self.is_held, self.term):
                state = (self.is_held, self.term)
                on_change()

    async def release(self) -> None:
        """Lets the next one in at once. If that fails, it waits for the Lease to run out."""
        self._deadline = 0
        if not self.term:
            return
        try:
            async with asyncio.timeout(3):
                await self.read()
                if holder(self._stored) == self._me:
                    await self._write(None)
        except (ClusterError, TimeoutError) as error:
            log.warning("cannot release the Lease", cause=str(error) or "no answer in time")

    def _pause(self) -> float:
        pause = self._seconds / 5
        if self.other:  # read it often, and be there when it runs out
            left = self._unchanged_since + self.other.duration.total_seconds() - _clock()
            return max(min(pause / 3, left), 0.01)
        return pause / 3 if self.failure else pause

    async def _claim(self) -> bool:
        if not self.is_held and await self.read():
            return False
        was_ours, sent = holder(self._stored) == self._me and self.term > 0, _clock()
        if not was_ours:
            self.term += 1  # before the write, whose answer may get lost
        try:
            await self._write(self._me)
        except ApiError as error:
            if error.code not in (404, 409) or (error.code == 404 and self._stored is None):
                raise
            await self.read()
            return self.is_held
        self._deadline = sent + self._seconds * 2 / 3
        return True

    async def _write(self, taker: Leader | None) -> None:
        wanted = held_by(self._stored, self._key, taker, datetime.now(UTC))
        send = self._client.replace if self._stored else self._client.create
        self._stored = await send(LEASES, wanted)


def _version(lease: Json | None) -> str | None:
    return lease["metadata"]["resourceVersion"] if lease else None


def _clock() -> float:
    # The monotonic clock stands still while a machine is suspended, and the Lease does not.
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
