"""Makes the SDK quicker without changing what it computes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args, get_origin

from pulumi import ResourceOptions, _types
from pulumi.runtime import rpc

MEMOISED = (
    (_types, "unwrap_type"),
    (_types, "input_type_py_to_pulumi_names"),
    (_types, "_wire_union_members"),
    (_types, "resource_types"),
    (_types, "resource_py_to_pulumi_names"),
)
_SCALARS = frozenset({str, int, bool, float, type(None)})


class NotPlain(Exception):
    """The value holds an output, or something else that is for the SDK to serialize."""


def take_shortcuts() -> None:
    for module, name in MEMOISED:
        setattr(module, name, _by_identity(getattr(module, name)))
    serialize = rpc.serialize_property

    async def serialize_quickly(
        value: Any,
        deps: Any,
        property_key: Any,
        resource_obj: Any = None,
        input_transformer: Any = None,
        typ: Any = None,
        *args: Any,
        **options: Any,
    ) -> Any:
        if input_transformer is None and not options:
            try:
                return serialize_plain(value, typ)
            except NotPlain:
                pass  # The SDK takes this level, and comes back here for each part.
        return await serialize(
            value, deps, property_key, resource_obj, input_transformer, typ, *args, **options
        )

    vars(rpc)["serialize_property"] = serialize_quickly
    options: Any = ResourceOptions
    options._copy = _copy_options


def serialize_plain(value: Any, typ: Any) -> Any:
    """What the SDK's serializer gives for dicts, lists and scalars, without a coroutine each."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    container, fields, item_type = _layout(typ)
    if kind is dict and container is not list and container is not None:
        result = {}
        for name, item in value.items():
            wire_name, its_type = fields.get(name) or (name, item_type)
            result[wire_name] = item if type(item) in _SCALARS else serialize_plain(item, its_type)
        return result
    if kind is list and container is not dict and container is not None:
        return [serialize_plain(item, item_type) for item in value]
    raise NotPlain


def _by_identity(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    # Hashing a Union is as slow as the look-up that it would save. Keeping the argument alive
    # keeps its id from passing to another.
    results: dict[int, tuple[Any, Any]] = {}

    def remembered(argument: Any) -> Any:
        found = results.get(id(argument))
        if found is None:
            found = results[id(argument)] = function(argument), argument
        return found[0]

    return remembered


@_by_identity
def _layout(typ: Any) -> tuple[object, dict[str, tuple[str, Any]], Any]:
    """The container that fits, its fields' wire names and types, and the type of other items."""
    typ = _types.unwrap_type(typ) if typ else None
    if typ is None or typ is Any:
        return Any, {}, None
    if _types.is_input_type(typ):
        types = _types.input_type_types(typ)
        names = {name: name for name in types} | _types.input_type_py_to_pulumi_names(typ)
        return dict, {name: (wire, types.get(wire)) for name, wire in names.items()}, None
    if get_origin(typ) is Mapping and get_args(typ)[0] is str:
        return dict, {}, get_args(typ)[1]
    if get_origin(typ) is Sequence:
        return list, {}, get_args(typ)[0]
    return None, {}, None


def _copy_options(options: ResourceOptions) -> ResourceOptions:
    copy = object.__new__(type(options))
    vars(copy).update(vars(options))
    return copy
