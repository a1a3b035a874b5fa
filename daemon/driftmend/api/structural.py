"""Turns a spec's JSON Schema into the structural schema that a CRD must have."""

import math
import re
from typing import Any, NoReturn

from pydantic import BaseModel

from driftmend.api.admission import (
    FREE_FORM,
    INT_OR_STRING,
    LIST_TYPE,
    MAP_KEYS,
    RULES,
    faults_in,
    with_defaults,
)
from driftmend.api.errors import InvalidKind
from driftmend.api.json_schema import REFUSAL, json_schema
from driftmend.api.patterns import matcher
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import Path, dotted

_SIZES = {f"{end}{what}" for end in ("min", "max") for what in ("Items", "Length", "Properties")}
_KEPT = _SIZES | {
    *("default", "description", "enum", "example", "format", "maximum", "minimum", "multipleOf"),
    *("pattern", "required", "type", "x-kubernetes-embedded-resource", "x-kubernetes-map-type"),
    *(FREE_FORM, INT_OR_STRING, LIST_TYPE, MAP_KEYS, RULES),
}
# A CRD has no place for these. pydantic still checks propertyNames, before a render.
_DROPPED = {
    *("contentEncoding", "contentMediaType", "contentSchema", "deprecated", "discriminator"),
    *("examples", "propertyNames", "readOnly", "title", "writeOnly"),
}
# Other formats are unknown to the server, or mean something else there, as duration does.
_FORMATS = {"date", "date-time", "int32", "int64", "ipv4", "ipv6", "password", "uuid"}
# pydantic leaves a bound under its own name when it follows a validator.
_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
_SCALARS = {"boolean", "integer", "number", "string"}
_TYPE_OF = {bool: "boolean", int: "integer", float: "number", str: "string"}

_Models = tuple[str, ...]
"""The names of the models that lead to a node."""


def structural_schema(model: type[BaseModel], place: str = "spec") -> Json:
    """Raises InvalidKind, naming the field, for what a CRD cannot hold."""
    root = json_schema(model)
    return _Converter(root.pop("$defs", {})).convert(root, place, ())


def spec_schema(model: type[BaseModel], scale: Path | None) -> Json:
    """The schema of `spec`, which may be left out where an empty one is valid."""
    schema = structural_schema(model)
    schema.setdefault("description", "The desired state of the resource.")
    if scale:
        _prepare_scale(schema, scale, 1)
    _default_to_empty(schema)
    return schema


def _default_to_empty(schema: Json) -> None:
    # The server refuses the whole CRD if a default breaks a CEL rule, and only it can tell.
    if "default" not in schema and RULES not in schema:
        _set_default(schema, {})


def _prepare_scale(parent: Json, scale: Path, depth: int) -> None:
    """Sees to it that the replica count is always there: without it, GET /scale answers 500."""
    name, where = scale[depth], dotted(scale[: depth + 1])
    fields = parent.get("properties", {})
    if name not in fields:
        known = ", ".join(fields) or "none"
        raise InvalidKind(f"scale names {where}, which is not a field; the fields are {known}")
    field = fields[name]
    field.pop("nullable", None)
    if depth + 1 < len(scale):
        _prepare_scale(field, scale, depth + 1)
        _default_to_empty(field)
    elif field.get("type") != "integer":
        raise InvalidKind(f"scale names {where}, which is not an integer")
    else:
        # The server holds a replica count to these limits, whatever the schema says.
        field["format"] = "int32"
        if field.get("minimum", -1) < 0:
            field["minimum"] = 0
            field.pop("exclusiveMinimum", None)
    if "default" in field:
        if faults := _set_default(field, field["default"]):
            raise InvalidKind(f"scale needs {where}, but {faults[0]}")
    elif name not in parent.get("required", ()):
        raise InvalidKind(f"scale needs {where} to be there; give it a default or require it")


def _set_default(schema: Json, default: Any) -> list[str]:
    """Gives the schema a default, or says why the server would not take that default."""
    stored = with_defaults(schema, default)
    if faults := [sentence for _, sentence in faults_in(schema, stored, ("the default",))]:
        return faults
    # The server checks a default as it is written, without the defaults of the fields in it.
    schema["default"] = {} if default == {} and not _checks_fields(schema) else stored
    return []


def _checks_fields(schema: Json) -> bool:
    return bool(schema.keys() & {RULES, "minProperties", "required"})


def _refuse(where: str, why: str) -> NoReturn:
    raise InvalidKind(f"{where} cannot be in a CRD: {why}")


def _overlay(inner: Json, outer: Json) -> Json:
    """A type's schema under what a field says about it. The rules of both hold."""
    both = RULES in inner and RULES in outer
    return inner | outer | ({RULES: [*inner[RULES], *outer[RULES]]} if both else {})


class _Converter:
    def __init__(self, definitions: Json) -> None:
        self.definitions = definitions

    def convert(self, node: Json, where: str, inside: _Models) -> Json:
        node, inside = self._flatten(node, where, inside)
        node = {_BOUNDS.get(key, key): value for key, value in node.items() if key not in _DROPPED}
        schema: Json = {}
        if node.pop("nullable", False):
            # The server matches null with no choice of an enum, even with null.
            if "enum" not in node:
                schema["nullable"] = True
            elif node.get("default", ...) is not None:
                _refuse(where, "null cannot be one of its choices; let it default to None")

        if node.get("type") == "object":
            schema |= self._object(node, where, inside)
        elif node.get("type") == "array":
            schema |= self._array(node, where, inside)
        elif "type" not in node and not node.get(INT_OR_STRING):
            schema |= {FREE_FORM: True, "nullable": True}
        schema |= _bounds(node, where)
        if unknown := sorted(node.keys() - _KEPT):
            _refuse(where, f"Kubernetes has no schema keyword {unknown[0]}")

        default = node.pop("default", None)
        schema = node | schema
        _check_keywords(schema, where)
        if default is not None and (faults := _set_default(schema, default)):
            _refuse(where, faults[0])
        return dict(sorted(schema.items()))

    def _flatten(self, node: Json, where: str, inside: _Models) -> tuple[Json, _Models]:
        """One node with no reference, union or const. `nullable` stands for a choice of None."""
        node = dict(node)
        if REFUSAL in node:
            _refuse(where, node[REFUSAL])
        if "$ref" in node:
            name = node.pop("$ref").rpartition("/")[2]
            if name in inside:
                _refuse(where, f"{name} contains itself; use dict[str, Any] at this point")
            inner, inside = self._flatten(self.definitions[name], where, (*inside, name))
            return _overlay(inner, node), inside
        if choices := node.pop("anyOf", None) or node.pop("oneOf", None):
            return self._one_of(choices, node, where, inside)
        if "const" in node:
            node["enum"] = [node.pop("const")]
        if "enum" in node and "type" not in node:
            values = node.pop("enum")
            if None in values:
                node["nullable"] = True
            each = [{"type": _TYPE_OF.get(type(v)), "enum": [v]} for v in values if v is not None]
            return _overlay(_union(each, where), node), inside
        return node, inside

    def _one_of(
        self, choices: list[Json], node: Json, where: str, inside: _Models
    ) -> tuple[Json, _Models]:
        if "type" in node and not all("type" in each or "$ref" in each for each in choices):
            _refuse(where, "anyOf and oneOf are not supported; write a CEL rule")
        flat = [self._flatten(each, where, inside) for each in choices]
        typed = [each for each in flat if each[0].get("type") != "null"]
        if len(typed) < len(flat):
            node["nullable"] = True
        if len(typed) == 1:
            return _overlay(typed[0][0], node), typed[0][1]
        union = _union([each for each, _ in typed], where)
        # pydantic would try the limit on both types, and raise TypeError for one of them.
        if INT_OR_STRING in union and node.keys() & {*_BOUNDS, *_SIZES}:
            _refuse(where, "put its limit on one type, as in Annotated[int, Field(ge=1)] | str")
        return _overlay(union, node), inside

    def _object(self, node: Json, where: str, inside: _Models) -> Json:
        others = node.pop("additionalProperties", None)
        if by_key := node.pop("patternProperties", None):
            (others,) = by_key.values()
        if "properties" not in node:
            if isinstance(others, dict) and others:
                return {"additionalProperties": self.convert(others, f"{where}[*]", inside)}
            return {FREE_FORM: True}
        properties = {
            name: self.convert(field, f"{where}.{name}", inside)
            for name, field in node.pop("properties").items()
        }
        schema: Json = {"properties": properties} if properties else {}
        return schema | ({FREE_FORM: True} if others else {})

    def _array(self, node: Json, where: str, inside: _Models) -> Json:
        if "prefixItems" in node:
            _refuse(where, "it is a tuple of fixed length; use a list, or a Spec with named fields")
        items = self.convert(node.pop("items", {}), f"{where}[*]", inside)
        if node.pop("uniqueItems", False):
            node.setdefault(LIST_TYPE, "set")
        if node.get(LIST_TYPE) not in (None, "atomic", "map", "set"):
            _refuse(where, f"{LIST_TYPE} must be atomic, map or set")
        if node.get(LIST_TYPE) == "set" and not _is_scalar(items):
            _refuse(where, "a set can hold only strings, numbers or booleans; use a list")
        if MAP_KEYS in node:
            node.setdefault(LIST_TYPE, "map")
        if (node.get(LIST_TYPE) == "map") != bool(node.get(MAP_KEYS)):
            _refuse(where, f"{MAP_KEYS} and the list type map need each other")
        for key in node.get(MAP_KEYS, ()):
            field = items.get("properties", {}).get(key)
            if field is None or not _is_scalar(field) or items.get("nullable"):
                _refuse(where, f"its key {key} is not a string, number or boolean in each item")
            if "default" not in field and key not in items.get("required", ()):
                _refuse(where, f"its key {key} must be required or have a default")
        return {"items": items}


def _is_scalar(schema: Json) -> bool:
    typed = schema.get("type") in _SCALARS or INT_OR_STRING in schema
    return typed and not schema.get("nullable")


def _union(choices: list[Json], where: str) -> Json:
    """The one node that stands for several types, where Kubernetes has one."""
    by_type: dict[str | None, Json] = {}
    for choice in choices:
        choice = {key: value for key, value in choice.items() if key not in _DROPPED}
        earlier = by_type.setdefault(choice.get("type"), choice)
        if "enum" in earlier and "enum" in choice:
            earlier["enum"] = list(dict.fromkeys([*earlier["enum"], *choice["enum"]]))
        elif earlier is not choice and choice.get("type") in _SCALARS:
            _refuse(where, f"it is a union of two kinds of {choice['type']}; use one type")
        elif earlier is not choice:
            _refuse(where, "it is a union of objects or lists; use an optional field for each")
    if len(by_type) == 1 and by_type.keys() <= _SCALARS:
        return next(iter(by_type.values()))
    if by_type == {"integer": {"type": "integer"}, "number": {"type": "number"}}:
        return {"type": "number"}
    if by_type.keys() != {"integer", "string"}:
        names = " and ".join(sorted(name or "anything" for name in by_type))
        _refuse(where, f"it is a union of {names}; Kubernetes has only int | str, or use Any")
    return _int_or_string(by_type["integer"], by_type["string"], where)


def _int_or_string(number: Json, text: Json, where: str) -> Json:
    if "enum" in number and "enum" in text:
        text["enum"] = [*number["enum"], *text["enum"]]
    elif "enum" in number:
        _refuse(where, "it has choices for its integers but not for its strings")
    elif "enum" in text:
        # An enum would bind the integers too; a pattern binds only the strings.
        words = (re.sub(r"[][\\.+*?(){}|^$]", r"\\\g<0>", word) for word in text.pop("enum"))
        text["pattern"] = f"^({'|'.join(words)})$"
    merged = {key: value for key, value in (number | text).items() if key not in ("type", "format")}
    return merged | {INT_OR_STRING: True}


def _bounds(node: Json, where: str) -> Json:
    """Takes the numeric limits out of the node, and gives them in the spelling of OpenAPI 3.0."""
    schema: Json = {}
    for key, sign in (("minimum", 1), ("maximum", -1)):
        flag = f"exclusive{key.title()}"
        limits = [(node.pop(name), name == flag) for name in (key, flag) if name in node]
        if not limits:
            continue
        limit, exclusive = max(limits, key=lambda each: (sign * each[0], each[1]))
        if not math.isfinite(limit):
            continue
        if limit == int(limit):
            limit = int(limit)
        schema |= {key: limit, flag: True} if exclusive else {key: limit}
    if node.get("type") == "number":
        node.pop("multipleOf", None)  # the server and pydantic round differently; pydantic decides
    return schema


def _check_keywords(schema: Json, where: str) -> None:
    if schema.get("type") == "null":
        _refuse(where, "it can only be None")
    if schema.get("format") not in _FORMATS:
        schema.pop("format", None)
    if "pattern" in schema:
        try:
            matcher(schema["pattern"])
        except ValueError:
            why = "is not in Go's syntax, which has no lookaround, backreference or \\u"
            _refuse(where, f"its pattern {schema['pattern']} {why}; use a validator")
    rules = schema.get(RULES, [])
    if not isinstance(rules, list) or not all(isinstance(r, dict) and "rule" in r for r in rules):
        _refuse(where, f'{RULES} must be a list such as [{{"rule": "self > 0"}}]')
