"""What a stack says about its resource, beside the children."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from driftmend.core.objects.identity import Key
from driftmend.core.objects.paths import Path, dotted
from driftmend.core.problems import Problem


class Awaited(NamedTuple):
    """An output that is not known. Without a path, it is an object that was read and not found."""

    key: Key
    path: Path = ()

    def __str__(self) -> str:
        return f"{dotted(self.path)} of {self.key}" if self.path else f"{self.key} to exist"


class OwnCondition(NamedTuple):
    type: str
    status: bool | None
    """None is Unknown."""
    reason: str
    message: str
    gates_ready: bool


@dataclass(frozen=True, slots=True)
class Report:
    status: Mapping[str, Any] = field(default_factory=dict)
    """Its own fields. None removes one, and one that is not known is left out."""
    conditions: tuple[OwnCondition, ...] = ()
    faults: tuple[Problem, ...] = ()
    """Of values that do not fit there. They may stem from the cluster, so they hold up no child."""
    awaits: tuple[Awaited, ...] = ()
    """What the resource waits for."""
    unknown: tuple[Awaited, ...] = ()
    """What a prune waits for: also the outputs that seem to serve only the status."""
    reads: tuple[Key, ...] = ()
    """The objects that it asked for with `.get()`."""
    found: Mapping[Key, bytes] = field(default_factory=dict, compare=False, repr=False)
    """What it saw beside its children, as JSON."""
    generated: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The entry of each generated value, with a new value for the case that none is stored."""
    keeps_generated: bool = False
    """They are to outlast the resource."""


NO_REPORT = Report()
