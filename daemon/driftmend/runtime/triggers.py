"""Asks whichever daemon leads to reconcile an owner."""

import secrets

from driftmend.core.objects.annotations import CONTROL_MANAGER, TRIGGER
from driftmend.core.objects.identity import Key, Type
from driftmend.kube.cluster import Cluster


async def send_trigger(cluster: Cluster, kind: Type, key: Key) -> None:
    patch = {"metadata": {"annotations": {TRIGGER: secrets.token_hex(8)}}}
    endpoint = await cluster.discovery.endpoint(kind)
    cluster.cache.learn(await cluster.client.patch(endpoint, key, patch, manager=CONTROL_MANAGER))
