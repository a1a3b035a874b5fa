"""An owner's status: a function of the owner, its gated plan and its children's health."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.health import HEALTHY, Failure, Health
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.plan.gate import Gated, Held, suspended
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.prune import adopted_by
from driftmend.core.plan.rollout import Rollout
from driftmend.core.problems import FAULTS, FREEZES, Problem, Reason
from driftmend.core.render.intent import canonical
from driftmend.core.render.quoted import quotable, scrubbed_health
from driftmend.core.status.conditions import Findings, judge, merge, own_conditions, timestamp
from driftmend.core.status.records import record_fields
from driftmend.core.status.recovery import with_recovery
from driftmend.core.status.remembered import Remembered
from driftmend.core.status.suspended import held_otherwise, suspended_in, without_drift
from driftmend.core.wording import listing

_MISSING = Health(available=False)
_IN_USE = Problem(Reason.DEPENDENCY_NOT_READY, "it is still in use")


def findings_of(
    plan: Plan,
    gated: Gated,
    inherited: InheritedControls,
    causes: Mapping[Key, Failure],
    more: Sequence[Problem] = (),
    scaling: Container[Key] = (),
    waiting: Sequence[Held] = (),
) -> Findings:
    """`causes` is what pods say about their workloads, and `more` the problems met before planning.

    The children in `scaling` are taken to be healthy as long as they have a ready pod.
    `waiting` are the steps of a newer revision that may not be applied yet.
    """
    notes = [str(violation) for violation in plan.violations if not violation.mandatory]
    notes += sorted(step.note for step in plan.steps if step.note)
    if gated.kept:
        kept = [_kept(step) for step in sorted(gated.kept, key=lambda step: not step.needed_by)]
        notes.insert(0, f"kept, though not in the desired state: {listing(kept)}")
    problems = _problems(plan, gated, inherited, more, waiting)
    health = _health(plan, causes, scaling)
    in_use = [Held(step, _IN_USE) for step in gated.kept if step.needed_by]
    pending = (*gated.held, *in_use, *_not_held_already(waiting, gated))
    found = Findings(problems, health, notes, pending, plan.violations, suspended_in(plan))
    if plan.problems:  # its own conditions stay as they are
        return found
    former = Remembered.stored(plan.owner.status).conditions
    dropped = set(former) - {each.type for each in plan.report.conditions}
    return replace(found, own=plan.report.conditions, dropped=dropped)


def _not_held_already(waiting: Sequence[Held], gated: Gated) -> list[Held]:
    """A step that the revision in force has too is no change of the one that waits."""

    def aim(step: Step) -> tuple[Key, bytes | None]:
        return step.key, step.intent.body if step.intent else None

    known = {aim(held.step) for held in gated.held}
    return [held for held in waiting if aim(held.step) not in known]


def _kept(step: Step) -> str:
    if step.needed_by:
        return f"{step.key} (in use by {listing([str(key) for key in step.needed_by])})"
    heir = step.new_owner or (step.live and adopted_by(step.live))
    return f"{step.key} (for {heir})" if heir else str(step.key)


def _problems(
    plan: Plan,
    gated: Gated,
    inherited: InheritedControls,
    more: Sequence[Problem],
    waiting: Sequence[Held],
) -> list[Problem]:
    # Before the first commit, the wait for one is the plan's problem too; `more` adds its steps.
    waits = {held.why for held in waiting}
    problems = [*more, *(each for each in plan.problems if each not in waits)]
    problems += (v.problem for v in plan.violations if v.mandatory)
    problems += (Problem(Reason.INVALID_MANIFEST, text) for _, text in plan.judge.rules.faults)
    problems += plan.rollout.problems if plan.rollout and not inherited.read_only else ()
    problems += (held.why for held in sorted(gated.held, key=lambda held: held.step.only_adopts))
    is_told = bool(held_otherwise(plan, gated))
    if inherited.suspended and inherited.suspended[0] == plan.owner.key and not is_told:
        problems.append(suspended(*inherited.suspended))
    problems += [*plan.report.faults, *_awaited(plan, gated)] if not plan.problems else ()
    problems += without_drift(plan)
    return sorted(dict.fromkeys(problems), key=_weight)


def _awaited(plan: Plan, gated: Gated) -> list[Problem]:
    """What a stack waits for, unless a step that waits for the same has said so."""
    told = {a for held in gated.held if held.step.intent for a in held.step.intent.awaits}
    return [
        Problem(Reason.DEPENDENCY_NOT_READY, f"the stack waits for {each}", related=each.key)
        for each in plan.report.awaits
        if each not in told
    ]


def _health(
    plan: Plan, causes: Mapping[Key, Failure], scaling: Container[Key]
) -> dict[Key, Health] | None:
    if plan.children is None:
        return None
    health = {key: plan.health_of(live) for key, live in plan.children.items()}
    started = {hook.key for hook in (plan.rollout or Rollout()).awaited if hook.has_started}
    for step in plan.steps:
        if step.intent and step.intent.hook:
            if step.key not in started:  # how an earlier run went says nothing about this one
                health.pop(step.key, None)
        elif step.failure:
            told = f"{step.failure.message} (it is gone, and runs again when its spec changes)"
            health[step.key] = Health(failure=Failure(step.failure.reason, told.lstrip()))
        elif step.op is Op.DELETE or step.has_expired:
            health.pop(step.key, None)
        elif step.key not in health and plan.runs_pods(step.key):
            health[step.key] = _MISSING
        elif (
            step.key in scaling and step.live and _is_serving(step.live, plan.health_of(step.live))
        ):
            health[step.key] = HEALTHY
    for key in causes.keys() & health.keys():
        health[key] = Health(health[key].available, failure=causes[key])
    health.pop(plan.owner.key, None)  # a GitSync that manages itself would wait for itself
    return health | _scrubbed(plan, health)


def _scrubbed(plan: Plan, health: Mapping[Key, Health]) -> dict[Key, Health]:
    """Of the children that have something to say, which may quote their secrets or the owner's."""
    telling = [key for key, its in health.items() if its.waiting or its.failure or its.trouble]
    inherited = quotable(plan.owner.manifest) if telling else frozenset()
    found = {}
    for key in telling:
        live = (plan.children or {}).get(key)
        if values := (inherited | quotable(live.manifest) if live else inherited):
            found[key] = scrubbed_health(health[key], values)
    return found


def _is_serving(live: Live, health: Health) -> bool:
    is_failing = health.failure or health.trouble
    return not is_failing and bool(dig(live.manifest, "status", "readyReplicas"))


def _weight(problem: Problem) -> tuple[bool, ...]:
    """The first problem gives `Synced` its reason: a cause comes before what follows from it."""
    reason = problem.reason
    is_one_child = reason is Reason.SUSPENDED and problem.subject == problem.related
    return (not problem.is_fault, is_one_child, reason in FREEZES, reason is Reason.PRUNE_HELD)


def desired_status(
    owner: Owner, findings: Findings, fields: Json, now: datetime, heartbeat: timedelta | None
) -> Json:
    """The stored status with ours written over it. A field that is None is removed."""
    stored = owner.status
    fresh = with_recovery(owner, judge(findings))
    lasting = [c for c in stored.get("conditions") or () if c["type"] not in findings.dropped]
    conditions = merge(lasting, [*fresh, *own_conditions(findings)], owner.generation, now)
    status = stored | fields | record_fields(findings)
    status |= {"observedGeneration": owner.generation, "conditions": conditions}
    return without_nulls(status | {"lastCheckedTime": last_checked(stored, now, heartbeat)})


def last_checked(stored: Json, now: datetime, heartbeat: timedelta | None) -> str | None:
    if heartbeat is None:
        return None
    checked: str | None = stored.get("lastCheckedTime")
    is_fresh = checked and now - datetime.fromisoformat(checked) < heartbeat
    return checked if is_fresh else timestamp(now)


def stored_faults(owner: Owner) -> list[str]:
    """What the stored status says has failed."""
    synced, degraded = owner.condition("Synced"), owner.condition("Degraded")
    stuck = degraded.get("status") == "True" and degraded.get("reason") == synced.get("reason")
    if synced.get("reason") not in FAULTS and not stuck:
        return []
    listed = [failure["message"] for failure in owner.status.get("failures") or ()]
    return listed or [synced["message"]]


def without_nulls(value: Json) -> Json:
    """The server stores no null in a map, so a status that held one would never be equal."""
    return {
        name: without_nulls(item) if isinstance(item, dict) else item
        for name, item in value.items()
        if item is not None
    }


def merge_patch(stored: Json, desired: Json) -> Json:
    """The least merge patch from `stored` to `desired`. Empty if they are equal."""
    patch: Json = dict.fromkeys(stored.keys() - desired.keys())
    for name, value in desired.items():
        if isinstance(value, dict) and isinstance(stored.get(name), dict):
            if inner := merge_patch(stored[name], value):
                patch[name] = inner
        elif name not in stored or canonical(stored[name]) != canonical(value):
            patch[name] = value
    return patch


def merge_patched(stored: Json, patch: Json) -> Json:
    """What a merge patch makes of `stored`."""
    result = {name: value for name, value in stored.items() if patch.get(name, 0) is not None}
    for name, value in patch.items():
        if isinstance(value, dict):
            result[name] = merge_patched(dig_as(dict, stored, name), value)
        elif value is not None:
            result[name] = value
    return result
