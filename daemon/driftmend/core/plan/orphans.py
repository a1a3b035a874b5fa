"""The pods and ReplicaSets that a replace leaves running for the new workload to adopt.

They have none of our labels and annotations. If Git drops or changes the workload before that
adoption, they would run for ever. So the owner's status names the workload until none is left, and
they are pruned.
"""

from collections.abc import Collection

from driftmend.core.objects.health import DEPLOYMENT, WORKLOADS
from driftmend.core.objects.identity import BUILT_IN_OWNERS, Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import controller_of
from driftmend.core.objects.paths import dig_as
from driftmend.core.plan.cascade import ORPHAN, propagation, selects
from driftmend.core.plan.plan import Op, Step

_FIELD = "orphaning"


def stored_orphaning(owner: Owner) -> set[Key]:
    listed = (str(text).split("/") for text in dig_as(list, owner.status, _FIELD))
    keys = (Key(DEPLOYMENT.group, *parts) for parts in listed if len(parts) == 3)
    keys = (key for key in keys if key.group_kind in WORKLOADS)
    reaches_all = owner.key.group_kind in BUILT_IN_OWNERS or not owner.key.namespace
    return {key for key in keys if reaches_all or key.namespace == owner.key.namespace}


def orphaning_fields(workloads: Collection[Key]) -> Json:
    return {_FIELD: sorted(key.ref for key in workloads) or None}


def makes_orphans(step: Step) -> bool:
    return step.op is Op.REPLACE and step.live is not None and propagation(step) == ORPHAN


def is_orphan(manifest: Json, workload: Key, old: Live | None) -> bool:
    """`old` is the workload while it exists. The collector takes a moment to let go of its pods."""
    metadata, controller = manifest["metadata"], controller_of(manifest)
    if workload.group_kind == DEPLOYMENT:
        digest = dig_as(str, metadata, "labels", "pod-template-hash")
        is_its = metadata["name"] == f"{workload.name}-{digest}"
    else:
        is_its = metadata.get("generateName") == f"{workload.name}-"
    is_free = controller is None or bool(old and old.deleting and old.uid == controller.uid)
    return is_its and is_free and "deletionTimestamp" not in metadata


def will_be_adopted(orphan: Json, step: Step | None) -> bool:
    """`step` is that of its workload."""
    labels = dig_as(dict, orphan, "metadata", "labels")
    versions = [each.manifest for each in (step.intent, step.live) if each] if step else []
    return any(selects(dig_as(dict, each, "spec", "selector"), labels) for each in versions)
