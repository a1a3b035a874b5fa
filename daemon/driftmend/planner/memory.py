"""What the planner keeps about one owner between plans.

A step is reused while neither its desired state nor its live object has changed. That is why a
quiet cluster costs no request, and why a write that failed is not repeated before a retry.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from driftmend.core.objects.health import Failure
from driftmend.core.objects.identity import Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.plan.plan import Op, Step
from driftmend.core.plan.reach import Reach
from driftmend.core.plan.succession import Succession
from driftmend.core.plan.ttl_jobs import job_hash, result_of
from driftmend.core.problems import Problem
from driftmend.core.record import record
from driftmend.core.render.hooks import Stage
from driftmend.core.render.intent import Intent, Render
from driftmend.planner.stack import StackMemo


@record
class StepResult:
    """How it went when a step was applied."""

    step: Step
    applied: bool = False
    live: Live | None = None
    """The server's answer if it was applied, or the cached child if it was refused."""
    problem: Problem | None = None
    outdated: bool = False
    """The object was not what the plan took it for."""
    write_unknown: bool = False
    """No clear answer came, so the write may have happened, and the watch may be late."""


class KnownStep(NamedTuple):
    step: Step
    version: str | None
    """The child's resourceVersion at the time, or None if there was no child."""

    def holds(self, intent: Intent, child: Live | None, autoscaled: bool) -> bool:
        return (
            (self.step.intent is intent or self.step.intent == intent)
            and self.version == version_of(child)
            and (self.step.live is None or self.step.autoscaled == autoscaled)
        )


class Surveyed(NamedTuple):
    reach: Reach
    versions: tuple[str | None, ...]
    """Of the children that it is about."""
    repeats: int
    expires: float | None


@dataclass(slots=True)
class Memory:
    steps: dict[Key, KnownStep] = field(default_factory=dict)
    in_force: dict[Key, Intent] = field(default_factory=dict)
    """The last desired state that each child has had, of those whose next one may have to wait."""
    corrections: dict[Key, KnownStep] = field(default_factory=dict)
    """The steps to the desired state in force, for the children whose newer one waits."""
    invalidated: set[Key] = field(default_factory=set)
    """Children to read from the server the next time, whatever the cache says."""
    unknown_writes: dict[Key, Type] = field(default_factory=dict)
    failed_jobs: dict[Key, Failure] = field(default_factory=dict)
    """A short TTL can remove a Job that has failed before any plan has seen it."""
    may_adopt: bool = False
    has_gathered: bool = False
    """The children that it left in its former shard have been looked for."""
    surveys: dict[Key, Surveyed] = field(default_factory=dict)
    succession: Succession = field(default_factory=Succession)
    orphaning: frozenset[Key] = frozenset()
    stage: Stage | None = None
    """Where the change stood at the last plan."""
    code: StackMemo = field(default_factory=StackMemo)

    def record(self, result: StepResult) -> None:
        step = result.step
        steps = self.corrections if step.is_correction else self.steps
        if result.write_unknown:
            self.unknown_writes[step.key] = step.type
        if (result.applied or result.write_unknown) and not step.is_correction:
            self.note_in_force(step.key, step.intent if result.applied else None)
        if result.outdated:
            self.invalidated.add(step.key)
            self.corrections.pop(step.key, None)
        elif result.problem:
            failed = replace(step, problem=result.problem)
            steps[step.key] = KnownStep(failed, version_of(result.live))
        elif result.applied and step.intent:
            # What the server made of a desired object equals it. But the answer to an update
            # also holds what was added by hand since the plan, so that one is compared again.
            same = Step(Op.SAME, step.key, step.intent, result.live, autoscaled=step.autoscaled)
            trusted = step.live if step.op is Op.UPDATE else result.live
            steps[step.key] = KnownStep(same, version_of(trusted))

    def assume(self, render: Render, children: Mapping[Key, Live]) -> None:
        """Takes note that these children were up to date. The next plan compares them anew."""
        for intent in render.intents:
            if live := children.get(intent.key):
                same = Step(Op.SAME, intent.key, intent, live, estimated=True)
                self.steps[intent.key] = KnownStep(same, "")
                self.note_in_force(intent.key, intent)

    def note_in_force(self, key: Key, intent: Intent | None) -> None:
        if intent and intent.may_wait:
            self.in_force[key] = intent
        else:
            self.in_force.pop(key, None)

    def note_ending(self, job: Live) -> None:
        """For a stack, which may read the status of a Job that its TTL is about to remove."""
        last = self.steps.get(job.key)
        if last is None or last.step.intent is None or self.code.rendered is None:
            return
        step, name, result = last.step, job_hash(last.step.intent), result_of(job.manifest)
        # The watch may be ahead of the answer to the create.
        is_new = step.op is Op.CREATE and step.is_due
        if name and result and (is_new or (step.op is Op.SAME and step.live)):
            self.code.ended_jobs[name] = result

    def reach(self, stage: Stage | None) -> bool:
        """Notes where the change stands. True if it has moved on, and failures are tried again."""
        has_moved, self.stage = self.stage is not None and stage != self.stage, stage
        if has_moved and any(each.step.problem for each in self.steps.values()):
            self.retry()
            return True
        return False

    def retry(self) -> None:
        """Drops what has failed, and what is pending on objects that no watch reports on."""
        stale = {
            key
            for key, (step, version) in self.steps.items()
            if step.problem or (version is None and (step.op is not Op.SAME or step.skipped))
        }
        self.invalidated |= stale
        self.corrections = {k: c for k, c in self.corrections.items() if not c.step.problem}
        self.surveys = {key: last for key, last in self.surveys.items() if last.expires}
        for key in stale:
            del self.steps[key]


def version_of(live: Live | None) -> str | None:
    return live.resource_version if live else None
