"""Suspends and resumes one child that is no owner, such as a Deployment."""

from driftmend.control.handle import Handle
from driftmend.core.objects.annotations import CONTROL_MANAGER, SUSPEND
from driftmend.core.objects.health import DEPLOYMENT
from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.pods import controller_uid, selector_text
from driftmend.core.problems import DriftmendError, Reason
from driftmend.core.status.stored import stored_problems
from driftmend.kube.endpoint import REPLICA_SETS
from driftmend.kube.errors import tolerating


def check_suspendable(handle: Handle, found: Owner) -> None:
    if found.deleting and not handle.is_owner:
        raise DriftmendError(f"{found.key} is being deleted, which a suspension does not stop")
    parent = Live(found.manifest).parent
    if handle.is_owner or (parent and parent.group_kind in handle.catalog.owner_endpoints):
        return
    hint = f"; it belongs to {parent}" if parent else ""
    raise DriftmendError(
        f"{found.key} is not a child of any owner, so driftmend never changes it{hint}"
    )


def suspended_children(owner: Owner) -> list[Key]:
    """As its status has them."""
    held = (p for p in stored_problems(owner) if p.reason == Reason.SUSPENDED)
    return list(dict.fromkeys(p.related for p in held if p.related and p.related == p.subject))


async def copy_to_replica_sets(handle: Handle, workload: Owner) -> None:
    """`kubectl rollout undo` gives a Deployment the annotations of an older ReplicaSet.

    Without this it would end a suspension, or bring back one that has ended.
    """
    if workload.key.group_kind != DEPLOYMENT:
        return
    client, reason = handle.client, workload.annotation(SUSPEND)
    patch = {"metadata": {"annotations": {SUSPEND: reason}}}
    selector = selector_text(workload.manifest)
    for each in await client.items(REPLICA_SETS, workload.key.namespace, selector):
        if controller_uid(each) == workload.uid and annotation(each, SUSPEND) != reason:
            with tolerating(404):
                await client.patch(REPLICA_SETS, Key.of(each), patch, manager=CONTROL_MANAGER)
