"""Reads `metadata.managedFields`: which manager holds which field.

A `fieldsV1` tree names a field as `f:name`, an item of a keyed list as `k:{"name":"web"}`, a member
of a set as `v:"value"`, and a map or item as such, apart from what is in it, as `.`.
"""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import Any

from driftmend.core.objects.identity import Json
from driftmend.core.objects.limits import decode
from driftmend.core.objects.paths import dig, dig_as, dotted

MANAGER = "driftmend"
PATCHER = "driftmend-patch"
"""Holds what we had to write with a patch, until the apply that follows has taken it."""

Field = tuple[str, ...]
"""One path in a `fieldsV1` tree, never with the closing `.`."""

ABSENT: Any = object()


def entries(manifest: Json) -> list[Json]:
    """The managedFields entries, without those of the status subresource."""
    listed = dig_as(list, manifest["metadata"], "managedFields")
    return [e for e in listed if isinstance(e, dict) and e.get("subresource") != "status"]


def is_ours(entry: Json) -> bool:
    return entry.get("manager") == MANAGER and entry.get("operation") == "Apply"


def our_tree(manifest: Json) -> Json:
    return dig_as(dict, next(filter(is_ours, entries(manifest)), None), "fieldsV1")


def field_of(*names: str) -> Field:
    return tuple(f"f:{name}" for name in names)


def fields_in(tree: Json, prefix: Field = ()) -> Iterator[Field]:
    for element, below in tree.items():
        if element == ".":
            yield prefix
        elif below and isinstance(below, dict):
            yield from fields_in(below, (*prefix, element))
        else:
            yield (*prefix, element)


def fields_of(entry: Json) -> set[Field]:
    return set(fields_in(dig_as(dict, entry, "fieldsV1")))


def tree_of(fields: Iterable[Field]) -> Json:
    tree: Json = {}
    for field in sorted(fields, reverse=True):  # what is inside comes before what holds it
        node = tree
        for element in field:
            node = node.setdefault(element, {})
        if node:
            node["."] = {}
    return tree


def spelt(field: Field) -> str:
    """As the diff spells a path: `spec.containers[name=web].env`."""
    text = ""
    for element in field:
        if element.startswith("f:"):
            name = dotted((element[2:],))
            text += name if name.startswith("[") else f".{name}"
        elif keys := dig_as(dict, _decoded(element)):
            text += "[{}={}]".format(*next(iter(keys.items())))
    return text.removeprefix(".")


def is_within(field: Field, other: Field) -> bool:
    return field[: len(other)] == other


def view(value: Any, tree: Any) -> Any:
    """The part of `value` that `tree` holds, with lists in their live order."""
    if not tree or not isinstance(tree, dict):
        return value
    if isinstance(value, dict):
        return {
            element[2:]: view(value[element[2:]], below)
            for element, below in tree.items()
            if element[2:] in value and element != "."
        }
    if isinstance(value, list):
        held = [(position(value, element), below) for element, below in tree.items()]
        found = {index: below for index, below in held if index is not None}
        return [view(value[index], found[index]) for index in sorted(found)]
    return value


def value_at(value: Any, field: Field) -> Any:
    """The value that `field` names, or ABSENT."""
    for element in field:
        if isinstance(value, dict) and element.startswith("f:"):
            value = value.get(element[2:], ABSENT)
        elif isinstance(value, list) and (index := position(value, element)) is not None:
            value = value[index]
        else:
            return ABSENT
    return value


def remove(value: Any, field: Field) -> None:
    """Takes `field` out of `value`, and with it every list or map that this leaves empty."""
    holder = value_at(value, field[:-1])
    if isinstance(holder, dict) and field[-1][2:] in holder:
        del holder[field[-1][2:]]
    elif isinstance(holder, list) and (index := position(holder, field[-1])) is not None:
        del holder[index]
    else:
        return
    if not holder and len(field) > 1:
        remove(value, field[:-1])


def position(items: list[Any], element: str) -> int | None:
    if element.startswith("v:"):
        wanted = _decoded(element)
        return items.index(wanted) if wanted in items else None
    if not element.startswith("k:") or not (keys := dig_as(dict, _decoded(element)).items()):
        return None
    for index, item in enumerate(items):
        # The server keys a port by its protocol too, which most manifests leave to the default.
        if all(_key_of(item, name) == wanted for name, wanted in keys):
            return index
    return None


def element_for(item: Any, sample: str) -> str:
    """How a tree names `item`, given how it names another item of the same list."""
    if sample.startswith("v:"):
        return f"v:{_encoded(item)}"
    return f"k:{_encoded({name: _key_of(item, name) for name in dig_as(dict, _decoded(sample))})}"


def _encoded(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def _key_of(item: Any, name: str) -> Any:
    found = dig(item, name)
    return "TCP" if found is None and name == "protocol" else found


@functools.lru_cache(maxsize=4096)
def _decoded(element: str) -> Any:
    try:
        return decode(element[2:].encode())
    except ValueError:  # then it names nothing
        return ABSENT
