"""Outputs that are worked out only when they are read, and only as far as they are read.

The SDK resolves `service.spec.cluster_ip` by fetching all of `spec`. Here each step just lengthens
a path. So a render depends on that one field, and a field that the program gave is known at once.
"""

import asyncio
import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, get_args, get_origin

from pulumi import Output, Resource, _types
from pulumi.output import _OutputData
from pulumi.resource import DependencyResource
from pulumi.runtime import rpc

from driftmend.core.objects.paths import Path, dotted
from driftmend.core.render.report import Awaited
from driftmend.engine.worker.monitor import Answer
from driftmend.engine.worker.sdk.tree import Node


class _Unanswered(DependencyResource):
    """Travels with an unknown value through `apply`, so that whatever gets it can say why."""

    def __init__(self, awaited: Awaited) -> None:
        super().__init__("")
        self.awaited = awaited


def awaited_in(sources: Iterable[Resource]) -> frozenset[Awaited]:
    return frozenset(each.awaited for each in sources if isinstance(each, _Unanswered))


class LazyOutput(Output[Any]):
    def __init__(
        self, resource: Resource, node: Node, path: Path, shape: Any, optional: bool = True
    ) -> None:
        self._place = resource, node, path, shape, optional

    @cached_property
    def _data(self) -> asyncio.Future[_OutputData[Any]]:  # type: ignore[override]
        return asyncio.ensure_future(self._resolve())

    async def _answer(self) -> Answer:
        _, node, path, shape, optional = self._place
        return await node.read(path, _is_flat(path, shape), optional)

    async def _resolve(self) -> _OutputData[Any]:
        resource, node, _, shape, _ = self._place
        value, known, secret, awaits = await self._answer()
        if not known:
            node.monitor.note_unknown(awaits)
        value = rpc.translate_output_properties(copy.deepcopy(value), str, shape, True)
        return _OutputData({resource, *map(_Unanswered, awaits)}, value, known, secret)

    def __getattr__(self, item: str) -> Output[Any]:
        if item.startswith("__") or item == "_place":
            raise AttributeError(f"'Output' object has no attribute '{item}'")
        if field := self._field(item, by_wire_name=False):
            return field
        # The SDK would raise too, but only once the child exists, and without saying what to do.
        _, _, path, shape, _ = self._place
        if not any(hasattr(kind, item) for kind in (shape, dict, list, str, int)):
            typed = isinstance(shape, type) and _types.is_output_type(shape)
            advice = "" if typed else f'; if it is a map, write ["{item}"]'
            raise AttributeError(f"the output {dotted(path)} has no attribute {item}{advice}")
        return super().__getattr__(item)

    def __getitem__(self, key: Any) -> Output[Any]:
        resource, node, path, shape, _ = self._place
        if type(key) is str or (type(key) is int and key >= 0):
            if shape in (None, Any):
                return LazyOutput(resource, node, (*path, key), None, optional=False)
            if get_origin(shape) is (Mapping if type(key) is str else Sequence):
                return LazyOutput(resource, node, (*path, key), get_args(shape)[-1], optional=False)
        return self._field(key, by_wire_name=True) or super().__getitem__(key)

    def _field(self, name: object, *, by_wire_name: bool) -> "LazyOutput | None":
        resource, node, path, shape, _ = self._place
        if isinstance(shape, type) and _types.is_output_type(shape):
            for python_name, wire_name, _property in _types._py_properties(shape):
                if name == python_name or (by_wire_name and name == wire_name):
                    its_shape = _types.output_type_types(shape).get(wire_name)
                    return LazyOutput(resource, node, (*path, wire_name), its_shape)
        return None


def _is_flat(path: Path, shape: Any) -> bool:
    """Whether it is a map or list of plain values, in which the server has nothing to default."""
    if path[0] == "metadata" and len(path) == 2:
        return path[1] == "labels"  # Controllers answer in annotations.
    return get_origin(shape) in (Mapping, Sequence) and get_args(shape)[-1] in (str, int)
