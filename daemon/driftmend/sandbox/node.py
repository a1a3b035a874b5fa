"""The simulated node: it replaces the scheduler and a kubelet by binding Pods and writing
their status."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime

import orjson
import structlog

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.paths import dig
from driftmend.kube.client import Client
from driftmend.kube.endpoint import NAMESPACES, PODS
from driftmend.kube.errors import ApiError, ClusterError
from driftmend.kube.transport import Request
from driftmend.kube.watch import Watch
from driftmend.sandbox.pod_status import settled, status_of

log = structlog.get_logger()

PAUSE_ANNOTATION = "sandbox.driftmend.dev/node"

_NAME = "simulated-node"
_WORKERS = 4
_RETRY_SECONDS = 2


class SimulatedNode:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._due: dict[Key, Json] = {}
        """Pods that need something done, as last seen."""
        self._queue: asyncio.Queue[Key] = asyncio.Queue()

    async def run(self) -> None:
        pods = _Events(self._pod_changed, lambda pod: self._due.pop(Key.of(pod), None))
        namespaces = _Events(self._namespace_changed, lambda _: None)
        async with asyncio.TaskGroup() as group:
            group.create_task(Watch(self._client, PODS, pods, dict).follow())
            group.create_task(Watch(self._client, NAMESPACES, namespaces, dict).follow())
            for _ in range(_WORKERS):
                group.create_task(self._work())

    def _pod_changed(self, pod: Json) -> None:
        key = Key.of(pod)
        if _terminating(pod) or not settled(pod):
            self._due[key] = pod
            self._queue.put_nowait(key)
        else:
            self._due.pop(key, None)

    def _namespace_changed(self, namespace: Json) -> None:
        for key in self._due:
            if key.namespace == namespace["metadata"]["name"]:
                self._queue.put_nowait(key)

    async def _work(self) -> None:
        while True:
            key = await self._queue.get()
            if (pod := self._due.get(key)) is None:
                continue
            try:
                await (self._remove if _terminating(pod) else self._report)(key, pod)
            except ClusterError as error:
                if isinstance(error, ApiError) and error.code in (404, 409):
                    continue  # The Pod has changed, and the watch will say how.
                log.warning("the simulated node failed", pod=key.ref, cause=str(error))
                asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._queue.put_nowait, key)

    async def _report(self, key: Key, pod: Json) -> None:
        # Read afresh: the watch on namespaces may be behind the watch on Pods.
        namespace = await self._client.get(NAMESPACES, Key("", "Namespace", "", key.namespace))
        if dig(namespace, "metadata", "annotations", PAUSE_ANNOTATION) == "paused":
            return
        if not pod["spec"].get("nodeName"):
            await self._bind(key, pod)
            return  # The watch brings the Pod back, with its new version.
        patch = {
            "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]},
            "status": status_of(pod, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")),
        }
        await self._client.patch(PODS, key, patch, subresource="status", manager=_NAME)

    async def _bind(self, key: Key, pod: Json) -> None:
        # The endpoints controller cannot list a Pod that has no node.
        required = "requiredDuringSchedulingIgnoredDuringExecution"
        term = dig(pod, "spec", "affinity", "nodeAffinity", required, "nodeSelectorTerms", 0)
        wanted = dig(term, "matchFields", 0, "values", 0)  # a DaemonSet's Pod names its node
        binding = {
            "metadata": {"name": key.name, "uid": pod["metadata"]["uid"]},
            "target": {"kind": "Node", "name": wanted or _NAME},
        }
        path = PODS.item(key, "binding")
        await self._client.send(Request("POST", path, body=orjson.dumps(binding)))

    async def _remove(self, key: Key, pod: Json) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        await self._client.send(Request("DELETE", PODS.item(key), body=orjson.dumps(options)))


def _terminating(pod: Json) -> bool:
    """A deleted Pod waits out its grace period until a kubelet lets it go."""
    return bool(pod["metadata"].get("deletionGracePeriodSeconds"))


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
