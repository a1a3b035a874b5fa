"""Reads objects that are nobody's children, and tells when one of them changes.

One watch for each kind keeps the version of every object, and nothing else. So the cost does not
grow with the readers, and no Secret's data reaches the daemon unless a stack asks for it.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

import structlog

from driftmend.core.objects.identity import GroupKind, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, UnknownKindError
from driftmend.kube.watch import Watch

log = structlog.get_logger()

_ASK_AGAIN_AFTER = 60
"""Seconds, once a watch has been refused."""

_Version = tuple[Key, str]
Spawn = Callable[[Coroutine[Any, Any, None], str], asyncio.Task[None]]


@dataclass(eq=False)
class _Versions:
    """A watch's sink."""

    tell: Callable[[Key], None]
    of: dict[Key, str] = field(default_factory=dict)

    def replace(self, items: list[_Version], resource_version: str) -> None:
        before, self.of = self.of, dict(items)
        for key in {key for key, _ in before.items() ^ self.of.items()}:
            self.tell(key)

    def changed(self, item: _Version) -> None:
        self.of[item[0]] = item[1]
        self.tell(item[0])

    def deleted(self, item: _Version) -> None:
        self.of.pop(item[0], None)
        self.tell(item[0])


class Reads:
    def __init__(
        self,
        cluster: Cluster,
        spawn: Spawn | None = None,
        changed: Callable[[Key], None] = lambda _: None,
    ) -> None:
        """Without `spawn` nothing is watched, and each read is a request."""
        self._cluster = cluster
        self._spawn = spawn
        self._changed = changed
        self._watched: dict[GroupKind, tuple[Watch[_Version], _Versions]] = {}
        self._refused_at: dict[GroupKind, float] = {}
        self._locks: defaultdict[GroupKind, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, kind: Type, key: Key, known: Live | None, watch: bool) -> Live | None:
        """`known` is the caller's last answer, which it gets again while that is current."""
        try:
            endpoint = await self._cluster.discovery.endpoint(kind)
        except UnknownKindError:
            return None
        versions = await self._versions(endpoint) if watch and self._spawn else None
        if versions is not None and versions.get(key) == (known and known.resource_version):
            return known
        found = await self._cluster.client.get(endpoint, key)
        return Live(found) if found else None

    async def _versions(self, endpoint: Endpoint) -> dict[Key, str] | None:
        kind = endpoint.type.group_kind
        async with self._locks[kind]:
            refused_at = self._refused_at.get(kind)
            is_due = refused_at is None or time.monotonic() - refused_at > _ASK_AGAIN_AFTER
            if kind not in self._watched and is_due and "watch" in endpoint.verbs:
                await self._begin(endpoint)
        watch, versions = self._watched.get(kind, (None, None))
        return versions.of if watch and versions and not watch.failure else None

    async def _begin(self, endpoint: Endpoint) -> None:
        kind, versions = endpoint.type.group_kind, _Versions(lambda _: None)

        def pack(manifest: Json) -> _Version:
            metadata = manifest["metadata"]
            key = Key(*kind, metadata.get("namespace", ""), metadata["name"])
            return key, metadata["resourceVersion"]

        async def follow() -> None:
            await watch.follow()
            del self._watched[kind]
            versions.replace([], "")

        namespace = (self._cluster.cache.scope.namespace or "") if endpoint.namespaced else ""
        watch = Watch(self._cluster.client, endpoint, versions, pack, namespace, only_metadata=True)
        try:
            if not await watch.relist():
                return
        except ApiError as error:
            if kind not in self._refused_at:
                log.warning(
                    "cannot watch a kind, so it is only read on the schedule",
                    kind=kind.kind,
                    cause=str(error),
                )
            self._refused_at[kind] = time.monotonic()
            return
        assert self._spawn is not None
        versions.tell, self._watched[kind] = self._changed, (watch, versions)
        self._spawn(follow(), f"watch of {endpoint.type}")
