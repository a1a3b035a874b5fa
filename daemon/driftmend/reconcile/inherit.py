"""What an owner inherits from the owners above it."""

from collections.abc import Container

from driftmend.core.objects.annotations import InheritedControls, inherited_controls
from driftmend.core.objects.identity import GroupKind, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.kube.cache import Cache


def inherited_by(owner: Owner, cache: Cache, kinds: Container[GroupKind]) -> InheritedControls:
    ancestors: dict[Key, Live] = {}
    live = cache.get(owner.key)
    while live and live.parent and live.parent != owner.key and live.parent not in ancestors:
        live = cache.get(live.parent) if live.parent.group_kind in kinds else None
        if live:
            ancestors[live.key] = live
    inherited = InheritedControls()
    for key, ancestor in reversed(ancestors.items()):
        inherited = inherited.below(key, ancestor.controls)
    return inherited.below(owner.key, inherited_controls(owner.manifest))
