"""From an owner's desired state to a plan: one step for each child.

The planner reads the cluster and sends dry runs. It never writes and never fetches from a source,
and all that it keeps about an owner is in the `Memory` that it is given.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import structlog

from driftmend.concurrency import each
from driftmend.core.diff.rejection import about, invalid
from driftmend.core.objects.identity import GroupKind, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import ADOPT
from driftmend.core.plan.dependencies import in_force
from driftmend.core.plan.hook_runs import hook_runs
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.rollout import Rollout
from driftmend.core.plan.succession import succession_of
from driftmend.core.plan.ttl_jobs import with_failures
from driftmend.core.problems import DriftmendError, Problem, Reason, internal_error
from driftmend.core.record import record
from driftmend.core.render.intent import Intent, Render
from driftmend.engine.engine import Engine
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, UnknownKindError
from driftmend.kube.reads import Reads
from driftmend.planner.adoption import Adoption
from driftmend.planner.autoscalers import Autoscalers
from driftmend.planner.consequences import Consequences
from driftmend.planner.diff import Child, Differ
from driftmend.planner.memory import KnownStep, Memory, version_of
from driftmend.planner.orphans import orphan_steps
from driftmend.planner.redact import redacted
from driftmend.planner.stack import StackMemo, StackRenderer
from driftmend.planner.subject import KnownKind, Released, Subject

log = structlog.get_logger()


@record
class Observed:
    children: dict[Key, Live]
    unread: dict[Type, Problem]
    """A kind that cannot be listed must not look like a kind without children."""


class Planner:
    def __init__(
        self,
        cluster: Cluster,
        engine: Engine,
        kinds: Mapping[GroupKind, KnownKind],
        memo_of: Callable[[Key], StackMemo | None] = lambda _: None,
        *,
        may_estimate: bool = False,
    ) -> None:
        """`memo_of` gives the last render of a child that is an owner, which spares another."""
        self.autoscalers = Autoscalers(cluster)
        self.differ = Differ(engine.kinds, Adoption(cluster, kinds), may_estimate=may_estimate)
        self.consequences = Consequences(cluster, kinds)
        self._cluster = cluster
        self._engine = engine
        self._kinds = kinds
        self._memo_of = memo_of
        self._stacks = StackRenderer(engine, cluster.discovery, Reads(cluster).get)

    async def observe(self, subject: Subject, wanted: Iterable[Type] = ()) -> Observed:
        """The owner's live children, among its kinds of child and the `wanted` ones."""
        owner, memory, cache = subject.owner, subject.memory, self._cluster.cache
        kinds, unread = dict.fromkeys([*sorted(wanted), *subject.child_kinds]), {}

        async def track(kind: Type) -> None:
            try:
                await cache.track(kind)
            except ApiError as error:
                unread[kind] = Problem(Reason.APPLY_FAILED, f"cannot list {kind}: {error}")

        await each([kind for kind in kinds if not cache.is_current(kind.group_kind)], track)
        unread = {kind: unread[kind] for kind in kinds if kind in unread}
        if _has_changed_shard(owner) and not memory.has_gathered and not unread:
            await cache.gather(owner.key, subject.child_kinds)
            memory.has_gathered = True
        unread |= await self._settle_unknown_writes(memory)
        return Observed(dict(await cache.children_of(owner.key, owner.uid)), unread)

    async def plan(
        self, subject: Subject, render: Render, observed: Observed, released: Released
    ) -> Plan:
        owner, memory, unread = subject.owner, subject.memory, observed.unread
        engine, problems = self._engine, (*render.problems, *render.refusals, *unread.values())
        if render.problems:
            children = None if unread else observed.children
            return Plan(
                owner, (), problems, children, owner_kinds=engine.kinds, report=render.report
            )
        violations = await engine.check(render.intents, memory.code) if subject.checked else ()
        if render.change:
            steps, rollout = await self._in_stages(subject, render, observed, released)
        else:
            steps = await self._diff(subject, render.intents, observed, released)
            steps += _deletes(memory, steps, observed.children)
            rollout = Rollout(is_deletion=render.is_deletion)
        if refused := {each.subject[2:] for each in render.refusals if each.subject}:
            steps = [s for s in steps if not (s.is_prune and s.key[2:] in refused)]
        for key in memory.failed_jobs.keys() - {step.key for step in steps}:
            del memory.failed_jobs[key]
        if not unread:
            steps += await orphan_steps(subject, steps)
            memory.succession = succession_of(owner, memory.succession, steps, engine.kinds)
        return Plan(
            owner,
            succession=memory.succession,
            orphaning=memory.orphaning,
            steps=with_failures(owner, steps, memory.failed_jobs),
            problems=problems,
            children=observed.children,
            owner_kinds=engine.kinds,
            unread={kind.group_kind for kind in unread},
            partial=render.partial,
            exports=render.exports,
            report=render.report,
            violations=violations,
            rollout=rollout,
        )

    async def with_corrections(self, subject: Subject, plan: Plan, observed: Observed) -> Plan:
        """Where a child has drifted while its change waits, the correction is its step for now."""
        memory, steps = subject.memory, {}
        known, memory.corrections = memory.corrections, {}
        for same in (step for step in plan.steps if step.op is Op.SAME):
            memory.note_in_force(same.key, same.intent)
        for intent in in_force(plan, memory.in_force):
            key, child = intent.key, observed.children.get(intent.key)
            last = known.get(key)
            if last is None or not last.holds(intent, child, key in self.autoscalers):
                step = await self._step(subject, intent, observed, None)
                last = KnownStep(replace(step, is_correction=True), version_of(child))
            memory.corrections[key] = last
            if last.step.op is not Op.SAME:
                steps[key] = last.step
        return (
            replace(plan, steps=tuple(steps.get(s.key, s) for s in plan.steps)) if steps else plan
        )

    async def _in_stages(
        self, subject: Subject, render: Render, observed: Observed, released: Released
    ) -> tuple[list[Step], Rollout]:
        """The steps of a desired state with waves or hooks."""
        rollout = Rollout.stored(subject.owner.status).of_change(render.change)
        hooks = hook_runs(rollout, render, observed.children, subject.hooks)
        intents = [*(intent for intent in render.intents if not intent.hook), *hooks.to_apply]
        # No hook may start before it is known that the later stages are not somebody else's.
        subject = replace(subject, read_first=subject.read_first or bool(rollout.unapplied))
        steps = [*await self._diff(subject, intents, observed, released), *hooks.settled]
        differing = [s.key for s in steps if s.op is not Op.SAME and s.intent and not s.intent.hook]
        deletes = _deletes(subject.memory, steps, observed.children)
        steps += (replace(step, is_cleanup=step.key in hooks.to_delete) for step in deletes)
        return steps, hooks.rollout.reaching(differing)

    async def _settle_unknown_writes(self, memory: Memory) -> dict[Type, Problem]:
        unread = {}
        for key, kind in list(memory.unknown_writes.items()):
            try:
                await self._cluster.read(kind, key)
            except ApiError as error:
                message = f"cannot read {key}: {error}"
                unread[kind] = Problem(Reason.APPLY_FAILED, message, subject=key)
                continue
            except UnknownKindError:
                pass  # with its kind, the object is gone too
            del memory.unknown_writes[key]
        return unread

    async def _diff(
        self, subject: Subject, intents: Sequence[Intent], observed: Observed, released: Released
    ) -> list[Step]:
        """A step for each desired object. It also adds to `observed` what it reads on the way."""
        memory, children = subject.memory, observed.children
        memory.invalidated.update(released)
        if (may_adopt := subject.owner.annotation(ADOPT) == "true") != memory.may_adopt:
            memory.may_adopt = may_adopt
            memory.retry()
        steps = {intent.key: self._known_step(memory, intent, observed) for intent in intents}
        stale = [intent for intent in intents if steps[intent.key] is None]
        fresh = await each(stale, lambda i: self._step(subject, i, observed, released.get(i.key)))
        for step in await self._validated(fresh):
            if step.live and not step.adopts:
                children[step.key] = step.live
            elif step.op is Op.CREATE and not step.problem:
                children.pop(step.key, None)
            memory.steps[step.key] = KnownStep(step, version_of(children.get(step.key)))
            steps[step.key] = step
        memory.invalidated.clear()  # only now, so that it outlasts a read that fails
        for key in memory.steps.keys() - steps.keys() - children.keys():
            if memory.steps[key].step.left_by is None:  # else it has failed, and waits for a retry
                del memory.steps[key]
        return list(filter(None, steps.values()))

    def _known_step(self, memory: Memory, intent: Intent, observed: Observed) -> Step | None:
        """The step, if it is known without comparing."""
        key = intent.key
        if observed.unread and intent.type in observed.unread:
            return Step(Op.CREATE, key, intent, problem=observed.unread[intent.type])
        last = None if key in memory.invalidated else memory.steps.get(key)
        if last and last.holds(intent, observed.children.get(key), key in self.autoscalers):
            return last.step
        return None

    async def _step(
        self, subject: Subject, intent: Intent, observed: Observed, released_by: Key | None
    ) -> Step:
        key, memory = intent.key, subject.memory
        cached = observed.children.get(key)
        last = memory.steps[key].step if key in memory.steps else None
        is_in_doubt = subject.read_first or intent.if_present is not None
        read_first = key in memory.invalidated or (is_in_doubt and cached is None)
        child = Child(intent, cached, last, key in self.autoscalers, read_first, released_by)
        try:
            step = await self.differ.step(subject, child)
            if self.differ.rescales(step) and await self.autoscalers.confirm(key):
                step = await self.differ.step(subject, replace(child, autoscaled=True))
            if step.op is Op.UPDATE and last and last.intent == intent:
                step = replace(step, relapsed=last.op is Op.SAME or last.relapsed)
            cache, memo = self._cluster.cache, self._memo_of(key)
            return await redacted(step, self._engine, cache, memo, self._stacks)
        except DriftmendError:
            raise
        except Exception as error:  # a bug that one child brings out must not stop its siblings
            log.exception("step crashed", owner=subject.owner.key.ref, child=key.ref)
            return child.failed(cached, about(intent, Reason.APPLY_FAILED, internal_error(error)))

    async def _validated(self, steps: list[Step]) -> list[Step]:
        """A kind of owner knows more than its CRD does, and a preview may have no server to ask."""
        by_kind: dict[GroupKind, list[Intent]] = {}
        for step in steps:
            is_changed_owner = step.op is not Op.SAME and step.key.group_kind in self._kinds
            if is_changed_owner and step.intent and not step.intent.unknown:
                by_kind.setdefault(step.key.group_kind, []).append(step.intent)
        problems: dict[Key, Problem] = {}
        for kind, intents in by_kind.items():
            found = await self._kinds[kind].validate([intent.manifest for intent in intents])
            problems |= {
                i.key: invalid(i, its) for i, its in zip(intents, found, strict=True) if its
            }
        return [
            replace(step, problem=problems[step.key], invalid=True)
            if step.key in problems
            else step
            for step in steps
        ]


def _deletes(memory: Memory, wanted: Sequence[Step], children: Mapping[Key, Live]) -> list[Step]:
    steps = []
    # A server may serve one object in two API groups, and so under two keys.
    uids = {step.live.uid for step in wanted if step.live and step.live.uid}
    for key in sorted(children.keys() - {step.key for step in wanted}):
        live, last = children[key], memory.steps.get(key)
        if live.uid in uids:
            continue
        if last and last.step.op is Op.DELETE and last.version == live.resource_version:
            steps.append(last.step)  # it has failed, and waits for a retry
        elif not live.deleting:
            steps.append(Step(Op.DELETE, key, live=live))
    return steps


def _has_changed_shard(owner: Owner) -> bool:
    """Then some of its children may still carry the label of the other shard."""
    was_reconciled = bool(owner.status.keys() - {"observedGeneration"})
    return was_reconciled and owner.status.get("shard", "") != owner.shard
