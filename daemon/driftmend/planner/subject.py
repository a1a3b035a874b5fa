"""All that the planner is told about an owner, and about kinds of owner."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Protocol

from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import Path
from driftmend.core.plan.hook_runs import Terms
from driftmend.core.record import record
from driftmend.kube.cluster import Cluster
from driftmend.planner.memory import Memory

Faults = list[tuple[Path, str]]
Released = Mapping[Key, Key]
"""Objects that may be taken over, each from the owner that has given it up and from no other."""


class KnownKind(Protocol):
    """A kind of owner, as it matters when one is a child, or has an object that another wants."""

    type: Type

    async def validate(self, manifests: Sequence[Json]) -> list[Faults]: ...


@record
class Subject:
    owner: Owner
    cluster: Cluster
    """That of its children, with the owner's permissions."""
    memory: Memory
    child_kinds: Sequence[Type]
    adopts: bool
    """It takes over an object that nobody manages without being told to."""
    read_first: bool
    """No write will tell whether an object exists, so each that is not cached is looked up."""
    hooks: Terms = field(default_factory=Terms)
    checked: bool = True
    """Whether the policies run. A plan that is only described has no use for them."""
