"""Lends workers to requests, and grows so that slow requests do not hold up the others."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from driftmend.core.objects.identity import Json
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
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._busy = 0
        self._slow = 0

    async def request(
        self, message: Json, subject: str, answer: Callable[[Any], object] | None = None
    ) -> Any:
        """The worker's result; `answer` replies to its questions. Raises `Lost`."""
        await self._take_turn()
        try:
            warm = self._take_idle()
            worker, patience = (
                (warm, _SLOW) if warm else (await self._fork_server.fork(), _SLOW_AT_FIRST)
            )
            reply = None
            try:
                reply = await self._converse(worker, message, subject, answer, patience)
            finally:
                if reply is None or reply["retire"]:
                    self._fork_server.end(worker)
                else:
                    self._idle.append(worker)
                while len(self._idle) > _SIZE + self._slow:
                    self._fork_server.end(self._idle.pop(0))
            return reply["result"]
        finally:
            self._end_turn()

    def close(self) -> None:
        while self._idle:
            self._fork_server.end(self._idle.pop())

    async def _converse(
        self,
        worker: Worker,
        message: Json,
        subject: str,
        answer: Callable[[Any], object] | None,
        patience: float,
    ) -> Json:
        loop, channel, slow = asyncio.get_running_loop(), worker.channel, False
        timer: asyncio.TimerHandle

        def mark_slow() -> None:
            nonlocal slow, timer
            if channel.has_answered:
                return  # It is we who were slow to look.
            slow = True
            self._slow += 1
            timer = loop.call_later(self._timeout + GRACE, give_up_if_at, channel.progress)
            self._admit()

        def give_up_if_at(progress: object) -> None:
            nonlocal timer
            if channel.progress == progress:
                channel.give_up()
            else:
                timer = loop.call_later(self._timeout + GRACE, give_up_if_at, channel.progress)

        channel.progress = None
        timer = loop.call_later(patience, mark_slow)
        try:
            channel.send(message)
            while "ask" in (reply := await channel.receive(subject)):
                channel.send(answer(reply["ask"]) if answer else None)
            return reply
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

    def _has_room(self) -> bool:
        # Each slow request makes room for two, so a long row of them is passed in a few steps.
        return self._busy < min(_SIZE + 2 * self._slow, _MOST)

    async def _take_turn(self) -> None:
        if not self._waiting and self._has_room():
            self._busy += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._end_turn()
            raise

    def _end_turn(self) -> None:
        self._busy -= 1
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self._has_room():
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._busy += 1
                turn.set_result(None)
