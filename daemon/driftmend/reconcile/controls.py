"""Suspension, observe mode and holds: what an owner inherits, and what stops a long reconcile."""

from collections.abc import Callable, Container
from itertools import islice, takewhile

from driftmend.core.objects.annotations import HOLD, InheritedControls, inherited_controls
from driftmend.core.objects.identity import GroupKind
from driftmend.core.objects.owner import Owner
from driftmend.kube.cache import Cache
from driftmend.reconcile.kind import Context


class SupersededError(Exception):
    """The owner is gone or has changed, so the reconcile must start again from the cache."""


def inherited_by(owner: Owner, cache: Cache, kinds: Container[GroupKind]) -> InheritedControls:
    above = islice(cache.lineage(owner.key), 1, None)
    ancestors = list(takewhile(lambda live: live.key.group_kind in kinds, above))
    inherited = InheritedControls()
    for ancestor in reversed(ancestors):
        inherited = inherited.below(ancestor.key, ancestor.controls)
    return inherited.below(owner.key, inherited_controls(owner.manifest))


def abort_check(context: Context, kinds: Container[GroupKind]) -> Callable[[], None]:
    """A function for before each write. It raises once the owner's controls or shard change."""
    owner, cache = context.owner, context.cluster.cache
    checked_version = owner.resource_version

    def check() -> None:
        nonlocal checked_version
        live = cache.get(owner.key)
        if live is None:
            raise SupersededError
        if live.resource_version != checked_version:
            if _controls(Owner.of(live.manifest)) != _controls(owner):
                raise SupersededError
            checked_version = live.resource_version
        now = inherited_by(owner, cache, kinds)
        if not owner.deleting and (
            now.suspended or (now.observed and not context.inherited.observed)
        ):
            raise SupersededError

    return check


def _controls(owner: Owner) -> tuple[object, ...]:
    annotations = (owner.annotation(HOLD), inherited_controls(owner.manifest))
    return (owner.uid, owner.deleting, owner.shard, *annotations)
