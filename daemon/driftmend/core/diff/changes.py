"""What differs between two versions of an object, by paths that people can read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dotted
from driftmend.core.render.intent import canonical
from driftmend.core.render.secrets import (
    is_token,
    likely_secret_paths,
    masked,
    recorded_secret_paths,
    secret_values,
    shown,
)

_MERGE_KEYS = ("mountPath", "name", "containerPort", "port", "ip", "topologyKey", "type")
_SERVER_METADATA = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")


@dataclass(frozen=True, slots=True)
class Change:
    """One property. None stands for absent. Neither value holds a secret."""

    path: str
    old: Any
    new: Any


def essence(manifest: Json) -> Json:
    """The object without its status and the server's bookkeeping. Shares its values."""
    metadata = {k: v for k, v in manifest["metadata"].items() if k not in _SERVER_METADATA}
    return {k: v for k, v in manifest.items() if k != "status"} | {"metadata": metadata}


def object_changes(before: Json, after: Json) -> tuple[Change, ...]:
    """A field that is secret on one side is so on both, as when an object is adopted."""
    values = secret_values(before, after)
    paths = [*recorded_secret_paths(before), *recorded_secret_paths(after)]
    likely = likely_secret_paths(before), likely_secret_paths(after)
    # A position in a list may be another item's on the other side.
    paths += (at for own in likely for at in own if not any(isinstance(part, int) for part in at))
    return changes(
        masked(essence(before), values, [*paths, *likely[0]]),
        masked(essence(after), values, [*paths, *likely[1]]),
    )


def changes(before: Json, after: Json) -> tuple[Change, ...]:
    if canonical(before) == canonical(after):
        return ()
    from deepdiff import DeepDiff  # slow to import, and a quiet cluster never needs it

    leaves: list[Any] = []
    old, new = _comparable(before, after, leaves)
    found = DeepDiff(old, new, view="tree", threshold_to_diff_deeper=0)
    listed = (
        Change(
            "".join(level.path(output_format="list")).removeprefix("."),
            _value(level.t1, leaves),
            _value(level.t2, leaves),
        )
        for levels in found.values()
        for level in levels
    )
    return tuple(sorted(listed, key=lambda change: change.path))


def _comparable(before: Any, after: Any, leaves: list[Any]) -> tuple[Any, Any]:
    """Both sides as nested dicts, keyed by each step of a path, over indexes of `leaves`.

    DeepDiff is slow on what is equal and knows nothing of merge keys. So what is equal is left out,
    and list items are paired by name here. It gets no value, as its reference cycles would keep
    that until a garbage collection.
    """

    def leaf(value: Any) -> int:
        leaves.append(value)
        return len(leaves) - 1

    if isinstance(before, dict) and isinstance(after, dict):
        old, new = dict(_fields(before)), dict(_fields(after))
    elif _is_list_of_maps(before) and _is_list_of_maps(after):
        old, new = _paired_items(before, after)
    else:
        return leaf(before), leaf(after)
    left, right = {}, {}
    for label in old | new:
        if label not in new:
            left[label] = leaf(old[label])
        elif label not in old:
            right[label] = leaf(new[label])
        elif canonical(old[label]) != canonical(new[label]):
            left[label], right[label] = _comparable(old[label], new[label], leaves)
    return left, right


def _is_list_of_maps(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _paired_items(before: list[Json], after: list[Json]) -> tuple[Json, Json]:
    for key in _MERGE_KEYS:
        old, new = _by_key(before, key), _by_key(after, key)
        if old is not None and new is not None:
            # The order of what both sides have matters: `env` and init containers act in order.
            old_order = [item[key] for label, item in old.items() if label in new]
            new_order = [item[key] for label, item in new.items() if label in old]
            return old | {"[order]": old_order}, new | {"[order]": new_order}
    old, new = ({f"[{i}]": item for i, item in enumerate(side)} for side in (before, after))
    return old, new


def _fields(value: Json) -> Iterator[tuple[str, Any]]:
    for name, item in value.items():
        text = dotted((name,))
        yield text if text.startswith("[") else f".{text}", item


def _by_key(items: list[Json], key: str) -> Json | None:
    keyed = {f"[{key}={item[key]}]": item for item in items if key in item}
    usable = len(keyed) == len(items) and not any(is_token(item[key]) for item in items)
    return keyed if usable else None


def _value(index: Any, leaves: list[Any]) -> Any:
    return shown(orjson.loads(canonical(leaves[index]))) if isinstance(index, int) else None
