"""Whether a delete or a replace may take along what it would."""

from collections import defaultdict
from collections.abc import Container, Sequence
from functools import cached_property

from driftmend.core.objects.identity import CRD, NAMESPACE, GroupKind, Json, Key
from driftmend.core.objects.protection import (
    PRUNE,
    confirmation_asked,
    may_be_pruned,
    must_survive,
)
from driftmend.core.plan.guard import PruneGuard
from driftmend.core.plan.order import FOUNDATIONS
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.reach import Bystander
from driftmend.core.problems import Problem, Reason, Safeguard
from driftmend.core.wording import listing


class Losses:
    def __init__(self, plan: Plan, guard: PruneGuard, going: Container[Key]) -> None:
        """`going` are the children that are deleted by steps of their own."""
        self._plan = plan
        self._guard = guard
        self._going = going

    def forbidden(self, step: Step) -> Problem | None:
        """It would take a child that stays, or what asks to stay. No approval allows that."""
        if paused := step.reach.suspended_below:
            return Problem(
                Reason.PRUNE_HELD,
                f"{_doing(step)} would also delete {paused[0]}, which is suspended",
                subject=step.key,
                remedy="resume that first",
            )
        others = (
            _named(each, self._plan.owner.key)
            for each in self._unplanned(step)
            if each.asks_to_stay or each.is_child
        )
        if names := list(dict.fromkeys([*self._ours_inside(step), *others])):
            return Problem(
                Reason.PRUNE_HELD,
                f"{_doing(step)} would also delete {listing(names)}",
                subject=step.key,
                remedy="remove those first, or "
                + ("undo the change" if step.intent else f'keep {step.key} with {PRUNE}: "false"'),
            )
        return None

    def unapproved(self, step: Step) -> Problem | None:
        assert step.live is not None
        versions = [each.manifest for each in (step.live, step.intent) if each]
        if option := confirmation_asked(versions[0]):
            message = f"{_doing(step)} needs a confirmation, as it is annotated with {option}"
            if held := self._hold(Safeguard.CONFIRMATION, step, message):
                return held
        # The annotation is needed to prune a Namespace or a CRD at all, so there it says no more.
        if step.key.group_kind not in FOUNDATIONS and any(map(may_be_pruned, versions)):
            return None
        takes_all = step.key.group_kind == CRD.group_kind
        lost = [e for e in self._unplanned(step) if takes_all or e.must_survive or e.manager]
        if lost:
            names = listing([_named(each, self._plan.owner.key) for each in lost])
            return self._hold(Safeguard.DATA, step, f"{_doing(step)} would also delete {names}")
        if step.reach.unseen:
            message = f"it is not known what {_doing(step)} would also delete: {step.reach.unseen}"
            return self._hold(Safeguard.DATA, step, message)
        return None

    def _hold(self, safeguard: Safeguard, step: Step, message: str) -> Problem | None:
        lead = "if you want that"
        if safeguard is Safeguard.DATA and step.key.kind == "StatefulSet":
            retain = "first set its whenDeleted policy to Retain"
            lead = f"to keep the PersistentVolumeClaims, {retain}; {lead}"
        return self._guard.hold(safeguard, Reason.PRUNE_HELD, message, step.key, lead)

    def _unplanned(self, step: Step) -> list[Bystander]:
        """Without what goes anyway: with a child that is pruned, or as the step's own child."""

        def goes(each: Bystander) -> bool:
            follows = any(key in self._going or key == step.key for key in each.above)
            return each.key in self._going or (follows and not each.must_survive)

        return [each for each in step.reach.takes if not goes(each)]

    def _ours_inside(self, step: Step) -> Sequence[str]:
        if step.key.group_kind == NAMESPACE.group_kind:
            return self._staying.get(step.key.name, ())
        if step.key.group_kind == CRD.group_kind and step.live:
            return self._staying.get(defined_by(step.live.manifest), ())
        return ()

    @cached_property
    def _staying(self) -> dict[str | GroupKind, list[str]]:
        """By namespace and by kind. In a preview some do not exist yet, so no list shows them."""
        found: dict[str | GroupKind, list[str]] = defaultdict(list)
        kept = (
            s.key
            for s in self._plan.steps
            if s.intent or s.new_owner or (s.live and must_survive(s.live.manifest))
        )
        for key in (self._plan.owner.key, *kept):
            found[key.namespace].append(str(key))
            found[key.group_kind].append(str(key))
        return found


def defined_by(crd: Json) -> GroupKind:
    return GroupKind(crd["spec"]["group"], crd["spec"]["names"]["kind"])


def _doing(step: Step) -> str:
    return f"{'replacing' if step.op is Op.REPLACE else 'deleting'} {step.key}"


def _named(lost: Bystander, owner: Key) -> str:
    is_foreign = lost.manager and lost.manager != str(owner)
    return f"{lost.key} (of {lost.manager})" if is_foreign else str(lost.key)
