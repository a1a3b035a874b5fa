"""`driftmend.render`: a resource's children, from the daemon's own engine and with no cluster."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import orjson

from driftmend.api.definition import IMPORTED
from driftmend.core.diff.rejection import invalid
from driftmend.core.objects.identity import Json, Type
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import OWNER_ANNOTATION, OWNER_LABEL
from driftmend.core.objects.paths import dig, dotted
from driftmend.core.problems import DriftmendError, Origin
from driftmend.core.render.intent import Document, Intent
from driftmend.core.render.scope import placed
from driftmend.engine.engine import Engine
from driftmend.engine.worker import packages
from driftmend.planner.render import Renderer
from driftmend.source.folder import read_path
from driftmend.testing.engines import Engines, Folders, engines_of

Given = Mapping[str, Any] | str | os.PathLike[str]


class RenderError(DriftmendError, ValueError):
    """A ValueError, so that a test can expect it without one more public name."""


def render(resource: Mapping[str, Any] | str | os.PathLike[str]) -> list[dict[str, Any]]:
    """The manifests of a resource's children, in the order in which its stack makes them.

    The kind comes from a stack file that has been imported, a folder in DRIFTMEND_STACKS, an
    installed package, or driftmend itself. A value that only a cluster knows is None.

    Args:
        resource: A manifest, or the path of a file that holds one.

    Raises:
        ValueError: The resource is not valid, or its stack fails. It gives file, line and cause.
    """
    __tracebackhide__ = True
    engines = engines_of(os.getpid())
    try:
        return engines.run(_children(engines, resource))
    except DriftmendError as error:
        raise RenderError(str(error)) from None


async def _children(engines: Engines, resource: Given) -> list[Json]:
    document = _given(resource) if isinstance(resource, Mapping) else await _read(Path(resource))
    owner = placed(document, True, "default")
    engine = await engines.loaded_with(_folders_for(owner.type))
    _refuse(engine.load_problems)
    _require_kind(engine, owner.type)
    await _validate(engine, [owner])
    made = await Renderer(engine, None).from_stack(Owner.of(owner.manifest), {})
    _refuse(made.problems)
    await _validate(engine, [child for child in made.intents if not child.unknown])
    return [_unmarked(child.manifest) for child in made.intents]


def _given(resource: Mapping[str, Any]) -> Document:
    try:
        manifest = orjson.loads(orjson.dumps(dict(resource)))
    except TypeError as error:
        raise DriftmendError(f"the resource cannot be written as JSON: {error}") from None
    for path in (("apiVersion",), ("kind",), ("metadata", "name")):
        if not isinstance(dig(manifest, *path), str):
            raise DriftmendError(f"the resource needs {dotted(path)}, as a string")
    if not isinstance(manifest["metadata"].get("namespace") or "", str):
        raise DriftmendError("the resource's metadata.namespace must be a string")
    return Document(manifest, Origin("the resource"))


async def _read(path: Path) -> Document:
    if not os.path.isfile(path):  # noqa: ASYNC240
        raise DriftmendError(f"{path}: there is no such file; give a manifest's path, or a dict")
    contents = await read_path(path)
    _refuse(contents.problems)
    if len(contents.documents) != 1:
        raise DriftmendError(f"{path} holds {len(contents.documents)} objects; render takes one")
    return contents.documents[0]


def _folders_for(kind: Type) -> Folders:
    named = os.environ.get("DRIFTMEND_STACKS", "").split(os.pathsep)
    folders = [Path(each).resolve() for each in named if each]
    if origin := IMPORTED.get(kind.group_kind):
        file = Path(origin.file).resolve()
        # The engine finds a package by itself, and the folder around it may be site-packages.
        if not any(map(file.is_relative_to, (*folders, *_package_roots()))):
            folders.append(file.parent)
    return tuple(folders)


@cache
def _package_roots() -> list[Path]:
    return [root.resolve() for root in map(packages.locate, packages.advertised()) if root]


def _require_kind(engine: Engine, wanted: Type) -> None:
    if kind := engine.kinds.get(wanted.group_kind):
        if kind.type != wanted:
            raise DriftmendError(f"{kind.origin}: the stack defines {kind.type}, not {wanted}")
    elif origin := IMPORTED.get(wanted.group_kind):
        raise DriftmendError(
            f"{origin}: --stacks would not find {wanted.kind}; define it at the top level of a "
            "file that is no test, and whose name does not begin with _"
        )
    else:
        raise DriftmendError(
            f"no stack defines {wanted}; import its file in the test, or name its folder in "
            "DRIFTMEND_STACKS"
        )


async def _validate(engine: Engine, intents: list[Intent]) -> None:
    found = await engine.validate([intent.manifest for intent in intents])
    _refuse(invalid(each, faults) for each, faults in zip(intents, found, strict=True) if faults)


def _refuse(problems: Iterable[object]) -> None:
    if lines := list(map(str, problems)):
        raise DriftmendError("\n".join(lines))


def _unmarked(manifest: Json) -> Json:
    """Without the marks of ownership, which every child has and no test should have to spell."""
    metadata = manifest["metadata"]
    for section, name in (("labels", OWNER_LABEL), ("annotations", OWNER_ANNOTATION)):
        del metadata[section][name]
        if not metadata[section]:
            del metadata[section]
    return manifest
