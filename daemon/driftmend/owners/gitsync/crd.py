"""The CRD of GitSync: the schema of its typed spec, its status and its columns."""

from functools import cache
from typing import Any

from driftmend.api.admission import faults_in, with_defaults
from driftmend.api.structural import structural_schema
from driftmend.core.objects.identity import GITSYNC, Json
from driftmend.core.status.schema import READY_COLUMNS, custom_resource_definition, status_schema
from driftmend.owners.gitsync.history import LONGEST
from driftmend.owners.gitsync.spec import GitSyncSpec
from driftmend.owners.gitsync.status import MOST_FAILURES
from driftmend.planner.subject import Faults


def _field(kind: str, description: str, **more: Any) -> Json:
    return {"type": kind, "description": description, **more}


def _text(description: str, **more: Any) -> Json:
    return _field("string", description, **more)


def _record(description: str, properties: Json, **more: Any) -> Json:
    return _field("object", description, properties=properties, **more)


_STATUS = {
    "fetchedRevision": _text("The newest commit seen."),
    "fetchError": _text("Why the latest look for a new commit failed."),
    "enforcedRevision": _text("The newest commit that began to be applied. Drift is mended to it."),
    "enforcedSource": _text("A digest of the settings under which enforcedRevision was read."),
    "revision": _text("The commit last applied in full."),
    "kinds": _field("array", "The kinds among which children may be.", items={"type": "string"}),
    "counts": _record(
        "Numbers of children.",
        {
            "children": _field("integer", "Those that exist."),
            "ready": _field("integer", "Those that are healthy."),
            "failed": _field("integer", "Those that were refused, or that are failing."),
            "applied": _field("integer", "Those that `revision` holds; the base of maxPercent."),
        },
    ),
    "history": _field(
        "array",
        f"The last {LONGEST} commits that were enforced, newest first.",
        items=_record(
            "One commit.",
            {
                "revision": _text("Its id."),
                "subject": _text("The first line of its message."),
                "time": _text("When it began to be applied.", format="date-time"),
                "ready": _field("boolean", "Whether it became Ready."),
            },
            required=["revision"],
        ),
    ),
    "reconciledBy": _record(
        "What wrote this status, so that a preview can tell whether it would plan alike.",
        {
            "version": _text("driftmend's version."),
            "schedule": _text("The daemon's schedule, which is the default of spec.schedule."),
            "timezone": _text("The daemon's time zone, which is the default of spec.timezone."),
            "stacks": _text("A digest of the loaded stacks."),
            "policies": _text("A digest of the loaded policies and their settings."),
        },
    ),
    "failures": _field(
        "array",
        f"The first {MOST_FAILURES} things that stand in the way.",
        items=_record(
            "One failure.",
            {"reason": _text("As for the Synced condition."), "message": _text("Place and cause.")},
        ),
    ),
}

_COLUMNS: tuple[Json, ...] = (
    {"name": "Ref", "type": "string", "jsonPath": ".spec.ref", "priority": 1},
    {"name": "Path", "type": "string", "jsonPath": ".spec.path", "priority": 1},
    {"name": "Revision", "type": "string", "jsonPath": ".status.revision"},
    {"name": "Children", "type": "integer", "jsonPath": ".status.counts.children"},
    *READY_COLUMNS,
)


@cache
def _spec_schema() -> Json:
    return structural_schema(GitSyncSpec)


def gitsync_crd() -> Json:
    description = "Keeps the objects in a folder of a Git repository applied to the cluster."
    return custom_resource_definition(
        GITSYNC, "gitsyncs", description, _spec_schema(), status_schema(_STATUS), _COLUMNS
    )


def gitsync_faults(manifest: Json) -> Faults:
    """Why the server would refuse its spec, in the order of the fields."""
    schema = _spec_schema()
    faults = faults_in(schema, with_defaults(schema, manifest.get("spec") or {}), ("spec",))
    places: dict[object, int] = {
        ("spec", name): place for place, name in enumerate(schema["properties"])
    }
    return sorted(faults, key=lambda fault: places.get(fault[0][:2], -1))
