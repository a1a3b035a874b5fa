"""The workloads of a preview that will start without their data."""

from collections.abc import Iterator
from typing import NamedTuple

from driftmend.core.objects.health import STATEFUL_SET
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.needs import needs_of
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.objects.protection import CLAIM
from driftmend.core.plan.plan import Op
from driftmend.core.plan.preview import Preview
from driftmend.core.render.intent import Intent
from driftmend.core.wording import listing

_FILLED_BY = ("dataSource", "dataSourceRef", "volumeName", "selector")


class EmptyClaim(NamedTuple):
    workload: Key
    claim: Key
    is_templated: bool
    """It is the first that a StatefulSet makes, unless an earlier one has left it behind."""
    former: list[Key]
    """The PVCs that the workload gives up."""

    def __str__(self) -> str:
        former = listing([str(key) for key in self.former])
        instead = f", and not on {former}, whose data is not copied" if former else ""
        return f"{self.workload} will start on the new, empty {self.claim}{instead}"


def empty_claims(preview: Preview) -> Iterator[EmptyClaim]:
    steps = [row.step for row in preview.rows() if row.step.op is not Op.SAME]
    made = (step.intent for step in steps if step.op in (Op.CREATE, Op.REPLACE) and step.intent)
    new = {it.key for it in made if it.key.group_kind == CLAIM and _is_empty(it.manifest)}
    for step in steps:
        if step.intent and (new or step.key.group_kind == STATEFUL_SET):
            yield from _of_workload(step.intent, step.live.manifest if step.live else None, new)


def _of_workload(intent: Intent, live: Json | None, new: set[Key]) -> Iterator[EmptyClaim]:
    manifest = intent.manifest
    templated, had = _templated(manifest), _claims(live) if live else set()
    former = sorted(had - _claims(manifest))
    for claim in sorted(_claims(manifest)):
        if claim in new or (claim in templated and claim not in had and templated[claim]):
            yield EmptyClaim(intent.key, claim, claim not in new, former)


def _claims(workload: Json) -> set[Key]:
    return {key for key in needs_of(workload) if key.group_kind == CLAIM}.union(
        _templated(workload)
    )


def _templated(workload: Json) -> dict[Key, bool]:
    """The PVCs of a StatefulSet's first pod, and whether each starts empty."""
    key = Key.of(workload)
    if key.group_kind != STATEFUL_SET:
        return {}
    pod = f"{key.name}-{dig_as(int, workload, 'spec', 'ordinals', 'start')}"
    return {
        Key(*CLAIM, key.namespace, f"{dig_as(str, it, 'metadata', 'name')}-{pod}"): _is_empty(it)
        for it in dig_as(list, workload, "spec", "volumeClaimTemplates")
    }


def _is_empty(claim: Json) -> bool:
    return not any(dig(claim, "spec", name) for name in _FILLED_BY)
