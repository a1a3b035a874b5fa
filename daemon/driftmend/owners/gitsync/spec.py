"""The CRD of GitSync, the one kind that no stack defines."""

from typing import Any

from driftmend.core.objects.identity import GITSYNC, Json
from driftmend.core.objects.paths import Path
from driftmend.core.status.schema import (
    READY_COLUMNS,
    custom_resource_definition,
    misshapen,
    status_schema,
)
from driftmend.owners.gitsync.history import LONGEST
from driftmend.owners.gitsync.status import MOST_FAILURES

_DNS_LABEL = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"


def _field(kind: str, description: str, **more: Any) -> Json:
    return {"type": kind, "description": description, **more}


def _text(description: str, **more: Any) -> Json:
    return _field("string", description, **more)


def _record(description: str, properties: Json, **more: Any) -> Json:
    return _field("object", description, properties=properties, **more)


def _named(description: str) -> Json:
    name = _text("Its name, in the GitSync's own namespace.", minLength=1, maxLength=253)
    return _record(description, {"name": name}, required=["name"])


def _with_secret(description: str, secret: str) -> Json:
    return _record(description, {"secretRef": _named(secret)}, required=["secretRef"])


_WINDOW = _record(
    "A recurring stretch of time.",
    {
        "action": _text("Whether commits are applied in it. Deny wins.", enum=["allow", "deny"]),
        "schedule": _text("When it begins, as five-field cron in spec.timezone."),
        "duration": _text("How long it lasts, such as 90m or 64h."),
    },
    required=["action", "schedule", "duration"],
)

_SPEC = _record(
    "Which objects to keep in the cluster, and when to look for new ones.",
    {
        "repo": _text("The repository's URL, or a path on the daemon's machine.", minLength=1),
        "ref": _text("A branch, tag or commit. By default, the remote's HEAD."),
        "path": _text("The folder or file to read, from the top of the repository.", default="."),
        "defaultNamespace": _text(
            "The namespace of objects that name none.",
            default="default",
            maxLength=63,
            pattern=_DNS_LABEL,
        ),
        "schedule": _text(
            "When to look for a new commit: five-field cron, @hourly and the like, or @every 30s. "
            "By default, the daemon's schedule."
        ),
        "timezone": _text(
            "The schedule's time zone, such as Europe/Berlin. By default, the daemon's."
        ),
        "prune": _record(
            "What happens to objects that leave Git.",
            {
                "enabled": _field("boolean", "Whether they are deleted.", default=True),
                "maxPercent": _field(
                    "integer",
                    "A prune of over five objects is held if it takes a larger share than this.",
                    default=50,
                    minimum=0,
                    maximum=100,
                ),
                "allowEmpty": _field(
                    "boolean",
                    "Whether an empty or missing path deletes every child.",
                    default=False,
                ),
            },
            default={},
        ),
        "exclude": _field(
            "array", "Files not to read, as .gitignore patterns.", items={"type": "string"}
        ),
        "secretRef": _named(
            "A Secret with username and password, or identity and known_hosts; and maybe ca.crt."
        ),
        "verify": _with_secret(
            "Accept only signed commits.", "A Secret whose values are SSH or GPG public keys."
        ),
        "webhook": _with_secret(
            "Look for a commit when the Git host calls.", "A Secret with the key `token`."
        ),
        "serviceAccountName": _text(
            "The ServiceAccount to act as. Outside driftmend-system it defaults to `default`.",
            maxLength=253,
            pattern="^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$",
        ),
        "dependsOn": _field(
            "array",
            "GitSyncs that must be Ready before a commit is applied.",
            items=_named("A GitSync."),
        ),
        "windows": _field("array", "When new commits may be applied.", items=_WINDOW, maxItems=100),
        "deletionPolicy": _text(
            "Whether the children are deleted with this GitSync.",
            enum=["Orphan", "Delete"],
            default="Orphan",
        ),
    },
    required=["repo"],
)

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


def _nullable(schema: Json) -> Json:
    """An apply refuses an empty `ref:` unless the schema allows it, though a create drops it."""
    required = schema.get("required", ())
    fields = {
        name: _nullable(field)
        | ({} if name in required or "default" in field else {"nullable": True})
        for name, field in schema.get("properties", {}).items()
    }
    return schema | {"properties": fields} if fields else schema


def gitsync_crd() -> Json:
    description = "Keeps the objects in a folder of a Git repository applied to the cluster."
    return custom_resource_definition(
        GITSYNC, "gitsyncs", description, _nullable(_SPEC), status_schema(_STATUS), _COLUMNS
    )


def gitsync_faults(manifest: Json) -> list[tuple[Path, str]]:
    return list(misshapen(_SPEC, manifest.get("spec") or {}, ("spec",)))
