"""Lends workers to requests, and grows so that slow requests do not hold up the others."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from driftmend.core.objects.identity import Json
from driftmend.engine.channel import Answerer, Channel
from driftmend.engine.fork_server import GRACE, ForkServer, Worker

_SIZE = 2
_MOST = 64
_SLOW = 0.25
"""Seconds after which a request is taken to hang. An ordinary one takes milliseconds."""
_SLOW_AT_FIRST = 1.0
"""A new worker warms up. On a starved CPU that must not pass for a hang and bring yet more."""


class Pool:
    def __init__(self, fork_server: ForkServer, timeout: float) -> None:
        self._fork_server = fork_server
        self._timeout = timeout
        self._idle: list[Worker] = []
        self._turns = asyncio.Semaphore(_SIZE)
        self._size = _SIZE
        """The turns that exist, be they taken or free."""
        self._slow = 0

    async def request(self, message: Json, subject: str, answer: Answerer | None = None) -> Any:
        """The worker's result; `answer` replies to its questions. Raises `Lost`."""
        await self._turns.acquire()
        while self._dropped_turn():
            await self._turns.acquire()
        try:
            warm = self._take_idle()
            worker = warm or await self._fork_server.fork()
            reply = None
            try:
                with self._watched(worker.channel, _SLOW if warm else _SLOW_AT_FIRST):
                    reply = await worker.channel.request(message, subject, answer)
            finally:
                if reply is None or reply["retire"]:
                    self._fork_server.end(worker)
                else:
                    self._idle.append(worker)
                while len(self._idle) > _SIZE + self._slow:
                    self._fork_server.end(self._idle.pop(0))
            if reply["unseen"]:
                self._fork_server.note_unseen(reply["unseen"])
            return reply["result"]
        finally:
            if not self._dropped_turn():
                self._turns.release()

    def close(self) -> None:
        while self._idle:
            self._fork_server.end(self._idle.pop())

    @contextmanager
    def _watched(self, channel: Channel, slow_after: float) -> Iterator[None]:
        """Grows the pool while the request is slow, and gives it up once it makes no progress."""
        loop, slow = asyncio.get_running_loop(), False
        timer: asyncio.TimerHandle

        def mark_slow() -> None:
            nonlocal slow, timer
            if channel.has_answered:
                return  # It is we who were slow to look.
            slow = True
            self._slow += 1
            timer = loop.call_later(self._timeout + GRACE, give_up_if_at, channel.progress)
            while self._size < self._wanted_size():
                self._size += 1
                self._turns.release()

        def give_up_if_at(progress: object) -> None:
            nonlocal timer
            if channel.progress == progress:
                channel.give_up()
            else:
                timer = loop.call_later(self._timeout + GRACE, give_up_if_at, channel.progress)

        channel.progress = None
        timer = loop.call_later(slow_after, mark_slow)
        try:
            yield
        finally:
            timer.cancel()
            self._slow -= slow

    def _take_idle(self) -> Worker | None:
        while self._idle:
            worker = self._idle.pop()
            if not worker.channel.closed:
                return worker
            self._fork_server.end(worker)
        return None

    def _wanted_size(self) -> int:
        # Each slow request makes room for two, so a long row of them is passed in a few steps.
        return min(_SIZE + 2 * self._slow, _MOST)

    def _dropped_turn(self) -> bool:
        """Lets the turn in hand lapse, if the slow request that brought it has ended."""
        if is_extra := self._size > self._wanted_size():
            self._size -= 1
        return is_extra
