"""The Kubernetes objects in one file."""

from collections.abc import Iterator
from typing import Any

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig_as
from driftmend.core.problems import Origin, Problem
from driftmend.core.render.intent import Document
from driftmend.source import limits
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal, invalid
from driftmend.source.yaml import checks, stream
from driftmend.source.yaml.checks import Fault
from driftmend.source.yaml.lines import Locator

_SERVER_METADATA = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
)
_SERVER_ANNOTATIONS = (
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/last-applied-configuration",
)
_MOST_PROBLEMS = 100


def too_many_objects() -> Refusal:
    return Refusal(f"more objects than the limit of {limits.OBJECTS:,}; split the path")


def read_objects(
    data: bytes, file: str, *, as_helm: bool = False, has_variables: bool = False
) -> Contents:
    """With `has_variables`, a name or a namespace that holds one is not checked yet."""
    documents: list[Document] = []
    problems: list[Problem] = []
    others: list[Origin] = []
    try:
        for value, line, locate in stream.parse(data, as_helm=as_helm):
            if _is_other_data(value):
                others.append(Origin(file, line))
            else:
                for found in _expand(value, Origin(file, line, locate), locate, has_variables):
                    if isinstance(found, Document):
                        documents.append(found)
                    elif len(problems) < _MOST_PROBLEMS:
                        problems.append(found)
                    else:
                        raise Refusal(f"more than {_MOST_PROBLEMS} problems; the rest is not read")
            if len(documents) + len(others) > limits.OBJECTS:
                raise too_many_objects()
    except Refusal as refusal:
        return Contents(problems=(*problems, refusal.problem(file)))
    if others and not documents and not problems:
        return Contents(warnings=(f"{file}: skipped, as it has neither apiVersion nor kind",))
    # Beside real objects this is most likely the lower half of one, which must not be lost.
    stray = "this document has neither apiVersion nor kind; is the '---' above it a mistake?"
    problems += (invalid(stray, origin) for origin in others[:_MOST_PROBLEMS])
    return Contents(tuple(documents), tuple(problems))


def _is_other_data(value: Any) -> bool:
    """Such as Helm values or a JSON patch. Bare text is not: it may be a damaged manifest."""
    if isinstance(value, list):
        return not any(_resembles_object(item) for item in value)
    if not isinstance(value, dict) or checks.is_encrypted(value):
        return False
    items = value.get("items")
    return not _resembles_object(value) and (not isinstance(items, list) or _is_other_data(items))


def _resembles_object(value: Any) -> bool:
    marks = ("apiversion", "kind", "metadata")
    return isinstance(value, dict) and any(key.lower() in marks for key in value)


def _expand(
    value: Any, origin: Origin, locate: Locator, has_variables: bool
) -> Iterator[Document | Problem]:
    if isinstance(value, list):
        yield invalid("a bare list is not an object; use '---' or kind: List", origin)
    elif not isinstance(value, dict):
        yield invalid("expected an object with apiVersion and kind, but found a bare value", origin)
    elif checks.is_encrypted(value):
        yield invalid(checks.SOPS, origin.at(("sops",)))
    elif faults := _certain(checks.type_faults(value), value, has_variables):
        yield from (invalid(message, origin.at(path)) for path, message in faults)
    elif "items" in value:
        yield from _items(value, origin, locate, has_variables)
    elif faults := _certain(checks.object_faults(value), value, has_variables):
        yield from (invalid(message, origin.at(path)) for path, message in faults)
    else:
        _drop_server_fields(value)
        if not value["metadata"].get("name"):  # a hook, which gets its name with the change
            value["metadata"]["name"] = value["metadata"]["generateName"]
        yield Document(value, origin)


def _certain(faults: Iterator[Fault], manifest: Json, has_variables: bool) -> list[Fault]:
    return [
        each for each in faults if not (has_variables and "${" in dig_as(str, manifest, *each[0]))
    ]


def _items(
    parent: Json, origin: Origin, locate: Locator, has_variables: bool
) -> Iterator[Document | Problem]:
    kind, items = parent["kind"], parent["items"]
    if not kind.endswith("List"):
        cause = f"kubectl treats anything with items as a List, and would drop this {kind}"
        yield invalid(cause, origin.at(("items",)))
        return
    if not isinstance(items, list | None):
        yield invalid("items must be a list", origin.at(("items",)))
        return
    if len(items or ()) > limits.OBJECTS:
        raise too_many_objects()
    for position, item in enumerate(items or ()):
        # The server leaves the type out of the items of a typed list such as ConfigMapList.
        if isinstance(item, dict) and not locate.prefix and not {"apiVersion", "kind"} & set(item):
            item |= {"apiVersion": parent["apiVersion"], "kind": kind.removesuffix("List")}
        inner = locate.inside("items", position)
        yield from _expand(item, Origin(origin.file, inner(()), inner), inner, has_variables)


def _drop_server_fields(manifest: Json) -> None:
    manifest.pop("status", None)
    metadata = manifest["metadata"]
    for name in _SERVER_METADATA:
        metadata.pop(name, None)
    if annotations := metadata.get("annotations"):
        for name in _SERVER_ANNOTATIONS:
            annotations.pop(name, None)
        if not annotations:
            del metadata["annotations"]
