"""The part of a status that only a GitSync has."""

from functools import partial
from itertools import takewhile

from driftmend.core.objects.annotations import MODE
from driftmend.core.objects.identity import BUILT_IN_OWNERS, Json
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Plan
from driftmend.core.render.secrets import scrub, secret_values
from driftmend.core.status.conditions import judge
from driftmend.core.status.suspended import hides_a_change
from driftmend.kube.cache import Cache
from driftmend.owners.gitsync import history, verdicts
from driftmend.owners.gitsync.below import APPLYING, Below, Descendant, below_of, is_news_to
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import Fetch, enforced_revision
from driftmend.owners.shared import children
from driftmend.owners.shared.references import References
from driftmend.reconcile.kind import Context, Outcome

AWAITS = "awaitsGitSyncs"


def fetched(sync: Owner, fetch: Fetch) -> Json:
    revision = fetch.revision or enforced_revision(sync)
    return {"fetchedRevision": revision, "fetchError": fetch.error and fetch.error.message}


def enforcing(sync: Owner, revision: str) -> Json:
    spec = spec_of(sync)
    fields: Json = {"enforcedRevision": revision, "enforcedSource": spec.digest}
    if revision != enforced_revision(sync):
        fields[APPLYING] = True
        if spec.commit_status:
            fields[verdicts.STATUSES] = verdicts.begun(sync, revision)
    return fields


def after_applying(
    context: Context, outcome: Outcome, stored: Json, references: References
) -> Json:
    """`stored` are the fields that this reconcile stored before applying."""
    sync, desired, plan = context.owner, outcome.desired, outcome.plan
    fields = children.after_applying(plan, outcome.gated, outcome.findings, stored)
    fields[APPLYING] = None
    entry = history.entry_of(stored.get("history") or (), desired.revision)
    is_open = bool(entry and (not entry.get("ready") or sync.status.get(AWAITS)))
    has_forge, below = bool(sync.spec.get("commitStatus")), Below()
    if desired.revision and (has_forge or is_open):
        change = (sync.status | stored).get("lastChange") or {}
        below = below_of(sync, desired.revision, change, _descendants(context, plan, references))
    is_applied = "revision" in fields and not hides_a_change(plan, outcome.gated)
    findings = verdicts.own_findings(desired, outcome.findings)
    if is_open and is_applied and judge(findings)[0].status and not below.hides_a_change:
        fields["history"] = history.was_ready(stored["history"], fields["revision"])
        fields[AWAITS] = bool(below.lags) or None
    elif entry and not entry.get("ready"):
        fields[AWAITS] = None
    if not has_forge:
        return fields | {verdicts.STATUSES: None, verdicts.DELIVERY: None}
    statuses = verdicts.concluded(
        sync,
        context.inherited,
        desired,
        outcome.findings,
        is_applied=is_applied,
        below=below,
        hide=partial(without_secrets, context.cluster.cache, references, sync),
        now=context.clock.now(),
    )
    return fields | {verdicts.STATUSES: statuses or None}


def _descendants(context: Context, plan: Plan, references: References) -> list[Descendant]:
    """The owners below it, but for those that only observe."""
    cache, top = context.cluster.cache, context.owner.key
    found = []
    for key in filter(plan.is_owner, cache.descendants(top) - {top}):
        line = list(takewhile(lambda live: live.key != top, cache.lineage(key)))
        is_below = bool(line) and line[-1].parent == top
        if is_below and all(each.controls.get(MODE, "enforce") == "enforce" for each in line):
            owner, has_old_values = Owner.of(line[0].manifest), references.is_behind(key, cache.get)
            found.append(Descendant(owner, line[-1].key, has_old_values, _is_unheard(plan, *line)))
    return found


def _is_unheard(plan: Plan, live: Live, *above: Live) -> bool:
    """Only a GitSync or a Chart takes in a commit with no change to its spec."""
    if not all(each.key.group_kind in BUILT_IN_OWNERS for each in (live, *above[:1])):
        return False
    if above:
        return is_news_to(Owner.of(above[0].manifest), live)
    return (plan.children or {}).get(live.key, live).health != live.health


def without_secrets(cache: Cache, references: References, sync: Owner, text: str) -> str:
    """For a Git host. A pod's failure may quote a secret field, or only a variable in one."""
    below = cache.descendants(sync.key)
    manifests = (live.manifest for live in map(cache.get, below) if live)
    variables = references.secrets_of([sync.key, *below])
    return scrub(text, secret_values(sync.manifest, *manifests) | variables)
