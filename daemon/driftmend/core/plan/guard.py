"""The limits on a prune, and what a person has agreed to."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from driftmend.core.objects.identity import Key
from driftmend.core.plan.plan import Plan, Step
from driftmend.core.problems import Problem, Reason, Safeguard
from driftmend.core.wording import kubectl_name, listing, plural

_FEW = 5
"""So many deletions are never held for their share of the children."""
_GENERATED = re.compile(r"(.+)-(?:[245-9bcdfghkmt]{10}|(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,})")
"""A name that ends in a digest of the content: kustomize's, or a hexadecimal one."""


@dataclass(frozen=True, slots=True)
class PruneGuard:
    enabled: bool = True
    max_percent: int = 100
    allow_empty: bool = True
    baseline: int = 0
    """The number of children before this change. What the change itself creates must not count,
    or a commit that swaps every object for another would pass as deleting only half."""
    emptiness: str = "the path holds no objects"
    approval: str = ""
    """The command that releases a held prune. Empty if the owner has none."""
    released: frozenset[str] = frozenset()
    """The safeguards that it has released."""
    translates: Collection[str] = ()
    """The tools whose resources the owner translates."""

    def for_teardown(self) -> "PruneGuard":
        """An owner that is deleted is meant to lose every child."""
        return PruneGuard(
            approval=self.approval, released=self.released, translates=self.translates
        )

    def hold(
        self,
        safeguard: Safeguard,
        reason: Reason,
        message: str,
        child: Key,
        lead: str,
        related: Key | None = None,
    ) -> Problem | None:
        """Why `child` is not deleted, with the way out after `lead`. None once that is taken."""
        if safeguard in self.released:
            return None
        command = f"{self.approval} --release {safeguard}"
        command = command if self.approval else f"kubectl delete {kubectl_name(child)}"
        return Problem(
            reason,
            message,
            subject=child,
            related=related,
            remedy=f"{lead}, run `{command}`",
            safeguard=safeguard if self.approval else None,
        )


def too_many(plan: Plan, deletes: Sequence[Step], guard: PruneGuard) -> Problem | None:
    if all(step.intent is None for step in plan.steps):
        if guard.allow_empty:
            return None
        return Problem(
            Reason.PRUNE_HELD,
            f"{guard.emptiness}, so {listing([str(s.key) for s in deletes])} would be deleted",
            remedy=f"if you want that, set spec.prune.allowEmpty or run `{guard.approval}`",
        )
    deletes = [step for step in deletes if not step.left_by]
    if len(deletes) <= _FEW:
        return None
    regenerated = {stem_of(step.key) for step in plan.steps if step.intent} - {None}
    names = [str(step.key) for step in deletes if stem_of(step.key) not in regenerated]
    children = max(guard.baseline or len(plan.children or ()), len(names))
    if len(names) > _FEW and len(names) * 100 > guard.max_percent * children:
        return Problem(
            Reason.PRUNE_HELD,
            f"{len(names)} of {plural(children, 'child', 'children')} would be deleted, more "
            f"than spec.prune.maxPercent ({guard.max_percent}) allows: {listing(names)}",
            remedy=f"if you want that, run `{guard.approval}`",
        )
    return None


def stem_of(key: Key) -> Key | None:
    """Without the digest that a generator has added. None if it has none."""
    found = _GENERATED.fullmatch(key.name)
    return key._replace(name=found[1]) if found else None
