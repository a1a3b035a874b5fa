"""The plans of some owners and of all their descendants, as plain data."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from driftmend.core.objects.identity import Key
from driftmend.core.plan.gate import Gated
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.problems import Problem
from driftmend.core.render.policy import Violation


@dataclass(frozen=True, slots=True)
class Branch:
    """One owner. `plan.owner` is that owner as it would be, and `plan.children` what is live."""

    plan: Plan
    gated: Gated
    below: Mapping[Key, "Branch"] = field(default_factory=dict)
    """The branches of those children that are owners themselves."""

    @property
    def problems(self) -> list[Problem]:
        """Those of the plan and its steps, with any way out that the gate has found."""
        told = {entry.why.message: entry.why for entry in self.gated.held}
        failures = (step.problem for step in self.plan.steps if step.problem)
        own = (*self.plan.problems, *self.plan.report.faults)
        return [*own, *(told.get(each.message, each) for each in failures)]

    def walk(self) -> Iterator["Branch"]:
        yield self
        for branch in self.below.values():
            yield from branch.walk()


@dataclass(frozen=True, slots=True)
class Row:
    depth: int
    """1 for a child of a root."""
    owner: Key
    step: Step
    held: Problem | None
    """Why the next sync would not take this step."""
    kept: bool = False
    """A child that is no longer intended but stays. Its step is `same`."""


@dataclass(frozen=True, slots=True)
class Preview:
    roots: tuple[Branch, ...]
    local: bool = False
    """Dry runs were not allowed, so some changes were worked out without the server."""
    warnings: tuple[str, ...] = ()
    source: str = ""
    """What was read, in words. Empty when the live owners were."""

    def branches(self) -> Iterator[Branch]:
        for root in self.roots:
            yield from root.walk()

    def rows(self) -> Iterator[Row]:
        for root in self.roots:
            yield from rows_of(root)

    @property
    def summary(self) -> dict[Op, int]:
        counts = Counter(row.step.op for row in self.rows())
        return {op: counts[op] for op in Op}

    @property
    def has_changes(self) -> bool:
        return any(row.step.op is not Op.SAME for row in self.rows())

    @property
    def violations(self) -> list[Violation]:
        return [each for branch in self.branches() for each in branch.plan.violations]

    @property
    def errors(self) -> list[Problem]:
        """What would fail, apart from policies. A held step is no error."""
        found = (problem for branch in self.branches() for problem in branch.problems)
        return list(dict.fromkeys(problem for problem in found if problem.is_fault))

    @property
    def would_fail(self) -> bool:
        """As `sync` would: also for a held prune, but not for what the user asked to hold."""
        held = (entry.why for branch in self.branches() for entry in branch.gated.held)
        broken = any(violation.mandatory for violation in self.violations)
        return bool(self.errors) or broken or any(why.is_fault for why in held)


def rows_of(branch: Branch, depth: int = 1) -> Iterator[Row]:
    """Every step, `same` ones too, each followed by the steps of its own children."""
    held = {entry.step.key: entry.why for entry in branch.gated.held}
    kept = {step.key: step for step in branch.gated.kept}
    for step in sorted(branch.plan.steps, key=lambda step: (*step.key[2:], step.key.kind)):
        if step.key in kept:
            yield Row(depth, branch.plan.owner.key, replace(kept[step.key], op=Op.SAME), None, True)
        else:
            yield Row(depth, branch.plan.owner.key, step, held.get(step.key))
        if step.key in branch.below:
            yield from rows_of(branch.below[step.key], depth + 1)
