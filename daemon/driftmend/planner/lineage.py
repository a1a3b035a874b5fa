"""Follows ownerReferences and our labels and annotations upwards from any object."""

from collections.abc import Iterable, Mapping

from driftmend.core.diff.other_tools import managing_tool
from driftmend.core.objects.identity import GroupKind, Json, Key, Type
from driftmend.core.objects.ownership import annotation, marked_owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.objects.protection import asks_to_stay, finalizers_of, must_survive
from driftmend.core.plan.reach import Bystander
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError
from driftmend.planner.subject import KnownKind

_UNREADABLE: Json = {"metadata": {}}
"""Stands for an object that cannot be read. It is taken to exist."""


class Lineage:
    """It reads each object once, so it serves one survey."""

    def __init__(self, cluster: Cluster, kinds: Mapping[GroupKind, KnownKind]) -> None:
        self._cluster = cluster
        self._kinds = kinds
        self._known: dict[Key, Json | None] = {}

    def learn(self, manifests: Iterable[Json]) -> None:
        self._known |= {Key.of(each): {"metadata": each["metadata"]} for each in manifests}

    async def bystander(self, manifest: Json) -> Bystander | None:
        """None if the garbage collector is about to delete it anyway."""
        key = Key.of(manifest)
        above = await self._above(key, manifest, {key}, by_labels=True)
        if above is None:
            return None
        owner = marked_owner(manifest)
        owner = owner if owner in above else None
        release = annotation(manifest, "meta.helm.sh/release-name")
        tool = managing_tool(manifest) or (release and f"the Helm release {release}")
        return Bystander(
            key,
            tuple(above),
            manager=str(owner or tool or ""),
            is_child=owner is not None,
            must_survive=must_survive(manifest) or (key.group_kind in self._kinds and not above),
            asks_to_stay=asks_to_stay(manifest),
        )

    async def collectors(self, manifest: Json) -> list[Key]:
        """The objects with which the garbage collector would delete it."""
        key = Key.of(manifest)
        return await self._above(key, manifest, {key}, by_labels=False) or []

    async def _above(
        self, key: Key, manifest: Json, seen: set[Key], *, by_labels: bool
    ) -> list[Key] | None:
        references = dig_as(list, manifest, "metadata", "ownerReferences")
        lines = [
            await self._referenced(key, reference, seen, by_labels) for reference in references
        ]
        if lines and not any(lines):
            return None
        # Our annotation deletes nothing: an object outlives the owner that it names.
        if by_labels and (owner := marked_owner(manifest)) and owner not in seen:
            kind = self._kinds.get(owner.group_kind)
            if found := await self._read(kind.type, owner) if kind else _UNREADABLE:
                higher = await self._above(owner, found, seen | {owner}, by_labels=True)
                lines.append([owner, *(higher or ())])
        return list(dict.fromkeys(each for line in lines for each in line))

    async def _referenced(
        self, dependent: Key, reference: Json, seen: set[Key], by_labels: bool
    ) -> list[Key]:
        """That owner and those above it. Empty if it is gone, or is going with its dependents."""
        kind = Type(reference["apiVersion"], reference["kind"])
        key = Key(*kind.group_kind, dependent.namespace, reference["name"])
        try:
            endpoint = await self._cluster.discovery.any_version(kind)
        except ApiError:
            return [key]
        if endpoint and not endpoint.namespaced:
            key = key._replace(namespace="")
        if key in seen or endpoint is None:  # the collector leaves both cases alone
            return [key]
        found = await self._read(kind, key)
        if found is None or found["metadata"].get("uid", reference["uid"]) != reference["uid"]:
            return []
        if "foregroundDeletion" in finalizers_of(found):
            return []
        above = await self._above(key, found, seen | {key}, by_labels=by_labels)
        return [] if above is None else [key, *above]

    async def _read(self, kind: Type, key: Key) -> Json | None:
        if key in self._known:
            return self._known[key]
        if cached := self._cluster.cache.get(key):
            found: Json | None = cached.manifest
        else:
            try:
                endpoint = await self._cluster.discovery.any_version(kind)
                found = await self._cluster.client.get(endpoint, key) if endpoint else None
            except ApiError:
                found = _UNREADABLE
        self._known[key] = found and {"metadata": found["metadata"]}
        return self._known[key]
