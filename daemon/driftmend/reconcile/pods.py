"""Asks the pods of the workloads that are not ready for the cause, beside the queues.

Pods are never watched, and one can fail with no event on its workload. So they are listed again,
at growing intervals, for as long as a workload is not ready. One list serves a whole namespace.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from weakref import WeakSet

import structlog

from driftmend.controller.clock import Clock
from driftmend.controller.tasks import Background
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
from driftmend.kube.errors import ApiError, ClusterError

log = structlog.get_logger()

_INTERVALS = Backoff(0.5, 30, 1.5)
_REST = 4
"""After a list, a namespace rests for so many times as long as it took."""
_LONGEST_WAIT = 1.0
"""Nothing tells that a workload has become ready or is gone, so a wait looks again."""

_ByController = dict[str | None, list[Json]]


@dataclass(eq=False)
class PodCheck:
    """Of one rollout of one workload. It lasts as long as its owner's state holds it."""

    owner: Key
    live: Live
    rollout: tuple[str, int]
    """The workload's uid and generation."""
    cause: Failure | None = None
    repeats: int = 0
    due: float = 0
    is_awaited: bool = False
    """Its owner is to be woken by the next answer, whatever that is."""


@dataclass(eq=False)
class _Namespace:
    checks: WeakSet[PodCheck] = field(default_factory=WeakSet)
    has_new: asyncio.Event = field(default_factory=asyncio.Event)
    task: asyncio.Task[None] | None = None
    rests_until: float = 0


@dataclass(eq=False)
class PodChecks:
    client: Client
    clock: Clock
    background: Background
    wake: Callable[[Key], None]
    is_active: Callable[[], bool]
    repeats: bool
    """Without it, each rollout is asked about once."""
    _namespaces: dict[str, _Namespace] = field(default_factory=lambda: defaultdict(_Namespace))

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        return [each.task for each in self._namespaces.values() if each.task]

    def of(self, plan: Plan, last: Mapping[Key, PodCheck]) -> dict[Key, PodCheck]:
        """What is known now. The owner is woken when that changes."""
        unready = (live for live in (plan.children or {}).values() if plan.health_of(live).has_pods)
        return {live.key: self._check(plan.owner.key, live, last.get(live.key)) for live in unready}

    def _check(self, owner: Key, live: Live, last: PodCheck | None) -> PodCheck:
        name, check = live.key.namespace, last
        if check is None or check.live is not live:
            workload = live.manifest
            rollout = (live.uid, workload["metadata"].get("generation", 0))
            check = check if check and check.rollout == rollout else PodCheck(owner, live, rollout)
            check.live = live
            if live.key.group_kind == POD:  # a child is watched, so this costs no request
                check.cause = cause_among([workload], self.clock.now())
        namespace = self._namespaces[name]
        if check not in namespace.checks:
            namespace.checks.add(check)
            namespace.has_new.set()
        namespace.task = namespace.task or self.background.detach(self._follow(name), "pods")
        return check

    async def _follow(self, name: str) -> None:
        namespace = self._namespaces[name]
        try:
            while self.is_active() and (wait := self._wait(namespace)) is not None:
                namespace.has_new.clear()
                if wait > 0:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(min(wait, _LONGEST_WAIT)):
                            await namespace.has_new.wait()
                    continue
                began = self.clock.monotonic()
                await self._ask(name, list(namespace.checks))
                if self.repeats:
                    now = self.clock.monotonic()
                    namespace.rests_until = now + min(_REST * (now - began), _INTERVALS.longest)
                await asyncio.sleep(0)  # with only Pods to ask, nothing else has yielded
        finally:
            del self._namespaces[name]

    def _wait(self, namespace: _Namespace) -> float | None:
        times = [check.due for check in namespace.checks if self.repeats or not check.repeats]
        return max(min(times), namespace.rests_until) - self.clock.monotonic() if times else None

    async def _ask(self, namespace: str, checks: Sequence[PodCheck]) -> None:
        asked = [check.live for check in checks]
        try:
            causes = await _causes(self.client, namespace, asked, self.clock.now())
        except ClusterError as error:
            log.warning("cannot list pods", namespace=namespace, cause=str(error))
            causes = [None if isinstance(error, ApiError) else check.cause for check in checks]
        now = self.clock.monotonic()
        for check, live, found in zip(checks, asked, causes, strict=True):
            is_outdated = live.key.group_kind == POD and check.live is not live
            cause = check.cause if is_outdated else found
            if cause != check.cause or check.is_awaited:
                self.wake(check.owner)
            check.cause, check.is_awaited = cause, False
            # A list for another's sake does not lengthen its intervals.
            if check.due <= now:
                check.due = now + _INTERVALS.delay(check.repeats)
                check.repeats += 1


async def _causes(
    client: Client, namespace: str, asked: Sequence[Live], now: datetime
) -> list[Failure | None]:
    listed = [live for live in asked if live.key.group_kind != POD]
    selector = selector_text(listed[0].manifest) if len(listed) == 1 else ""
    failing: _ByController = defaultdict(list)
    replica_sets: _ByController = defaultdict(list)
    if listed:
        async for page in client.pages(PODS, namespace, selector):
            for pod in (pod for pod in page["items"] if cause_among([pod], now)):
                failing[controller_uid(pod)].append(pod)
    if failing and any(live.key.group_kind == DEPLOYMENT for live in listed):
        async for page in client.pages(REPLICA_SETS, namespace, selector, only_metadata=True):
            for each in page["items"]:
                replica_sets[controller_uid(each)].append(each)
    return [_cause(live, failing, replica_sets, now) for live in asked]


def _cause(
    live: Live, failing: _ByController, replica_sets: _ByController, now: datetime
) -> Failure | None:
    if live.key.group_kind == POD:
        return cause_among([live.manifest], now)
    if not failing:
        return None
    workload = live.manifest
    generation = workload["metadata"].get("generation", 0)
    # Until its controller has seen this generation, every pod stems from an older one.
    if (dig(workload, "status", "observedGeneration") or generation) < generation:
        return None
    is_current: dict[str | None, bool] = {live.uid: True}
    if live.key.group_kind == DEPLOYMENT:  # failing pods that are on their way out do not count
        is_current = rollouts(workload, replica_sets.get(live.uid, ()))
    current = [pod for uid in is_current if is_current[uid] for pod in failing.get(uid, ())]
    values = frozenset[str]().union(*(quotable_of_pod(pod, workload) for pod in current))
    return scrubbed_failure(workload_cause_among(current, workload, now), values)
