"""The simulated scheduler and kubelet: a Pod is bound once its PersistentVolumeClaims are, and
starts once its ConfigMaps and Secrets exist."""

from datetime import UTC, datetime

import orjson

from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.paths import dig
from driftmend.kube.client import Client
from driftmend.kube.endpoint import PODS, Endpoint
from driftmend.kube.transport import Request
from driftmend.sandbox import pod_status
from driftmend.sandbox.pod_needs import claims_of, config_of
from driftmend.sandbox.reporting import NODE, report
from driftmend.sandbox.storage import unusable


class Pods:
    endpoint = PODS

    def __init__(self, client: Client) -> None:
        self._client = client

    def is_due(self, pod: Json) -> bool:
        return _terminating(pod) or not pod_status.settled(pod)

    async def act(self, pod: Json) -> bool:
        if _terminating(pod):
            await self._remove(pod)
            return True
        # After a binding, the watch brings the Pod back with its new version.
        return await (self._start if pod["spec"].get("nodeName") else self._schedule)(pod)

    async def _schedule(self, pod: Json) -> bool:
        namespace = pod["metadata"]["namespace"]
        reasons = [await unusable(self._client, namespace, name) for name in claims_of(pod)]
        if all(reason is None for reason in reasons):
            await self._bind(pod)
            return True
        if reason := next(filter(None, reasons), None):
            status = pod_status.unschedulable(reason, _now())
            if dig(pod, "status", "conditions", 0, "message") != status["conditions"][0]["message"]:
                await report(self._client, PODS, pod, status)
        return False

    async def _start(self, pod: Json) -> bool:
        lacks = await self._lacks(pod)
        status = pod_status.status_of(pod, lacks, _now())
        if not pod_status.says_the_same(pod, status):
            await report(self._client, PODS, pod, status)
        return not lacks

    async def _lacks(self, pod: Json) -> pod_status.Lacks:
        namespace = pod["metadata"]["namespace"]
        found: dict[Key, Json | None] = {}
        lacks: pod_status.Lacks = {}
        for need in config_of(pod):
            if (key := Key("", need.kind, namespace, need.name)) not in found:
                endpoint = Endpoint(Type("v1", need.kind), f"{need.kind.lower()}s")
                found[key] = await self._client.get(endpoint, key)
            if lack := need.lack(found[key], namespace):
                lacks.setdefault(need.container, lack)
        return lacks

    async def _bind(self, pod: Json) -> None:
        # The endpoints controller cannot list a Pod that has no node.
        required = "requiredDuringSchedulingIgnoredDuringExecution"
        term = dig(pod, "spec", "affinity", "nodeAffinity", required, "nodeSelectorTerms", 0)
        wanted = dig(term, "matchFields", 0, "values", 0)  # a DaemonSet's Pod names its node
        binding = {
            "metadata": {"name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]},
            "target": {"kind": "Node", "name": wanted or NODE},
        }
        path = PODS.item(Key.of(pod), "binding")
        await self._client.send(Request("POST", path, body=orjson.dumps(binding)))

    async def _remove(self, pod: Json) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        path = PODS.item(Key.of(pod))
        await self._client.send(Request("DELETE", path, body=orjson.dumps(options)))


def _terminating(pod: Json) -> bool:
    """A deleted Pod waits out its grace period until a kubelet lets it go."""
    return bool(pod["metadata"].get("deletionGracePeriodSeconds"))


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
