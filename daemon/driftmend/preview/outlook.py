"""The GitSyncs and Charts of the cluster, as the change would leave them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from driftmend.core.objects.identity import BUILT_IN_OWNERS, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.protection import must_survive
from driftmend.core.plan.gate import Gated
from driftmend.core.plan.plan import Op, Plan
from driftmend.core.render.intent import Intent
from driftmend.kube.cache import Cache
from driftmend.owners.gitsync.spec import spec_of
from driftmend.preview.levels import Levels
from driftmend.preview.schemas import faults_of


@dataclass(slots=True)
class Outlook:
    """An owner's plan says it best. For one that has not been planned, its files have to do."""

    cache: Cache
    levels: Levels
    changing: set[Key] = field(default_factory=set)
    """Objects of any kind that a plan so far changes."""
    _planned: set[Key] = field(default_factory=set)
    _wanted: dict[Key, Intent] = field(default_factory=dict)
    _deleted: set[Key] = field(default_factory=set)
    _known: dict[Key, Owner] | None = None

    def note(self, plan: Plan, gated: Gated) -> None:
        self._planned.add(plan.owner.key)
        for step in (*gated.allowed, *(entry.step for entry in gated.held)):
            self.changing.add(step.key)
            if step.key.group_kind in BUILT_IN_OWNERS and step.intent:
                self._wanted[step.key] = step.intent
            elif step.key.group_kind in BUILT_IN_OWNERS and step.op is Op.DELETE:
                self._deleted.add(step.key)
        if any(step.key.group_kind in BUILT_IN_OWNERS for step in plan.steps):
            self._known = None

    async def owners(self) -> Mapping[Key, Owner]:
        """One that is pruned is there still, and is being deleted."""
        await self.levels.settled()
        if self._known is None:
            self._known = self._worked_out()
        return self._known

    def _worked_out(self) -> dict[Key, Owner]:
        lives = [live for kind in BUILT_IN_OWNERS for live in self.cache.all(kind)]
        owners = {live.key: Owner.of(live.manifest) for live in lives}
        in_files = {k: it for k, it in self.levels.objects.items() if k[:2] in BUILT_IN_OWNERS}
        for key, intent in (in_files | self._wanted).items():
            if not faults_of(manifest := intent.manifest):
                before = owners[key].manifest if key in owners else manifest
                owners[key] = Owner.of(before | {"spec": manifest["spec"]})
        for live in lives:
            parent = owners.get(live.owner) if live.owner else None
            has_left = (
                live.key not in in_files and parent and self._prunes(parent, owners[live.key])
            )
            if has_left or live.key in self._deleted:
                owners[live.key] = _being_deleted(owners[live.key])
        return owners

    def _prunes(self, parent: Owner, child: Owner) -> bool:
        if parent.key in self._planned or parent.key not in self.levels.read_whole:
            return False
        is_kept = must_survive(child.manifest) or parent.key == child.key
        return spec_of(parent).prune.enabled and not is_kept


def _being_deleted(owner: Owner) -> Owner:
    metadata = owner.manifest["metadata"] | {"deletionTimestamp": ""}
    return replace(owner, manifest=owner.manifest | {"metadata": metadata})
