"""What would bring an owner's children to their desired state, as plain data."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import field
from enum import StrEnum
from typing import Any

from driftmend.core.diff.changes import Change
from driftmend.core.objects.health import (
    WORKLOADS,
    Failure,
    Health,
)
from driftmend.core.objects.identity import BUILT_IN_OWNERS, GroupKind, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.judge import Judge
from driftmend.core.plan.reach import Reach
from driftmend.core.plan.rollout import Rollout
from driftmend.core.plan.succession import Succession
from driftmend.core.problems import Problem
from driftmend.core.record import record
from driftmend.core.render.hooks import Phase
from driftmend.core.render.intent import Intent
from driftmend.core.render.policy import Violation
from driftmend.core.render.report import NO_REPORT, Report
from driftmend.core.wording import brief, listing

_NAMED = 6
_NO_REACH = Reach()
_NO_SUCCESSION = Succession()


class Op(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"
    SAME = "same"


@record
class Update:
    """How to bring an existing object to its desired state."""

    sent: Json
    managed_fields: tuple[Json, ...] | None
    """To be written first, so that the apply can remove what others added."""
    exact: bool
    """It holds only for the version of the object that was compared."""
    after: Json
    """The object as it is expected to be afterwards. It holds secrets."""
    patch: tuple[Json, ...] | None = None
    """To be sent first, where an apply alone cannot get there. It holds secrets."""


@record
class Step:
    op: Op
    key: Key
    intent: Intent | None = None
    live: Live | None = None
    changes: tuple[Change, ...] = ()
    update: Update | None = None
    problem: Problem | None = None
    """Why this step cannot succeed."""
    invalid: bool = False
    """The problem was found by the kind's own types, not by the server."""
    new_owner: Key | None = None
    """Another owner that wants this child, which is therefore not deleted."""
    holder: Key | None = None
    """Another owner that has this object, and that may hand it over."""
    adopts: bool = False
    autoscaled: bool = False
    editors: tuple[str, ...] = ()
    """The field managers whose edits this step undoes."""
    relapsed: bool = False
    """It has matched this very desired state. Whoever removes a field leaves no other trace."""
    estimated: bool = False
    """The changes were worked out locally, without the server's defaults and webhooks."""
    restores: bool = False
    """It puts back fields that we held, of a desired object that the server has taken before."""
    skipped: bool = False
    """Another tool's annotation says not to apply it, so it need neither exist nor be a child."""
    note: str = ""
    """Why the child stays unlike its manifest, though nothing is wrong."""
    left_behind: tuple[str, ...] = ()
    """Paths that the tool from which it is adopted applied, and that the desired state lacks."""
    failure: Failure | None = None
    """How it ended, if it has expired after it failed."""
    reach: Reach = _NO_REACH
    """What deleting the live object would do to others."""
    needed_by: tuple[Key, ...] = ()
    """What must do without it before it is pruned."""
    left_by: Key | None = None
    """It is no child, but an orphan from the replace of this one."""
    is_cleanup: bool = False
    """It deletes a hook that has run, by the hook's own policy."""
    is_correction: bool = False
    """It corrects drift from the desired state in force, while a newer one waits."""

    @property
    def is_prune(self) -> bool:
        return self.op is Op.DELETE and not self.is_cleanup

    @property
    def phases(self) -> tuple[Phase, ...]:
        """Those for which it runs a hook. This step is for the first."""
        hook = self.intent.hook if self.intent and self.op is not Op.SAME else None
        return hook.phases if hook else ()

    @property
    def runs_anew(self) -> bool:
        """It is a hook, such as a Job, that takes the place of the one from the last run."""
        return bool(self.phases and self.intent and self.intent.hook and self.intent.hook.runs)

    @property
    def is_due(self) -> bool:
        """It would change something, and nothing is known against it."""
        return self.op is not Op.SAME and self.problem is None

    @property
    def has_expired(self) -> bool:
        """It is a Job that has run, and that its TTL has removed."""
        return self.op is Op.SAME and self.live is None

    @property
    def only_adopts(self) -> bool:
        """It equals its manifest, and would merely get our labels and annotations."""
        return self.adopts and not (self.changes or self.left_behind or self.problem)

    @property
    def not_in_git(self) -> str:
        paths = listing(self.left_behind, _NAMED)
        return f"the old tool also applied {paths}, which would not be restored; add that to Git"

    @property
    def type(self) -> Type:
        subject = self.intent or self.live
        assert subject is not None
        return subject.type

    @property
    def drift(self) -> str:
        """How the live object differs from its desired state, field by field."""
        if self.phases:
            return f"the {self.phases[0]} hook {self.key} has not run"
        if self.op is Op.CREATE:
            return f"{self.key} is missing"
        if self.op is Op.DELETE:
            return f"{self.key} is no longer in the desired state"
        by = f" (changed by {listing(self.editors)})" if self.editors else ""
        fields = [f"{c.path} is {brief(c.old)}, not {brief(c.new)}" for c in self.changes[:_NAMED]]
        more = ["more fields differ"] if len(self.changes) > _NAMED else []
        more += [self.not_in_git] if self.left_behind else []
        told = ", and ".join(fields + more) or "it lacks its owner's labels and annotations"
        return f"{self.key}{by}: {told}"


@record
class Plan:
    owner: Owner
    steps: tuple[Step, ...] = ()
    problems: tuple[Problem, ...] = ()
    """What went wrong apart from any one step. With any, nothing is pruned."""
    children: Mapping[Key, Live] | None = None
    """The live children, or None if they could not be read."""
    unread: Container[GroupKind] = ()
    """Kinds that could not be listed, of which therefore nothing is made."""
    partial: bool = False
    """More children may follow once outputs are known, so none is pruned."""
    exports: Mapping[str, Any] = field(default_factory=dict)
    report: Report = NO_REPORT
    violations: tuple[Violation, ...] = ()
    owner_kinds: Container[GroupKind] = ()
    """The kinds that stacks define."""
    judge: Judge = field(default_factory=Judge)
    succession: Succession = _NO_SUCCESSION
    orphaning: frozenset[Key] = frozenset()
    """The workloads whose replace leaves orphans, or has left some."""
    rollout: Rollout | None = None
    """None if the desired state is not known."""

    @property
    def is_deletion(self) -> bool:
        return self.rollout is not None and self.rollout.is_deletion

    def terminating(self, owners: Iterable[Key]) -> list[Live]:
        """The children that have been deleted, and that a finalizer still keeps.

        `owners` are this one and those above it. One that is also its child waits for it in turn.
        """
        wanted = {self.owner.key, *owners, *(step.key for step in self.steps)}
        return [c for c in (self.children or {}).values() if c.deleting and c.key not in wanted]

    def is_ready(self, step: Step | None) -> bool:
        if step is None or step.op is not Op.SAME:
            return False
        return self.health_of(step.live).ready if step.live else step.failure is None

    def health_of(self, child: Live) -> Health:
        """How the child is doing, as its owner judges it."""
        return self.judge.health_of(child)

    def is_owner(self, key: Key) -> bool:
        return key.group_kind in BUILT_IN_OWNERS or key.group_kind in self.owner_kinds

    def runs_pods(self, child: Key) -> bool:
        return child.group_kind in WORKLOADS or child.group_kind in self.owner_kinds
