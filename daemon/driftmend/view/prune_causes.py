"""Why something that is to go is still there, each with its way out."""

from driftmend.core.objects.annotations import FINALIZER
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.protection import finalizers_of
from driftmend.core.plan.plan import Op
from driftmend.core.problems import Reason
from driftmend.core.status.stored import (
    stored_condition,
    stored_pending,
    stored_problems,
)
from driftmend.core.wording import kubectl_name, listing
from driftmend.view.cause import Cause, ended, sentence

_WAITS_FOR_CHILDREN = (FINALIZER, "foregroundDeletion", "orphan")
_WAITS_FOR_USERS = ("kubernetes.io/pvc-protection", "kubernetes.io/pv-protection")


def finalizer_cause(manifest: Json) -> Cause | None:
    """Of an object that has been deleted, and that waits for somebody else's controller."""
    names = [name for name in finalizers_of(manifest) if name not in _WAITS_FOR_CHILDREN]
    if not names or "deletionTimestamp" not in manifest["metadata"]:
        return None
    key = Key.of(manifest)
    told = f"{key} is being deleted, and waits for the finalizer {listing(names)}."
    if all(name in _WAITS_FOR_USERS for name in names):
        return Cause(
            told, f"It is removed once nothing uses it: see `kubectl describe {kubectl_name(key)}`."
        )
    patch = """--type=merge -p '{"metadata":{"finalizers":null}}'"""
    return Cause(
        told,
        "Check that the controller which removes it is running, and read its log. To give up on "
        f"its clean-up, run `kubectl patch {kubectl_name(key)} {patch}`.",
    )


def prune_cause(owner: Owner) -> Cause | None:
    """A prune that waits, though nothing is wrong with the prune itself."""
    waits = (each for each in stored_problems(owner) if each.reason == Reason.DEPENDENCY_NOT_READY)
    if wait := next((each for each in waits if each.remedy and each.subject), None):
        return Cause(ended(wait.message), sentence(wait.remedy))
    if not stored_condition(owner, "Synced").status:
        return None
    kept = [s.subject for s in stored_pending(owner) if s.subject and s.operation == Op.DELETE]
    if not kept:
        return None
    return Cause(
        f"{listing([str(key) for key in kept])} will be pruned once nothing uses "
        f"{'them' if kept[1:] else 'it'}; the Synced condition of {owner.key} names what does.",
        f"To prune it now, run `kubectl delete {kubectl_name(kept[0])}`.",
    )
