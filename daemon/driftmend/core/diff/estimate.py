"""What an apply would make of an object, for when the server cannot be asked."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import orjson

from driftmend.core.objects.identity import Json
from driftmend.core.objects.managed import (
    ABSENT,
    Field,
    fields_in,
    our_tree,
    position,
    remove,
    value_at,
)
from driftmend.core.objects.paths import dig

_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?)([numkMGTPE]|[KMGTPE]i)?")
_FACTORS = {
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
    **{unit.strip(): Decimal(1000) ** power for power, unit in enumerate("num kMGTPE", -3)},
}
_HOLD_QUANTITIES = frozenset({"requests", "limits", "hard", "capacity", "overhead", "emptyDir"})
_REPLACED_WHOLE = ("selector", "nodeSelector", "matchLabels")


def estimate(live: Json, sent: Json, taken: Iterable[Field]) -> Json:
    after = orjson.loads(orjson.dumps(live))
    held = our_tree(live)
    for field in sorted({*fields_in(held), *taken}):
        # A map may hold more than our part of it, and goes only once it is empty.
        shared = field[-1].startswith("f:") and dig(held, *field)
        if value_at(sent, field) is ABSENT and not shared:
            remove(after, field)
    merged: Json = _merged(after, sent, held)
    return merged


def _merged(live: Any, sent: Any, tree: Json, holder: str = "") -> Any:
    """`sent` over `live`, as an apply merges them. `tree` tells which lists have keys."""
    if isinstance(live, list) and isinstance(sent, list):
        return _merged_items(live, sent, tree)
    if not (isinstance(live, dict) and isinstance(sent, dict)):
        return sent
    if not tree and holder in _REPLACED_WHOLE:
        return sent
    return _merged_fields(live, sent, tree, holds_quantities=holder in _HOLD_QUANTITIES)


def _merged_fields(live: Json, sent: Json, tree: Json, holds_quantities: bool) -> Json:
    merged = dict(live)
    for name, value in sent.items():
        if name not in live:
            # The server drops a zero value, so one that we hold and it lacks was sent before.
            if value or (value not in (None, [], {}) and f"f:{name}" not in tree):
                merged[name] = value
        elif value is not None and not (holds_quantities and _equal(live[name], value)):
            merged[name] = _merged(live[name], value, tree.get(f"f:{name}") or {}, name)
    return merged


def _merged_items(live: list[Any], sent: list[Any], tree: Json) -> list[Any]:
    elements = {position(sent, element): element for element in tree if element != "."}
    if not elements:  # the list is replaced whole, though the server puts defaults into its items
        alike = len(live) == len(sent) and all(isinstance(item, dict) for item in live + sent)
        same = alike and all(_merged(a, b, {}) == a for a, b in zip(live, sent, strict=True))
        return live if same else sent
    merged, used = [], set()
    for index, item in enumerate(sent):
        at = position(live, elements[index]) if index in elements else _named(live, item)
        used.add(at)
        below = tree.get(elements.get(index, ""), {})
        merged.append(item if at is None else _merged(live[at], item, below))
    for index, item in enumerate(live):
        if index not in used:
            merged.insert(min(index, len(merged)), item)
    return merged


def _named(live: list[Any], item: Any) -> int | None:
    name = dig(item, "name")
    return next((i for i, other in enumerate(live) if name and dig(other, "name") == name), None)


def _equal(live: Any, sent: Any) -> bool:
    return amount(live) is not None and amount(live) == amount(sent)


def amount(quantity: object) -> Decimal | None:
    found = _QUANTITY.fullmatch(str(quantity))
    return Decimal(found[1]) * _FACTORS[found[2] or ""] if found else None


def is_same_amount(path: str, one: Any, other: Any) -> bool:
    """Whether a changed path holds a quantity, such as `2` that becomes `2000m`."""
    return not _HOLD_QUANTITIES.isdisjoint(re.split(r"[.\[]", path)[:-1]) and _equal(one, other)
