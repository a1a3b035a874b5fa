"""The parts of a CustomResourceDefinition that every kind of owner shares."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any

from driftmend.core.objects.identity import CRD, Json, Type
from driftmend.core.objects.paths import Path, dotted

CATEGORY = "driftmend"


def column(name: str, kind: str, path: str, **more: Any) -> Json:
    return {"name": name, "type": kind, "jsonPath": path, **more}


def typed(kind: str, description: str, **more: Any) -> Json:
    return {"description": description, "type": kind, **more}


text = partial(typed, "string")
number = partial(typed, "integer")
texts = partial(typed, "array", items={"type": "string"})


def record(description: str, **properties: Json) -> Json:
    return typed("object", description, properties=properties)


def _records(description: str, required: Sequence[str] = (), **properties: Json) -> Json:
    demands = {"required": list(required)} if required else {}
    items = {"type": "object", **demands, "properties": properties}
    return typed("array", description, items=items)


def _reference(description: str) -> Json:
    return record(
        description,
        group=text("Its API group. Absent for the core group."),
        kind=text("Its kind."),
        namespace=text("Its namespace. Absent if it is cluster-scoped."),
        name=text("Its name."),
    )


# The limits are those of metav1.Condition, so that other controllers can add conditions of theirs.
_CONDITIONS = _records(
    "Synced, Available, Progressing, Degraded and Ready.",
    ["lastTransitionTime", "message", "reason", "status", "type"],
    type=text(
        "The type of the condition, such as Ready.",
        maxLength=316,
        pattern=r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?"
        r"(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$",
    ),
    status=text(
        "True, False, or Unknown if it cannot be observed.", enum=["True", "False", "Unknown"]
    ),
    reason=text(
        "The cause as one CamelCase word, for programs.",
        minLength=1,
        maxLength=1024,
        pattern="^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$",
    ),
    message=text("The cause as a sentence, for people.", maxLength=32768),
    lastTransitionTime=text("When the status last changed.", format="date-time"),
    observedGeneration=number(
        "The generation that this condition was computed from.", format="int64", minimum=0
    ),
) | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}

_COMMON_FIELDS: Json = {
    "observedGeneration": number(
        "The generation that this status was computed from; -1 at first.", format="int64"
    ),
    "conditions": _CONDITIONS,
    "problems": _records(
        "What is failing, held or waiting, the most important first.",
        reason=text("A reason of the Synced condition, or of a failing child."),
        message=text("The cause, for people."),
        object=_reference("The child that it is about."),
        related=_reference("The child's current owner, or the awaited or suspended object."),
        remedy=text("What to do about it."),
        field=text("The field of this resource that names the related object."),
        file=text("The manifest or the stack in which the cause lies."),
        line=number("The line in that file."),
        policy=text("The mandatory policy that is violated."),
        since=text("When the failure began. progressDeadline counts from it.", format="date-time"),
        safeguard=text("The rule that holds a delete, if driftmend approve can release it."),
    ),
    "pending": _records(
        "Changes that are not applied: held, refused, or in a revision that is waiting.",
        object=_reference("The child that would change."),
        operation=text("One of create, update, replace and delete."),
        reason=text("Why it is not applied: the reason of an entry in problems."),
        changes=_records(
            "The fields that would change.",
            path=text("The field."),
            live=text("Its value now, as shortened JSON, or unset. Never a secret."),
            desired=text("The value that it would get, in the same form."),
        ),
        omittedChanges=number("How many more fields would change."),
        managers=texts("The field managers whose edits would be undone."),
    ),
    "advisories": _records(
        "Violations of advisory policies. They block nothing.",
        policy=text("The policy."),
        message=text("What it has found."),
        object=_reference("The child that it is about."),
    ),
    "omitted": record(
        "How many entries did not fit in each list.",
        problems=number("Entries left out of problems."),
        pending=number("Entries left out of pending."),
        advisories=number("Entries left out of advisories."),
    ),
    "omittedDeletes": record(
        "The deletes that did not fit in pending.",
        count=number("The number of these deletes."),
        digests=texts("Digests of the names of the children."),
    ),
    "lastCheckedTime": text(
        "When it was last checked. Written only with --status-heartbeat.", format="date-time"
    ),
    "lastHandledTrigger": text("The last value of the trigger annotation that was handled."),
    "shard": text("The shard that all its children are in."),
    "sourceFile": text("The file that it comes from, if a GitSync applies it."),
    "replacing": record(
        "During a rename: digests of the names of the children involved.",
        old=texts("The children that are pruned once the new ones are healthy."),
        new=texts("The children that replace them."),
    ),
    "orphaning": texts("Workloads being replaced, whose pods the new one has yet to adopt."),
    "startedJobs": texts("Jobs with a TTL that were started, and so are not started again."),
    "failedJobs": _records(
        "The startedJobs that failed. An entry remains after its Job is deleted.",
        ["job", "reason", "message"],
        job=text("Its entry in startedJobs."),
        reason=text("Why it failed, in a word."),
        message=text("Why it failed."),
    ),
}


_SCALE_FIELDS = {
    "replicas": number("How many pods exist.", format="int32"),
    "readyReplicas": number("How many pods are ready.", format="int32"),
    "selector": text("The label selector that finds the pods."),
}

_LAST_COLUMNS = (
    column("Ready", "string", '.status.conditions[?(@.type=="Ready")].status'),
    column("Reason", "string", '.status.conditions[?(@.type=="Ready")].reason'),
    column("Age", "date", ".metadata.creationTimestamp"),
)


ROLLOUT = record(
    "The progress of the current change, if it has waves or hooks.",
    change=text("A digest of the desired state."),
    number=number("A counter that grows with each change."),
    unapplied=texts("Digests of the names of the children not yet applied; * for all."),
    succeeded=texts("The hooks that have succeeded, each with its phase."),
    failed=_records(
        "The hooks that have failed. An entry remains after its object is deleted.",
        hook=text("The hook, with its phase."),
        reason=text("Why it failed, in a word."),
        message=text("Why it failed."),
    ),
    hasDeleteHooks=typed("boolean", "Whether hooks run when this resource is deleted."),
)


_OF_SOME_OWNERS = (
    *("chart", "counts", "enforcedRevision", "failures", "fetchedRevision", "history", "kinds"),
    *("reconciledBy", "revision", "rollout"),
)
"""Fields of GitSync or Chart that the commands and Events take from any owner's status."""


def reserved_in_status(*, scales: bool) -> set[str]:
    return {*_COMMON_FIELDS, *_OF_SOME_OWNERS, *(_SCALE_FIELDS if scales else ())}


def status_schema(extra: Json) -> Json:
    """The schema of an owner's status: the fields of all owners, and those given."""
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
    status_fields: Json,
    columns: Sequence[Json] = (),
    *,
    short_names: Sequence[str] = (),
    scale: Path | None = None,
    scope: str = "Namespaced",
    also_served: Sequence[str] = (),
) -> Json:
    """A kind with a status subresource.

    `spec` is required unless its schema has a default. The status fields and the columns come
    beside those of every owner. `scale` is the place of the replica count.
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
        replicas = f".{dotted(scale)}"
        status_fields = _SCALE_FIELDS | status_fields
        ready = column("Ready-Pods", "integer", ".status.readyReplicas")
        columns = (*columns, column("Desired", "integer", replicas), ready)
        subresources["scale"] = {
            "specReplicasPath": replicas,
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
            "status": status_schema(status_fields),
        },
    }
    if "default" not in spec_schema:
        schema["required"] = ["spec"]
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "additionalPrinterColumns": [dict(each) for each in (*columns, *_LAST_COLUMNS)],
        "subresources": subresources,
        "schema": {"openAPIV3Schema": schema},
    }
    versions = [served, *(deepcopy(served) | {"name": v, "storage": False} for v in also_served)]
    return {
        "apiVersion": CRD.api_version,
        "kind": CRD.kind,
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "names": names, "scope": scope, "versions": versions},
    }
