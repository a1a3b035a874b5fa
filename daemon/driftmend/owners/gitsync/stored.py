"""What a GitSync's stored status and annotations say."""

from dataclasses import dataclass

from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.core.status.stored import stored_problems
from driftmend.owners.gitsync.spec import spec_of


@dataclass(frozen=True, slots=True)
class Fetch:
    """The outcome of asking Git for the newest commit."""

    generation: int
    revision: str | None
    """The newest commit seen, by this fetch or by an earlier one."""
    error: Problem | None = None
    trigger: str | None = None
    """The trigger that was pending when it began."""


def stored_fetch(sync: Owner) -> Fetch | None:
    """The fetch that the status stands on. A restart goes on from it, so it deploys nothing."""
    status = sync.status
    if status.get("observedGeneration") != sync.generation or not status.get("fetchedRevision"):
        return None
    error = None
    if message := status.get("fetchError"):
        reason = Reason.SOURCE_UNAVAILABLE
        secret = next((p.related for p in stored_problems(sync) if p.reason == reason), None)
        error = Problem(reason, message, related=secret, field="spec.secretRef" if secret else "")
    return Fetch(sync.generation, status["fetchedRevision"], error)


def enforced_revision(sync: Owner) -> str | None:
    """None also when the source has changed: an old commit at a new path was never reviewed."""
    same_source = sync.status.get("enforcedSource") == spec_of(sync).digest
    return sync.status.get("enforcedRevision") if same_source else None


def stored_history(sync: Owner) -> list[Json]:
    return sync.status.get("history") or [] if enforced_revision(sync) else []
