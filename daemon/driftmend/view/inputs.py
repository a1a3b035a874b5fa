"""The ConfigMaps and Secrets from which GitSyncs and Charts make their children."""

from collections.abc import Iterable

from driftmend.core.objects.identity import CHART, GITSYNC, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.status.stored import items_at
from driftmend.owners.shared.spec import Reference

_FIELDS = {CHART.group_kind: "valuesFrom", GITSYNC.group_kind: "substituteFrom"}


def inputs_of(owners: Iterable[Owner]) -> set[Key]:
    """Also of a spec that is not valid as a whole."""
    found = set()
    for owner in owners:
        field = _FIELDS.get(owner.key.group_kind)
        for entry in items_at(dict, owner.spec, field) if field else ():
            kind, name, place = (dig_as(str, entry, part) for part in ("kind", "name", "namespace"))
            found.add(Reference.model_construct(name=name, namespace=place).key(owner.key, kind))
    return found
