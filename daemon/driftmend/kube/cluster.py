"""One cluster, with all that is needed to read and write it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from driftmend.core.objects.identity import Key, Type
from driftmend.core.objects.live import Live
from driftmend.kube.cache import Cache
from driftmend.kube.client import Client, connect
from driftmend.kube.config import Target
from driftmend.kube.discovery import Discovery
from driftmend.kube.scope import Scope
from driftmend.kube.transport import Guard


@dataclass(frozen=True, slots=True)
class Cluster:
    client: Client
    discovery: Discovery
    cache: Cache

    def acting_as(self, user: str | None) -> "Cluster":
        """The same cluster and cache, with requests made as `user`."""
        return replace(self, client=replace(self.client, user=user)) if user else self

    def guarded(self, guard: Guard) -> "Cluster":
        return replace(self, client=replace(self.client, guard=guard))

    async def read(self, kind: Type, key: Key) -> Live | None:
        """The object as it is now, whatever the cache says. The cache learns from the answer."""
        known = self.cache.get(key)
        found = await self.client.get(await self.discovery.endpoint(kind), key)
        if found is not None:
            return self.cache.learn(found)
        if known:
            self.cache.learn_gone(known)
        return None


@asynccontextmanager
async def open_cluster(
    target: Target,
    spawn: Callable[..., asyncio.Task[None]] | None = None,
    scope: Scope | None = None,
) -> AsyncIterator[Cluster]:
    """With `spawn`, which starts a task, the cache is kept current by watches."""
    async with connect(target) as client:
        discovery = Discovery(client)
        yield Cluster(client, discovery, Cache(client, discovery, spawn, scope or Scope()))
