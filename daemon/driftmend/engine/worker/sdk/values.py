"""Turns a program's inputs into plain JSON, by way of the form that the SDK would send."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any

from pulumi import Resource
from pulumi.runtime import rpc

from driftmend.core.objects.paths import Path, dotted
from driftmend.core.problems import DriftmendError
from driftmend.engine.worker.child import Values
from driftmend.engine.worker.sdk.outputs import awaited_in
from driftmend.engine.worker.sdk.wire import Serializer


async def resolve(
    inputs: Mapping[str, Any], resource: Resource | None = None, input_type: type | None = None
) -> tuple[Values, list[Resource]]:
    """The inputs under their wire names, and the resources whose outputs went into them."""
    serializer = Serializer(resource)
    if input_type:
        # The SDK lists each output, and each input that was left out, as None.
        given = {name: value for name, value in inputs.items() if value is not None}
        wire = await serializer.serialize(given, "", input_type)
    elif resource:
        wire = await serializer.translate(inputs, resource.translate_input_property)
    else:
        wire = await serializer.serialize(dict(inputs), "", None)
    values = Values(awaits=set(awaited_in(serializer.sources)))
    values.data = wire if serializer.is_json else _plain(wire, (), values)
    return values, serializer.sources


def _plain(value: Any, path: Path, found: Values) -> Any:
    """The value without wire markers and nulls. The markers' places are added to `found`."""
    if isinstance(value, dict):
        is_marker = rpc._special_sig_key in value
        return _reveal(value, path, found) if is_marker else _plain_fields(value, path, found)
    if isinstance(value, list):
        items = [item for item in value if not _is_null(item)]
        return [_plain(item, (*path, index), found) for index, item in enumerate(items)]
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, float):
        if not math.isfinite(value):
            raise DriftmendError(f"{dotted(path)} is not a finite number")
        return int(value) if value.is_integer() and abs(value) < 2**63 else float(value)
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise DriftmendError(f"{dotted(path)} does not fit in 64 bits")
    if value == rpc.UNKNOWN:
        found.unknown.append(path)
        return None
    return value


def _plain_fields(value: dict[Any, Any], path: Path, found: Values) -> dict[str, Any]:
    fields = {}
    for name, item in value.items():
        if type(name) is not str:
            name = _field_name(name, path)
        if (type(item) is str and item != rpc.UNKNOWN) or type(item) is bool:
            fields[name] = item
        elif not _is_null(item):
            fields[name] = _plain(item, (*path, name), found)
    return fields


def _reveal(marked: dict[str, Any], path: Path, found: Values) -> Any:
    if not rpc.is_rpc_secret(marked):
        raise DriftmendError(f"{dotted(path)} is an asset or archive; give its text instead")
    if path not in found.secret:
        found.secret.append(path)
    return _plain(marked["value"], path, found)


def _is_null(value: Any) -> bool:
    while type(value) is dict and rpc._special_sig_key in value and rpc.is_rpc_secret(value):
        value = value["value"]
    return value is None


def _field_name(name: object, path: Path) -> str:
    if not isinstance(name, str):
        place = dotted(path) or "the map of exports"
        raise DriftmendError(f"{place} has a key of type {type(name).__name__}, not str")
    return str.__str__(name)
