"""`spec.dependsOn` in reverse: a GitSync's children outlast the GitSyncs that depend on it."""

from collections import defaultdict
from collections.abc import Container

from driftmend.core.objects.annotations import FINALIZER
from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op, Plan
from driftmend.kube.cache import Cache
from driftmend.owners.gitsync.dependencies import Peers, cycle, dependencies


def needed_by(plan: Plan, cache: Cache, ancestors: Container[Key]) -> dict[Key, tuple[Key, ...]]:
    """For each delete that has to wait, the GitSyncs that must go first.

    One that is pruned waits for all that depend on it. One that somebody has deleted by hand waits
    only for those that are going too. None waits for an owner above it, which waits for it.
    """
    sync, deletes = plan.owner, [step.key for step in plan.steps if step.op is Op.DELETE]
    pruned = [key for key in deletes if key.group_kind == GITSYNC.group_kind]
    if not (pruned or (sync.deleting and deletes)):
        return {}
    syncs = {live.key: Owner.of(live.manifest) for live in cache.all(GITSYNC.group_kind)}
    dependents = defaultdict(list)
    for key, other in sorted(syncs.items()):
        if key not in ancestors and not cycle(other, Peers(syncs.get)):
            for dependency in dependencies(other):
                dependents[dependency].append(key)
    found: dict[Key, tuple[Key, ...]] = {}
    if sync.deleting and (going := [key for key in dependents[sync.key] if syncs[key].deleting]):
        ours = set(plan.children or ())
        found = dict.fromkeys(deletes, tuple(key for key in going if key not in ours))
    for key in pruned:
        if key in syncs and FINALIZER in syncs[key].finalizers and not found.get(key):
            found[key] = tuple(dependents[key])
    return {key: others for key, others in found.items() if others}
