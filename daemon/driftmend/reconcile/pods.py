"""Asks the pods of a workload that is not ready for the cause.

Pods are never watched, and one can fail with no event on its workload. So they are listed again,
at growing intervals, for as long as the workload is not ready.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import structlog

from driftmend.concurrency import each
from driftmend.controller.clock import Clock
from driftmend.core.backoff import Backoff
from driftmend.core.objects.health import DEPLOYMENT, POD, Failure
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.paths import dig
from driftmend.core.objects.pods import (
    cause_among,
    controller_uid,
    rollouts,
    selector_text,
    workload_cause_among,
)
from driftmend.core.plan.plan import Plan
from driftmend.core.render.quoted import quotable_of_pod, scrubbed_failure
from driftmend.kube.client import Client
from driftmend.kube.endpoint import PODS, REPLICA_SETS
from driftmend.kube.errors import ApiError

log = structlog.get_logger()

_INTERVALS = Backoff(0.5, 30, 1.5)


@dataclass(frozen=True, slots=True)
class PodCheck:
    rollout: tuple[str, int]
    """The workload's uid and generation."""
    cause: Failure | None
    repeats: int
    expires: float


async def check_pods(
    client: Client, plan: Plan, last: Mapping[Key, PodCheck], clock: Clock
) -> dict[Key, PodCheck]:
    unready = [live for live in (plan.children or {}).values() if plan.health_of(live).has_pods]
    checks = await each(unready, lambda live: _check(client, live, last.get(live.key), clock))
    return {live.key: check for live, check in zip(unready, checks, strict=True)}


async def _check(client: Client, live: Live, last: PodCheck | None, clock: Clock) -> PodCheck:
    workload = live.manifest
    generation = workload["metadata"].get("generation", 0)
    if last and last.rollout != (live.uid, generation):
        last = None
    if last and clock.monotonic() < last.expires:
        # A Pod that is itself a child is watched, so what it says now costs no request.
        is_pod = live.key.group_kind == POD
        return replace(last, cause=cause_among([workload], clock.now())) if is_pod else last
    cause = None
    # Until its controller has seen this generation, every pod stems from an older one.
    if (dig(workload, "status", "observedGeneration") or generation) >= generation:
        try:
            cause = await _cause(client, live, workload, clock.now())
        except ApiError as error:
            log.warning("cannot list pods", workload=live.key.ref, cause=str(error))
    repeats = last.repeats + 1 if last else 0
    expires = clock.monotonic() + _INTERVALS.delay(repeats)
    return PodCheck((live.uid, generation), cause, repeats, expires)


async def _cause(client: Client, live: Live, workload: Json, now: datetime) -> Failure | None:
    if live.key.group_kind == POD:
        return cause_among([workload], now)
    namespace, selector = live.key.namespace, selector_text(workload)
    pods = await client.items(PODS, namespace, selector)
    if cause_among(pods, now) is None:
        return None
    is_current: dict[str | None, bool] = {live.uid: True}
    if live.key.group_kind == DEPLOYMENT:  # failing pods that are on their way out do not count
        is_current = rollouts(workload, await client.items(REPLICA_SETS, namespace, selector))
    current = [pod for pod in pods if is_current.get(controller_uid(pod))]
    values = frozenset[str]().union(*(quotable_of_pod(pod, workload) for pod in current))
    return scrubbed_failure(workload_cause_among(current, workload, now), values)
