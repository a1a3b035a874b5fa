"""Deletes one child, for good or to make it again."""

import asyncio

import structlog

from driftmend.core.backoff import Backoff
from driftmend.core.objects.health import DEPLOYMENT
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.pods import controller_uid, selector_text
from driftmend.core.plan.cascade import BACKGROUND, ORPHAN, pod_labels, propagation
from driftmend.core.plan.plan import Step
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import REPLICA_SETS, Endpoint
from driftmend.kube.errors import ApiError, tolerating

log = structlog.get_logger()

_UNTIL_GONE = Backoff(0.02, 1).delays(9)
_HASH = "pod-template-hash"


async def delete(cluster: Cluster, endpoint: Endpoint, step: Step) -> None:
    assert step.live is not None
    live, policy = step.live, propagation(step)
    version: str | None = live.resource_version
    if step.intent and live.key.group_kind == DEPLOYMENT:
        try:
            version = await _pass_on_pods(cluster, endpoint, live, pod_labels(step.intent.manifest))
        except ApiError as error:
            if not error.lacks_permission:
                raise
            log.warning(
                "cannot keep the pods during a replace", child=live.key.ref, cause=str(error)
            )
            policy = BACKGROUND
    answer = await cluster.client.delete(
        endpoint, live.key, uid=live.uid, resource_version=version, propagation=policy
    )
    if "deletionTimestamp" not in answer.get("metadata", ()):
        cluster.cache.learn_gone(live)
        return
    cluster.cache.learn(answer)
    # The collector takes a moment to let go of the pods, and the create is to follow at once.
    for delay in _UNTIL_GONE if step.intent and policy == ORPHAN else ():
        await asyncio.sleep(delay)
        if await cluster.read(live.type, live.key) is None:
            break


async def _pass_on_pods(
    cluster: Cluster, endpoint: Endpoint, old: Live, labels: Json
) -> str | None:
    """Labels the ReplicaSets so that the new Deployment adopts them, and rolls out from them.

    Returns the version at which to delete the old one, if that is still known.
    """
    client, manifest = cluster.client, old.manifest
    if labels == pod_labels(manifest):
        return old.resource_version
    listed = await client.items(REPLICA_SETS, old.key.namespace, selector_text(manifest))
    patches = {
        Key.of(each): dict.fromkeys(each["metadata"].get("labels", {}).keys() - {_HASH}) | labels
        for each in listed
        if controller_uid(each) == old.uid
    }
    if not patches:
        return old.resource_version
    with tolerating(404):
        await client.patch(REPLICA_SETS, next(iter(patches)), {}, dry_run=True)
    # Or it would make a new ReplicaSet for the one that it no longer selects.
    pause = {"metadata": {"resourceVersion": old.resource_version}, "spec": {"paused": True}}
    await client.patch(endpoint, old.key, pause)
    for key, relabelled in patches.items():
        with tolerating(404):
            await client.patch(REPLICA_SETS, key, {"metadata": {"labels": relabelled}})
    return None
