"""Who may have an object: its owner, the GitSync that it moves to, or whoever finds it first."""

from collections.abc import Collection, Mapping
from typing import Protocol

from driftmend.core.diff.other_tools import managing_tool
from driftmend.core.diff.rejection import about
from driftmend.core.objects.identity import GITSYNC, SYSTEM_NAMESPACE, GroupKind, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import ADOPT
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Intent
from driftmend.core.render.kind import Kind
from driftmend.kube.cluster import Cluster


class UndecidedError(Exception):
    """It cannot be known whether another GitSync takes these objects over."""


class Claims(Protocol):
    """What other GitSyncs name in Git."""

    async def claimants(self, sync: Owner, keys: Collection[Key]) -> Mapping[Key, Key]:
        """For each of these objects that another GitSync's newest commit names, that GitSync."""

    async def has_let_go(self, holder: Owner, key: Key) -> bool:
        """Whether the commit that `holder` enforces no longer names this child of its."""


def may_inherit(new_owner: Key, holder: Key) -> bool:
    """Else a tenant could keep another's object, a revoked RoleBinding say, from being pruned."""
    return new_owner != holder and new_owner.namespace in (holder.namespace, SYSTEM_NAMESPACE)


class Ownership:
    def __init__(self, cluster: Cluster, kinds: Mapping[GroupKind, Kind], claims: Claims) -> None:
        self._cluster = cluster
        self._kinds = kinds
        self._claims = claims

    async def refusal(self, owner: Owner, intent: Intent, live: Live) -> Problem | None:
        """Why `owner` may not take this object, which is not its child."""
        other = live.parent
        if other == owner.key:
            return None  # from an earlier owner of the same name, which the collector has not seen
        if other and (live.controller or await self._holds(other, owner, live.key)):
            return about(intent, Reason.OWNED_BY_OTHER, f"it belongs to {other}")
        tool = managing_tool(live.manifest)
        if owner.annotation(ADOPT) == "true" or (owner.is_gitsync and not tool):
            return None
        maker = f"{tool} manages it" if tool else "somebody else made it"
        remedy = f'to take it over, annotate {owner.key} with {ADOPT}: "true"'
        return about(intent, Reason.OWNED_BY_OTHER, f"{maker}; {remedy}")

    async def _holds(self, holder: Key, new_owner: Owner, key: Key) -> bool:
        is_gitsync, kind = (
            holder.group_kind == GITSYNC.group_kind,
            self._kinds.get(holder.group_kind),
        )
        if kind is None and not is_gitsync:
            return True  # of a kind that another daemon serves
        by_tenant = is_gitsync and holder.namespace != SYSTEM_NAMESPACE
        platform = new_owner.is_gitsync and new_owner.key.namespace == SYSTEM_NAMESPACE
        if by_tenant and platform and new_owner.annotation(ADOPT) == "true":
            return False  # else a tenant could hold up the platform by naming its objects first
        found = self._cluster.cache.get(holder)
        found = found or await self._cluster.read(kind.type if kind else GITSYNC, holder)
        if found and is_gitsync and new_owner.is_gitsync and may_inherit(new_owner.key, holder):
            return not await self._claims.has_let_go(Owner.of(found.manifest), key)
        return found is not None
