"""Which steps may run now, and why the others may not.

Every step that changes something is allowed, held or kept. Nothing passes a suspension or observe
mode. Deletes come last: none is allowed while another step is held, or the plan has a problem.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from driftmend.core.objects.annotations import SUSPEND, InheritedControls
from driftmend.core.objects.identity import CRD, NAMESPACE, SECRET, GroupKind, Key
from driftmend.core.objects.ownership import PRUNE, must_survive
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.problems import Problem, Reason
from driftmend.core.wording import listing, plural

_FEW = 5
"""So many deletions are never held for their share of the children."""
_READ_BY_PODS = frozenset({GroupKind("", "ConfigMap"), SECRET.group_kind})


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
    """The command that releases a held prune."""


@dataclass(frozen=True, slots=True)
class Rules:
    prune: PruneGuard = field(default_factory=PruneGuard)
    inherited: InheritedControls = field(default_factory=InheritedControls)
    atomic: bool = False
    """The children are one unit: a mandatory policy that one of them breaks holds them all."""


@dataclass(frozen=True, slots=True)
class Held:
    step: Step
    why: Problem


@dataclass(frozen=True, slots=True)
class Gated:
    allowed: tuple[Step, ...]
    held: tuple[Held, ...]
    kept: tuple[Step, ...]
    """Children that are no longer intended and are meant to stay. They hold nothing up."""


def gate(plan: Plan, rules: Rules) -> Gated:
    pending = [step for step in plan.steps if step.op is not Op.SAME]
    if not pending:
        return Gated((), (), ())
    by_key = {step.key: step for step in plan.steps}
    broken = {
        None if rules.atomic else v.subject: v.problem for v in plan.violations if v.mandatory
    }
    allowed: list[Step] = []
    held: list[Held] = []
    kept: list[Step] = []
    deletes: list[Step] = []

    def decide(step: Step, wait: Problem | None) -> None:
        violation = broken.get(step.key) or broken.get(None)
        why = step.problem or _read_only(step, rules.inherited) or violation or wait
        if why := why or _protected(step):
            held.append(Held(step, why))
        else:
            allowed.append(step)

    for step in pending:
        if step.op is not Op.DELETE:
            decide(step, _dependency(step, by_key))
        elif _stays(step, plan, rules):
            kept.append(step)
        else:
            deletes.append(step)
    if deletes:
        holds_all = _unfinished(plan, held, bool(broken)) or _guard(plan, deletes, rules.prune)
        dependents = _Dependents(plan)
        for step in deletes:
            decide(step, holds_all or dependents.of(step))
    return Gated(tuple(allowed), tuple(held), tuple(kept))


def suspended(who: Key, reason: str, rest: str = "", subject: Key | None = None) -> Problem:
    message = f"{who} is suspended" + (f" ({reason})" if reason else "") + rest
    return Problem(Reason.SUSPENDED, message, subject=subject, related=who)


def _read_only(step: Step, inherited: InheritedControls) -> Problem | None:
    if inherited.suspended:
        return suspended(*inherited.suspended, f": {step.drift}", step.key)
    if inherited.observed and step.only_adopts:  # one line for them all, which hides no drift
        return Problem(Reason.DRIFTED, "objects that equal their manifests are not adopted yet")
    return Problem(Reason.DRIFTED, step.drift, subject=step.key) if inherited.observed else None


def _protected(step: Step) -> Problem | None:
    """Why this child must not be deleted, be that for good or to be made again."""
    if step.live is None or step.op is Op.UPDATE:
        return None
    if SUSPEND in step.live.controls:
        return suspended(step.key, step.live.controls[SUSPEND], ", so it is not deleted", step.key)
    versions = (step.live, step.intent or step.live)
    if step.op is Op.REPLACE and any(must_survive(each.manifest) for each in versions):
        message = f'{step.key} would have to be deleted and made again, which takes {PRUNE}: "true"'
        origin = step.intent.origin if step.intent else None
        return Problem(Reason.IMMUTABLE_FIELD, message, origin, subject=step.key)
    return None


def _stays(step: Step, plan: Plan, rules: Rules) -> bool:
    assert step.live is not None
    if not rules.prune.enabled or step.new_owner or step.key == plan.owner.key:
        return True
    return must_survive(step.live.manifest)


def _is_ready(step: Step | None) -> bool:
    if step is None or step.op is not Op.SAME:
        return False
    return step.live.health.ready if step.live else step.failure is None


def _dependency(step: Step, by_key: dict[Key, Step]) -> Problem | None:
    intent = step.intent
    if intent is None or not (intent.unknown or (intent.depends_on and step.op is Op.CREATE)):
        return None
    awaited = [key for key in intent.depends_on if not _is_ready(by_key.get(key))]
    if not awaited and not intent.unknown:
        return None
    what = listing([str(key) for key in awaited]) or "an output of another child"
    message, first = f"{step.key} waits for {what}", next(iter(awaited), None)
    return Problem(Reason.DEPENDENCY_NOT_READY, message, subject=step.key, related=first)


def _unfinished(plan: Plan, held: list[Held], violated: bool) -> Problem | None:
    """Deletes come last: if the new name of an object is rejected, the old one must stay."""
    if plan.problems or violated or any(not entry.why.is_wait for entry in held):
        return Problem(Reason.PRUNE_HELD, "nothing is pruned until every other change is applied")
    if held or plan.partial:
        return Problem(Reason.DEPENDENCY_NOT_READY, "pruning waits for the other children")
    return None


def _guard(plan: Plan, deletes: list[Step], guard: PruneGuard) -> Problem | None:
    names = listing([str(step.key) for step in deletes])
    if all(step.intent is None for step in plan.steps):
        if guard.allow_empty:
            return None
        return Problem(
            Reason.PRUNE_HELD,
            f"{guard.emptiness}, so {names} would be deleted",
            remedy=f"if that is meant, set spec.prune.allowEmpty or run `{guard.approval}`",
        )
    children = max(guard.baseline or len(plan.children or ()), len(deletes))
    if len(deletes) > _FEW and len(deletes) * 100 > guard.max_percent * children:
        return Problem(
            Reason.PRUNE_HELD,
            f"{len(deletes)} of {plural(children, 'child', 'children')} would be deleted, more "
            f"than spec.prune.maxPercent ({guard.max_percent}) allows: {names}",
            remedy=f"if that is meant, run `{guard.approval}`",
        )
    return None


class _Dependents:
    """What still depends on a child that is to be deleted. Each index is built once, on need."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def of(self, step: Step) -> Problem | None:
        kind = step.key.group_kind
        if kind in _READ_BY_PODS and (rolling := self._rollouts.get(step.key.namespace)):
            message = f"{step.key} is pruned once the rollout of {listing(rolling)} is done"
            return Problem(Reason.DEPENDENCY_NOT_READY, message, subject=step.key)
        if inside := self._inside(step):
            return Problem(
                Reason.PRUNE_HELD,
                f"deleting {step.key} would also delete {listing(inside)}",
                subject=step.key,
                remedy=f"remove those first, or take away its {PRUNE} annotation",
            )
        return None

    def _inside(self, step: Step) -> list[str] | None:
        if step.key.group_kind == NAMESPACE.group_kind:
            return self._staying.get(step.key.name)
        if step.key.group_kind == CRD.group_kind and step.live:
            spec = step.live.manifest["spec"]
            return self._staying.get(GroupKind(spec["group"], spec["names"]["kind"]))
        return None

    @cached_property
    def _rollouts(self) -> dict[str, list[str]]:
        """By namespace: the workloads, and owners of workloads, whose old pods may still run."""
        found = defaultdict(list)
        for step in sorted(self._plan.steps, key=lambda step: step.key):
            if step.intent and self._plan.runs_pods(step.key) and not _is_ready(step):
                found[step.key.namespace].append(str(step.key))
        return found

    @cached_property
    def _staying(self) -> dict[str | GroupKind, list[str]]:
        """By namespace and by kind: what would go with a Namespace or a CRD, but must stay."""
        found: dict[str | GroupKind, list[str]] = defaultdict(list)
        steps = self._plan.steps
        kept = (
            s.key
            for s in steps
            if s.intent or s.new_owner or (s.live and must_survive(s.live.manifest))
        )
        for key in (self._plan.owner.key, *kept):
            found[key.namespace].append(str(key))
            found[key.group_kind].append(str(key))
        return found
