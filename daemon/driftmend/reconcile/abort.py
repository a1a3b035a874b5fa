"""Stops a long reconcile as soon as its owner is suspended, rolled back, moved or deleted."""

from collections.abc import Callable, Container

from driftmend.core.objects.annotations import HOLD, inherited_controls
from driftmend.core.objects.identity import GroupKind
from driftmend.core.objects.owner import Owner
from driftmend.reconcile.inherit import inherited_by
from driftmend.reconcile.kind import Context


class SupersededError(Exception):
    """The owner is gone or has changed, so the reconcile must start again from the cache."""


def abort_check(context: Context, kinds: Container[GroupKind]) -> Callable[[], None]:
    """A function to call before each write. It raises SupersededError."""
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
        if not owner.deleting and inherited_by(owner, cache, kinds).read_only:
            raise SupersededError

    return check


def _controls(owner: Owner) -> tuple[object, ...]:
    annotations = (owner.annotation(HOLD), inherited_controls(owner.manifest))
    return (owner.uid, owner.deleting, owner.shard, *annotations)
