"""What the API server does to a value under a structural schema, done without a server.

pydantic alone would disagree with it: it takes "3" for 3, and does not default a null.
Where the verbs differ this follows server-side apply, which is how driftmend writes: it refuses a
stray null that a create would drop. CEL rules are not evaluated here.

This runs before each render. jsonschema takes four times as long over it, is slow to import, and
would still need our messages, Go's patterns and the rules for null and for keyed lists.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from driftmend.api.errors import Fault
from driftmend.api.patterns import matcher
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import Path, dotted
from driftmend.core.wording import closest, plural

FREE_FORM = "x-kubernetes-preserve-unknown-fields"
INT_OR_STRING = "x-kubernetes-int-or-string"
LIST_TYPE = "x-kubernetes-list-type"
MAP_KEYS = "x-kubernetes-list-map-keys"
RULES = "x-kubernetes-validations"

_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "array": ((list,), "a list"),
    "boolean": ((bool,), "true or false"),
    "integer": ((int,), "an integer"),
    "number": ((int, float), "a number"),
    "object": ((dict,), "an object"),
    "string": ((str,), "a string"),
    INT_OR_STRING: ((int, str), "an integer or a string"),
}

# pydantic checks the meaning of these, but takes more spellings than the server does.
_DATE = r"\d{4}-\d\d-\d\d"
_FORMATS = {
    "date": (_DATE, "a date such as 2030-01-31"),
    "date-time": (
        _DATE + r"T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)",
        "a time such as 2030-01-31T12:00:00Z",
    ),
    "ipv6": (r"[\da-f:.]+", "an IPv6 address, without a zone"),
    "uuid": (r"[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}", "a UUID"),
}


def with_defaults(schema: Json, value: Any) -> Any:
    """A copy of the value with the defaults that the server fills in."""
    if value is None and "default" in schema and not schema.get("nullable"):
        value = schema["default"]
    if isinstance(value, list):
        return [with_defaults(schema.get("items", {}), item) for item in value]
    if isinstance(value, dict):
        properties = schema.get("properties", {})
        absent = {key: sub["default"] for key, sub in properties.items() if "default" in sub}
        return {
            key: with_defaults(_schema_of(schema, key) or {}, item)
            for key, item in (absent | value).items()
        }
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value


def faults_in(schema: Json, value: Any, path: Path) -> Iterator[Fault]:
    """Why the server would refuse a value that has been through `with_defaults`."""
    if value is None and schema.get("nullable"):
        return
    demand = _type_demand(schema, value) or _value_demand(schema, value)
    if demand:
        # Only its stack knows whether free text is a secret, and that has not run yet.
        is_text = isinstance(value, str) and schema.get("type") == "string" and "enum" not in schema
        may_be_secret = schema.get("format") == "password" or (is_text and path[-1] != "name")
        shown = "not valid" if may_be_secret else _shown(value)
        yield path, f"{dotted(path)} is {shown}; it must {demand}"
    elif isinstance(value, dict):
        yield from _object_faults(schema, value, path)
    elif isinstance(value, list):
        yield from _list_faults(schema, value, path)


def _schema_of(parent: Json, key: str) -> Json | None:
    schema: Json | None = parent.get("properties", {}).get(key, parent.get("additionalProperties"))
    return schema


def _object_faults(schema: Json, value: Json, path: Path) -> Iterator[Fault]:
    explained = set()
    for key, item in value.items():
        here = (*path, key)
        if (sub := _schema_of(schema, key)) is not None:
            yield from faults_in(sub, item, here)
        elif not schema.get(FREE_FORM):
            fields = schema.get("properties", {})
            meant = closest(key.replace("_", ""), fields)
            explained.add(meant)
            hint = f"did you mean {meant}?" if meant else f"the fields are {', '.join(fields)}"
            yield here, f"{dotted(here)} is not a field; {hint if fields else 'there are none'}"
    for key in schema.get("required", ()):
        if key not in value and key not in explained:
            yield (*path, key), f"{dotted((*path, key))} is missing; it is required"


def _list_faults(schema: Json, value: list[Any], path: Path) -> Iterator[Fault]:
    keys = schema.get(MAP_KEYS, ())
    first: dict[str, Path] = {}
    for index, item in enumerate(value):
        here = (*path, index)
        faults = list(faults_in(schema.get("items", {FREE_FORM: True}), item, here))
        yield from faults
        if not faults and schema.get(LIST_TYPE) in ("map", "set"):
            identity = [item.get(key) for key in keys] if keys else item
            earlier = first.setdefault(json.dumps(identity, sort_keys=True), here)
            if earlier != here:
                what = " and ".join(keys) or "value"
                yield here, f"{dotted(here)} has the same {what} as {dotted(earlier)}"


def _type_demand(schema: Json, value: Any) -> str | None:
    name = INT_OR_STRING if schema.get(INT_OR_STRING) else schema.get("type")
    if name is None:
        return None
    types, noun = _TYPES[name]
    if type(value) in types:
        return None
    if name == "string" and isinstance(value, int | float):
        return "be a string, so put it in quotes"
    return f"be {noun}"


def _value_demand(schema: Json, value: Any) -> str | None:
    if "enum" in schema and value not in schema["enum"]:
        choices = ", ".join(json.dumps(choice, ensure_ascii=False) for choice in schema["enum"])
        return f"be one of {choices}" if len(schema["enum"]) > 1 else f"be {choices}"
    if isinstance(value, str):
        return _size_demand(schema, value, "Length", "character") or _text_demand(schema, value)
    if isinstance(value, list):
        return _size_demand(schema, value, "Items", "item")
    if isinstance(value, dict):
        return _size_demand(schema, value, "Properties", "key")
    if type(value) in (int, float):
        return _number_demand(schema, value)
    return None


def _text_demand(schema: Json, value: str) -> str | None:
    if "pattern" in schema and not matcher(schema["pattern"])(value):
        return f"match {schema['pattern']}"
    if schema.get("format") in _FORMATS:
        shape, noun = _FORMATS[schema["format"]]
        if not re.fullmatch(shape, value, re.ASCII | re.IGNORECASE):
            return f"be {noun}"
    return None


def _size_demand(schema: Json, value: str | list[Any] | Json, key: str, unit: str) -> str | None:
    low, high = schema.get(f"min{key}", 0), schema.get(f"max{key}", math.inf)
    if low <= len(value) <= high:
        return None
    side, limit = ("least", low) if len(value) < low else ("most", high)
    return f"have at {side} {plural(limit, unit)}"


def _number_demand(schema: Json, value: float) -> str | None:
    if isinstance(value, float) and not math.isfinite(value):
        return "be a finite number"
    if demand := _range_demand(schema, value):
        return demand
    if "multipleOf" in schema and value % schema["multipleOf"]:
        return f"be a multiple of {schema['multipleOf']}"
    if schema.get("type") == "integer" or schema.get(INT_OR_STRING):
        bits = 32 if schema.get("format") == "int32" else 64
        if not -(2 ** (bits - 1)) <= value < 2 ** (bits - 1):
            return f"fit in {bits} bits"
    return None


def _range_demand(schema: Json, value: float) -> str | None:
    low, high = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
    open_low, open_high = schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum")
    excluded = (low if open_low else None, high if open_high else None)
    if low <= value <= high and value not in excluded:
        return None
    at_least = f"more than {low}" if open_low else f"at least {low}"
    at_most = f"less than {high}" if open_high else f"at most {high}"
    if "minimum" not in schema or "maximum" not in schema:
        return f"be {at_least if 'minimum' in schema else at_most}"
    return f"be {at_least} and {at_most}" if open_low or open_high else f"be from {low} to {high}"


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return f"an object with {plural(len(value), 'key')}"
    if isinstance(value, list):
        return f"a list of {len(value)}"
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 60 else f"{text[:57]}..."
