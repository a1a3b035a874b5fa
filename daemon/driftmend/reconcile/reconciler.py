"""One reconcile of one owner, of any kind:

    desired state > render > policy > diff > gate > apply > prune > health > status

Each wave of steps is followed by a new plan, and a prune is simply the last waves. So the last plan
shows how things stand, and the status is computed from it alone. Whatever goes wrong here concerns
this owner and no other.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import structlog

from driftmend.controller.clock import Clock
from driftmend.controller.controller import Result, Why
from driftmend.core.objects.annotations import FINALIZER, pending_trigger
from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan import flapping
from driftmend.core.plan.gate import Gated, Held
from driftmend.core.plan.order import FOUNDATIONS, next_wave
from driftmend.core.plan.pending import described, would_be_taken
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.rollout import Rollout
from driftmend.core.problems import DriftmendError, Problem, Reason, internal_error
from driftmend.core.render.intent import Render
from driftmend.core.render.staging import for_deletion
from driftmend.core.status.conditions import Findings
from driftmend.core.status.status import findings_of
from driftmend.kube.cluster import Cluster
from driftmend.metrics import RECONCILE_DURATION, RECONCILES
from driftmend.planner.memory import Memory
from driftmend.planner.planner import Planner
from driftmend.planner.subject import Subject
from driftmend.reconcile.apply import Observer, apply
from driftmend.reconcile.controls import SupersededError, abort_check, inherited_by
from driftmend.reconcile.finalizer import must_wait, set_finalizer
from driftmend.reconcile.judge import next_verdict
from driftmend.reconcile.kind import Context, Desired, OnDelete, Outcome
from driftmend.reconcile.pods import PodChecks
from driftmend.reconcile.registry import Registry
from driftmend.reconcile.secrecy import scrubbed
from driftmend.reconcile.state import Stood
from driftmend.reconcile.status import StatusWriter
from driftmend.reconcile.verdict import basis_of, catch_up, standing

log = structlog.get_logger()

_TRIES = 5
"""Of one child in one reconcile. A conflict costs a try."""
_ERRORS_UNTIL_REPORTED = 5
"""So many reconciles in a row must end with an error before the status says so."""


@dataclass(frozen=True, slots=True)
class OwnerReconciler:
    cluster: Cluster
    registry: Registry
    planner: Planner
    status: StatusWriter
    pods: PodChecks
    clock: Clock
    observer: Observer
    is_leading: Callable[[], bool]

    async def reconcile(self, key: Key, why: Why) -> Result:
        live = self.registry.served(key)
        if live is None or (live.deleting and FINALIZER not in Owner.of(live.manifest).finalizers):
            await self.registry.drop(key)
            return Result()
        state, began = await self.registry.begin(live), self.clock.monotonic()
        try:
            # What it reads may have no watch, and is then read again on the schedule.
            must_read = Why.RETRY in why and state.reads
            if state.settled_at and Why.WOKEN not in why and not must_read:
                children = await self.cluster.cache.children_of(key, live.uid)
                if state.settled_at == _versions(live.resource_version, children):
                    return Result(reads=state.reads)
            state.settled_at = None
            context = self._context(live, why)
            result = await self._upheld(context, live) or await self._reconcile(context)
            RECONCILES.labels(key.kind, "failed" if state.failures else "ok").inc()
        except SupersededError:
            return Result(failed=bool(state.failures), wakes=[key])
        except Exception as error:
            result = await self._after_error(live, error)
        state.was_reconciled = True
        RECONCILE_DURATION.labels(key.kind).observe(self.clock.monotonic() - began)
        return result

    async def _upheld(self, context: Context, live: Live) -> Result | None:
        """Until its first render in this process, the stored status stands if nothing has moved."""
        state = context.state
        may_stand = (state.stood or not state.was_reconciled) and not self.status.has_news(context)
        if not (may_stand and (basis := await standing(self.planner, context))):
            await catch_up(context)
            return None
        self.status.uphold(context)
        state.stood = Stood(basis.code, live, basis.children, basis.reads)
        state.settled_at = _versions(live.resource_version, basis.children)
        state.reads = frozenset(basis.reads.keys() - basis.children.keys()) or state.reads
        state.failures, state.errors_in_a_row = (), 0
        return Result(reads=state.reads)

    async def _reconcile(self, context: Context) -> Result:
        before = context.owner
        prunes_on_delete = context.kind.on_delete(before) is OnDelete.PRUNE

        # Desired state. An owner that is being deleted asks only for its delete hooks.
        if not before.deleting:
            await set_finalizer(context, wanted=prunes_on_delete)
            desired = await desired_of(context)
        elif prunes_on_delete and not context.inherited.read_only:
            desired = await teardown_of(context)
        else:
            return await self._let_go(context)
        if context.is_unfinished and desired.render is None:
            return Result(failed=bool(context.state.failures), reads=context.state.reads)
        moved = self.status.note_source_files(context, desired)

        # Render, policy, diff, gate, apply and prune.
        plan, gated, applied = await self._converge(context, desired)
        is_ending = before.deleting and not context.is_unfinished
        if is_ending and not await must_wait(context, plan, gated):
            return await self._let_go(context)

        # Health and status.
        findings = await self._findings(context, desired, plan, gated, applied)
        outcome = Outcome(desired, plan, gated, findings)
        if context.is_unfinished or _awaits_pods(context):
            await self.status.report_progress(context, outcome, before, applied)
            result = _result(context, outcome, moved)
        else:
            outcome = await _concluded(context, outcome)
            result = _result(context, outcome, moved)
            is_final = not (result.failed or result.requeue_at or context.state.pod_checks)
            basis = basis_of(context, plan) if is_final else None
            await self.status.report(context, outcome, before, applied, basis)
        _note(context, outcome, result, before)
        return result

    async def _converge(self, context: Context, desired: Desired) -> tuple[Plan, Gated, list[Step]]:
        """Plans, gates and applies wave by wave. Returns the last plan, and the steps taken."""
        records, rules = context.state.flapping, context.kind.rules(context, desired)
        memory = context.state.memory
        tries: Counter[Key] = Counter()
        editors: dict[Key, tuple[str, ...]] = {}
        applied: list[Step] = []
        while True:
            plan = await plan_for(self.planner, context, desired, context.subject())
            now = self.clock.monotonic()
            plan = flapping.backed_off(_within_tries(plan, tries), records, now)
            plan, gated = await self.planner.consequences.gated(plan, rules, memory, now)
            if memory.reach(gated.stage):
                continue
            wave = next_wave(gated.allowed)
            if not wave:
                return flapping.with_problems(plan, records, now), gated, applied
            has_news = plan.rollout and plan.rollout.is_ahead_of(context.owner.status)
            if not tries or has_news or any(map(_is_recorded_first, wave)):
                await self.status.before_apply(context, desired, plan)
            tries.update(step.key for step in wave)
            # A try that took a hand edit over and then met a conflict has erased who made it.
            editors |= {step.key: step.editors for step in wave if step.editors}
            wave = [replace(s, editors=editors[s.key]) if s.key in editors else s for s in wave]
            done = await self._apply(context, wave)
            if _may_end_refusals(done, gated):
                memory.retry()
            applied += done

    async def _apply(self, context: Context, wave: list[Step]) -> list[Step]:
        state, check = context.state, abort_check(context, self.registry.kinds)
        results, error = await apply(context.target, context.owner, wave, check, self.observer)
        for result in results:
            state.memory.record(result)
        applied = [result.step for result in results if result.applied]
        if context.owner.condition("Synced"):  # a first sync corrects nothing
            flapping.record(state.flapping, applied, self.clock.monotonic())
        if error:
            raise error
        return applied

    async def _findings(
        self, context: Context, desired: Desired, plan: Plan, gated: Gated, applied: list[Step]
    ) -> Findings:
        state, children = context.state, plan.children or {}
        waits, pending = await self._pending(context, desired)
        state.pod_checks = self.pods.of(plan, state.pod_checks)
        causes = {key: check.cause for key, check in state.pod_checks.items() if check.cause}
        scaling = self.planner.autoscalers.scaling(children) if desired.was_ready else set()
        scaling -= {step.key for step in applied}
        problems = [*desired.problems, *waits]
        return findings_of(plan, gated, context.inherited, causes, problems, scaling, pending)

    async def _pending(
        self, context: Context, desired: Desired
    ) -> tuple[list[Problem], list[Held]]:
        """Why a newer revision waits, if one does, and the steps that it would take."""
        if desired.waiting is None:
            context.state.pending_memory = None
            return [], []
        render, why = desired.waiting
        memory = context.state.pending_memory = context.state.pending_memory or Memory()
        subject = replace(context.subject(), memory=memory, read_first=True, checked=False)
        plan = await plan_for(self.planner, context, replace(desired, render=render), subject)
        steps = would_be_taken(plan, context.kind.rules(context, desired))
        told = replace(why, message=f"{why.message}; {described(steps)}")
        return [] if why in desired.problems else [told], [Held(step, why) for step in steps]

    async def _let_go(self, context: Context) -> Result:
        await set_finalizer(context, wanted=False)
        await self.registry.drop(context.owner.key)
        return Result()

    async def _after_error(self, live: Live, error: Exception) -> Result:
        key, state = live.key, self.registry.state_of(live)
        if isinstance(error, DriftmendError):
            cause, tell = str(error), log.error if self.is_leading() else log.debug
            tell("pass failed", owner=key.ref, cause=cause)
        else:
            cause = internal_error(error)
            log.error("pass crashed", owner=key.ref, exc_info=error)
        RECONCILES.labels(key.kind, "error").inc()
        state.failures, state.was_reconciled = [cause], True
        state.errors_in_a_row += 1
        # The status of the last whole reconcile must not stay Ready for good.
        if state.errors_in_a_row >= _ERRORS_UNTIL_REPORTED and self.is_leading():
            try:
                await self.status.report_error(self._context(live, Why.CHANGED), cause)
            except (DriftmendError, SupersededError) as refusal:
                log.debug(
                    "cannot record the error in the status", owner=key.ref, cause=str(refusal)
                )
        return Result(failed=True, reads=state.reads)

    def _context(self, live: Live, why: Why) -> Context:
        owner, kinds, cluster = Owner.of(live.manifest), self.registry.kinds, self.cluster
        kind, state = kinds[live.key.group_kind], self.registry.state_of(live)
        if state.was_reconciled and (Why.RETRY in why or pending_trigger(owner) is not None):
            kind.retry(owner)
            for memory in filter(None, (state.memory, state.pending_memory)):
                memory.retry()
        inherited = inherited_by(owner, cluster.cache, kinds)
        target = cluster.acting_as(kind.identity(owner))
        return Context(
            owner, kind, state, inherited, self.clock, cluster, target, live.fault, bool(why)
        )


async def desired_of(context: Context) -> Desired:
    if context.fault:
        return Desired(Render(problems=(Problem(Reason.INVALID_MANIFEST, context.fault),)))
    return scrubbed(await context.kind.desired(context), context.owner)


async def teardown_of(context: Context) -> Desired:
    """No child is wanted, but for the delete hooks."""
    render = Render(is_deletion=True)
    if Rollout.stored(context.owner.status).has_delete_hooks:
        render = for_deletion(await context.kind.enforced(context))
    return replace(context.kind.teardown(context.owner), render=render)


async def plan_for(planner: Planner, context: Context, desired: Desired, subject: Subject) -> Plan:
    """Render, policy and diff."""
    kind, render = context.kind, desired.render
    wanted = {intent.type for intent in render.intents} if render and not render.problems else ()
    observed = await planner.observe(subject, wanted)
    render = render or await kind.render(context, observed.children)
    plan = await planner.plan(subject, render, observed, {})
    handover = await kind.handover(context, desired, plan)
    if handover.released:
        plan = await planner.plan(subject, render, observed, handover.released)
    plan = await context.judged(handover.applied_to(plan))
    return await planner.with_corrections(subject, plan, observed)


async def _concluded(context: Context, outcome: Outcome) -> Outcome:
    failed = await context.kind.conclude(context, outcome)
    findings = replace(outcome.findings, problems=[*failed, *outcome.findings.problems])
    return replace(outcome, findings=findings) if failed else outcome


def _awaits_pods(context: Context) -> bool:
    """After a restart, a failure that pods told of must not pass for over until they are asked."""
    if context.state.conditions or context.owner.condition("Degraded").get("status") != "True":
        return False
    unasked = [check for check in context.state.pod_checks.values() if not check.repeats]
    for check in unasked:
        check.is_awaited = True
    return bool(unasked)


def _is_recorded_first(step: Step) -> bool:
    return step.op is Op.REPLACE or bool(step.intent and step.intent.may_wait)


def _may_end_refusals(done: list[Step], gated: Gated) -> bool:
    """What a refused child lacked has been made, or what was in its way has been deleted."""
    if any(step.key.group_kind in FOUNDATIONS for step in done):
        return True
    return any(s.op is Op.DELETE for s in done) and any(h.step.intent for h in gated.held)


def _within_tries(plan: Plan, tries: Counter[Key]) -> Plan:
    def checked(step: Step) -> Step:
        if tries[step.key] < _TRIES or not step.is_due:
            return step
        message = f"{step.key} changed {_TRIES} times while it was being applied"
        return replace(step, problem=Problem(Reason.APPLY_FAILED, message, subject=step.key))

    is_spent = max(tries.values(), default=0) >= _TRIES
    return replace(plan, steps=tuple(map(checked, plan.steps))) if is_spent else plan


def _result(context: Context, outcome: Outcome, wakes: list[Key]) -> Result:
    """When to come back."""
    state, plan, reads = context.state, outcome.plan, outcome.desired.reads
    # The ones may give up what this owner wants, and the others what it wants to prune.
    others = {key for s in plan.steps for key in (s.holder, *s.needed_by) if key}
    if others or plan.report.reads:
        reads = reads.union(others, plan.report.reads)
    times = [
        outcome.desired.requeue_at,
        flapping.next_change(state.flapping, context.clock.monotonic()),
        next_verdict(plan, state.claim_checks, context.clock),
        *(survey.expires for survey in state.memory.surveys.values()),
    ]
    failed = outcome.findings.failed or any(step.problem for step in plan.steps)
    return Result(min(filter(None, times), default=None), failed, reads, wakes)


def _note(context: Context, outcome: Outcome, result: Result, before: Owner) -> None:
    """Keeps in the state how it went."""
    owner, state, children = context.owner, context.state, outcome.plan.children
    state.errors_in_a_row, state.reads = 0, result.reads
    state.failures = tuple(str(p) for p in outcome.findings.problems if p.is_fault)
    # Writing the status may have brought labels that the render has not seen.
    is_current = not context.kind.has_source and owner.decorations == before.decorations
    if is_current and not result.failed and result.requeue_at is None and children is not None:
        state.settled_at = _versions(owner.resource_version, children)


def _versions(owner: str, children: Mapping[Key, Live]) -> tuple[str, ...]:
    return (owner, *sorted(live.resource_version for live in children.values()))
