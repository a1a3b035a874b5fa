"""The object as an apply should leave it, for when a server-side apply cannot get there.

The server turns a map whose last field is removed into null, keeps what others hold even if that
makes the object invalid, and gives up on managedFields that name a version which is gone. Then we
merge, and send the result as a patch. The server still judges it, in a dry run.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

from driftmend.core.diff.compare import Comparison
from driftmend.core.objects.identity import Json
from driftmend.core.objects.managed import (
    ABSENT,
    Field,
    element_for,
    entries,
    fields_in,
    fields_of,
    is_ours,
    is_within,
    our_tree,
    tree_of,
    value_at,
)
from driftmend.core.objects.paths import Path, dig, dig_as
from driftmend.core.render.intent import canonical


class Extra(NamedTuple):
    """A part of the merged object that we neither send nor hold: somebody else's, or a default."""

    path: Path
    field: Field


@dataclass(frozen=True, slots=True)
class Rewrite:
    live: Json
    merged: Json
    extras: tuple[Extra, ...]
    """Those that may go if they clash."""
    managed_fields: tuple[Json, ...]

    def patch(self, without: Iterable[Extra] = ()) -> tuple[Json, ...]:
        """The operations of a JSON patch."""
        wanted = deepcopy(self.merged)
        for path in sorted((extra.path for extra in without), reverse=True):
            del dig(wanted, *path[:-1])[path[-1]]
        wanted["metadata"]["managedFields"] = list(self.managed_fields)
        metadata = _operations(self.live["metadata"], wanted["metadata"], "/metadata")
        return (*metadata, *_operations(self.live | {"metadata": 0}, wanted | {"metadata": 0}, ""))

    def suspects(self, places: Sequence[Path]) -> Iterator[list[Extra]]:
        """Every extra, and then ever fewer: those nearest to the places that were refused."""
        nearness = [
            max((_shared(extra.path, place) for place in places), default=0)
            for extra in self.extras
        ]
        for least in sorted(set(nearness)):
            yield [e for e, near in zip(self.extras, nearness, strict=True) if near >= least]


def rewrite(found: Comparison, gone_versions: Collection[str]) -> Rewrite:
    live, sent = found.live, found.sent
    held = [(entry, fields_of(entry)) for entry in entries(live)]
    theirs = {field for entry, fields in held if not is_ours(entry) for field in fields}
    ours = set(fields_in(our_tree(live)))
    merge = _Merge((ours - theirs) | found.takeover.removes, theirs - found.takeover.removes)
    merged = merge.merged(live, sent, tree_of(ours | theirs), Extra((), ()))
    staying = found.staying
    free = (
        extra
        for extra in merge.extras
        if not any(is_within(extra.field, f) or is_within(f, extra.field) for f in staying)
    )
    managed = found.takeover.managed_fields or dig_as(list, live, "metadata", "managedFields")
    kept = _at_version([_still_held(e, sent) for e in managed], gone_versions, live["apiVersion"])
    return Rewrite(live, merged, tuple(free), kept)


def empties_a_field(found: Comparison) -> bool:
    """An apply would remove the last entry of a map or list that stays, and so make it null."""
    for field in {*fields_in(our_tree(found.live)), *found.takeover.removes}:
        stored = value_at(found.live, field)
        if _is_sent(found.sent, field) or stored in (ABSENT, value_at(found.sent, field)):
            continue
        holders = (value_at(found.sent, field[:length]) for length in reversed(range(len(field))))
        holder = next(each for each in holders if each is not ABSENT)
        if holder == {} or _names_no_field(holder):
            return True
    return False


def _names_no_field(value: Any) -> bool:
    """No managedFields entry holds an empty keyed list, nor a map that has only those."""
    if isinstance(value, dict):
        return bool(value) and all(map(_names_no_field, value.values()))
    return value is None or value == []


def other_versions(live: Json) -> set[str]:
    """The API versions in its managedFields, apart from the one at which it was read."""
    listed = dig_as(list, live, "metadata", "managedFields")
    return {dig_as(str, entry, "apiVersion") for entry in listed} - {live["apiVersion"], ""}


class _Merge:
    """Merges as an apply does. The fields that anybody holds tell which lists have keys."""

    def __init__(self, dropped: set[Field], theirs: set[Field]) -> None:
        self.extras: list[Extra] = []
        self._dropped = dropped
        self._theirs = {field[:n] for field in theirs for n in range(1, len(field) + 1)}
        self._hold_dropped = {field[:n] for field in dropped for n in range(1, len(field))}

    def merged(self, live: Any, sent: Any, tree: Json | None, at: Extra) -> Any:
        if tree == {} and at.path:  # it is held as a whole
            return sent
        if isinstance(live, dict) and isinstance(sent, dict):
            return self._fields(live, sent, tree or {}, at)
        if isinstance(live, list) and isinstance(sent, list):
            return self._items(live, sent, tree or {}, at)
        return sent

    def _fields(self, live: Json, sent: Json, tree: Json, at: Extra) -> Json:
        merged = {}
        for name in live | sent:
            inner = Extra((*at.path, name), (*at.field, f"f:{name}"))
            if name in sent:
                merged[name] = self.merged(live.get(name), sent[name], tree.get(f"f:{name}"), inner)
            elif (rest := self._rest(live[name], tree.get(f"f:{name}") or {}, inner)) is not ABSENT:
                merged[name] = rest
        return merged

    def _items(self, live: list[Any], sent: list[Any], tree: Json, at: Extra) -> list[Any]:
        sample = next((element for element in tree if element[:2] in ("k:", "v:")), None)
        if sample is None:
            return sent
        stored = {element_for(item, sample): item for item in live}
        wanted = {element_for(item, sample): item for item in sent}
        order = list(wanted)
        for index, element in enumerate(stored):
            if element not in wanted and (*at.field, element) not in self._dropped:
                order.insert(index, element)
        merged = []
        for index, element in enumerate(order):
            inner = Extra((*at.path, index), (*at.field, element))
            if element in wanted:
                item = self.merged(stored.get(element), wanted[element], tree.get(element), inner)
            else:
                item = stored[element]
                self.extras.append(inner)
            merged.append(item)
        return merged

    def _rest(self, live: Any, tree: Json, at: Extra) -> Any:
        """What stays of a value that is not sent."""
        was_ours = at.field in self._dropped or at.field in self._hold_dropped
        if was_ours and at.field not in self._theirs:
            return ABSENT
        if was_ours and isinstance(live, dict | list):
            known = len(self.extras)
            live = self.merged(live, type(live)(), tree, at)
            if not live:
                return ABSENT
            if isinstance(live, dict):  # half of a block may be invalid as such
                del self.extras[known:]
            else:
                return live
        self.extras.append(at)
        return live


def _is_sent(manifest: Json, field: Field) -> bool:
    value = value_at(manifest, field)
    return value is not ABSENT and value is not None


def _still_held(entry: Json, sent: Json) -> Json:
    """A dropped field may come back as a default, which the apply that follows must not remove."""
    if not is_ours(entry) or entry.get("subresource"):
        return entry
    return entry | {"fieldsV1": tree_of(f for f in fields_of(entry) if _is_sent(sent, f))}


def _at_version(listed: list[Json], gone: Collection[str], version: str) -> tuple[Json, ...]:
    """The entries of versions that are gone, moved to `version`. Their managers keep the fields."""
    kept: dict[tuple[Any, ...], Json] = {}
    for entry in listed:
        if entry.get("apiVersion") in gone:
            entry = entry | {"apiVersion": version}
        slot = tuple(map(entry.get, ("manager", "operation", "apiVersion", "subresource")))
        if slot in kept:
            entry = entry | {"fieldsV1": tree_of(fields_of(entry) | fields_of(kept[slot]))}
        kept[slot] = entry
    return tuple(kept.values())


def _operations(old: Json, new: Json, prefix: str) -> Iterator[Json]:
    for name in old | new:
        path = f"{prefix}/{name.replace('~', '~0').replace('/', '~1')}"
        if name not in new:
            yield {"op": "remove", "path": path}
        elif name not in old or canonical(old[name]) != canonical(new[name]):
            yield {"op": "add", "path": path, "value": new[name]}


def _shared(one: Path, other: Path) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
