"""What the cases of one benchmark share."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import click

from bench.results import Results, Run
from bench.site import Site, fresh_site
from bench.verdicts import duration
from driftmend.core.objects.identity import Json
from driftmend.core.problems import DriftmendError


@dataclass(frozen=True, slots=True)
class Bench:
    results: Results
    file: Path | None
    """Where the results are kept up to date."""
    folder: Path
    """Lasts as long as the benchmark."""
    definitions: Sequence[Json]
    references: dict[int, dict[str, Json]] = field(default_factory=dict)
    """The objects that driftmend left behind, by the number of resources."""

    def record(self, run: Run) -> None:
        self.results.runs.append(run)
        self._tell(f"{run.step}: {run.contender}: {duration(run.seconds)}")

    @asynccontextmanager
    async def attempt(self, what: str) -> AsyncIterator[None]:
        """A run that fails is reported, and the others go on."""
        try:
            yield
        except (DriftmendError, TimeoutError) as error:
            self.results.failures.append(failure := f"{what}: {str(error) or 'timed out'}")
            self._tell(f"error: {failure}")

    @asynccontextmanager
    async def site(self) -> AsyncIterator[Site]:
        async with fresh_site(self.definitions) as site:
            yield site

    def _tell(self, news: str) -> None:
        click.echo(news, err=True)
        if self.file:
            self.results.save(self.file)
