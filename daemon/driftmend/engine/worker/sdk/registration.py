"""Takes the place of the SDK's calls to the engine, and passes them to the monitor."""

import asyncio
from collections.abc import Coroutine, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NoReturn

from pulumi import Output, Resource, ResourceOptions, _types
from pulumi.runtime import _depends_on, rpc, settings
from pulumi.runtime import resource as runtime

from driftmend.core.objects.paths import Path
from driftmend.core.problems import DriftmendError, Origin
from driftmend.engine.worker.child import Child
from driftmend.engine.worker.monitor import Answer, Monitor
from driftmend.engine.worker.sdk import support, values
from driftmend.engine.worker.sdk.outputs import LazyOutput
from driftmend.engine.worker.sdk.secrecy import raised_on_secret

_ROOT = "pulumi:pulumi:Stack"
_URN: Path = ("@urn",)
_ID: Path = ("@id",)

_Props = Mapping[str, Any]


@dataclass(slots=True, eq=False)
class _Node:
    """A resource in the program's tree: a child, or a component."""

    monitor: Monitor
    urn: str
    lineage: str
    origin: Origin
    retain: bool
    parent: "_Node | None" = None
    child: Child | None = None
    needs: set[Child] = field(default_factory=set)
    registered: asyncio.Future[None] | None = None

    async def read(self, path: Path, flat: bool, optional: bool) -> Answer:
        if self.registered:
            await self.registered
        if path == _URN or self.child is None:
            return Answer(self.urn, True, False)
        if path == _ID and (key := self.child.key):
            return Answer(f"{key.namespace}/{key.name}", True, False)
        return self.monitor.read(self.child, path, flat=flat, optional=optional)


@dataclass(slots=True)
class Program:
    """The render that is under way."""

    monitor: Monitor
    by_urn: dict[str, _Node] = field(default_factory=dict)
    by_resource: dict[int, tuple[_Node, Resource]] = field(default_factory=dict)


CURRENT: ContextVar[Program] = ContextVar("program")


def _current() -> Program:
    program = CURRENT.get(None)
    if program is None:
        raise DriftmendError("a resource can be made only inside the function under @stack")
    return program


def register_resource(
    res: Resource,
    ty: str,
    name: str,
    custom: bool,
    remote: bool,
    new_dependency: object,
    props: _Props,
    opts: ResourceOptions,
    typ: type | None = None,
    package_ref: object = None,
) -> None:
    program = _current()
    monitor = program.monitor
    if ty == _ROOT:
        node = _Node(monitor, _urn(ty, name), "", Origin(""), retain=False)
        program.by_resource[id(res)] = node, res
        vars(res)["urn"] = LazyOutput(res, node.read, _URN, str)
        return
    cause = support.unsupported_resource(type(res), ty, props, custom=custom, remote=remote)
    if cause := cause or support.unsupported_option(opts, custom=custom):
        monitor.refuse(f"{ty} {name!r}: {cause}")

    parent = program.by_resource[id(opts.parent)][0] if opts.parent else None
    lineage = f"{parent.lineage}${ty}" if parent and parent.lineage else ty
    retain = opts.retain_on_delete
    if retain is None:
        retain = parent is not None and parent.retain
    node = _Node(monitor, _urn(lineage, name), lineage, monitor.here(), retain, parent)
    if (first := program.by_urn.setdefault(node.urn, node)) is not node:
        monitor.refuse(f"{ty} {name!r} is made twice, here and at {first.origin}")
    program.by_resource[id(res)] = node, res

    vars(res)["urn"] = LazyOutput(res, node.read, _URN, str)
    if custom:
        node.child = _child(node, res, opts, typ)
        monitor.add(node.child)
        _attach_outputs(res, node, props, typed=typ is not None)
    else:
        vars(res).update({key: Output.from_input(props[key]) for key in props if key != "urn"})
    node.registered = _start(_register(node, res, name, props, opts, typ))


def _child(node: _Node, res: Resource, opts: ResourceOptions, typ: type | None) -> Child:
    keep = bool(opts.protect or node.retain)
    ignore = runtime._translate_ignore_changes(res, typ, opts.ignore_changes)
    replace_on = runtime._translate_replace_on_changes(res, typ, opts.replace_on_changes)
    secret = runtime._translate_additional_secret_outputs(res, typ, opts.additional_secret_outputs)
    return Child(node.origin, keep, ignore or [], replace_on or [], secret or [])


def _attach_outputs(res: Resource, node: _Node, props: _Props, *, typed: bool) -> None:
    shapes = _types.resource_types(type(res))
    names = _types.resource_py_to_pulumi_names(type(res))
    outputs = vars(res)
    for name in props:
        if name != "urn":
            wire_name = names.get(name, name) if typed else res.translate_input_property(name)
            outputs[name] = LazyOutput(res, node.read, (wire_name,), shapes.get(wire_name))
    outputs["id"] = LazyOutput(res, node.read, _ID, str)


async def _register(
    node: _Node, res: Resource, name: str, props: _Props, opts: ResourceOptions, typ: type | None
) -> None:
    program, parent = _current(), node.parent
    try:
        urns: set[str] = set()
        if not (opts.depends_on is None or opts.depends_on == []):
            urns = await _depends_on._resolve_depends_on_urns(opts._depends_on_list(), res)
        if parent and parent.registered:
            await parent.registered
            node.needs |= {parent.child} if parent.child else parent.needs
        if node.child:
            inputs, sources = await values.resolve(props, res, typ)
            urns.update(await rpc._expand_dependencies(sources, res))
        node.needs.update(child for urn in urns if (child := program.by_urn[urn].child))
        if node.child:
            node.child.needs = node.needs
            program.monitor.register(node.child, name, inputs)
    except MemoryError:
        raise
    except Exception as error:
        program.monitor.fail(error, node.origin, withhold=raised_on_secret(error))
        raise


def register_resource_outputs(res: Resource, outputs: Any) -> None:
    """A component's outputs are only for show in Pulumi; the root's are the stack's exports."""
    monitor = _current().monitor

    async def export() -> None:
        monitor.export((await values.resolve(outputs))[0])

    if res is settings.get_root_resource() and outputs:
        _start(export())


def read_resource(res: Resource, ty: str, name: str, *_: object) -> NoReturn:
    what = "a StackReference" if ty == "pulumi:pulumi:StackReference" else "reading with .get()"
    _current().monitor.refuse(f"{ty} {name!r}: {what} is not supported")


def get_resource(res: Resource, *_: object) -> NoReturn:
    what = f"{res.pulumi_resource_type} {res.pulumi_resource_name!r}"
    _current().monitor.refuse(f"{what}: the resource option urn is not supported")


def _start(work: Coroutine[Any, Any, None]) -> asyncio.Future[None]:
    """Starts work that the SDK must wait for before the program counts as finished."""
    task = asyncio.ensure_future(work)
    settings._get_rpc_manager().rpcs.append(task)
    return task


def _urn(lineage: str, name: str) -> str:
    return f"urn:pulumi:{settings.get_stack()}::{settings.get_project()}::{lineage}::{name}"
