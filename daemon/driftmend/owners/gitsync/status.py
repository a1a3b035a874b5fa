"""The part of a status that only a GitSync has."""

from functools import partial

from driftmend.core.objects.identity import GITSYNC, Json
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.gate import Gated
from driftmend.core.plan.plan import Plan
from driftmend.core.render.secrets import scrub, secret_values
from driftmend.core.status.conditions import Findings, judge
from driftmend.core.status.suspended import hides_a_change
from driftmend.kube.cache import Cache
from driftmend.owners.gitsync import history, verdicts
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import Fetch, enforced_revision
from driftmend.owners.shared import children
from driftmend.owners.shared.references import References
from driftmend.reconcile.kind import Context, Outcome


def fetched(sync: Owner, fetch: Fetch) -> Json:
    revision = fetch.revision or enforced_revision(sync)
    return {"fetchedRevision": revision, "fetchError": fetch.error and fetch.error.message}


def enforcing(sync: Owner, revision: str) -> Json:
    spec = spec_of(sync)
    fields: Json = {"enforcedRevision": revision, "enforcedSource": spec.digest}
    if spec.commit_status and revision != enforced_revision(sync):
        fields[verdicts.STATUSES] = verdicts.begun(sync, revision)
    return fields


def after_applying(plan: Plan, gated: Gated, findings: Findings, stored: Json) -> Json:
    """`stored` are the fields that this reconcile stored before applying."""
    fields = children.after_applying(plan, gated, findings, stored)
    is_sound = "revision" in fields and judge(findings)[0].status
    if is_sound and stored.get("history") and not hides_a_change(plan, gated):
        fields["history"] = history.was_ready(stored["history"], fields["revision"])
    return fields


def commit_statuses(
    context: Context, outcome: Outcome, fields: Json, references: References
) -> Json:
    """`fields` are the others that this reconcile is about to store."""
    sync, cache = context.owner, context.cluster.cache
    if not sync.spec.get("commitStatus"):
        return {verdicts.STATUSES: None, verdicts.DELIVERY: None}
    nested = (cache.get(k) for k in cache.descendants(sync.key) if k[:2] == GITSYNC.group_kind)
    statuses = verdicts.concluded(
        sync,
        context.inherited,
        outcome.desired,
        outcome.findings,
        is_applied="revision" in fields and not hides_a_change(outcome.plan, outcome.gated),
        below=[Owner.of(live.manifest) for live in nested if live],
        hide=partial(without_secrets, cache, references, sync),
    )
    return {verdicts.STATUSES: statuses or None}


def without_secrets(cache: Cache, references: References, sync: Owner, text: str) -> str:
    """For a forge. A pod's failure may quote a secret field, or only a variable that is in one."""
    below = cache.descendants(sync.key)
    manifests = (live.manifest for live in map(cache.get, below) if live)
    variables = references.secrets_of([sync.key, *below])
    return scrub(text, secret_values(sync.manifest, *manifests) | variables)
