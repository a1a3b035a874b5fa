"""What a GitSync's stored status and annotations say."""

from collections.abc import Collection
from dataclasses import dataclass

from driftmend.core.objects.annotations import APPROVED
from driftmend.core.objects.identity import SYSTEM_NAMESPACE, Json, Type
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.plan.guard import PruneGuard
from driftmend.core.problems import Problem, Reason
from driftmend.core.status.stored import stored_problems
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.windows import Windows, parse_windows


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


def recorded_kinds(sync: Owner) -> list[Type]:
    return [Type.parse(text) for text in sync.status.get("kinds") or ()]


def approval_of(sync: Owner, revision: str, safeguards: Collection[str] = ()) -> str:
    """The annotation's value. It names the source too, or it would also cover a misspelt path.

    Safeguards beyond the prune guard are released for one generation, which a deletion ends.
    """
    more = [",".join([str(sync.generation), *sorted(safeguards)])] if safeguards else []
    return "/".join([revision, spec_of(sync).digest, *more])


def is_approved(sync: Owner, revision: str | None) -> bool:
    approval = (sync.annotation(APPROVED) or "").split("/")
    return revision is not None and "/".join(approval[:2]) == approval_of(sync, revision)


def released_safeguards(sync: Owner, revision: str | None) -> frozenset[str]:
    generation, *names = "".join((sync.annotation(APPROVED) or "").split("/")[2:]).split(",")
    is_valid = is_approved(sync, revision) and generation == str(sync.generation)
    return frozenset(names if is_valid else ())


def namespace_flag(sync: Owner) -> str:
    return "" if sync.key.namespace == SYSTEM_NAMESPACE else f" -n {sync.key.namespace}"


def prune_guard(sync: Owner, revision: str | None) -> PruneGuard:
    spec, approved = spec_of(sync), is_approved(sync, revision)
    commit = (revision or "COMMIT")[:12]
    return PruneGuard(
        enabled=spec.prune.enabled,
        max_percent=100 if approved else spec.prune.max_percent,
        allow_empty=approved or spec.prune.allow_empty,
        baseline=dig(sync.status, "counts", "applied") or 0,
        emptiness=f"the path {spec.path or '.'} does not exist or holds no objects",
        approval=f"driftmend approve {sync.key.name}{namespace_flag(sync)} --revision {commit}",
        released=released_safeguards(sync, revision),
    )


def windows_of(sync: Owner, default_timezone: str) -> Windows:
    spec = spec_of(sync)
    entries = [window.model_dump() for window in spec.windows or ()]
    return parse_windows(entries, spec.timezone or default_timezone)
