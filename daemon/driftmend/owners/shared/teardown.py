"""`spec.dependsOn` in reverse: an owner's children outlast the owners that depend on it."""

from collections import defaultdict
from collections.abc import Container

from driftmend.core.objects.annotations import FINALIZER
from driftmend.core.objects.identity import BUILT_IN_OWNERS, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Plan
from driftmend.kube.cache import Cache
from driftmend.owners.shared.dependencies import Peers, cycle, dependencies


def needed_by(plan: Plan, cache: Cache, ancestors: Container[Key]) -> dict[Key, tuple[Key, ...]]:
    """For each delete that has to wait, the owners that must go first.

    One that is pruned waits for all that depend on it. One that somebody has deleted by hand waits
    only for those that are going too. None waits for an owner above it, which waits for it.
    """
    owner, deletes = plan.owner, [step.key for step in plan.steps if step.is_prune]
    pruned = [key for key in deletes if key.group_kind in BUILT_IN_OWNERS]
    if not (pruned or (owner.deleting and deletes)):
        return {}
    lives = (live for kind in BUILT_IN_OWNERS for live in cache.all(kind))
    owners = {live.key: Owner.of(live.manifest) for live in lives}
    dependents = defaultdict(list)
    for key, other in sorted(owners.items()):
        if key not in ancestors and not cycle(other, Peers(owners.get)):
            for dependency in dependencies(other):
                dependents[dependency].append(key)
    found: dict[Key, tuple[Key, ...]] = {}
    if owner.deleting and (going := [key for key in dependents[owner.key] if owners[key].deleting]):
        ours = set(plan.children or ())
        found = dict.fromkeys(deletes, tuple(key for key in going if key not in ours))
    for key in pruned:
        if key in owners and FINALIZER in owners[key].finalizers and not found.get(key):
            found[key] = tuple(dependents[key])
    return {key: others for key, others in found.items() if others}
