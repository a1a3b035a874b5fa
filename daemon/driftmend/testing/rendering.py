"""`driftmend.render`: a resource's children, from the daemon's own engine and with no cluster."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import orjson

from driftmend.api.definition import IMPORTED
from driftmend.core.diff.rejection import invalid
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import OWNER_ANNOTATION, OWNER_LABEL
from driftmend.core.objects.paths import dig, dotted
from driftmend.core.problems import DriftmendError, Origin
from driftmend.core.render.generated import store_of
from driftmend.core.render.intent import Document, Intent, Render
from driftmend.core.render.kind import Kind
from driftmend.core.render.normalize import FieldError, normalize
from driftmend.core.render.scope import placed
from driftmend.core.status.conditions import Findings, own_conditions
from driftmend.core.status.status import without_nulls
from driftmend.engine.engine import Engine
from driftmend.engine.worker import packages
from driftmend.planner.render import is_namespaced
from driftmend.planner.stack import StackRenderer
from driftmend.source.folder import read_path
from driftmend.testing.engines import Engines, Folders, engines_of

Manifest = Mapping[str, Any]
Given = Manifest | str | os.PathLike[str]


class RenderError(DriftmendError, ValueError):
    """A ValueError, so that a test can expect it without one more public name."""


class Children(list[dict[str, Any]]):
    status: dict[str, Any]
    """What the stack adds to the status: its own fields, `outputs` and `conditions`."""


def render(resource: Given, live: Iterable[Manifest] = ()) -> Children:
    """The manifests of a resource's children, in the order in which its stack makes them.

    The kind comes from a stack file that has been imported, a directory in DRIFTMEND_STACKS, an
    installed package, or driftmend itself. A value that only a cluster knows is None, unless
    it is in `live`. The list also has `.status`.

    Args:
        resource: A manifest, or the path of a file that holds one.
        live: The objects that a cluster would hold: children, and those that the stack reads.

    Raises:
        ValueError: The resource is not valid, or its stack fails. It gives file, line and cause.
    """
    __tracebackhide__ = True
    engines = engines_of(os.getpid())
    try:
        return engines.run(_children(engines, resource, live))
    except DriftmendError as error:
        raise RenderError(str(error)) from None


async def _children(engines: Engines, resource: Given, live: Iterable[Manifest]) -> Children:
    if len(documents := await _documents(resource)) != 1:
        raise DriftmendError(f"{resource} holds {len(documents)} objects; render takes one")
    engine = await engines.loaded_with(_folders_for(Type.of(documents[0].manifest)))
    _refuse(engine.load_problems)
    owner = placed(
        documents[0], _kind(engine, Type.of(documents[0].manifest)).namespaced, "default"
    )
    await _validate(engine, [owner])
    world, store = await _world(engine, live, owner.key.namespace), store_of(owner.key)
    world |= {store: engines.generated[store]} if store in engines.generated else {}
    made = await StackRenderer(engine).foreseen(Owner.of(owner.manifest), world)
    _refuse([*made.problems, *made.report.faults])
    engines.generated |= {store: world[store]} if store in world else {}
    intents = [child for child in made.intents if not child.is_internal]
    await _validate(engine, [child for child in intents if not child.unknown])
    children = Children(_unmarked(child.manifest) for child in intents)
    children.status = _status(made)
    return children


async def _world(engine: Engine, live: Iterable[Manifest], namespace: str) -> dict[Key, Live]:
    world = {}
    for position, given in enumerate(live):
        if not isinstance(given, Mapping):
            raise DriftmendError("live must be a list of manifests, each a dict")
        document = _from_dict(given, f"live[{position}]")
        scope = await is_namespaced(Type.of(document.manifest), engine, None)
        manifest = placed(document, scope is not False, namespace).manifest
        try:
            normalize(manifest)
        except FieldError as error:
            raise DriftmendError(f"{document.origin}: {error}") from None
        world[Key.of(manifest)] = Live(manifest)
    return world


def _status(made: Render) -> Json:
    conditions = [
        {"type": c.type, "status": c.status_text, "reason": c.reason, "message": c.message}
        for c in own_conditions(Findings(own=made.report.conditions))
    ]
    more = {"outputs": without_nulls(dict(made.exports)) or None, "conditions": conditions or None}
    return without_nulls({**made.report.status, **more})


async def _documents(given: Given) -> Sequence[Document]:
    if isinstance(given, Mapping):
        return [_from_dict(given, "the resource")]
    if not os.path.isfile(given):  # noqa: ASYNC240
        raise DriftmendError(f"{given}: there is no such file; give a manifest's path, or a dict")
    contents = await read_path(Path(given))
    _refuse(contents.problems)
    return contents.documents


def _from_dict(given: Mapping[str, Any], what: str) -> Document:
    try:
        manifest = orjson.loads(orjson.dumps(dict(given)))
    except TypeError as error:
        raise DriftmendError(f"{what} cannot be written as JSON: {error}") from None
    for path in (("apiVersion",), ("kind",), ("metadata", "name")):
        if not isinstance(dig(manifest, *path), str):
            raise DriftmendError(f"{what} needs {dotted(path)}, as a string")
    if not isinstance(manifest["metadata"].get("namespace") or "", str):
        raise DriftmendError(f"{what}'s metadata.namespace must be a string")
    return Document(manifest, Origin(what))


def _folders_for(kind: Type) -> Folders:
    named = os.environ.get("DRIFTMEND_STACKS", "").split(os.pathsep)
    folders = [Path(each).resolve() for each in named if each]
    if origin := IMPORTED.get(kind.group_kind):
        file = Path(origin.file).resolve()
        # The engine finds a package by itself, and the directory around it may be site-packages.
        if not any(map(file.is_relative_to, (*folders, *_package_roots()))):
            folders.append(file.parent)
    return tuple(folders)


@cache
def _package_roots() -> list[Path]:
    return [root.resolve() for root in map(packages.locate, packages.advertised()) if root]


def _kind(engine: Engine, wanted: Type) -> Kind:
    if kind := engine.kinds.get(wanted.group_kind):
        if wanted.api_version not in kind.api_versions:
            raise DriftmendError(f"{kind.origin}: the stack defines {kind.type}, not {wanted}")
        return kind
    if origin := IMPORTED.get(wanted.group_kind):
        raise DriftmendError(
            f"{origin}: --stacks would not find {wanted.kind}; define it at the top level of a "
            "file that is not a test, and whose name does not begin with _"
        )
    raise DriftmendError(
        f"no stack defines {wanted}; import its file in the test, or name its directory in "
        "DRIFTMEND_STACKS"
    )


async def _validate(engine: Engine, intents: list[Intent]) -> None:
    found = await engine.validate([intent.manifest for intent in intents])
    _refuse(invalid(each, faults) for each, faults in zip(intents, found, strict=True) if faults)


def _refuse(problems: Iterable[object]) -> None:
    if lines := list(map(str, problems)):
        raise DriftmendError("\n".join(lines))


def _unmarked(manifest: Json) -> Json:
    """Without our labels and annotations, which every child has and no test should spell out."""
    metadata = manifest["metadata"]
    for section, name in (("labels", OWNER_LABEL), ("annotations", OWNER_ANNOTATION)):
        del metadata[section][name]
        if not metadata[section]:
            del metadata[section]
    return manifest
