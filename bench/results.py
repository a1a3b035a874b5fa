"""What was measured, as plain data that survives in a JSON file."""

import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

FLOOR, DRIFTMEND, KOPF, GO, PULUMI, HELM = (
    "floor",
    "driftmend",
    "kopf",
    "controller-runtime",
    "pulumi preview",
    "helm install",
)
IN_TURN = "kustomize and helm in turn"
DRY_RUN = "dry-run"
READS = frozenset({"GET", "LIST", DRY_RUN})
WATCH, LEASE = "WATCH", "Lease renewal"
UPKEEP = frozenset({WATCH, LEASE})
"""What a daemon sends as time passes, whatever it has to do. Only the step `idle` counts these."""

Figure = Literal["seconds", "cpu", "megabytes", "size"]


@dataclass(frozen=True, slots=True)
class Run:
    step: str
    """A key of the report's `_STEPS`."""
    contender: str
    size: int
    """Resources, or files."""
    seconds: float
    cpu: float
    """Of the contender's processes, without the control plane."""
    megabytes: float
    """The peak PSS of the contender's processes, in units of 10^6 bytes."""
    requests: dict[str, int] = field(default_factory=dict)
    samples: list[float] = field(default_factory=list)
    """For drift, each edit's seconds; `seconds` is then their 99th percentile."""
    server_cpu: float | None = None
    """For a convergence, the API server's CPU seconds meanwhile."""
    helm_runs: int | None = None
    git_bytes: int | None = None
    """What a Git server sent."""

    @property
    def writes(self) -> int:
        return sum(count for verb, count in self.requests.items() if verb not in READS | UPKEEP)


@dataclass(slots=True)
class Results:
    machine: str
    runs: list[Run] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each absent contender is absent."""
    failures: list[str] = field(default_factory=list)
    help_imports: list[str] | None = None
    """The heavy packages that `driftmend --help` imports. None if that was not looked at."""

    def of(self, step: str, contender: str = DRIFTMEND) -> list[Run]:
        return [run for run in self.runs if (run.step, run.contender) == (step, contender)]

    def contenders(self, step: str) -> list[str]:
        return list(dict.fromkeys(run.contender for run in self.runs if run.step == step))

    def median(
        self, step: str, contender: str = DRIFTMEND, figure: Figure = "seconds"
    ) -> float | None:
        values: list[float] = [getattr(run, figure) for run in self.of(step, contender)]
        return statistics.median(values) if values else None

    def save(self, file: Path) -> None:
        draft = file.with_name(f"{file.name}.part")
        draft.write_text(json.dumps(asdict(self), indent=1) + "\n")
        draft.replace(file)


def load(files: Sequence[Path]) -> Results:
    """The runs of all these files together. Raises ValueError if they cannot be compared."""
    parts = [_read(file) for file in files]
    if len({part.machine for part in parts}) > 1:
        raise ValueError("the files were measured on different machines or versions")
    whole = Results(parts[0].machine)
    for part in parts:
        whole.runs += part.runs
        whole.skipped |= part.skipped
        whole.failures += part.failures
        if part.help_imports is not None:
            whole.help_imports = part.help_imports
    sizes: dict[tuple[str, str], int] = {}
    for run in whole.runs:
        # A preview's size is the contender's own; in every other step all have the same.
        group = (run.step, run.contender if run.contender == PULUMI else "")
        if sizes.setdefault(group, run.size) != run.size:
            raise ValueError(f"the files hold runs of {run.step} at different sizes")
    return whole


def _read(file: Path) -> Results:
    try:
        stored = json.loads(file.read_bytes())
        return Results(**stored | {"runs": [Run(**run) for run in stored["runs"]]})
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(f"{file} was not written by --json: {error}") from error


def percentile(values: Sequence[float], percent: int) -> float:
    """By nearest rank, so always a value that was measured."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]
