"""A situation whose cost must not grow faster than its size."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bench.harness import Bench


@dataclass(frozen=True, slots=True)
class Cliff:
    name: str
    title: str
    """The situation, and what its size counts."""
    usual: int
    """It is run at this size, and at ten times that."""
    run: Callable[[Bench, str, int], Awaitable[None]]
    """Takes a step and a size. It records a `Run` of that step for each thing that it compares."""

    @property
    def steps(self) -> dict[str, int]:
        return {self.name: self.usual, self.tenfold: 10 * self.usual}

    @property
    def tenfold(self) -> str:
        return f"{self.name}-x10"
