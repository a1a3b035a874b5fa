"""The status fields and the printer columns that a stack adds to its CRD."""

import re
from collections.abc import Mapping

from driftmend.api.admission import FREE_FORM, LIST_TYPE, MAP_KEYS, RULES
from driftmend.api.errors import InvalidKind
from driftmend.api.resource import Spec
from driftmend.api.structural import structural_schema
from driftmend.core.objects.identity import Json
from driftmend.core.status.remembered import REMEMBERED
from driftmend.core.status.schema import column, reserved_in_status, typed
from driftmend.core.wording import closest

_OF_EVERY_STACK = {
    "outputs": typed("object", "What the stack exports.") | {FREE_FORM: True},
    REMEMBERED: typed("object", "Internal state of driftmend. Its format may change.")
    | {FREE_FORM: True},
}
_DEMANDS = {"default", "required", "minProperties", LIST_TYPE, MAP_KEYS, RULES}
_STEP = re.compile(r"\.(?P<name>(?:[\w/-]|\\\.)+)|\[(?:\d+|\*|\?\([^\]]*\))\]")


def own_status(model: type[Spec] | None, *, scales: bool) -> Json:
    if model is None:
        return {}
    schema = _lenient(structural_schema(model, "status"))
    reserved = reserved_in_status(scales=scales) | _OF_EVERY_STACK.keys()
    if taken := sorted(reserved & schema.get("properties", {}).keys()):
        advice = "use condition()" if taken[0] == "conditions" else "give the field another name"
        raise InvalidKind(f"status.{taken[0]} is one of driftmend's own fields; {advice}")
    return {"type": "object", "properties": schema.get("properties", {})}


def status_fields(own: Json) -> Json:
    return {**_OF_EVERY_STACK, **own.get("properties", {})}


def _lenient(schema: Json) -> Json:
    """Any field may be unknown, and one that the server refused would take the conditions along."""
    kept = {word: value for word, value in schema.items() if word not in _DEMANDS}
    if kept.get("format") not in ("date", "date-time"):
        kept.pop("format", None)
    if "properties" in kept:
        kept["properties"] = {name: _lenient(each) for name, each in kept["properties"].items()}
    return kept | {w: _lenient(kept[w]) for w in ("items", "additionalProperties") if w in kept}


def add_columns(crd: Json, columns: Mapping[str, str]) -> None:
    """Puts them before those of every owner, each with the type of its field."""
    if not isinstance(columns, Mapping) or not all(
        isinstance(text, str) and text for pair in columns.items() for text in pair
    ):
        raise InvalidKind('columns must be like {"Host": "status.host"}')
    for version in crd["spec"]["versions"]:
        present, schema = version["additionalPrinterColumns"], version["schema"]["openAPIV3Schema"]
        headings = {"name", *(each["name"].lower() for each in present)}
        if taken := [name for name in columns if name.lower() in headings]:
            raise InvalidKind(f"there is a column {taken[0]} already; give yours another name")
        paths = {name: f".{path.removeprefix('.')}" for name, path in columns.items()}
        present[:0] = [column(n, _column_type(n, path, schema), path) for n, path in paths.items()]


def _column_type(name: str, path: str, schema: Json) -> str:
    at = 0
    while at < len(path):
        if (step := _STEP.match(path, at)) is None:
            raise InvalidKind(f"the column {name}: {path[1:]} is not a path such as status.host")
        at, field, fields = step.end(), step["name"], schema.get("properties")
        if field and fields is not None and field not in fields and FREE_FORM not in schema:
            hint = f"; did you mean {meant}?" if (meant := closest(field, fields)) else ""
            raise InvalidKind(f"the column {name}: {path[1:at]} is not a field{hint}")
        below = (fields or {}).get(field, schema.get("additionalProperties"))
        schema = (below if field else schema.get("items")) or {}
    if schema.get("format") == "date-time":
        return "date"
    found: str = schema.get("type", "")
    return found if found in ("boolean", "integer", "number") else "string"
