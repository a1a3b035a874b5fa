"""What the head's files tell of the cluster: its CRDs and its autoscalers."""

from collections.abc import Mapping
from functools import cached_property

from driftmend.core.objects.identity import CRD, GroupKind, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.paths import Path
from driftmend.core.render.intent import IfPresent, Intent
from driftmend.engine.engine import Engine
from driftmend.owners.chart.crd import chart_crd
from driftmend.owners.gitsync.crd import gitsync_crd
from driftmend.planner.autoscalers import AUTOSCALERS, target_of
from driftmend.preview.schemas import Schemas


class InFiles:
    def __init__(self, objects: Mapping[Key, Intent], engine: Engine) -> None:
        self._objects = objects
        self._kinds = engine.kinds

    @cached_property
    def schemas(self) -> Schemas:
        crds = (it for it in self._of(CRD.group_kind) if it.if_present is not IfPresent.LEAVE)
        ours = [gitsync_crd(), chart_crd(), *(kind.crd for kind in self._kinds.values())]
        return Schemas([*(each.manifest for each in crds), *ours])

    def has_schema(self, kind: Type) -> bool:
        return kind in self.schemas

    def with_defaults(self, manifest: Json) -> Json:
        return self.schemas.with_defaults(manifest)

    def replicas_of(self, key: Key) -> Path:
        stack = self._kinds.get(key.group_kind)
        return (stack and stack.scale) or ("spec", "replicas")

    def is_autoscaled(self, key: Key) -> bool:
        return key in self._autoscaled

    @cached_property
    def _autoscaled(self) -> set[Key | None]:
        return {target_of(Live(each.manifest)) for each in self._of(*AUTOSCALERS)}

    def _of(self, *kinds: GroupKind) -> list[Intent]:
        return [intent for key, intent in self._objects.items() if key.group_kind in kinds]
