"""Whose replica count belongs to a HorizontalPodAutoscaler, or to KEDA's ScaledObject.

KEDA scales through an autoscaler that it deletes while it is paused, and then only the
ScaledObject tells. Most clusters have no such kind, and one may get it at any time, so it is looked
for only when a replica count is about to be changed.
"""

import time
from collections import Counter
from collections.abc import Mapping

import structlog

from driftmend.core.objects.identity import Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.paths import dig, dig_as
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, UnknownKindError

log = structlog.get_logger()

AUTOSCALER = Type("autoscaling/v2", "HorizontalPodAutoscaler")
SCALED_OBJECT = Type("keda.sh/v1alpha1", "ScaledObject")
AUTOSCALERS = frozenset({AUTOSCALER.group_kind, SCALED_OBJECT.group_kind})

_REFUSED_FOR = 10.0
"""Seconds for which a refusal is believed, so that a thousand workloads ask once."""


def target_of(autoscaler: Live | None) -> Key | None:
    if autoscaler is None or autoscaler.key.group_kind not in AUTOSCALERS:
        return None
    target = dig(autoscaler.manifest, "spec", "scaleTargetRef")
    version, kind, name = (dig_as(str, target, part) for part in ("apiVersion", "kind", "name"))
    if autoscaler.key.group_kind == SCALED_OBJECT.group_kind:
        version, kind = version or "apps/v1", kind or "Deployment"
    return Key(version.rpartition("/")[0], kind, autoscaler.key.namespace, name)


class Autoscalers:
    def __init__(self, cluster: Cluster) -> None:
        self.warning = ""
        """Why ScaledObjects are not known, though the cluster has the kind."""
        self._discovery = cluster.discovery
        self._cache = cache = cluster.cache
        self._targets: Counter[Key] = Counter()
        self._refused_until = float("-inf")
        cache.listeners.append(self._changed)
        for kind in AUTOSCALERS:
            for live in cache.all(kind):
                self._changed(None, live)

    async def load(self) -> None:
        await self._cache.track(AUTOSCALER, whole=True)

    async def confirm(self, key: Key) -> bool:
        """Whether it is autoscaled, counting ScaledObjects that have not been looked for yet."""
        if not self._cache.has_all(SCALED_OBJECT.group_kind):
            await self._load_keda()
        return key in self

    async def _load_keda(self) -> None:
        if time.monotonic() < self._refused_until:
            return
        try:
            await self._discovery.endpoint(SCALED_OBJECT)
            await self._cache.track(SCALED_OBJECT, whole=True)
        except UnknownKindError:
            return
        except ApiError as error:
            if error.code != 403:
                raise
            self._refused_until = time.monotonic() + _REFUSED_FOR
            if not self.warning:
                self.warning = (
                    "this user may not list KEDA's ScaledObjects, so the replica count of a "
                    "paused one counts as drift; grant list and watch on scaledobjects.keda.sh"
                )
                log.warning("cannot list ScaledObjects", cause=self.warning)

    def scaling(self, children: Mapping[Key, Live]) -> set[Key]:
        """The unready ones that an autoscaler moves, or that have such a descendant."""
        unready = (key for key, live in children.items() if self._targets and not live.health.ready)
        return {k for k in unready if any(d in self for d in (k, *self._cache.descendants(k)))}

    def __contains__(self, key: object) -> bool:
        return key in self._targets

    def _changed(self, old: Live | None, new: Live | None) -> None:
        if before := target_of(old):
            self._targets[before] -= 1
            if not self._targets[before]:
                del self._targets[before]
        if after := target_of(new):
            self._targets[after] += 1
