"""What holds for every owner that follows a source."""

from collections.abc import Sequence

from driftmend.core.objects.identity import Json, Type
from driftmend.core.objects.owner import Owner, service_account
from driftmend.core.plan.judge import HealthRules
from driftmend.core.plan.plan import Plan
from driftmend.core.render.intent import Render
from driftmend.owners.shared.approval import prune_guard
from driftmend.owners.shared.children import before_applying, recorded_kinds
from driftmend.owners.shared.spec import shared_spec
from driftmend.reconcile.kind import Desired, OwnerKind


class SourcedKind(OwnerKind):
    has_source = True
    checkpoint = ("enforcedRevision", "rollout")

    def identity(self, owner: Owner) -> str | None:
        return identity_of(owner)

    def child_kinds(self, owner: Owner) -> Sequence[Type]:
        return recorded_kinds(owner)

    def before_apply(self, desired: Desired, plan: Plan) -> Json:
        return desired.fields | before_applying(plan)

    def teardown(self, owner: Owner) -> Desired:
        newest = owner.status.get("fetchedRevision") or owner.status.get("enforcedRevision")
        return Desired(Render(), prune=prune_guard(owner, newest).for_teardown())

    def health_rules(self, owner: Owner) -> HealthRules:
        return HealthRules.of(owner.spec)


def identity_of(owner: Owner) -> str | None:
    return service_account(owner, shared_spec(owner).service_account_name)
