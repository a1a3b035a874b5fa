"""The annotations with which people control an owner."""

from collections.abc import Mapping

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.record import record

CONTROL_MANAGER = "driftmend-control"
"""It writes them. A sync from Git would drop what the daemon's own field manager wrote."""

SUSPEND = "driftmend.dev/suspend"
MODE = "driftmend.dev/mode"
HOLD = "driftmend.dev/hold"
APPROVED = "driftmend.dev/approved"
"""The revision whose held deletions may go ahead."""
TRIGGER = "driftmend.dev/trigger"
"""Any new value asks for a reconcile, whose status repeats it as `lastHandledTrigger`."""
FORCE = "force-"
"""A trigger that begins so overrides a closed window."""
FINALIZER = "driftmend.dev/prune"
"""On an owner that deletes its children before it goes."""

DEEPEST = 8
"""Levels of custom resources. A kind that creates itself would otherwise never end."""


@record
class InheritedControls:
    """What holds for an owner's children, by its own annotations and its ancestors'."""

    suspended: tuple[Key, str] | None = None
    """Who is suspended, and why."""
    observed: Key | None = None
    owners: tuple[Key, ...] = ()
    """From the top down to this owner."""

    def below(self, owner: Key, controls: Mapping[str, str]) -> "InheritedControls":
        suspended = (owner, controls[SUSPEND]) if SUSPEND in controls else self.suspended
        # Any mode but the default is a wish to change less, however it is spelt.
        observed = owner if controls.get(MODE, "enforce") != "enforce" else self.observed
        return InheritedControls(suspended, observed, (*self.owners, owner))

    @property
    def read_only(self) -> bool:
        return bool(self.suspended or self.observed)


def inherited_controls(manifest: Json) -> dict[str, str]:
    annotations = dig_as(dict, manifest["metadata"], "annotations")
    return {name: annotations[name] for name in (SUSPEND, MODE) if name in annotations}


def pending_trigger(owner: Owner) -> str | None:
    token = owner.annotation(TRIGGER)
    return token if token != owner.status.get("lastHandledTrigger") else None


def is_forced(owner: Owner) -> bool:
    return (pending_trigger(owner) or "").startswith(FORCE)
