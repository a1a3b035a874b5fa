"""The parts of a CustomResourceDefinition that every kind of owner shares."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from driftmend.core.objects.identity import CRD, Json, Type
from driftmend.core.objects.paths import Path, dotted

CATEGORY = "driftmend"

READY_COLUMNS: tuple[Json, ...] = (
    {
        "name": "Ready",
        "type": "string",
        "jsonPath": '.status.conditions[?(@.type=="Ready")].status',
    },
    {
        "name": "Reason",
        "type": "string",
        "jsonPath": '.status.conditions[?(@.type=="Ready")].reason',
    },
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
)
"""The last columns of `kubectl get`: Ready's status and reason, and the age."""


def _text(description: str, **limits: Any) -> Json:
    return {"description": description, "type": "string", **limits}


def _number(description: str, **limits: Any) -> Json:
    return {"description": description, "type": "integer", **limits}


def _record(description: str, **properties: Json) -> Json:
    return {"description": description, "type": "object", "properties": properties}


def _records(description: str, required: Sequence[str] = (), **properties: Json) -> Json:
    demands = {"required": list(required)} if required else {}
    items = {"type": "object", **demands, "properties": properties}
    return {"description": description, "type": "array", "items": items}


def _texts(description: str) -> Json:
    return {"description": description, "type": "array", "items": {"type": "string"}}


def _reference(description: str) -> Json:
    return _record(
        description,
        group=_text("Its API group. Absent for the core group."),
        kind=_text("Its kind."),
        namespace=_text("Its namespace. Absent if it is cluster-scoped."),
        name=_text("Its name."),
    )


# The limits are those of metav1.Condition, so that other controllers can add conditions of theirs.
_CONDITIONS = _records(
    "Synced, Available, Progressing, Degraded and Ready.",
    ["lastTransitionTime", "message", "reason", "status", "type"],
    type=_text(
        "The aspect that this condition judges, such as Ready.",
        maxLength=316,
        pattern=r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?"
        r"(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$",
    ),
    status=_text(
        "The verdict. What cannot be observed is Unknown.", enum=["True", "False", "Unknown"]
    ),
    reason=_text(
        "The cause as one CamelCase word, for programs.",
        minLength=1,
        maxLength=1024,
        pattern="^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$",
    ),
    message=_text("The cause as a sentence, for people.", maxLength=32768),
    lastTransitionTime=_text("When the status last flipped.", format="date-time"),
    observedGeneration=_number(
        "The generation that this verdict was computed from.", format="int64", minimum=0
    ),
) | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}

_COMMON_FIELDS: Json = {
    "observedGeneration": _number(
        "The generation that this status was computed from; -1 at first.", format="int64"
    ),
    "conditions": _CONDITIONS,
    "problems": _records(
        "What is wrong, held or awaited, the most telling first.",
        reason=_text("A reason of Synced, or that of a failing child."),
        message=_text("The cause, for people."),
        object=_reference("The child that it is about."),
        related=_reference("Its cause: a child's present owner, or what is awaited or suspended."),
        remedy=_text("What to do about it."),
        field=_text("The field of this resource that names the related object."),
        file=_text("The manifest or the stack in which the cause lies."),
        line=_number("The line in that file."),
        policy=_text("The mandatory policy that is broken."),
    ),
    "pending": _records(
        "The changes that are not made: held, refused, or of a revision that waits.",
        object=_reference("The child that would change."),
        operation=_text("One of create, update, replace and delete."),
        reason=_text("Why it is not done: the reason of a problem."),
        changes=_records(
            "The fields that would change.",
            path=_text("The field."),
            live=_text("Its value now, as shortened JSON, or unset. Never a secret."),
            desired=_text("The value that it would get, in the same form."),
        ),
        omittedChanges=_number("How many more fields would change."),
        managers=_texts("The field managers whose edits would be undone."),
    ),
    "advisories": _records(
        "What advisory policies have found. It holds nothing up.",
        policy=_text("The policy."),
        message=_text("What it has found."),
        object=_reference("The child that it is about."),
    ),
    "omitted": _record(
        "How many entries did not fit in each list.",
        problems=_number("Of problems."),
        pending=_number("Of pending."),
        advisories=_number("Of advisories."),
    ),
    "lastCheckedTime": _text(
        "When it was last checked. Written only under --status-heartbeat.", format="date-time"
    ),
    "lastHandledTrigger": _text("The value of the trigger annotation that this status answers."),
    "shard": _text("The shard that all its children are in."),
    "sourceFile": _text("The file that it comes from, if a GitSync applies it."),
    "startedJobs": _texts("Jobs with a TTL that were started, and so are not started again."),
    "failedJobs": _records(
        "Those of startedJobs that failed. This outlasts the Job itself.",
        ["job", "reason", "message"],
        job=_text("Its entry in startedJobs."),
        reason=_text("Why it failed, in a word."),
        message=_text("Why it failed."),
    ),
}


def status_schema(extra_properties: Json | None = None) -> Json:
    """The schema of an owner's status: the fields of all owners, and those given."""
    extra = extra_properties or {}
    if taken := sorted(extra.keys() & _COMMON_FIELDS.keys()):
        raise ValueError(f"the status of every owner already has {', '.join(taken)}")
    return {
        "description": "What driftmend last observed.",
        "type": "object",
        # kstatus takes a resource without an observedGeneration for current.
        "default": {"observedGeneration": -1},
        "properties": deepcopy(_COMMON_FIELDS) | extra,
    }


def custom_resource_definition(
    type: Type,  # noqa: A002
    plural: str,
    description: str,
    spec_schema: Json,
    status_schema: Json,
    columns: Sequence[Json] = READY_COLUMNS,
    *,
    short_names: Sequence[str] = (),
    scale: str | None = None,
) -> Json:
    """A namespaced kind with a status subresource.

    `spec` is required unless its schema has a default. `scale` is the JSON path of the replica
    count, such as `.spec.size`; the status must then hold `replicas` and `selector`.
    """
    group, _, version = type.api_version.partition("/")
    names: Json = {
        "kind": type.kind,
        "listKind": f"{type.kind}List",
        "plural": plural,
        "singular": type.kind.lower(),
        "categories": [CATEGORY],
    }
    if short_names:
        names["shortNames"] = list(short_names)
    subresources: Json = {"status": {}}
    if scale:
        subresources["scale"] = {
            "specReplicasPath": scale,
            "statusReplicasPath": ".status.replicas",
            "labelSelectorPath": ".status.selector",
        }
    schema: Json = {
        "description": description,
        "type": "object",
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": spec_schema,
            "status": status_schema,
        },
    }
    if "default" not in spec_schema:
        schema["required"] = ["spec"]
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "additionalPrinterColumns": [dict(column) for column in columns],
        "subresources": subresources,
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": CRD.api_version,
        "kind": CRD.kind,
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "names": names, "scope": "Namespaced", "versions": [served]},
    }


_JSON_TYPES = {"object": dict, "array": list, "string": str, "integer": int, "boolean": bool}


def misshapen(schema: Json, value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Wrong types and missing fields: which our code relies on the server to refuse."""
    if type(value) is not _JSON_TYPES[schema["type"]]:
        yield path, f"{dotted(path)} has the wrong type; it must be of type {schema['type']}"
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from misshapen(schema["items"], item, (*path, index))
    elif isinstance(value, dict):
        for name, field in schema["properties"].items():
            if value.get(name) is not None:
                yield from misshapen(field, value[name], (*path, name))
            elif name in schema.get("required", ()):
                yield (*path, name), f"{dotted((*path, name))} is missing; it is required"
