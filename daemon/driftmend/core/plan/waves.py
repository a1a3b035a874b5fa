"""The gate's rule for waves and hooks: each stage of a change waits for those before it.

Only what the change has yet to reach waits. A step on any other child corrects drift, at once.
"""

from collections.abc import Container
from functools import cached_property

from driftmend.core.objects.annotations import SUSPEND
from driftmend.core.objects.identity import Key
from driftmend.core.plan.hook_runs import is_under_way
from driftmend.core.plan.order import FOUNDATIONS
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.rollout import Rollout
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.hooks import Phase, Stage
from driftmend.core.wording import kubectl_name


class Waves:
    def __init__(self, plan: Plan, owners: Container[Key], leaving: list[Key]) -> None:
        """`owners` are this one and those above it. `leaving` are the children to be pruned."""
        self._plan = plan
        self._rollout = plan.rollout or Rollout()
        self._owners = owners
        self._leaving = leaving

    @property
    def stage(self) -> Stage | None:
        """Where the change stands."""
        return self._first[0] if self._first else None

    def wait(self, step: Step) -> Problem | None:
        intent = step.intent
        if intent is None or not self._rollout.change:
            return None
        if not (step.phases or self._rollout.has_yet_to_reach(step.key)):
            return None
        # A hook or an earlier wave may need it, and nothing that runs is changed by it.
        if step.op is Op.CREATE and step.key.group_kind in FOUNDATIONS and intent.stage is None:
            return None
        stage = intent.stage or Stage()
        if self._first and self._first[0] < stage:
            _, key, what = self._first
            return self._failure or _waits(f"{stage} waits for {what}", key)
        return self._not_worth_starting if step.phases else None

    @cached_property
    def prune_wait(self) -> Problem | None:
        hook = next((h for h in self._rollout.awaited if h.phase is not Phase.POST_DELETE), None)
        return hook and _waits(f"pruning waits for the {hook.phase} hook {hook.key}", hook.key)

    @cached_property
    def _failure(self) -> Problem | None:
        return next((problem for problem in self._rollout.problems if problem.is_fault), None)

    @cached_property
    def _first(self) -> tuple[Stage, Key, str] | None:
        """The earliest thing that is not done."""
        rollout = self._rollout
        if not (rollout.awaited or rollout.unapplied):
            return None
        found = [(h.stage, h.key, f"the {h.phase} hook {h.key}") for h in rollout.awaited[:1]]
        if rollout.is_deletion:
            found += ((Stage(), key, f"{key} to be gone") for key in self._leaving)
        for step in self._plan.steps:
            if step.intent and not step.intent.hook and not self._is_ready(step):
                found.append((step.intent.stage or Stage(), step.key, f"{step.key} to be healthy"))
        return min(found, default=None)

    def _is_ready(self, step: Step) -> bool:
        if step.key in self._owners:  # it waits for this one in turn
            return True
        if step.live and SUSPEND in step.live.controls:
            return self._plan.health_of(step.live).ready
        return self._plan.is_ready(step)

    @cached_property
    def _not_worth_starting(self) -> Problem | None:
        """No migration begins if the rest cannot follow, or beside that of an earlier change."""
        plan = self._plan
        certain = [violation.problem for violation in plan.violations if violation.mandatory]
        certain += (s.problem for s in plan.steps if s.problem and is_certain(s))
        if certain:
            return certain[0]
        started = {hook.key for hook in self._rollout.awaited if hook.has_started}
        for step in plan.steps:
            is_hook = step.intent is None or step.intent.hook
            if is_hook and step.live and step.key not in started and is_under_way(step.live):
                remedy = f"to stop it, run `kubectl delete {kubectl_name(step.key)}`"
                return _waits(
                    f"{step.key} of an earlier change is still running; {remedy}", step.key
                )
        return None


def is_certain(step: Step) -> bool:
    """No earlier stage could remove its problem, as an operator does a missing kind."""
    return step.invalid or bool(step.problem and step.problem.reason is Reason.OWNED_BY_OTHER)


def _waits(message: str, awaited: Key) -> Problem:
    return Problem(Reason.DEPENDENCY_NOT_READY, message, related=awaited)
