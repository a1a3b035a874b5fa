"""Paths that are set when a child is created and then left alone.

We do not stop sending such a field: the server would remove what nobody else holds, and reset a
replica count to 1. We send the live value instead, on the condition that it is still live.
"""

import re
from collections.abc import Iterable
from typing import Any

from driftmend.core.objects.identity import Json
from driftmend.core.objects.managed import ABSENT, entries, fields_of, is_ours, spelt, value_at
from driftmend.core.objects.ownership import annotation
from driftmend.core.render.normalize import FieldError

IGNORE = "driftmend.dev/ignore"
REPLACE_ON_CHANGES = "driftmend.dev/replace-on-changes"

Selector = tuple[str | int | tuple[str, str] | None, ...]
"""Field names, list positions, `(key, value)` to pick a list item, and None for every item."""

_PART = re.compile(
    r"""\.?(?P<name>[^.\[\],"\s]+) | \[(?P<quoted>"(?:[^"\\]|\\["\\])*")\] | \[(?P<index>[0-9]+)\]
        | \[(?P<key>\w+)=(?P<value>[^\]]*)\] | \[(?:\*|order)\] | (?P<comma>\s*,\s*)""",
    re.VERBOSE,
)
_NEEDED = (
    ("apiVersion",),
    ("kind",),
    ("metadata",),
    ("metadata", "name"),
    ("metadata", "namespace"),
)


def ignored(manifest: Json) -> list[Selector]:
    selectors = _selectors(annotation(manifest, IGNORE) or "", IGNORE)
    if any(selector in _NEEDED for selector in selectors):
        place = ("metadata", "annotations", IGNORE)
        raise FieldError(place, "names the object's identity, which cannot be ignored")
    return selectors


def left_alone(intent: Json, live: Json) -> list[Selector]:
    """Its ignored paths, in which `[manager=NAME]` is each field of it that this manager holds."""
    selectors = ignored(intent)
    for entry in entries(live) if selectors else ():
        if (("manager", entry.get("manager")),) in selectors and not is_ours(entry):
            held = fields_of(entry)
            holders = {field[:length] for field in held for length in range(len(field))}
            shared = (field for field in held - holders if value_at(intent, field) is not ABSENT)
            selectors += (path for f in sorted(shared) for path in _selectors(spelt(f), None))
    return selectors


def calls_for_replacement(manifest: Json, changed: Iterable[str]) -> bool:
    """Whether a changed path, as the diff spells it, touches one in `replace_on_changes`."""
    listed = _selectors(annotation(manifest, REPLACE_ON_CHANGES) or "", REPLACE_ON_CHANGES)
    # Adding the option, or anything else of ours, is no change to what the object is.
    paths = [path for path in changed if listed and '["driftmend.dev/' not in path]
    return any(
        all(map(_overlap, wanted, path))
        for text in paths
        for path in _selectors(text, None)
        for wanted in listed
    )


def path_to_ignore(changed: str) -> str:
    """The path that keeps a change as the diff spells it. A position is no name for an item."""
    return re.sub(r"\[(\d+|order)\]$", "", changed)


def _overlap(wanted: object, part: object) -> bool:
    # The diff names an item by its key where it can, and then its position is not known.
    any_item = wanted is None or (isinstance(wanted, int) and isinstance(part, tuple))
    return wanted in ("*", part) or any_item


def _selectors(text: str, source: str | None) -> list[Selector]:
    """`source` is the annotation that holds the text. Without one, a fault ends the path."""
    text = text.strip()
    selectors: list[Selector] = [()]
    at = 0
    while at < len(text):
        part = _PART.match(text, at)
        if part is None:
            if source is None:
                break
            place = ("metadata", "annotations", source)
            hint = 'write paths such as spec.replicas, env[name=A] or data["a.b"]'
            raise FieldError(place, f"cannot be read from character {at + 1}; {hint}")
        at = part.end()
        if part["comma"]:
            selectors.append(())
        elif part["index"]:
            selectors[-1] += (int(part["index"]),)
        elif part["key"]:
            selectors[-1] += ((part["key"], part["value"]),)
        else:
            selectors[-1] += (
                part["name"] or (part["quoted"] and re.sub(r"\\(.)", r"\1", part["quoted"][1:-1])),
            )
    return [selector for selector in selectors if selector]


def carry(target: Any, live: Any, selector: Selector) -> None:
    """Makes `target` agree with `live` at `selector`, be that a value or its absence."""
    part, rest = selector[0], selector[1:]
    if isinstance(target, dict) and isinstance(part, str):
        _carry_field(target, part, live.get(part) if isinstance(live, dict) else None, rest)
    elif isinstance(target, list) and isinstance(live, list):
        for index, item in enumerate(target):
            source = _live_item(item, index, live)
            if source is None or not _picks(part, item, index):
                continue  # an item that is new takes its values from the desired state
            if rest:
                carry(item, source, rest)
            else:
                target[index] = source
        if isinstance(part, tuple) and not rest:
            _carry_added(target, live, part)


def _carry_added(target: list[Any], live: list[Any], part: tuple[str, str]) -> None:
    """An item that only the live list has keeps its place there."""
    if not any(_picks(part, item, 0) for item in target):
        for index, item in enumerate(live):
            if _picks(part, item, index):
                target.insert(index, item)


def _carry_field(target: Json, name: str, source: Any, rest: Selector) -> None:
    if not rest and source is None:
        target.pop(name, None)
    elif not rest:
        target[name] = source
    elif target.get(name) is not None:
        carry(target[name], source, rest)
    elif isinstance(source, dict):
        made: Json = {}
        carry(made, source, rest)
        if made:
            target[name] = made


def _picks(part: Any, item: Any, index: int) -> bool:
    if isinstance(part, tuple):
        return isinstance(item, dict) and str(item.get(part[0])) == part[1]
    return part is None or part == index


def _live_item(item: Any, index: int, live: list[Any]) -> Any:
    if isinstance(item, dict) and "name" in item:
        named = [o for o in live if isinstance(o, dict) and o.get("name") == item["name"]]
        if len(named) <= 1:
            return next(iter(named), None)
    return live[index] if index < len(live) else None
