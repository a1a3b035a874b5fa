"""What an approval releases, and what it leaves held."""

from collections.abc import Sequence
from dataclasses import dataclass

from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op
from driftmend.core.problems import FAULTS, Reason
from driftmend.core.status.stored import StoredProblem, stored_pending, stored_problems
from driftmend.owners.shared.approval import (
    approval_of,
    is_approved,
    released_safeguards,
    revision_in_force,
)


@dataclass(frozen=True, slots=True)
class Approval:
    value: str
    """Of the annotation."""
    released: Sequence[StoredProblem]
    """The holds that it ends."""
    remaining: Sequence[StoredProblem]

    @property
    def falls_short(self) -> bool:
        """Deletions stay held. A mere wait counts only if the approval does nothing else."""
        faults = any(each.reason in FAULTS for each in self.remaining)
        return faults or (bool(self.remaining) and not self.released)


def approval(sync: Owner, revision: str, named: Sequence[str]) -> Approval:
    """It covers the prune guard and the `named` safeguards.

    With none named, the first approval of a commit also covers the hold that the status puts first.
    A second one does not: whoever repeats the command has not seen what came up since.
    """
    is_shown = revision == revision_in_force(sync) or sync.deleting
    holds = [each for each in stored_problems(sync) if is_shown and _holds_deletes(each, sync)]
    safeguards = {*released_safeguards(sync, revision), *named}
    if not named and not is_approved(sync, revision):
        safeguards.update([each.safeguard for each in holds if each.safeguard][:1])
    is_unfinished = any(each.subject and each.reason != Reason.PRUNE_HELD for each in holds)
    ended = [e for e in holds if e.safeguard in safeguards or not (e.subject or is_unfinished)]
    remaining = [each for each in holds if each.subject and each not in ended]
    return Approval(approval_of(sync, revision, safeguards), ended, remaining)


def _holds_deletes(problem: StoredProblem, sync: Owner) -> bool:
    if problem.safeguard or problem.reason == Reason.PRUNE_HELD:
        return True
    has_deletes = any(step.operation == Op.DELETE for step in stored_pending(sync))
    return has_deletes and problem.subject is not None and problem.reason in FAULTS
