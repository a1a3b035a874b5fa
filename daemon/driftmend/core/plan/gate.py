"""Which steps may run now, and why the others may not.

Every step that changes something is allowed, held or kept. Nothing passes a suspension, and observe
mode lets through only the translated owners that observe in turn. Deletes come last: none is
allowed while another step is held, or the plan has a problem.
What else a delete waits for is in `prune.py`, the order of waves and hooks in `waves.py`, and that
of a stack's children in `dependencies.py`.
"""

from dataclasses import field, replace

from driftmend.core.objects.annotations import SUSPEND, InheritedControls
from driftmend.core.objects.identity import Key
from driftmend.core.objects.protection import PRUNE, must_survive
from driftmend.core.plan.dependencies import wait_of
from driftmend.core.plan.guard import PruneGuard
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.prune import Pruning
from driftmend.core.plan.waves import Waves, is_certain
from driftmend.core.problems import Problem, Reason
from driftmend.core.record import record
from driftmend.core.render.hooks import Phase, Stage
from driftmend.core.wording import listing


@record
class Rules:
    prune: PruneGuard = field(default_factory=PruneGuard)
    inherited: InheritedControls = field(default_factory=InheritedControls)
    atomic: bool = False
    """The children are one unit: a mandatory policy that one of them breaks holds them all."""


@record
class Held:
    step: Step
    why: Problem

    @property
    def is_suspended_itself(self) -> bool:
        """Somebody has paused this one child, which is no reason to hold up any other."""
        return self.why.reason is Reason.SUSPENDED and self.why.related == self.step.key


@record
class Gated:
    allowed: tuple[Step, ...]
    held: tuple[Held, ...]
    kept: tuple[Step, ...]
    """Children that are no longer desired and are meant to stay. They hold nothing up."""
    stage: Stage | None = None
    """Where a change with waves or hooks stands."""


def gate(plan: Plan, rules: Rules) -> Gated:
    pending = [step for step in plan.steps if step.op is not Op.SAME]
    if not pending:
        return Gated((), (), ())
    by_key = {step.key: step for step in plan.steps}
    broken = {
        None if rules.atomic else v.subject: v.problem for v in plan.violations if v.mandatory
    }
    pruning = Pruning(plan, by_key, rules.prune, rules.inherited.owners)
    owners = rules.inherited.owners
    leaving = [s.key for s in pruning.deletes] + [live.key for live in plan.terminating(owners)]
    waves = Waves(plan, owners, leaving)
    allowed: list[Step] = []
    held: list[Held] = []

    def decide(step: Step, wait: Problem | None, *, is_early: bool = False) -> None:
        violation = broken.get(step.key) or broken.get(None)
        # What the server says against a step counts only once the stages before it are done.
        problem = None if is_early and not is_certain(step) else step.problem
        why = _suspension(plan, step) or problem or _read_only(step, rules.inherited)
        if why := why or violation or wait:
            held.append(Held(step, why))
            if step.is_prune:
                pruning.note_held(step)
        else:
            allowed.append(step)

    for step in pending:
        if not step.is_prune:
            turn = None if _only_observes(step) else waves.wait(step)
            wait = turn or wait_of(plan, step, by_key) or _irreplaceable(step, pruning)
            decide(step, wait, is_early=turn is not None)
    if pruning.deletes:
        unfinished = _unfinished(plan, held, bool(broken)) or waves.prune_wait
        losses = pruning.losses
        told, in_the_way = pruning.obstructed([entry.step for entry in held])
        held = [replace(entry, why=told.get(entry.step.key, entry.why)) for entry in held]
        for step in pruning.deletes:
            if step.key in in_the_way:
                decide(step, losses.forbidden(step) or losses.unapproved(step))
            else:
                why = unfinished or losses.forbidden(step) or pruning.too_many
                decide(step, why or losses.unapproved(step) or pruning.wait(step))
    return Gated(tuple(allowed), tuple(held), tuple(pruning.kept), waves.stage)


def suspended(who: Key, reason: str, rest: str = "", subject: Key | None = None) -> Problem:
    message = f"{who} is suspended" + (f" ({reason})" if reason else "") + rest
    return Problem(Reason.SUSPENDED, message, subject=subject, related=who)


def _read_only(step: Step, inherited: InheritedControls) -> Problem | None:
    if inherited.suspended:
        return suspended(*inherited.suspended, f": {step.drift}", step.key)
    if _only_observes(step):
        return None
    if inherited.observed and step.only_adopts:  # one line for them all, which hides no drift
        return Problem(Reason.DRIFTED, "objects that equal their manifests are not adopted yet")
    return Problem(Reason.DRIFTED, step.drift, subject=step.key) if inherited.observed else None


def _only_observes(step: Step) -> bool:
    is_ours = step.op in (Op.CREATE, Op.UPDATE) and not step.adopts
    return is_ours and step.intent is not None and step.intent.observes


def _suspension(plan: Plan, step: Step) -> Problem | None:
    """A child's own. That of an owner is about what lies below it, so its spec may change."""
    if step.live is None or SUSPEND not in step.live.controls:
        return None
    if plan.is_owner(step.key) and step.op is Op.UPDATE:
        return None
    rest = f": {step.drift}" if step.op is Op.UPDATE else ", so it is not deleted"
    return suspended(step.key, step.live.controls[SUSPEND], rest, step.key)


def _irreplaceable(step: Step, pruning: Pruning) -> Problem | None:
    if step.op is not Op.REPLACE or step.live is None or step.intent is None:
        return None
    if step.runs_anew:
        return None
    if must_survive(step.live.manifest) or must_survive(step.intent.manifest):
        message = f'{step.key} would have to be deleted and recreated, which needs {PRUNE}: "true"'
        return Problem(Reason.IMMUTABLE_FIELD, message, step.intent.origin, subject=step.key)
    return pruning.losses.forbidden(step) or pruning.losses.unapproved(step)


def _unfinished(plan: Plan, held: list[Held], violated: bool) -> Problem | None:
    """Deletes come last: if the new name of an object is rejected, the old one must stay."""
    before = (entry for entry in held if Phase.POST_DELETE not in entry.step.phases[:1])
    whys = [entry.why for entry in before if not entry.is_suspended_itself]
    if plan.problems or violated or any(not why.is_wait for why in whys):
        return Problem(Reason.PRUNE_HELD, "nothing is pruned until every other change is applied")
    if whys or plan.partial:
        unknown = "" if whys else listing([str(each) for each in plan.report.unknown])
        message = f"pruning waits for {unknown or 'the other children'}"
        return Problem(Reason.DEPENDENCY_NOT_READY, message)
    return None
