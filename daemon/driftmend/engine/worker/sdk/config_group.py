"""`yaml.v2.ConfigFile` and `ConfigGroup`: each object in their YAML becomes a child."""

import glob
import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pulumi import CustomResource, Output, Resource, ResourceOptions
from pulumi.output import _OutputData

from driftmend.core.objects.health.wait_for import SKIP_AWAIT
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.problems import DriftmendError, Origin, Problem, Reason
from driftmend.core.render.intent import Document
from driftmend.core.render.secrets import map_leaves
from driftmend.engine.worker.child import Child, Values
from driftmend.engine.worker.sdk.outputs import awaited_in
from driftmend.engine.worker.sdk.tree import URN, Node, current
from driftmend.source.contents import Contents


class _Member(CustomResource):
    def __init__(self, name: str, manifest: Json, origin: Origin, group: Resource) -> None:
        self._origin = origin
        version = manifest["apiVersion"]
        token = f"kubernetes:{version if '/' in version else f'core/{version}'}:{manifest['kind']}"
        super().__init__(token, name, manifest | {"status": None}, ResourceOptions(parent=group))


def members_of(node: Node) -> Output[Any]:
    """The output `resources`."""

    async def members() -> _OutputData[Any]:
        await node.read(URN, True, False)
        made = [res for its, res in current().by_resource.values() if its in node.members]
        return _OutputData(set(), made, node.subject is None, False)

    return Output._from_data(members())


async def expand(node: Node, group: Resource, props: Mapping[str, Any]) -> None:
    given = await Output.from_input({k: v for k, v in props.items() if k != "objs"})._data
    # The objects keep their outputs, so that one unknown value holds up one object.
    objects = await Output._from_input_shallow(props.get("objs"))._data
    if not (given.is_known and objects.is_known):
        # A child without a name, for which all that depends on the group then waits.
        awaits = set(awaited_in(given.resources | objects.resources))
        node.subject = Child(node.origin, False, [], [], [], Values(awaits=awaits))
        node.monitor.add(node.subject)
        return
    documents = [*_documents(node, given.value), *_objects(node, objects.value or ())]
    for position, document in enumerate(documents):
        manifest = _prepared(document.manifest, bool(given.value.get("skip_await")))
        if given.is_secret or objects.is_secret:
            manifest = _all_secret(manifest)
        name = f"{group.pulumi_resource_name}:{position}"
        member = _Member(name, manifest, _plain(document.origin), group)
        node.members.append(current().node_of(member))


def _documents(node: Node, given: Json) -> Iterator[Document]:
    patterns = [given["file"]] if given.get("file") else given.get("files") or ()
    if isinstance(patterns, str):
        raise DriftmendError("files must be a list of paths")
    files = dict.fromkeys(file for pattern in patterns for file in _files(node, str(pattern)))
    parts = [_parsed(file.read_bytes(), str(file)) for file in files]
    for file, part in zip(files, parts, strict=True):
        if not part.documents and not part.problems:  # as while it is written, which must not prune
            node.monitor.stop(
                Problem(Reason.RENDER_FAILED, "it holds no object", Origin(str(file)))
            )
    if text := given.get("yaml"):
        parts.append(_parsed(text.encode(), f"{node.origin}: yaml"))
    for part in parts:
        for problem in part.problems:
            node.monitor.stop(
                Problem(
                    Reason.RENDER_FAILED, problem.message, _plain(problem.origin or node.origin)
                )
            )
        yield from part.documents


def _files(node: Node, pattern: str) -> list[Path]:
    if "://" in pattern:
        node.monitor.refuse("a URL is not supported; keep the file beside the stack", node.origin)
    folder, root = Path(node.origin.file).parent, node.monitor.blame.root_of(node.origin.file)

    def inside(name: str) -> Path:
        if not (path := Path(os.path.normpath(folder / name))).is_relative_to(root):
            node.monitor.refuse(f"{pattern} is outside the stack's directory", node.origin)
        return path

    inside(
        pattern
    )  # before the search, and each match after it, since ** may stand for no directory
    found = map(inside, sorted(glob.glob(pattern, root_dir=folder, recursive=True)))
    if not (files := [file for file in found if file.is_file()]):
        raise DriftmendError(f"there is no file {pattern} beside the stack")
    return files


@lru_cache(maxsize=256)
def _parsed(data: bytes, file: str) -> Contents:
    from driftmend.source.yaml.objects import read_objects  # most workers never need a parser

    return read_objects(data, file)


def _objects(node: Node, objects: Any) -> Iterator[Document]:
    for each in objects:
        is_typed = all(isinstance(dig(each, name), str) for name in ("apiVersion", "kind"))
        if not is_typed or dig(each, "metadata", "name") is None:
            raise DriftmendError("each of objs must be a dict with apiVersion, kind and a name")
        yield Document(each, node.origin)


def _plain(origin: Origin) -> Origin:
    """Without its way to the lines of fields, which cannot be sent to the daemon."""
    return Origin(origin.file, origin.line)


def _prepared(manifest: Json, skip_await: bool) -> Json:
    """A copy, which a transformation may change."""
    made: Json = map_leaves(manifest, lambda _, leaf: leaf)
    if skip_await:
        annotations = dig_as(dict, made, "metadata", "annotations")
        made["metadata"]["annotations"] = annotations | {SKIP_AWAIT: "true"}
    return made


def _all_secret(manifest: Json) -> Json:
    """A secret went into the text, and may be anywhere in it but for what names the object."""

    def hidden(fields: Json, *but: str) -> Json:
        return {name: v if name in but else Output.secret(v) for name, v in fields.items()}

    metadata = hidden(manifest["metadata"], "name", "namespace")
    return hidden(manifest, "apiVersion", "kind") | {"metadata": metadata}
