"""Users' code as it was loaded at one time, with the workers that run it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from driftmend.engine.checker import Checker
from driftmend.engine.fork_server import ForkServer
from driftmend.engine.pool import Pool


class Loaded:
    def __init__(self, number: int, server: ForkServer, timeout: float) -> None:
        self.number = number
        self.server = server
        self.pool = Pool(server, timeout)
        self.checker = Checker(server, self.pool, timeout)
        self._users = 0
        self._unused = asyncio.Event()

    @contextmanager
    def in_use(self) -> Iterator[Self]:
        self._users += 1
        self._unused.clear()
        try:
            yield self
        finally:
            self._users -= 1
            if not self._users:
                self._unused.set()

    async def retire(self) -> None:
        """Closes it once the requests that are under way have their answers."""
        try:
            if self._users:
                await self._unused.wait()
        finally:
            await self.close()

    async def close(self) -> None:
        self.pool.close()
        await self.server.stop()
