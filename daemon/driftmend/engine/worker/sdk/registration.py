"""Takes the place of the SDK's calls to the engine, and passes them to the monitor."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NoReturn

from pulumi import Output, Resource, ResourceOptions, _types
from pulumi.runtime import _depends_on, rpc, settings
from pulumi.runtime import resource as runtime

from driftmend.core.objects.identity import Type
from driftmend.core.problems import Origin
from driftmend.engine.worker.child import Child, Generated, Read, Subject
from driftmend.engine.worker.monitor import ID
from driftmend.engine.worker.sdk import config_group, support, values
from driftmend.engine.worker.sdk.outputs import LazyOutput
from driftmend.engine.worker.sdk.tree import URN, Node, current, urn_of

_ROOT = "pulumi:pulumi:Stack"

_Props = Mapping[str, Any]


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
    program = current()
    if ty == _ROOT:
        node = Node(program.monitor, urn_of(ty, name), "", Origin(""))
        program.by_resource[id(res)] = node, res
        vars(res)["urn"] = LazyOutput(res, node, URN, str)
        return
    cause = support.unsupported_resource(type(res), ty, props, custom=custom, remote=remote)
    if cause := cause or support.unsupported_option(ty, opts, custom=custom):
        program.monitor.refuse(f"{ty} {name!r}: {cause}", vars(res).get("_origin"))
    node = program.add(res, ty, name, opts)
    vars(res)["urn"] = LazyOutput(res, node, URN, str)
    if custom:
        node.subject = _subject(node, res, ty, opts, typ)
        _attach_outputs(res, node, props, typed=typ is not None)
    elif ty in support.CONFIG_GROUPS:
        vars(res)["resources"] = config_group.members_of(node)
    else:
        vars(res).update({key: Output.from_input(props[key]) for key in props if key != "urn"})
    node.registered = program.start(_register(node, res, name, props, opts, typ), node.origin)


def _subject(
    node: Node, res: Resource, ty: str, opts: ResourceOptions, typ: type | None
) -> Subject:
    keep = bool(opts.protect or node.retain)
    secret = runtime._translate_additional_secret_outputs(res, typ, opts.additional_secret_outputs)
    if ty.startswith(support.RANDOM):
        return Generated(node.origin, keep, secret or [])
    ignore = runtime._translate_ignore_changes(res, typ, opts.ignore_changes)
    replace_on = runtime._translate_replace_on_changes(res, typ, opts.replace_on_changes)
    child = Child(node.origin, keep, ignore or [], replace_on or [], secret or [])
    node.monitor.add(child)
    return child


def _attach_outputs(res: Resource, node: Node, props: _Props, *, typed: bool) -> None:
    cls: type = type(res)
    names, shapes = _properties_of(cls)
    outputs = vars(res)
    for name in props:
        if name != "urn":
            wire_name = names.get(name, name) if typed else res.translate_input_property(name)
            outputs[name] = LazyOutput(res, node, (wire_name,), shapes.get(wire_name))
    outputs["id"] = LazyOutput(res, node, ID, str)


@cache
def _properties_of(cls: type) -> tuple[dict[str, str], dict[str, type]]:
    return _types.resource_py_to_pulumi_names(cls), _types.resource_types(cls)


async def _register(
    node: Node, res: Resource, name: str, props: _Props, opts: ResourceOptions, typ: type | None
) -> None:
    subject, token = node.subject, res.pulumi_resource_type
    await _note_needs(node, res, opts)
    if token in support.CONFIG_GROUPS:
        await config_group.expand(node, res, props)
    elif subject:
        inputs, sources = await values.resolve(props, res, typ)
        node.needs |= await _subjects(await rpc._expand_dependencies(sources, res))
        if isinstance(subject, Generated):
            node.monitor.register_generated(subject, token, name, inputs)
        elif isinstance(subject, Child):
            subject.needs, subject.after = node.needs, node.after
            node.monitor.register(subject, name, inputs)


async def _note_needs(node: Node, res: Resource, opts: ResourceOptions) -> None:
    if not (opts.depends_on is None or opts.depends_on == []):
        urns = await _depends_on._resolve_depends_on_urns(opts._depends_on_list(), res)
        node.after = await _subjects(urns)
    if (parent := node.parent) and parent.registered:
        await parent.registered
        node.needs |= {parent.subject} if parent.subject else parent.needs
        node.after |= set() if parent.subject else parent.after
    node.needs |= node.after


async def _subjects(urns: Iterable[str]) -> set[Subject]:
    nodes = [current().by_urn[urn] for urn in urns]
    members = [member for node in nodes for member in node.members]
    for member in members:
        await member.read(URN, True, False)  # only then does it have its name
    return {node.subject for node in (*nodes, *members) if node.subject}


def register_resource_outputs(res: Resource, outputs: Any) -> None:
    """A component's outputs are only for show in Pulumi; the root's are the stack's exports."""
    program = current()

    async def export() -> None:
        found = program.monitor.reported.exports = (await values.resolve(outputs))[0]
        found.data = dict.fromkeys(outputs) | found.data  # None takes one out of the status

    if res is settings.get_root_resource() and outputs:
        program.start(export(), program.monitor.placement.kind.origin)


def read_resource(
    res: Resource,
    ty: str,
    name: str,
    props: _Props,
    opts: ResourceOptions,
    typ: type | None = None,
    *_: object,
) -> None:
    program = current()
    if cause := support.unsupported_read(ty, opts):
        program.monitor.refuse(f"{ty} {name!r}: {cause}")
    node = program.add(res, ty, name, opts)
    api_version, kind = ty.split(":")[1:]
    secret = runtime._translate_additional_secret_outputs(res, typ, opts.additional_secret_outputs)
    read = Read(node.origin, Type(api_version.removeprefix("core/"), kind), secret or [])
    node.subject = read
    vars(res)["urn"] = LazyOutput(res, node, URN, str)
    # Pulumi's own CustomResource names no output when it is read.
    _attach_outputs(res, node, props or dict.fromkeys(("metadata", "spec")), typed=bool(typ))

    async def look_up() -> None:
        program.monitor.register_read(read, (await values.resolve({"id": opts.id}))[0])

    node.registered = program.start(look_up(), node.origin)


def get_resource(res: Resource, *_: object) -> NoReturn:
    what = f"{res.pulumi_resource_type} {res.pulumi_resource_name!r}"
    current().monitor.refuse(f"{what}: the resource option urn is not supported")
