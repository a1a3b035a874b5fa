"""What an owner inherits from the owners above it."""

from collections.abc import Container

from driftmend.core.objects.annotations import InheritedControls, inherited_controls
from driftmend.core.objects.identity import GITSYNC, GroupKind, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.kube.cache import Cache


def standing_of(owner: Owner, cache: Cache, kinds: Container[GroupKind]) -> InheritedControls:
    ancestors: dict[Key, Live] = {}
    live = cache.get(owner.key)
    while live and live.parent and live.parent != owner.key and live.parent not in ancestors:
        kind = live.parent.group_kind
        live = cache.get(live.parent) if kind in kinds or kind == GITSYNC.group_kind else None
        if live:
            ancestors[live.key] = live
    inherited = InheritedControls()
    for key, ancestor in reversed(ancestors.items()):
        inherited = inherited.below(key, ancestor.controls, custom=key.group_kind in kinds)
    return standing_below(inherited, owner)


def standing_below(above: InheritedControls, owner: Owner) -> InheritedControls:
    return above.below(owner.key, inherited_controls(owner.manifest), custom=not owner.is_gitsync)
