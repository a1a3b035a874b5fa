"""The CRD of GitSync: the schema of its typed spec, its status and its columns."""

from functools import cache

from driftmend.api.structural import structural_schema
from driftmend.core.objects.identity import GITSYNC, Json, Key
from driftmend.core.status.schema import (
    column,
    custom_resource_definition,
    record,
    text,
    texts,
    typed,
)
from driftmend.forge.status import CommitStatus, State
from driftmend.owners.gitsync.below import APPLYING
from driftmend.owners.gitsync.history import LONGEST
from driftmend.owners.gitsync.spec import GitSyncSpec
from driftmend.owners.gitsync.status import AWAITS
from driftmend.owners.gitsync.verdicts import DELIVERY, STATUSES
from driftmend.owners.shared.children import CHILDREN_STATUS
from driftmend.owners.shared.spec import spec_faults
from driftmend.planner.subject import Faults

_STEP = {
    "object": record("The object.", **{part: text(f"Its {part}.") for part in Key._fields}),
    "operation": text("One of create, update, delete and keep."),
}


def _difference(description: str) -> Json:
    ends = {
        "from": text("The commit before the rollback."),
        "to": text("The commit after the rollback."),
    }
    values = {"from": text("Its value, as shortened JSON."), "to": text("The value that it gets.")}
    change = record("One field. Never a secret.", path=text("The field."), **values)
    step = record(
        "One object.",
        **_STEP,
        changes=typed("array", "The fields that differ.", items=change),
        omittedChanges=typed("integer", "How many more fields differ."),
    )
    steps = typed("array", "The objects that differ between the two commits.", items=step)
    return record(
        description, **ends, steps=steps, omitted=typed("integer", "How many more objects differ.")
    )


_STATUS = CHILDREN_STATUS | {
    "fetchedRevision": text("The newest commit seen."),
    "fetchError": text("Why the latest fetch failed."),
    "enforcedRevision": text("The commit being applied. Drift is corrected to this commit."),
    "enforcedSource": text("A digest of the settings under which enforcedRevision was read."),
    APPLYING: typed("boolean", "Whether the conditions predate enforcedRevision."),
    "revision": text("The commit last applied in full."),
    "history": typed(
        "array",
        f"The last {LONGEST} commits that changed its objects, newest first.",
        items=record(
            "One commit.",
            revision=text("Its id."),
            subject=text("The first line of its message."),
            time=text("When it began to be applied.", format="date-time"),
            ready=typed("boolean", "Whether it became Ready."),
            faulty=typed("boolean", "It was Ready, but then failed or was rolled back from."),
            alsoIn=typed("array", "Later commits with the same objects.", items={"type": "string"}),
        )
        | {"required": ["revision"]},
    ),
    "nextRollback": _difference("Where a rollback would go, and what it would change."),
    "lastRollback": _difference("What the current rollback has changed."),
    "lastChange": record(
        "What the last commit that changed its objects did to them.",
        **{"from": text("The commit applied before it."), "to": text("That commit.")},
        steps=typed("array", "The objects that it changed.", items=record("One object.", **_STEP)),
        omitted=typed("integer", "How many more it changed."),
    ),
    AWAITS: typed("boolean", "It is Ready, but GitSyncs below it have yet to apply the commit."),
    STATUSES: typed(
        "array",
        "For spec.commitStatus: the results of the last commits, newest first.",
        items=record(
            "One commit.",
            revision=text("Its id."),
            state=text("The state of the commit.", enum=[state.value for state in State]),
            reason=text("Why, in a word."),
            message=text("Why, for people."),
            serial=typed("integer", "How many statuses it had before this one."),
        )
        | {"required": list(CommitStatus._fields)},
    ),
    DELIVERY: record(
        f"The progress of posting {STATUSES} to the Git host.",
        posted=texts("A digest of each one that needs no further post."),
        error=text("Why the latest post failed."),
    ),
    "lastHandledHold": text("The last value of the hold annotation that was handled."),
    "reconciledBy": record(
        "The daemon that wrote this status. A preview warns if its own setup differs.",
        version=text("driftmend's version."),
        schedule=text("The daemon's schedule, which is the default of spec.schedule."),
        timezone=text("The daemon's time zone, which is the default of spec.timezone."),
        stacks=text("A digest of the loaded stacks."),
        policies=text("A digest of the loaded policies and their settings."),
    ),
}

_COLUMNS = (
    column("Ref", "string", ".spec.ref", priority=1),
    column("Path", "string", ".spec.path", priority=1),
    column("Revision", "string", ".status.revision"),
    column("Children", "integer", ".status.counts.children"),
)


@cache
def _spec_schema() -> Json:
    return structural_schema(GitSyncSpec)


def gitsync_crd() -> Json:
    description = "Keeps the objects in a directory of a Git repository applied to the cluster."
    return custom_resource_definition(
        GITSYNC, "gitsyncs", description, _spec_schema(), _STATUS, _COLUMNS
    )


def gitsync_faults(manifest: Json) -> Faults:
    return spec_faults(_spec_schema(), manifest)
