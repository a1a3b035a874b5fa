"""The part of a status that only a GitSync has."""

from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.gate import Gated
from driftmend.core.plan.plan import Plan
from driftmend.core.status.conditions import Findings, judge
from driftmend.core.status.suspended import hides_a_change
from driftmend.owners.gitsync import history
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import Fetch, enforced_revision
from driftmend.owners.shared import children


def fetched(sync: Owner, fetch: Fetch) -> Json:
    revision = fetch.revision or enforced_revision(sync)
    return {"fetchedRevision": revision, "fetchError": fetch.error and fetch.error.message}


def enforcing(sync: Owner, revision: str) -> Json:
    return {"enforcedRevision": revision, "enforcedSource": spec_of(sync).digest}


def after_applying(plan: Plan, gated: Gated, findings: Findings, stored: Json) -> Json:
    """`stored` are the fields that this reconcile stored before applying."""
    fields = children.after_applying(plan, gated, findings, stored)
    is_sound = "revision" in fields and judge(findings)[0].status
    if is_sound and stored.get("history") and not hides_a_change(plan, gated):
        fields["history"] = history.was_ready(stored["history"], fields["revision"])
    return fields
