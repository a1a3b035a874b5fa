"""Keeps engines warm between calls, on a thread of their own so that the caller may have a loop."""

import asyncio
import atexit
import os
import threading
from collections.abc import Coroutine
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.engine.engine import Engine
from driftmend.engine.stamps import stamps

T = TypeVar("T")
Folders = tuple[Path, ...]

_KEPT = 4


class Engines:
    def __init__(self) -> None:
        self.generated: dict[Key, Live] = {}
        """The Secrets of generated values, which last as long as they would in a cluster."""
        self._pid = os.getpid()
        self._loop = asyncio.new_event_loop()
        self._turn = asyncio.Lock()
        self._warm: dict[Folders, tuple[object, Engine]] = {}
        threading.Thread(target=self._loop.run_forever, name="driftmend", daemon=True).start()
        atexit.register(self._close)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """One at a time, so that no engine is replaced while it is in use."""

        async def in_turn() -> T:
            async with self._turn:
                return await work

        future = asyncio.run_coroutine_threadsafe(in_turn(), self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, or a test's timeout

    async def loaded_with(self, folders: Folders) -> Engine:
        """An engine that has the files as they are now."""
        now = stamps(folders)
        then, engine = self._warm.pop(folders, (None, None))
        if engine is not None and then != now:
            await engine.__aexit__()
        if engine is None or then != now:
            engine = await Engine(folders).__aenter__()
        self._warm[folders] = now, engine
        await self._keep(_KEPT)
        return engine

    async def _keep(self, count: int) -> None:
        while len(self._warm) > count:
            _, oldest = self._warm.pop(next(iter(self._warm)))
            await oldest.__aexit__()

    def _close(self) -> None:
        if os.getpid() == self._pid:
            self.run(self._keep(0))


@cache
def engines_of(pid: int) -> Engines:
    """By process, since a fork has no copy of the thread."""
    return Engines()
