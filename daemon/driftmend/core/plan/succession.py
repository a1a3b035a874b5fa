"""Which children take the place of which, as after a rename.

Nothing in Git links an old name to a new one. But a change that drops one workload and creates
another is a rename as far as anybody can tell, and one that was there before has no part in it.
After a restart the objects no longer show that, so the owner's status keeps it until the prune.
"""

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

from driftmend.core.objects.health import JOB, STATEFUL_SET, WORKLOADS
from driftmend.core.objects.identity import CHART, SERVICE, GroupKind, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.record import record
from driftmend.core.render.scope import is_built_in

if TYPE_CHECKING:
    from driftmend.core.plan.plan import Step

FIELD = "replacing"

_ANY_WORKLOAD = GroupKind("", "")


@record
class Succession:
    """Both are sets of digests, which keeps a large rename within a status."""

    old: frozenset[str] = frozenset()
    """All that the change dropped. A Service or a role is of no use without its workload, nor
    the workload without them, so they go together."""
    new: frozenset[str] = frozenset()

    def outlasts(self, key: Key) -> bool:
        return bool(self.old) and key.digest in self.old

    def awaits(self, key: Key) -> bool:
        return bool(self.new) and key.digest in self.new

    @property
    def fields(self) -> Json:
        return {FIELD: {"old": sorted(self.old), "new": sorted(self.new)} if self.old else None}


def succession_of(
    owner: Owner, known: Succession, steps: Sequence["Step"], stacks: Container[GroupKind]
) -> Succession:
    """`known` is that of the last plan, since a CRD from before an upgrade cannot store it."""
    leaving = [step for step in steps if step.is_prune]
    if not leaving:
        return Succession()
    wanted = {step.key for step in steps if step.intent}
    heirs = {step.key: step.left_by for step in leaving if step.left_by and step.left_by in wanted}
    # A StatefulSet needs the names of the pods that it does not adopt, so those cannot wait for it.
    blocking = {key for key, heir in heirs.items() if heir.group_kind == STATEFUL_SET}
    leaving = [step for step in leaving if step.key not in blocking]
    old, new = (set(dig_as(list, owner.status, FIELD, side)) for side in ("old", "new"))
    old, new = old | known.old, new | known.new
    for orphan in heirs.keys() - blocking:
        old, new = old | {orphan.digest}, new | {heirs[orphan].digest}
    digests = {step.key.digest for step in leaving}
    # Nothing tells what a changed Chart will want, so it may take the place of anything.
    if charts := {s.key.digest for s in steps if _changes_a_chart(s)}:
        old, new = digests, new | charts
    if created := [
        step for step in steps if step.live is None and not (step.has_expired or step.phases)
    ]:
        roles = {_role(step, stacks) for step in leaving} - {None}
        if successors := {s.key.digest for s in created if _role(s, stacks) in roles}:
            old, new = digests, new | successors
    new &= {key.digest for key in wanted} if new else set()
    old &= digests
    return Succession(frozenset(old), frozenset(new)) if old and new else Succession()


def _changes_a_chart(step: "Step") -> bool:
    return step.key.group_kind == CHART.group_kind and step.intent is not None and step.is_due


def _role(step: "Step", stacks: Container[GroupKind]) -> GroupKind | None:
    """Only one of the same role can take its place. None for what is ready once it exists."""
    kind, subject = step.key.group_kind, step.intent or step.live
    if kind in WORKLOADS - {JOB} or kind in stacks or kind == CHART.group_kind or step.left_by:
        return _ANY_WORKLOAD
    if is_built_in(kind) or subject is None:
        return kind if kind == SERVICE.group_kind else None
    runs_pods = dig(subject.manifest, "spec", "template", "spec", "containers")
    return _ANY_WORKLOAD if runs_pods else kind
