"""Turns a burst of pushes into its first and its last."""

import asyncio
from collections.abc import Callable

from driftmend.core.objects.identity import Key

PAUSE_SECONDS = 1.0


class Bursts:
    def __init__(self, fire: Callable[[Key], None]) -> None:
        self._fire = fire
        self._pauses: dict[Key, asyncio.TimerHandle] = {}
        self._owed: set[Key] = set()

    def push(self, key: Key) -> None:
        if key in self._pauses:
            self._owed.add(key)
            return
        self._pauses[key] = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self._resume, key)
        self._fire(key)

    def close(self) -> None:
        for pause in self._pauses.values():
            pause.cancel()
        while self._owed:
            self._fire(self._owed.pop())

    def _resume(self, key: Key) -> None:
        del self._pauses[key]
        if key in self._owed:
            self._owed.remove(key)
            self.push(key)
