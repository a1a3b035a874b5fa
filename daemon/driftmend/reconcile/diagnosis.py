"""Asks the pods of a workload that is not ready for the cause. Pods are never watched."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import structlog

from driftmend.concurrency import each
from driftmend.core.objects.health import DEPLOYMENT, WORKLOADS, Failure
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.ownership import annotation, controller_of
from driftmend.core.objects.paths import dig
from driftmend.core.objects.pods import cause_among
from driftmend.core.status.status import selector_text
from driftmend.kube.client import Client
from driftmend.kube.endpoint import PODS, REPLICA_SETS
from driftmend.kube.errors import ApiError

log = structlog.get_logger()

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0
_REVISION = "deployment.kubernetes.io/revision"


@dataclass(frozen=True, slots=True)
class _Answer:
    about: tuple[str, int]
    """The workload's uid and generation."""
    cause: Failure | None
    pause: float
    expires: float


class Diagnosis:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._answers: dict[Key, dict[Key, _Answer]] = {}

    async def causes(self, owner: Key, children: Mapping[Key, Live]) -> dict[Key, Failure]:
        unready = [
            c for c in children.values() if c.health.has_pods and c.key.group_kind in WORKLOADS
        ]
        known = self._answers.pop(owner, {})
        if not unready:
            return {}
        answers = await each(unready, lambda live: self._answer(live, known.get(live.key)))
        self._answers[owner] = {live.key: a for live, a in zip(unready, answers, strict=True)}
        return {key: a.cause for key, a in self._answers[owner].items() if a.cause}

    def next_look(self, owner: Key) -> float | None:
        """When to ask again, on the monotonic clock. A pod can fail with no event for us."""
        return min((a.expires for a in self._answers.get(owner, {}).values()), default=None)

    def forget(self, owner: Key) -> None:
        self._answers.pop(owner, None)

    async def _answer(self, live: Live, last: _Answer | None) -> _Answer:
        workload = live.manifest
        generation = workload["metadata"].get("generation", 0)
        if last and last.about != (live.uid, generation):
            last = None
        if last and time.monotonic() < last.expires:
            return last
        cause = None
        # Until its controller has seen this generation, every pod stems from an older one.
        if (dig(workload, "status", "observedGeneration") or generation) >= generation:
            try:
                cause = await self._ask(live, workload)
            except ApiError as error:
                log.warning("cannot list pods", workload=live.key.ref, cause=str(error))
        pause = min(last.pause * 1.5, _LONGEST_PAUSE) if last else _FIRST_PAUSE
        return _Answer((live.uid, generation), cause, pause, time.monotonic() + pause)

    async def _ask(self, live: Live, workload: Json) -> Failure | None:
        namespace, selector, now = live.key.namespace, selector_text(workload), datetime.now(UTC)
        pods = await self._client.items(PODS, namespace, selector)
        if cause_among(pods, now) is None:
            return None
        makers = {live.uid}
        if live.key.group_kind == DEPLOYMENT:  # failing pods that are on their way out do not count
            makers = {
                replica_set["metadata"]["uid"]
                for replica_set in await self._client.items(REPLICA_SETS, namespace, selector)
                if _maker(replica_set) == live.uid
                and annotation(replica_set, _REVISION) == annotation(workload, _REVISION)
            }
        return cause_among((pod for pod in pods if _maker(pod) in makers), now)


def _maker(manifest: Json) -> str | None:
    controller = controller_of(manifest)
    return controller.uid if controller else None
