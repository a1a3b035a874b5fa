"""The simulated node: it stands in for the scheduler, a kubelet, a storage provisioner and a
cloud's load balancers. Watches say which objects need something, and workers do it."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

import structlog

from driftmend.core.backoff import Backoff
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.paths import dig
from driftmend.kube.client import Client
from driftmend.kube.endpoint import NAMESPACES, Endpoint
from driftmend.kube.errors import ApiError, ClusterError
from driftmend.kube.watch import Watch
from driftmend.sandbox.kubelet import Pods
from driftmend.sandbox.load_balancers import LoadBalancers
from driftmend.sandbox.storage import Claims, Volumes

log = structlog.get_logger()

PAUSE_ANNOTATION = "sandbox.driftmend.dev/node"

_WORKERS = 4
_BACKOFF = Backoff(0.1, 2)


class Role(Protocol):
    """What the node does for the objects of one kind."""

    endpoint: Endpoint

    def is_due(self, manifest: Json) -> bool: ...

    async def act(self, manifest: Json) -> bool:
        """False if it waits for another object, and is to be tried again."""


class _Due(NamedTuple):
    role: Role
    manifest: Json
    attempts: int = 0


class SimulatedNode:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._due: dict[Key, _Due] = {}
        """Objects that need something done, as last seen."""
        self._queue: asyncio.Queue[Key] = asyncio.Queue()
        self._retries: dict[Key, asyncio.TimerHandle] = {}

    async def run(self) -> None:
        client = self._client
        roles: list[Role] = [Pods(client), Claims(client), Volumes(client), LoadBalancers(client)]
        namespaces = _Events(self._namespace_changed, lambda _: None)
        async with asyncio.TaskGroup() as group:
            for role in roles:
                events = _Events(partial(self._changed, role), self._forget)
                group.create_task(Watch(client, role.endpoint, events, dict).follow())
            group.create_task(Watch(client, NAMESPACES, namespaces, dict).follow())
            for _ in range(_WORKERS):
                group.create_task(self._work())

    def _changed(self, role: Role, manifest: Json) -> None:
        self._forget(manifest)
        if role.is_due(manifest):
            self._due[Key.of(manifest)] = _Due(role, manifest)
            self._queue.put_nowait(Key.of(manifest))

    def _forget(self, manifest: Json) -> None:
        self._due.pop(Key.of(manifest), None)

    def _namespace_changed(self, namespace: Json) -> None:
        for key in self._due:
            if key.namespace == namespace["metadata"]["name"]:
                self._queue.put_nowait(key)

    async def _work(self) -> None:
        while True:
            key = await self._queue.get()
            if retry := self._retries.pop(key, None):
                retry.cancel()
            if (due := self._due.get(key)) is None:
                continue
            try:
                done = await self._is_paused(due.manifest) or await due.role.act(due.manifest)
            except ClusterError as error:
                if not (isinstance(error, ApiError) and error.code in (404, 409)):
                    log.warning("the simulated node failed", object=key.ref, cause=str(error))
                # After a conflict the watch brings a newer version, which ends the retries.
                done = isinstance(error, ApiError) and error.code == 404
            if not done and self._due.get(key) is due:
                self._due[key] = due._replace(attempts=due.attempts + 1)
                self._retries[key] = asyncio.get_running_loop().call_later(
                    _BACKOFF.delay(due.attempts), self._queue.put_nowait, key
                )

    async def _is_paused(self, manifest: Json) -> bool:
        """What is being deleted is never held."""
        metadata = manifest["metadata"]
        if "deletionTimestamp" in metadata:
            return False
        namespace = None
        if name := metadata.get("namespace"):
            # Read afresh: the watch on namespaces may be behind the others.
            namespace = await self._client.get(NAMESPACES, Key("", "Namespace", "", name))
        return any(
            dig(each, "metadata", "annotations", PAUSE_ANNOTATION) == "paused"
            for each in (manifest, namespace)
        )


class _Events:
    """A watch's sink that tells of each object by itself, after a new list too."""

    def __init__(self, changed: Callable[[Json], object], gone: Callable[[Json], object]) -> None:
        self._changed = changed
        self._gone = gone

    def replace(self, items: list[Json], resource_version: str) -> None:
        for item in items:
            self._changed(item)

    def changed(self, item: Json) -> None:
        self._changed(item)

    def deleted(self, item: Json) -> None:
        self._gone(item)
