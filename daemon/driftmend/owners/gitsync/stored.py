"""A GitSync's spec and stored status."""

import hashlib
from dataclasses import dataclass

from driftmend.core.objects.annotations import APPROVED
from driftmend.core.objects.identity import SYSTEM_NAMESPACE, Json, Type
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.plan.gate import PruneGuard
from driftmend.core.render.intent import canonical
from driftmend.owners.gitsync.windows import Windows, parse_windows

FINALIZER = "driftmend.dev/prune"


@dataclass(frozen=True, slots=True)
class Source:
    """All of the spec that decides which objects a commit stands for."""

    repo: str
    path: str
    default_namespace: str
    exclude: tuple[str, ...]

    @property
    def digest(self) -> str:
        parts = [self.repo, self.path, self.default_namespace, *self.exclude]
        return hashlib.sha256(canonical(parts)).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Look:
    """The outcome of the latest look for a new commit."""

    generation: int
    revision: str | None
    """The newest commit seen, by this look or by an earlier one."""
    error: str | None = None
    trigger: str | None = None
    """The trigger that was pending when it began."""


def source_of(sync: Owner) -> Source:
    spec = sync.spec
    namespace, exclude = spec.get("defaultNamespace") or "default", spec.get("exclude") or ()
    return Source(spec["repo"], spec.get("path") or ".", namespace, tuple(exclude))


def approval_of(sync: Owner, revision: str) -> str:
    """The annotation's value. It names the source too, or it would also cover a misspelt path."""
    return f"{revision}/{source_of(sync).digest}"


def is_approved(sync: Owner, revision: str | None) -> bool:
    return revision is not None and sync.annotation(APPROVED) == approval_of(sync, revision)


def namespace_flag(sync: Owner) -> str:
    return "" if sync.key.namespace == SYSTEM_NAMESPACE else f" -n {sync.key.namespace}"


def prune_guard(sync: Owner, revision: str | None) -> PruneGuard:
    approved, scope = is_approved(sync, revision), namespace_flag(sync)
    commit = (revision or "COMMIT")[:12]
    prune = sync.spec.get("prune") or {}
    return PruneGuard(
        enabled=prune.get("enabled", True),
        max_percent=100 if approved else prune.get("maxPercent", 50),
        allow_empty=approved or prune.get("allowEmpty", False),
        baseline=dig(sync.status, "counts", "applied") or 0,
        emptiness=f"the path {source_of(sync).path} does not exist or holds no objects",
        approval=f"driftmend approve {sync.key.name}{scope} --revision {commit}",
    )


def recorded_kinds(sync: Owner) -> list[Type]:
    return [Type.parse(text) for text in sync.status.get("kinds") or ()]


def stored_look(sync: Owner) -> Look | None:
    """The look that the status stands on. A restart goes on from it, and is no reason to look."""
    status = sync.status
    if status.get("observedGeneration") != sync.generation or not status.get("fetchedRevision"):
        return None
    return Look(sync.generation, status["fetchedRevision"], status.get("fetchError"))


def enforced_revision(sync: Owner) -> str | None:
    """None also when the source has changed: an old commit at a new path was never reviewed."""
    same_source = sync.status.get("enforcedSource") == source_of(sync).digest
    return sync.status.get("enforcedRevision") if same_source else None


def stored_history(sync: Owner) -> list[Json]:
    return sync.status.get("history") or [] if enforced_revision(sync) else []


def windows_of(sync: Owner, default_timezone: str) -> Windows:
    return parse_windows(
        sync.spec.get("windows") or (), sync.spec.get("timezone") or default_timezone
    )


def deletes_children(sync: Owner) -> bool:
    return sync.spec.get("deletionPolicy") == "Delete"
