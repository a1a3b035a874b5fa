"""An owner on one line."""

from dataclasses import dataclass
from enum import StrEnum

from driftmend.core.objects.identity import GITSYNC, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import controller_of, marked_owner
from driftmend.core.objects.paths import dig
from driftmend.core.wording import clip


class State(StrEnum):
    """Health in one word, the most urgent first."""

    DEGRADED = "Degraded"
    HELD = "Held"
    PROGRESSING = "Progressing"
    UNKNOWN = "Unknown"
    READY = "Ready"


URGENCY = {state: rank for rank, state in enumerate(State)}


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

    @property
    def order(self) -> tuple[object, ...]:
        key = self.key
        return URGENCY[self.state], key.kind != GITSYNC.kind, key.namespace, key.name, key.kind


def row_of(manifest: Json, replicas_path: str | None = None) -> Row:
    """`replicas_path` is where the kind keeps the count that is asked for, such as `.spec.size`."""
    owner = Owner.of(manifest)
    status, ready, synced = owner.status, owner.condition("Ready"), owner.condition("Synced")
    state, reason, message = _verdict(owner)
    if owner.is_gitsync:
        count, desired = dig(status, "counts", "ready"), dig(status, "counts", "children") or None
    else:
        asked = dig(manifest, *replicas_path.split(".")[1:]) if replicas_path else None
        count, desired = status.get("readyReplicas"), asked
        desired = status.get("replicas") if asked is None else asked
    controller = controller_of(manifest)
    is_current = state is not State.UNKNOWN
    return Row(
        owner.key,
        state,
        ready.get("status", "Unknown") if is_current else "Unknown",
        synced.get("status", "Unknown") if is_seen(owner) else "Unknown",
        reason,
        clip(message, 300),
        count,
        desired,
        status.get("enforcedRevision") or status.get("revision"),
        marked_owner(manifest) or (controller.key if controller else None),
    )


def is_seen(owner: Owner) -> bool:
    """Whether the conditions speak of the spec as it is now."""
    return bool(owner.condition("Ready").get("observedGeneration") == owner.generation)


def _verdict(owner: Owner) -> tuple[State, str, str]:
    ready, synced = owner.condition("Ready"), owner.condition("Synced")
    if not is_seen(owner):
        what = "its latest change" if ready else "it"
        return State.UNKNOWN, "Unseen", f"no daemon has looked at {what} yet"
    if owner.condition("Degraded").get("status") == "True":
        state = State.DEGRADED
    elif synced.get("status") == "False" and synced["reason"] != "DependencyNotReady":
        return State.HELD, synced["reason"], synced["message"]
    else:
        states = {"True": State.READY, "False": State.PROGRESSING}
        state = states.get(ready["status"], State.UNKNOWN)
    return state, ready["reason"], "" if state is State.READY else ready["message"]
