"""Whose replica count belongs to a HorizontalPodAutoscaler."""

from collections import Counter
from collections.abc import Mapping

from driftmend.core.objects.identity import Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.paths import dig
from driftmend.kube.cache import Cache

AUTOSCALER = Type("autoscaling/v2", "HorizontalPodAutoscaler")


def target_of(autoscaler: Live | None) -> Key | None:
    if autoscaler is None or autoscaler.key.group_kind != AUTOSCALER.group_kind:
        return None
    target = dig(autoscaler.manifest, "spec", "scaleTargetRef")
    group = target.get("apiVersion", "").rpartition("/")[0]
    return Key(group, target["kind"], autoscaler.key.namespace, target["name"])


class Autoscalers:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._targets: Counter[Key] = Counter()
        cache.listeners.append(self._changed)
        for live in cache.all(AUTOSCALER.group_kind):
            self._changed(None, live)

    async def load(self) -> None:
        await self._cache.track(AUTOSCALER, whole=True)

    def scaling(self, children: Mapping[Key, Live]) -> set[Key]:
        """The unready ones that an autoscaler moves, or that have such a descendant."""
        unready = (key for key, live in children.items() if self._targets and not live.health.ready)
        return {k for k in unready if any(d in self for d in (k, *self._cache.descendants(k)))}

    def __contains__(self, key: Key) -> bool:
        return key in self._targets

    def _changed(self, old: Live | None, new: Live | None) -> None:
        if before := target_of(old):
            self._targets[before] -= 1
            if not self._targets[before]:
                del self._targets[before]
        if after := target_of(new):
            self._targets[after] += 1
