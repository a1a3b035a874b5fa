"""An event loop in which no time passes until every task waits, and then all of it at once."""

import asyncio
import selectors
from datetime import UTC, datetime, timedelta

from driftmend.controller.clock import Clock

START = datetime(2026, 1, 5, 12, tzinfo=UTC)


class VirtualClock(Clock):
    def __init__(self) -> None:
        self.seconds = 0.0

    def monotonic(self) -> float:
        return self.seconds

    def now(self) -> datetime:
        return START + timedelta(seconds=self.seconds)


def run_virtually(scenario):
    """Runs `await scenario(clock)`, which must do no I/O."""
    clock = VirtualClock()

    class Selector(selectors.DefaultSelector):
        def select(self, timeout=None):
            assert timeout is not None, "every task waits, and no timer is left"
            clock.seconds += timeout
            return super().select(0)

    class Loop(asyncio.SelectorEventLoop):
        time = staticmethod(clock.monotonic)

    with asyncio.Runner(loop_factory=lambda: Loop(Selector())) as runner:
        return runner.run(scenario(clock))
