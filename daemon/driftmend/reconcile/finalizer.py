"""The finalizer by which an owner waits until its children are pruned."""

from driftmend.core.objects.annotations import FINALIZER
from driftmend.core.objects.identity import NAMESPACE, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.gate import Gated
from driftmend.core.plan.plan import Plan
from driftmend.kube.errors import ApiError
from driftmend.reconcile.controls import SupersededError
from driftmend.reconcile.kind import Context

_MANAGER = "driftmend-finalizer"


async def set_finalizer(context: Context, *, wanted: bool) -> None:
    owner, cluster = context.owner, context.cluster
    if (FINALIZER in owner.finalizers) == wanted:
        return
    finalizers = [name for name in owner.finalizers if name != FINALIZER]
    if wanted:
        finalizers.append(FINALIZER)
    patch = {"metadata": {"resourceVersion": owner.resource_version, "finalizers": finalizers}}
    endpoint = await cluster.discovery.endpoint(owner.type)
    try:
        answer = await cluster.client.patch(endpoint, owner.key, patch, manager=_MANAGER)
    except ApiError as error:
        if error.code not in (404, 409):
            raise
        await cluster.read(owner.type, owner.key)
        raise SupersededError from error
    if owner.deleting:  # the answer shows the object as it was before it went
        await cluster.read(owner.type, owner.key)
    else:
        context.owner = Owner.of(cluster.cache.learn(answer).manifest)


async def must_wait(context: Context, plan: Plan, gated: Gated) -> bool:
    """Whether an owner that is being deleted keeps its finalizer for children that are left."""
    hooks = plan.rollout.awaited if plan.rollout else ()
    if not (gated.held or plan.problems or hooks or plan.terminating(context.inherited.owners)):
        return False
    if context.cluster.cache.scope.namespace:  # the daemon itself would go with the namespace
        return True
    # A tenant's permissions go with its namespace, so waiting would block that for good.
    key = Key(*NAMESPACE.group_kind, "", context.owner.key.namespace)
    namespace = await context.cluster.read(NAMESPACE, key)
    return namespace is not None and not namespace.deleting
