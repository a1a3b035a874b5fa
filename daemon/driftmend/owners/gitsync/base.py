"""What holds for a GitSync wherever its files come from: Git, or a change that is previewed."""

from collections.abc import Sequence
from dataclasses import replace

from driftmend.controller.controller import Lane
from driftmend.core.objects.identity import GITSYNC, Json
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Plan
from driftmend.owners.gitsync.crd import gitsync_crd, gitsync_faults
from driftmend.owners.gitsync.handover import Repositories, hand_over
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.shared.kind import SourcedKind
from driftmend.owners.shared.teardown import needed_by
from driftmend.planner.subject import Faults
from driftmend.reconcile.kind import Context, Desired, Handover, OnDelete


class GitSyncBase(SourcedKind, Repositories):
    type = GITSYNC
    lane = Lane("gitsyncs", spacing=0.25)  # one GitSync hears of every event of many children
    adopts = True

    def crd(self) -> Json:
        return gitsync_crd()

    async def handover(self, context: Context, desired: Desired, plan: Plan) -> Handover:
        cache = context.cluster.cache
        handover = await hand_over(plan, desired, cache, self)
        return replace(handover, needed_by=needed_by(plan, cache, context.inherited.owners))

    def on_delete(self, owner: Owner) -> OnDelete:
        return OnDelete.PRUNE if spec_of(owner).deletion_policy == "Delete" else OnDelete.ORPHAN

    async def validate(self, manifests: Sequence[Json]) -> list[Faults]:
        return list(map(gitsync_faults, manifests))
