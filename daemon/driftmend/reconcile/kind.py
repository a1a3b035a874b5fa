"""What differs between kinds of owner. The reconciler asks the kind, and knows none by name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple, Protocol

from driftmend.controller.clock import Clock
from driftmend.controller.controller import Lane
from driftmend.core.objects.annotations import InheritedControls, is_forced
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.gate import Gated, Rules
from driftmend.core.plan.guard import PruneGuard
from driftmend.core.plan.hook_runs import Terms
from driftmend.core.plan.judge import HealthRules
from driftmend.core.plan.plan import Plan
from driftmend.core.problems import Problem
from driftmend.core.record import record
from driftmend.core.render.intent import Render
from driftmend.core.status.conditions import Findings
from driftmend.core.status.remembered import REMEMBERED
from driftmend.core.status.verdict import CodeDigests, Reads
from driftmend.kube.cluster import Cluster
from driftmend.planner.subject import Faults, Released, Subject
from driftmend.reconcile.judge import judge_of
from driftmend.reconcile.state import OwnerState, Stood


@dataclass(slots=True)
class Context:
    """One reconcile of one owner."""

    owner: Owner
    """It is replaced each time that we write to it."""
    kind: "OwnerKind"
    state: OwnerState
    inherited: InheritedControls
    clock: Clock
    cluster: Cluster
    """Where the owner is, with the daemon's permissions."""
    target: Cluster
    """Where its children are, with the permissions of its identity."""
    fault: str | None = None
    """Why `owner` lacks a part of what the cluster holds."""
    was_woken: bool = False
    """By more than a change of the owner or its children."""
    is_unfinished: bool = False
    """Set by a kind that awaits work beside the queue, and that wakes the owner for its result.

    The steps that may run are taken, but the status gets no verdict. Without a render, none is.
    """

    def subject(self) -> Subject:
        """The owner as the planner sees it."""
        # A blind create saves a read, but one that is bound to fail would be a write on each start.
        is_failing = self.owner.condition("Synced").get("status") == "False"
        read_first = self.inherited.read_only or is_failing
        memory, kinds = self.state.memory, self.kind.child_kinds(self.owner)
        rules = self.kind.health_rules(self.owner)
        hooks = Terms(rules, run=not self.inherited.observed, retry=is_forced(self.owner))
        owner = self.owner
        if notes := (self.state.unstored or {}).get(REMEMBERED):  # its CRD is out of date
            status = owner.status | {REMEMBERED: notes}
            owner = replace(owner, manifest=owner.manifest | {"status": status})
        return Subject(owner, self.target, memory, kinds, self.kind.adopts, read_first, hooks)

    async def judged(self, plan: Plan) -> Plan:
        """The plan, with all that its `health_of` needs."""
        rules, state = self.kind.health_rules(self.owner), self.state
        status, children = self.owner.status | (state.unstored or {}), plan.children or {}
        judge = await judge_of(
            self.cluster, rules, status, children.values(), self.clock, state.claim_checks
        )
        return replace(plan, judge=judge)


class Waiting(NamedTuple):
    """A newer desired state that is sound, but may not be applied yet."""

    render: Render
    why: Problem


@record
class Desired:
    """What an owner asks for, and on which terms."""

    render: Render | None = None
    """Its children. None if they depend on the live ones: each plan then asks the kind for them."""
    revision: str | None = None
    prune: PruneGuard = field(default_factory=PruneGuard)
    waiting: Waiting | None = None
    problems: Sequence[Problem] = ()
    """Those of the owner itself. Unlike the problems of a render, they stop no step."""
    fields: Json = field(default_factory=dict)
    """For the status. The kind may store them before anything is applied."""
    warnings: Sequence[tuple[str, str]] = ()
    """Events to record, as reason and message."""
    was_ready: bool = False
    """The owner has been Ready on this very state, so autoscaling does not make it unready."""
    requeue_at: float | None = None
    reads: frozenset[Key] = frozenset()


@record
class Handover:
    """The objects of a plan that move between this owner and others."""

    released: Released = field(default_factory=dict)
    new_owners: Mapping[Key, Key] = field(default_factory=dict)
    """No longer wanted here, but by another owner. They are not pruned."""
    undecided: Problem | None = None
    """Why it is not known what the others want. Then nothing is pruned."""
    needed_by: Mapping[Key, tuple[Key, ...]] = field(default_factory=dict)
    """No longer wanted here, but pruned only once these other owners are gone."""

    def applied_to(self, plan: Plan) -> Plan:
        if not self.new_owners and not self.undecided and not self.needed_by:
            return plan
        steps = (
            replace(
                s,
                new_owner=self.new_owners.get(s.key),
                problem=self.undecided or s.problem,
                needed_by=self.needed_by.get(s.key, ()),
            )
            if s.is_prune
            else s
            for s in plan.steps
        )
        return replace(plan, steps=tuple(steps))


@record
class Outcome:
    """How things stand once no step is left to run."""

    desired: Desired
    plan: Plan
    gated: Gated
    findings: Findings


class OnDelete(Enum):
    """What becomes of the children when their owner is deleted."""

    ORPHAN = auto()
    COLLECT = auto()
    """Kubernetes deletes them. The kind's render must give each an ownerReference."""
    PRUNE = auto()
    """Our finalizer keeps the owner until we have deleted them."""


class Recallable(Protocol):
    """A kind whose owners need no render while all that their status rests on is unchanged."""

    @property
    def code(self) -> CodeDigests | None: ...

    def reads(self, context: Context, children: Mapping[Key, Live]) -> Reads | None:
        """What the last render read, beyond what the children were given. None if in doubt."""

    async def look_up(self, context: Context, key: Key) -> Live | None: ...

    async def render_as_it_stood(self, context: Context, stood: Stood) -> Render: ...


class OwnerKind(ABC):
    """A kind needs `type` and the abstract methods. The defaults of the rest change the least."""

    type: Type
    lane = Lane("resources")
    has_source = False
    """Its desired state comes from outside the cluster, so no version tells that it is current."""
    adopts = False
    """It takes over an object that nobody manages without the adopt annotation."""
    atomic = False
    """A mandatory policy that one child breaks holds all of them."""
    is_optional = False
    """It is younger than some installations, so the others are served while its CRD is missing."""
    checkpoint: Sequence[str] = ()
    """Status fields on which `desired` rests. If one turns out stale, the reconcile starts over."""

    @abstractmethod
    def crd(self) -> Json: ...

    @abstractmethod
    def identity(self, owner: Owner) -> str | None:
        """The user that the owner acts as. None is the daemon itself, so there is no default."""

    @abstractmethod
    def child_kinds(self, owner: Owner) -> Sequence[Type]:
        """Every kind among which it may have made a child."""

    @abstractmethod
    async def desired(self, context: Context) -> Desired: ...

    def teardown(self, owner: Owner) -> Desired:
        """What an owner asks for while it is being deleted. It needs no source."""
        return Desired(Render())

    async def enforced(self, context: Context) -> Render:
        """The desired state in force, for its delete hooks. Asked only if it has some."""
        return (await self.desired(context)).render or Render()

    async def render(self, context: Context, children: Mapping[Key, Live]) -> Render:
        """The desired children, given the live ones, if `desired` left them open."""
        raise NotImplementedError

    def recallable(self) -> "Recallable | None":
        """None if more than its code and the cluster decide what an owner wants."""
        return None

    async def handover(self, context: Context, desired: Desired, plan: Plan) -> Handover:
        return Handover()

    def before_apply(self, desired: Desired, plan: Plan) -> Json:
        """Status fields to store before the first write to a child, so that a crash loses none."""
        return {}

    async def conclude(self, context: Context, outcome: Outcome) -> Sequence[Problem]:
        """What is left to do once no step is, before the status is written. Returns what failed."""
        return ()

    def status(self, context: Context, outcome: Outcome) -> Json:
        """The status fields that only this kind has. None removes one."""
        return outcome.desired.fields

    def health_rules(self, owner: Owner) -> HealthRules:
        return HealthRules()

    def on_delete(self, owner: Owner) -> OnDelete:
        return OnDelete.ORPHAN

    async def validate(self, manifests: Sequence[Json]) -> list[Faults]:
        """The faults of each, before it is applied as another owner's child."""
        return [[] for _ in manifests]

    async def load(self, cluster: Cluster) -> None:
        """Runs before any owner of this kind is planned."""

    async def fetch(self, owner: Owner, *, is_retry: bool = False) -> None:
        """Asks its source for the newest revision, on which the next reconcile then acts."""

    def retry(self, owner: Owner) -> None:
        """Drops what it remembers as having failed, so that this reconcile tries it again."""

    async def clean_up(self, key: Key, state: OwnerState) -> None:
        """Gives back what it holds outside `state`, which is being dropped."""

    def rules(self, context: Context, desired: Desired) -> Rules:
        return Rules(desired.prune, context.inherited, self.atomic)
