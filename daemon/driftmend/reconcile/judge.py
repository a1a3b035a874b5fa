"""Reads what an owner must know, beside its children, to judge their health."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import structlog

from driftmend.concurrency import each
from driftmend.controller.clock import Clock
from driftmend.core.backoff import Backoff
from driftmend.core.objects.identity import GroupKind, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.paths import dig
from driftmend.core.plan.judge import HealthRules, Judge, is_recent
from driftmend.core.plan.plan import Plan
from driftmend.core.status.stored import troubled_since
from driftmend.kube.client import Client
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import EVENTS, Endpoint
from driftmend.kube.errors import ApiError

log = structlog.get_logger()

_CLASSES = Endpoint(Type("storage.k8s.io/v1", "StorageClass"), "storageclasses", namespaced=False)
_LATE = "WaitForFirstConsumer"
_INTERVALS = Backoff(0.5, 30, 1.5)
_LONGEST_SLEEP = 300
"""The monotonic clock stands still while a machine sleeps."""


@dataclass(frozen=True, slots=True)
class ClaimCheck:
    """Whether an unbound PersistentVolumeClaim waits for a pod. Its class may come later."""

    uid: str
    repeats: int
    expires: float | None
    """None if it does."""


async def judge_of(
    cluster: Cluster,
    rules: HealthRules,
    status: Json,
    children: Collection[Live],
    clock: Clock,
    claims: dict[Key, ClaimCheck],
) -> Judge:
    """`status` is the owner's. `claims` is what the last call found, and is brought up to date."""
    stated = [(live, rules.stated(live)) for live in children]
    unbound = {live: health.storage_class for live, health in stated if health.storage_class}
    checks = await each(
        list(unbound), lambda live: _check(cluster.client, live, unbound[live], claims, clock)
    )
    claims.clear()
    claims.update(zip((live.key for live in unbound), checks, strict=True))
    unneeded = {key for key, check in claims.items() if check.expires is None}
    now = clock.now()
    reporting = await _reporting(cluster, {live.type for live, h in stated if is_recent(h, now)})
    return Judge(rules, now, troubled_since(status), reporting, unneeded)


def next_verdict(plan: Plan, claims: Mapping[Key, ClaimCheck], clock: Clock) -> float | None:
    """When a child's health may change with no event to tell of it."""
    times = [check.expires for check in claims.values()]
    if (left := plan.judge.next_change((plan.children or {}).values())) is not None:
        seconds = (left - (clock.now() - plan.judge.now)).total_seconds()
        times.append(clock.monotonic() + min(seconds, _LONGEST_SLEEP))
    return min(filter(None, times), default=None)


async def _reporting(cluster: Cluster, kinds: set[Type]) -> set[GroupKind]:
    found = await each(sorted(kinds), cluster.discovery.any_version)
    return {e.type.group_kind for e in found if e and "status" in e.subresources}


async def _check(
    client: Client, claim: Live, name: str, known: Mapping[Key, ClaimCheck], clock: Clock
) -> ClaimCheck:
    last = known.get(claim.key)
    if last and last.uid != claim.uid:
        last = None
    if last and (last.expires is None or clock.monotonic() < last.expires):
        return last
    repeats = last.repeats + 1 if last else 0
    try:
        if await _waits_for_a_pod(client, claim, name):
            return ClaimCheck(claim.uid, repeats, None)
    except ApiError as error:
        log.warning(
            "cannot tell why a PersistentVolumeClaim is unbound",
            claim=claim.key.ref,
            cause=str(error),
        )
    return ClaimCheck(claim.uid, repeats, clock.monotonic() + _INTERVALS.delay(repeats))


async def _waits_for_a_pod(client: Client, claim: Live, name: str) -> bool:
    try:
        found = await client.get(_CLASSES, Key(*_CLASSES.type.group_kind, "", name))
    except ApiError as error:
        if error.code != 403:
            raise
        # A role for one namespace cannot read a StorageClass. Kubernetes repeats this Event.
        fields = f"involvedObject.uid={claim.uid},reason={_LATE}"
        return bool(await client.items(EVENTS, claim.key.namespace, "", fields))
    return bool(dig(found, "volumeBindingMode") == _LATE)
