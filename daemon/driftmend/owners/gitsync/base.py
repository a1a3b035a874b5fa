"""What holds for a GitSync wherever its files come from: Git, or a change that is previewed."""

from collections.abc import Sequence
from dataclasses import replace

from driftmend.controller.controller import Lane
from driftmend.core.objects.identity import GITSYNC, Json, Type
from driftmend.core.objects.owner import Owner, service_account
from driftmend.core.plan.guard import PruneGuard
from driftmend.core.plan.judge import HealthRules
from driftmend.core.plan.plan import Plan
from driftmend.core.render.intent import Render
from driftmend.owners.gitsync.crd import gitsync_crd, gitsync_faults
from driftmend.owners.gitsync.handover import Repositories, hand_over
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import prune_guard, recorded_kinds
from driftmend.owners.gitsync.teardown import needed_by
from driftmend.planner.subject import Faults
from driftmend.reconcile.kind import Context, Desired, Handover, OnDelete, OwnerKind


class GitSyncBase(OwnerKind, Repositories):
    type = GITSYNC
    lane = Lane("gitsyncs", spacing=0.25)  # one GitSync hears of every event of many children
    has_source = True
    adopts = True
    checkpoint = ("enforcedRevision",)

    def crd(self) -> Json:
        return gitsync_crd()

    def identity(self, owner: Owner) -> str | None:
        return service_account(owner, spec_of(owner).service_account_name)

    def child_kinds(self, owner: Owner) -> Sequence[Type]:
        return recorded_kinds(owner)

    async def handover(self, context: Context, desired: Desired, plan: Plan) -> Handover:
        cache = context.cluster.cache
        handover = await hand_over(plan, desired, cache, self)
        return replace(handover, needed_by=needed_by(plan, cache, context.inherited.owners))

    def teardown(self, owner: Owner) -> Desired:
        guard = prune_guard(owner, owner.status.get("fetchedRevision"))
        return Desired(Render(), prune=PruneGuard(approval=guard.approval, released=guard.released))

    def health_rules(self, owner: Owner) -> HealthRules:
        return HealthRules.of(owner.spec)

    def on_delete(self, owner: Owner) -> OnDelete:
        return OnDelete.PRUNE if spec_of(owner).deletion_policy == "Delete" else OnDelete.ORPHAN

    async def validate(self, manifests: Sequence[Json]) -> list[Faults]:
        return list(map(gitsync_faults, manifests))
