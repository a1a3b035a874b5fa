"""Hands requests to workers in batches, and grows so that slow ones do not hold up the others."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from driftmend.core.objects.identity import Json
from driftmend.engine.channel import Answerer, Channel
from driftmend.engine.fork_server import GRACE, ForkServer, Worker

_SIZE = 2
_MOST = 64
_BATCH = 16
_SLOW = 0.25
"""Seconds after which a request is taken to hang. An ordinary one takes milliseconds."""
_SLOW_AT_FIRST = 1.0
"""A new worker warms up. On a starved CPU that must not pass for a hang and bring yet more."""


@dataclass(eq=False, slots=True)
class _Request:
    message: Json
    subject: str
    answer: Answerer | None
    result: asyncio.Future[Any]
    channel: Channel | None = None
    """While a worker is at it."""

    def fail(self, error: Exception) -> None:
        if not self.result.done():
            self.result.set_exception(error)


class Pool:
    def __init__(self, fork_server: ForkServer, timeout: float) -> None:
        self._fork_server = fork_server
        self._timeout = timeout
        self._idle: list[Worker] = []
        self._waiting = deque[_Request]()
        self._runners: set[asyncio.Task[Any] | None] = set()
        self._slow = 0

    async def request(self, message: Json, subject: str, answer: Answerer | None = None) -> Any:
        """The worker's result; `answer` replies to its questions. Raises `Lost`."""
        request = _Request(message, subject, answer, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self._hire()
        try:
            return await request.result
        finally:
            if request.channel:  # it was cancelled
                request.channel.close()

    def close(self) -> None:
        while self._idle:
            self._fork_server.end(self._idle.pop())

    def _wanted_size(self) -> int:
        # Each slow request makes room for two, so a long row of them is passed in a few steps.
        return min(_SIZE + 2 * self._slow, _MOST)

    def _hire(self) -> None:
        for _ in range(min(self._wanted_size() - len(self._runners), len(self._waiting))):
            self._runners.add(asyncio.create_task(self._run()))

    async def _run(self) -> None:
        try:
            while self._waiting and len(self._runners) <= self._wanted_size():
                count = min(len(self._waiting), 1 if self._slow else _BATCH)
                taken = [self._waiting.popleft() for _ in range(count)]
                if batch := deque(each for each in taken if not each.result.done()):
                    await self._serve(batch)
        finally:
            self._runners.remove(asyncio.current_task())

    async def _serve(self, batch: deque[_Request]) -> None:
        """Each request has its own time limit, and a worker's death fails only the one in hand."""
        request, warm, worker, left = batch[0], self._take_idle(), None, len(batch)
        try:
            worker = warm or await self._fork_server.fork()
            worker.channel.send([each.message for each in batch])
            while batch:
                request = batch[0]
                slow_after = _SLOW if warm else _SLOW_AT_FIRST
                reply = await self._reply(batch, worker.channel, slow_after)
                if reply["unseen"]:
                    self._fork_server.note_unseen(reply["unseen"])
                if request.result.cancelled():
                    break
                request.result.set_result(reply["result"])
                if reply["retire"]:
                    break
                left -= 1
        except Exception as error:
            request.fail(error)
        finally:
            self._hand_back(batch)
            if worker:
                self._put_away(worker, is_free=not left)

    async def _reply(self, batch: deque[_Request], channel: Channel, slow_after: float) -> Json:
        request = batch.popleft()
        request.channel = channel
        try:
            with self._watched(channel, slow_after, batch):
                return await channel.reply(request.subject, request.answer)
        finally:
            request.channel = None

    def _hand_back(self, rest: deque[_Request]) -> None:
        self._waiting.extendleft(reversed(rest))
        rest.clear()

    def _put_away(self, worker: Worker, *, is_free: bool) -> None:
        if is_free:
            self._idle.append(worker)
        else:
            self._fork_server.end(worker)
        while len(self._idle) > _SIZE + self._slow:
            self._fork_server.end(self._idle.pop(0))

    @contextmanager
    def _watched(
        self, channel: Channel, slow_after: float, rest: deque[_Request]
    ) -> Iterator[None]:
        """Once a request is slow, others take the `rest`. Without progress it is given up."""
        loop, slow = asyncio.get_running_loop(), False
        timer: asyncio.TimerHandle

        def mark_slow() -> None:
            nonlocal slow, timer
            if channel.has_answered:
                return  # It is we who were slow to look.
            slow = True
            self._slow += 1
            timer = loop.call_later(self._timeout + GRACE, give_up_if_at, channel.progress)
            self._hand_back(rest)
            self._hire()

        def give_up_if_at(progress: object) -> None:
            nonlocal timer
            if channel.progress == progress:
                channel.give_up()
            else:
                timer = loop.call_later(self._timeout + GRACE, give_up_if_at, channel.progress)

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
