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

# The limits are those of metav1.Condition, so that other controllers can add conditions of theirs.
_CONDITION: Json = {
    "type": "object",
    "required": ["lastTransitionTime", "message", "reason", "status", "type"],
    "properties": {
        "type": {
            "description": "The aspect that this condition judges, such as Ready.",
            "type": "string",
            "maxLength": 316,
            "pattern": r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?"
            r"(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$",
        },
        "status": {
            "description": "The verdict. What cannot be observed is Unknown.",
            "type": "string",
            "enum": ["True", "False", "Unknown"],
        },
        "reason": {
            "description": "The cause as one CamelCase word, for programs.",
            "type": "string",
            "minLength": 1,
            "maxLength": 1024,
            "pattern": "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$",
        },
        "message": {
            "description": "The cause as a sentence, for people.",
            "type": "string",
            "maxLength": 32768,
        },
        "lastTransitionTime": {
            "description": "When the status last flipped.",
            "type": "string",
            "format": "date-time",
        },
        "observedGeneration": {
            "description": "The generation that this verdict was computed from.",
            "type": "integer",
            "format": "int64",
            "minimum": 0,
        },
    },
}


def status_schema(extra_properties: Json | None = None) -> Json:
    """The schema of an owner's status: the fields of all owners, and those given."""
    return {
        "description": "What driftmend last observed.",
        "type": "object",
        # kstatus takes a resource without an observedGeneration for current.
        "default": {"observedGeneration": -1},
        "properties": {
            "observedGeneration": {
                "description": "The generation that this status was computed from; -1 at first.",
                "type": "integer",
                "format": "int64",
            },
            "conditions": {
                "description": "Synced, Available, Progressing, Degraded and Ready.",
                "type": "array",
                "items": deepcopy(_CONDITION),
                "x-kubernetes-list-type": "map",
                "x-kubernetes-list-map-keys": ["type"],
            },
            "lastCheckedTime": {
                "description": "When it was last checked. Written only under --status-heartbeat.",
                "type": "string",
                "format": "date-time",
            },
            "lastHandledTrigger": {
                "description": "The value of the trigger annotation that this status answers.",
                "type": "string",
            },
            "shard": {"description": "The shard that all its children are in.", "type": "string"},
            "sourceFile": {
                "description": "The file that it comes from, if a GitSync applies it.",
                "type": "string",
            },
            "startedJobs": {
                "description": "Jobs with a TTL that were started, and so are not started again.",
                "type": "array",
                "items": {"type": "string"},
            },
            "failedJobs": {
                "description": "Those of startedJobs that failed. This outlasts the Job itself.",
                "type": "array",
                "items": {
                    "type": "object",
                    "required": ["job", "reason", "message"],
                    "properties": {
                        "job": {"description": "Its entry in startedJobs.", "type": "string"},
                        "reason": {"description": "Why it failed, in a word.", "type": "string"},
                        "message": {"description": "Why it failed.", "type": "string"},
                    },
                },
            },
            **(extra_properties or {}),
        },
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
