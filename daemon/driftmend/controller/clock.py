"""The time, as an object that a test can replace."""

import time
from datetime import UTC, datetime


class Clock:
    def monotonic(self) -> float:
        """Seconds, for delays and deadlines. It never goes back."""
        return time.monotonic()

    def now(self) -> datetime:
        """For schedules and for what is stored."""
        return datetime.now(UTC)
