"""Which owners a change can affect: those that differ, and those that read something that does."""

from collections.abc import Set

from driftmend.core.objects.identity import CHART, GITSYNC, Key
from driftmend.core.objects.paths import dig_as
from driftmend.engine.engine import Engine
from driftmend.owners.chart import values
from driftmend.owners.chart.crd import chart_faults
from driftmend.owners.gitsync import reading
from driftmend.owners.gitsync.crd import gitsync_faults
from driftmend.preview.diff.side import Side
from driftmend.preview.offline_chart import files_digest


async def newly_affected(base: Side, head: Side, known: Set[Key], engine: Engine) -> set[Key]:
    changed = {
        key for key in base.holders.keys() | head.holders.keys() if _differs(key, base, head)
    }
    kinds = {key.group_kind for key in changed}
    found = (changed & (base.owners.keys() | head.owners.keys())) - known
    for key in (base.owners.keys() & head.owners.keys()) - known - found:
        if stack := engine.kinds.get(key.group_kind):
            is_affected = any(each.group_kind in kinds for each in stack.reads)
        else:
            is_affected = await _reads_changes(key, base, head, changed)
        found.update([key] if is_affected else [])
    return found


def _differs(key: Key, base: Side, head: Side) -> bool:
    old, new = ([it.body for it in side.holders.get(key, {}).values()] for side in (base, head))
    return old != new


async def _reads_changes(key: Key, base: Side, head: Side, changed: Set[Key]) -> bool:
    owner = head.owner(key)
    if key.group_kind == GITSYNC.group_kind:
        is_valid = not gitsync_faults(owner.manifest)
        return is_valid and not changed.isdisjoint(reading.references_of(owner)[0])
    assert key.group_kind == CHART.group_kind
    repo, path = (dig_as(str, owner.spec, name) for name in ("repo", "path"))
    if not (owner.spec.get("valuesFrom") or (repo and path)) or chart_faults(owner.manifest):
        return False
    if not changed.isdisjoint(values.references_of(owner)):
        return True
    if not (repo and path and await head.checkout.files(repo, owner.spec.get("ref"), path)):
        return False
    old, new = [await files_digest(side.levels, side.owners[key]) for side in (base, head)]
    return old != new
