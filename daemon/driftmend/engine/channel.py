"""The daemon's end of the socket to one process that runs users' code."""

import asyncio
import socket
from collections import deque
from collections.abc import Callable
from typing import Any

import orjson
import structlog

from driftmend.core.objects.identity import Json
from driftmend.engine.protocol import encode

log = structlog.get_logger()

Answerer = Callable[[Any], object]


class Lost(Exception):
    """The process died, or was given up on, before it answered."""

    def __init__(self, crash_output: list[str], progress: Any, *, overdue: bool = False) -> None:
        self.crash_output = crash_output
        self.progress = progress
        self.overdue = overdue


class Channel(asyncio.Protocol):
    def __init__(self) -> None:
        self.closed = False
        self.progress: Any = None
        """What the process last said that it was at."""
        self._transport: asyncio.Transport
        self._unfinished = bytearray()
        self._messages: deque[Json] = deque()
        self._crash_output: list[str] = []
        self._overdue = False
        self._news = asyncio.Event()

    @classmethod
    async def over(cls, sock: socket.socket) -> "Channel":
        loop = asyncio.get_running_loop()
        transport, channel = await loop.create_unix_connection(cls, sock=sock)
        channel._transport = transport
        return channel

    def send(self, message: object) -> None:
        if not self._transport.is_closing():  # uvloop would raise; `receive` tells of the loss
            self._transport.write(encode(message))

    async def receive(self, subject: str) -> Json:
        """The next message. What the process printed on the way is logged under `subject`."""
        while True:
            while self._messages:
                message = self._messages.popleft()
                if "traceback" in message:
                    log.info("stack failed", source=subject, traceback=message["traceback"])
                elif "log" in message:
                    level, text = message["log"]
                    getattr(log, level)("stack output", source=subject, text=text)
                else:
                    return message
            if self.closed:
                raise Lost(self._crash_output, self.progress, overdue=self._overdue)
            self._news.clear()
            await self._news.wait()

    async def reply(self, subject: str, answer: Answerer | None) -> Json:
        """The next one, once `answer` has dealt with the questions that come before it."""
        while "ask" in (reply := await self.receive(subject)):
            self.send(answer(reply["ask"]) if answer else None)
        return reply

    @property
    def has_answered(self) -> bool:
        return any("result" in message for message in self._messages)

    def give_up(self) -> None:
        self._overdue = True
        self.close()

    def close(self) -> None:
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        self._unfinished += data
        if b"\n" not in data:
            return
        *lines, self._unfinished = self._unfinished.split(b"\n")
        for line in lines:
            try:
                message = dict(orjson.loads(line))
            except (ValueError, TypeError):
                self._crash_output.append(line.decode(errors="replace"))
                continue
            if "at" in message:
                self.progress = message["at"]
                continue
            if "result" in message:
                self.progress = None
            self._messages.append(message)
        if self._messages:
            self._news.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed = True
        self._news.set()
