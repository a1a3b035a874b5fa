"""Reads a manifest as a Resource: first as the API server would, then through the spec's model."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails, to_json

from driftmend.api.admission import FREE_FORM, faults_in, with_defaults
from driftmend.api.errors import Fault, InvalidResource
from driftmend.api.resource import NO_UID, Resource, Spec
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import Path, dotted

_ANYTHING: Json = {FREE_FORM: True}
_STRINGS: Json = {"type": "object", "additionalProperties": {"type": "string"}}
_METADATA: Json = {
    "type": "object",
    "required": ["name"],
    "properties": {
        "name": {
            "type": "string",
            "maxLength": 253,
            "pattern": r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$",
        },
        "namespace": {"type": "string"},
        "labels": _STRINGS,
        "annotations": _STRINGS,
        **dict.fromkeys(("finalizers", "ownerReferences", "generateName", "uid"), _ANYTHING),
        **dict.fromkeys(("generation", "resourceVersion", "managedFields", "selfLink"), _ANYTHING),
        **dict.fromkeys(("creationTimestamp", "deletionTimestamp"), _ANYTHING),
        "deletionGracePeriodSeconds": _ANYTHING,
    },
}
_TOP_LEVEL = dict.fromkeys(("apiVersion", "kind", "metadata", "spec", "status"), _ANYTHING)


def read_resource(
    manifest: Json, schema: Json, model: type[Spec], *, namespaced: bool = True
) -> Resource[Any]:
    """Raises InvalidResource with every fault. `schema` is the structural schema of the spec."""
    strays = dict.fromkeys(key for key in manifest if key not in _TOP_LEVEL)
    metadata = _or_empty(manifest.get("metadata"))
    if isinstance(metadata, dict):
        metadata = {key: value for key, value in metadata.items() if value is not None}
    spec = with_defaults(schema, _or_empty(manifest.get("spec")))
    faults = [
        *faults_in({"properties": _TOP_LEVEL}, strays, ()),
        *faults_in(_METADATA, metadata, ("metadata",)),
        *faults_in(schema, spec, ("spec",)),
    ]
    if not faults and manifest.get("spec") is None and "default" not in schema:
        faults.append((("spec",), "spec is missing; write spec: {} to take the defaults"))
    if faults:
        raise InvalidResource(faults)
    try:
        # From JSON, since a strict model takes an enum or a time from a string only there.
        parsed = model.model_validate_json(to_json(spec), by_alias=True, by_name=False)
    except ValidationError as error:
        faults = list(dict.fromkeys(_fault(detail, spec) for detail in error.errors()))
        raise InvalidResource(faults) from None
    return Resource(
        name=metadata["name"],
        namespace=(metadata.get("namespace") or "default") if namespaced else "",
        spec=parsed,
        labels=dict(metadata.get("labels", {})),
        annotations=dict(metadata.get("annotations", {})),
        uid=metadata.get("uid") or NO_UID,
    )


def _or_empty(value: Any) -> Any:
    return {} if value is None else value


def _fault(detail: ErrorDetails, spec: Json) -> Fault:
    # pydantic's path also holds the branch of a union, which is no place in the manifest.
    path, value = _follow(("spec",), spec, detail["loc"])
    cause = detail["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
    cause = " ".join(cause.split())
    # A validator that says "a.b is ..." about a field below its own place points at that field.
    subject, _, complaint = cause.partition(" is ")
    parts = [int(part) if part.isdecimal() else part for part in re.findall(r"[^][.]+", subject)]
    below, _ = _follow(path, value, parts)
    if complaint and parts and below == (*path, *parts):
        return below, f"{dotted(below)} is {complaint}"
    return path, f"{dotted(path)}: {cause}"


def _follow(path: Path, value: Any, parts: Iterable[str | int]) -> tuple[Path, Any]:
    """Goes down from `value`, which is at `path`, by those of the parts that exist."""
    for part in parts:
        in_list = isinstance(value, list) and isinstance(part, int) and part < len(value)
        if in_list or (isinstance(value, dict) and part in value):
            path, value = (*path, part), value[part]
    return path, value
