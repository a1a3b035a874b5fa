"""All that the daemon keeps about one owner. Dropping it is the only way to forget.

None of it is needed to be right: after a restart the cluster alone says how things stand.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.flapping import Flapping
from driftmend.core.render.intent import Render
from driftmend.core.render.policy import Violation
from driftmend.core.status.verdict import CodeDigests, Reads
from driftmend.planner.memory import Memory
from driftmend.reconcile.judge import ClaimCheck
from driftmend.reconcile.pods import PodCheck


class Stood(NamedTuple):
    """An owner as it was when its stored status last proved to hold."""

    code: CodeDigests
    owner: Live
    children: Mapping[Key, Live]
    reads: Reads


@dataclass(slots=True)
class OwnerState:
    uid: str = ""
    shard: str = ""
    """An owner that is made again, or that moves to another shard, starts with a new state."""

    memory: Memory = field(default_factory=Memory)
    pending_memory: Memory | None = None
    """For a revision that waits, so that its plan and the enforced one do not evict each other."""
    flapping: dict[Key, Flapping] = field(default_factory=dict)
    pod_checks: Mapping[Key, PodCheck] = field(default_factory=dict)
    claim_checks: dict[Key, ClaimCheck] = field(default_factory=dict)
    source_files: tuple[Render, Mapping[Key, str]] | None = None
    """What it last read from its source, and in that the file of each child that is an owner."""
    private: Any = None
    """For its kind to use."""
    posting: Any = None
    """For whatever posts its commit statuses."""
    task: asyncio.Task[None] | None = None
    """Its work beside the queue, such as a fetch. It is cancelled with the state."""
    fetch_again: bool = False
    """A fetch was asked for while one was under way."""

    was_reconciled: bool = False
    settled_at: tuple[str, ...] | None = None
    """The versions of it and its children for which nothing is left to do."""
    stood: Stood | None = None
    """Until this process has rendered it."""
    reads: frozenset[Key] = frozenset()
    failures: Sequence[str] = ()
    """What was wrong in its last reconcile."""
    errors_in_a_row: int = 0
    conditions: Sequence[str] = ()
    violations: Sequence[Violation] = ()
    """These two are for the metrics."""
    before_unknown_write: Owner | None = None
    """The owner as it was before a write of its status that got no answer."""
    unstored: Json | None = None
    """The fields of its status that an outdated CRD cannot hold."""
