"""Gives what the SDK's serializer gives, in a fraction of its time.

Dicts, lists, `Args` objects and known outputs are walked here, with each type looked up once. Any
other value that is not plainly JSON, such as a secret, goes to the SDK.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args, get_origin

from pulumi import Output, Resource, _types
from pulumi.output import _OutputData
from pulumi.runtime import rpc


class _Layout(NamedTuple):
    """What one of the SDK's types says about the values in a dict or list."""

    typ: Any
    unwrapped: Any
    containers: tuple[type, ...] = ()
    fields: Mapping[str, tuple[str, Any]] = {}
    """The wire name and the type of each field, under both of its spellings."""
    item_type: Any = None
    """That of any other key, or of a list's items."""
    properties: tuple[tuple[str, str, Any], ...] = ()
    """Of a generated `Args` class, whose objects hold them in `__dict__` by their Python names."""


@dataclass(slots=True)
class Serializer:
    resource: Resource | None = None
    sources: list[Resource] = field(default_factory=list)
    """The resources whose outputs went into the values."""
    is_json: bool = True
    """So far there is no null, wire marker, odd key or number that needs a check."""

    async def serialize(self, value: Any, key: str, typ: Any) -> Any:
        """`key` is for the SDK's messages."""
        kind = type(value)
        if _is_json(value):
            return value
        if kind is dict or kind is list:
            layout = _layout_of(typ)
            if kind is dict and dict in layout.containers:
                return await self._dict(value, layout)
            if kind is list and list in layout.containers:
                return [await self.serialize(item, key, layout.item_type) for item in value]
        elif value is None:
            self.is_json = False
            return None
        elif isinstance(value, Output):
            data = await value._data
            if data.is_known and not data.is_secret:
                return await self._output(data, key, typ)
        elif _is_generated(kind):
            return await self._args(vars(value), key, _layout_of(kind))
        self.is_json = False
        return await rpc.serialize_property(value, self.sources, key, self.resource, None, typ)

    async def translate(self, inputs: Mapping[str, Any], rename: Callable[[str], str]) -> Any:
        """For a resource without an input type, which names the fields at every depth itself."""
        self.is_json = False
        return await rpc.serialize_property(inputs, self.sources, None, self.resource, rename)

    async def _dict(self, value: dict[Any, Any], layout: _Layout) -> dict[Any, Any]:
        fields, result = layout.fields, {}
        for key, item in value.items():
            name, typ = fields.get(key) or (key, layout.item_type)
            if type(name) is not str or name == rpc._special_sig_key:
                self.is_json = False
            result[name] = item if _is_json(item) else await self.serialize(item, key, typ)
        return result

    async def _output(self, data: _OutputData[Any], key: str, typ: Any) -> Any:
        self.sources += data.resources
        start = len(self.sources)
        result = await self.serialize(data.value, key, _layout_of(typ).unwrapped)
        data.resources.update(self.sources[start:])  # those of outputs inside its value
        return result

    async def _args(self, given: dict[str, Any], key: str, layout: _Layout) -> dict[str, Any]:
        result = {}
        for python_name, name, typ in layout.properties:
            if (item := given.get(python_name)) is not None:
                result[name] = item if _is_json(item) else await self.serialize(item, key, typ)
        return result


def _is_json(value: Any) -> bool:
    kind = type(value)
    if kind is str:
        return bool(value != rpc.UNKNOWN)
    return kind is bool or (kind is int and -(2**63) <= value < 2**63)


def _is_generated(cls: type) -> bool:
    """Any other input type may have getters that compute something."""
    module = cls.__module__
    is_theirs = module.startswith("pulumi_kubernetes.") and module.endswith("._inputs")
    return is_theirs and _types.is_input_type(cls)


# By id, since hashing a Union is slow. Each layout holds its type, so no id passes to another.
_layouts: dict[int, _Layout] = {}


def _layout_of(typ: Any) -> _Layout:
    layout = _layouts.get(id(typ))
    if layout is None:
        layout = _layouts[id(typ)] = _layout(typ)
    return layout


def _layout(typ: Any) -> _Layout:
    inner = _types.unwrap_type(typ) if typ else None
    if inner is None or inner is Any:
        return _Layout(typ, inner, (dict, list))
    if _types.is_input_type(inner):
        types, names = _types.input_type_types(inner), _types.input_type_py_to_pulumi_names(inner)
        spellings = {name: name for name in types} | names
        fields = {given: (name, types.get(name)) for given, name in spellings.items()}
        properties = tuple((given, *fields[given]) for given in names)
        return _Layout(typ, inner, (dict,), fields, properties=properties)
    if get_origin(inner) is Mapping and get_args(inner)[0] is str:
        return _Layout(typ, inner, (dict,), item_type=get_args(inner)[1])
    if get_origin(inner) is Sequence:
        return _Layout(typ, inner, (list,), item_type=get_args(inner)[0])
    return _Layout(typ, inner)
