"""The plans of some owners and of all their descendants, as plain data."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from driftmend.core.objects.identity import Key
from driftmend.core.plan.gate import Gated, Held
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.problems import Problem
from driftmend.core.render.policy import Violation
from driftmend.core.render.secrets import scrub, secret_values


@dataclass(frozen=True, slots=True)
class Branch:
    """One owner. `plan.owner` is that owner as it would be, and `plan.children` what is live."""

    plan: Plan
    gated: Gated
    below: Mapping[Key, "Branch"] = field(default_factory=dict)
    """The branches of those children that are owners themselves."""
    generated: Mapping[Key, Sequence[str]] = field(default_factory=dict)
    """By child, the paths of values that differ with each render, and that were not compared."""
    title: str = ""
    """What to call an owner that is made up."""

    @property
    def problems(self) -> list[Problem]:
        """Those of the plan and its steps, with any way out that the gate has found."""
        told = {entry.why.message: entry.why for entry in self.gated.held}
        failures = (step.problem for step in self.plan.steps if step.problem)
        own = (*self.plan.problems, *self.plan.report.faults)
        return [*own, *(told.get(each.message, each) for each in failures)]

    @property
    def has_changes(self) -> bool:
        return any(row.step.op is not Op.SAME for row in rows_of(self))

    def held_by(self, why: Problem, spared: Container[Key] = ()) -> "Branch":
        """With every step held, and all that follows from those."""
        gated = self.gated
        waiting = {entry.step.key: entry for entry in gated.held if entry.why.is_wait}
        due = [*gated.allowed, *(() if why.is_wait else (e.step for e in waiting.values()))]
        held = {step.key: Held(step, why) for step in due if step.key not in spared}
        gated = replace(
            gated,
            allowed=tuple(step for step in gated.allowed if step.key not in held),
            held=(*(e for e in gated.held if e.step.key not in held), *held.values()),
        )
        below = {key: it.held_by(why) if key in held else it for key, it in self.below.items()}
        return replace(self, gated=gated, below=below)

    def sparing(self, heirs: Mapping[Key, Key]) -> "Branch":
        """A prune that waits finds nothing to do, if another owner takes the child meanwhile."""
        gated = self.gated
        waiting = (e.step for e in gated.held if e.why.is_wait and e.step.is_prune)
        taken = {s.key: replace(s, new_owner=heirs[s.key]) for s in waiting if s.key in heirs}
        held = tuple(entry for entry in gated.held if entry.step.key not in taken)
        below = {key: it.sparing(heirs) for key, it in self.below.items() if key not in taken}
        gated = replace(gated, held=held, kept=(*gated.kept, *taken.values()))
        return replace(self, gated=gated, below=below)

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
    """A child that is no longer in the desired state but stays. Its step is `same`."""
    generated: Sequence[str] = ()

    @property
    def moves_from(self) -> Key | None:
        """The owner that hands the child over."""
        step = self.step
        return step.holder or step.live.owner if step.adopts and step.live else None


class Unknown(NamedTuple):
    """What only a cluster could tell."""

    subject: Key | None
    """The child whose step is in doubt, or the owner whose children's are."""
    message: str


class Comparison(StrEnum):
    """Who has worked out the changes."""

    SERVER = "server"
    LOCAL = "local"
    """Dry runs were not allowed, so some were estimated from the live objects."""
    OFFLINE = "offline"
    """Two commits were compared, with no cluster."""


@dataclass(frozen=True, slots=True)
class Preview:
    roots: tuple[Branch, ...]
    comparison: Comparison = Comparison.SERVER
    warnings: tuple[str, ...] = ()
    source: str = ""
    """What was read, in words. Empty when the live owners were."""
    unknown: tuple[Unknown, ...] = ()

    def with_handovers(self) -> "Preview":
        heirs = {row.step.key: row.owner for row in self.rows() if row.moves_from}
        return replace(self, roots=tuple(root.sparing(heirs) for root in self.roots))

    def without_secrets(self) -> "Preview":
        """A warning may name a field, such as an address, that was made from a secret variable."""
        intents = (row.step.intent for row in self.rows())
        values = secret_values(*(it.manifest for it in intents if it and it.secret))
        warnings = tuple(scrub(each, values) for each in self.warnings)
        unknown = tuple(Unknown(key, scrub(message, values)) for key, message in self.unknown)
        return replace(self, warnings=warnings, unknown=unknown)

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
        return any(root.has_changes for root in self.roots)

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
            generated = branch.generated.get(step.key, ())
            yield Row(depth, branch.plan.owner.key, step, held.get(step.key), False, generated)
        if step.key in branch.below:
            yield from rows_of(branch.below[step.key], depth + 1)
