"""What only a new object can change.

A field is immutable if the server's own validation refuses the update and would accept the same
manifest as a new object. These are the exceptions to that rule.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

from driftmend.core.diff.compare import Comparison
from driftmend.core.objects.identity import SERVICE, GroupKind, Json, Key
from driftmend.core.objects.managed import our_tree, view
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.objects.protection import CLAIM

_PRIORITY_CLASS = GroupKind("scheduling.k8s.io", "PriorityClass")
_LACK_OF_ROOM = ("FieldValueTooLong", "FieldValueTooMany")


def lacks_room(causes: Sequence[Json]) -> bool:
    return any(cause.get("reason") in _LACK_OF_ROOM for cause in causes)


def guards_data(key: Key, causes: Sequence[Json]) -> bool:
    """The update is refused for the sake of what the object holds, which a new one would lose.

    That is a PVC's size, or what is not in the manifest: the versions in which a CRD's resources
    are stored, or what others have filled the object with.
    """
    if lacks_room(causes):
        return True
    places = ["status", "metadata"]
    if key.group_kind == CLAIM:
        places.append("spec.resources.requests.storage")
    fields = (f"{dig_as(str, cause, 'field')}." for cause in causes)
    return any(field.startswith(f"{place}.") for field in fields for place in places)


class Kept(NamedTuple):
    path: str
    value: str
    why: str


def silently_kept(found: Comparison) -> Kept | None:
    """A field that Git has dropped, that the server keeps, and that no new object would get.

    It also keeps an address, an IP family or a node port. Those are what it might have chosen.
    """
    live, sent = found.live, found.sent
    if Key.of(live).group_kind != SERVICE.group_kind or not _names_headless(
        view(live, our_tree(live))
    ):
        return None
    if _names_headless(sent) or dig(sent, "spec", "type") == "ExternalName" or not our_tree(live):
        return None
    return Kept("spec.clusterIP", "None", "a headless Service cannot be given an address")


def _names_headless(service: Json) -> bool:
    return "None" in (dig(service, "spec", "clusterIP"), dig(service, "spec", "clusterIPs", 0))


def named_addresses(manifest: Json) -> list[str]:
    """The cluster IPs that a Service asks for."""
    if Key.of(manifest).group_kind != SERVICE.group_kind:
        return []
    named = (dig(manifest, "spec", "clusterIP"), *dig_as(list, manifest, "spec", "clusterIPs"))
    return [each for each in named if isinstance(each, str) and each not in ("", "None")]


def beside(live: Json, manifest: Json) -> Json:
    """The manifest without what only one object can have, and what `live` would give up."""
    new, kind = deepcopy(manifest), Key.of(manifest).group_kind
    if kind == _PRIORITY_CLASS and live.get("globalDefault"):
        new.pop("globalDefault", None)
    elif kind == SERVICE.group_kind:
        spec = dig_as(dict, new, "spec")
        if set(named_addresses(new)) & set(named_addresses(live)):
            spec.pop("clusterIP", None)
            spec.pop("clusterIPs", None)
        _release_ports(spec, dig_as(dict, live, "spec"))
    return new


def _release_ports(new: Json, old: Json) -> None:
    held = [dig(port, "nodePort") for port in dig_as(list, old, "ports")]
    held.append(old.get("healthCheckNodePort"))
    places = [(new, "healthCheckNodePort"), *((p, "nodePort") for p in dig_as(list, new, "ports"))]
    # On any other type a node port is a mistake, which the dry run must see.
    for holder, name in places if new.get("type") in ("NodePort", "LoadBalancer") else ():
        if dig(holder, name) and holder[name] in held:
            del holder[name]
