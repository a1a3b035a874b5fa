"""An owner on one line."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from driftmend.control.traits import traits_of
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import controller_of, marked_owner
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.plan.plan import Op
from driftmend.core.problems import FAULTS, Reason
from driftmend.core.status.stored import (
    Deletes,
    StoredStep,
    held_child,
    stored_condition,
    stored_deletes,
    stored_pending,
)
from driftmend.core.wording import clip


class State(StrEnum):
    """Health in one word, the most urgent first."""

    DEGRADED = "Degraded"
    HELD = "Held"
    PROGRESSING = "Progressing"
    UNKNOWN = "Unknown"
    READY = "Ready"


URGENCY = {state: rank for rank, state in enumerate(State)}
PENDING_PRUNE = "PendingPrune"
"""The reason of what would be Ready, were it not about to be pruned."""


@dataclass(frozen=True, slots=True)
class Row:
    key: Key
    state: State
    ready: str
    synced: str
    reason: str
    message: str
    count: int | None
    """Ready replicas, or a GitSync's ready children."""
    desired: int | None
    revision: str | None
    """A GitSync's own. That of any other owner is its GitSync's."""
    parent: Key | None
    newest: str = ""
    """The commit that a GitSync has fetched last."""
    behind: Mapping[str, str | None] = field(default_factory=dict)
    """By digest, the children that a GitSync's commit has not reached, with their own commit."""
    deletes: Deletes = field(default_factory=Deletes)
    to_be_pruned: bool = False

    def as_pruned(self) -> "Row":
        if self.state is not State.READY:
            return replace(self, to_be_pruned=True)
        told = "it is no longer in its owner's desired state"
        return replace(
            self, to_be_pruned=True, state=State.HELD, reason=PENDING_PRUNE, message=told
        )

    @property
    def order(self) -> tuple[object, ...]:
        key = self.key
        has_source = traits_of(key.group_kind).has_source
        return URGENCY[self.state], not has_source, key.namespace, key.name, key.kind


def row_of(manifest: Json, replicas_path: str | None = None) -> Row:
    """`replicas_path` is where the kind keeps the count that is asked for, such as `.spec.size`."""
    owner = Owner.of(manifest)
    ready, synced = stored_condition(owner, "Ready"), stored_condition(owner, "Synced")
    state, reason, message = _state(owner)
    controller = controller_of(manifest)
    return Row(
        owner.key,
        state,
        "Unknown" if state is State.UNKNOWN else ready.status_text,
        synced.status_text if is_seen(owner) else "Unknown",
        reason,
        clip(message, 300),
        *_counts(owner, replicas_path),
        revision_of(owner),
        marked_owner(manifest) or (controller.key if controller else None),
        dig_as(str, owner.status, "fetchedRevision"),
        behind_in(owner),
        stored_deletes(owner),
    )


def is_seen(owner: Owner) -> bool:
    """Whether the conditions speak of the spec as it is now."""
    return bool(owner.condition("Ready").get("observedGeneration") == owner.generation)


def revision_of(owner: Owner) -> str | None:
    status = owner.status
    return dig_as(str, status, "enforcedRevision") or dig_as(str, status, "revision") or None


def is_left_of_enforced(sync: Owner, step: StoredStep) -> bool:
    """Whether a pending step is of the commit in force, as opposed to drift or a newer commit."""
    applied, newest = (dig_as(str, sync.status, name) for name in ("revision", "fetchedRevision"))
    enforced = revision_of(sync)
    return enforced not in (None, applied) and (newest == enforced or step.reason in FAULTS)


def behind_in(sync: Owner) -> dict[str, str | None]:
    """What the commit in force has not reached is as the last one applied in full left it."""
    left = [step for step in stored_pending(sync) if is_left_of_enforced(sync, step)]
    digests = {step.subject.digest for step in left if step.subject}
    if any(step.operation == Op.DELETE for step in left):
        digests |= stored_deletes(sync).digests
    return dict.fromkeys(digests, dig_as(str, sync.status, "revision") or None)


def _counts(owner: Owner, replicas_path: str | None) -> tuple[int | None, int | None]:
    """How many are ready, and of how many."""

    def number(*path: str) -> int | None:
        found = dig(owner.manifest, *path)
        return found if isinstance(found, int) else None

    if traits_of(owner.key.group_kind).records_children:
        return number("status", "counts", "ready"), number("status", "counts", "children") or None
    asked = number(*replicas_path.split(".")[1:]) if replicas_path else None
    desired = number("status", "replicas") if asked is None else asked
    return number("status", "readyReplicas"), desired


def _state(owner: Owner) -> tuple[State, str, str]:
    """With its reason and message."""
    ready, synced = stored_condition(owner, "Ready"), stored_condition(owner, "Synced")
    if not is_seen(owner):
        what = "its latest change" if owner.condition("Ready") else "it"
        return State.UNKNOWN, "Unseen", f"no daemon has reconciled {what} yet"
    if stored_condition(owner, "Degraded").status:
        return State.DEGRADED, ready.reason, ready.message
    if synced.status is False and synced.reason != Reason.DEPENDENCY_NOT_READY:
        return State.HELD, synced.reason, synced.message
    if ready.status:
        return State.READY, ready.reason, ""
    if held := held_child(owner):
        return State.HELD, held.reason, held.message
    state = State.UNKNOWN if ready.status is None else State.PROGRESSING
    return state, ready.reason, ready.message
