"""How long to wait before trying something again."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Backoff:
    """Delays in seconds that grow from `first` by `factor`, up to `longest`."""

    first: float
    longest: float
    factor: float = 2.0

    def delay(self, retries: int) -> float:
        """The delay that follows so many earlier ones."""
        exponent = min(retries, 64)  # a larger one could overflow, and is past any `longest`
        return min(self.first * self.factor**exponent, self.longest)

    def delays(self, count: int) -> list[float]:
        return [self.delay(retries) for retries in range(count)]
