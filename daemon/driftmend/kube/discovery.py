"""Which kinds the cluster serves.

Each API version is asked for by itself and on first need, so an aggregated API that is down fails
only its own kinds.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable

from driftmend.core.objects.identity import GroupKind, Json, Type
from driftmend.core.wording import closest
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint, root_of
from driftmend.kube.errors import UnknownKindError

_ALIKE = 0.85
_FRESH_FOR = 0.1
"""Seconds for which a miss is believed, so that a thousand objects of one kind ask once."""


class Discovery:
    def __init__(self, client: Client) -> None:
        self.scope_changes = 0
        """How often a kind has come back with another scope. Its objects then have other keys."""
        self._client = client
        self._namespaced: dict[GroupKind, bool] = {}
        self._versions: dict[str, dict[str, Endpoint]] = {}
        self._read_at: dict[str, float] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def endpoint(self, wanted: Type) -> Endpoint:
        found = self._versions.get(wanted.api_version, {}).get(wanted.kind)
        found = found or (await self._read(wanted.api_version)).get(wanted.kind)
        if found is None:
            meant = closest(wanted.kind, self._versions.get(wanted.api_version, {}), _ALIKE)
            spelling = f"if you meant {meant}, write that" if meant else "check the spelling"
            raise UnknownKindError(
                f"the cluster has no kind {wanted.kind} in {wanted.api_version}; "
                f"{spelling}, or install its CRD"
            )
        return found

    async def any_version(self, wanted: Type) -> Endpoint | None:
        """The kind at this version or else at another; None if the cluster has it no more."""
        try:
            return await self.endpoint(wanted)
        except UnknownKindError:
            group = wanted.group_kind.group
        listing = await self._client.find(f"/apis/{group}") if group else None
        for entry in (listing or {}).get("versions", ()):
            if found := (await self._read(entry["groupVersion"])).get(wanted.kind):
                return found
        return None

    def forget(self, api_version: str) -> None:
        self._versions.pop(api_version, None)
        self._read_at.pop(api_version, None)

    async def _read(self, api_version: str) -> dict[str, Endpoint]:
        async with self._locks[api_version]:
            if time.monotonic() - self._read_at.get(api_version, float("-inf")) > _FRESH_FOR:
                listing = await self._client.find(root_of(api_version)) or {}
                self._versions[api_version] = _endpoints(api_version, listing.get("resources", []))
                self._read_at[api_version] = time.monotonic()
                self._note_scopes(self._versions[api_version].values())
            return self._versions[api_version]

    def _note_scopes(self, endpoints: Iterable[Endpoint]) -> None:
        for endpoint in endpoints:
            kind, namespaced = endpoint.type.group_kind, endpoint.namespaced
            self.scope_changes += self._namespaced.get(kind, namespaced) != namespaced
            self._namespaced[kind] = namespaced


def _endpoints(api_version: str, resources: list[Json]) -> dict[str, Endpoint]:
    subresources: defaultdict[str, set[str]] = defaultdict(set)
    for resource in resources:
        plural, _, subresource = resource["name"].partition("/")
        if subresource:
            subresources[plural].add(subresource)
    return {
        resource["kind"]: Endpoint(
            Type(api_version, resource["kind"]),
            resource["name"],
            resource["namespaced"],
            frozenset(resource.get("verbs") or ()),
            frozenset(subresources[resource["name"]]),
        )
        for resource in resources
        if "/" not in resource["name"]
    }
