"""Plans one owner, and remembers each verdict until the intent or the live object changes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from driftmend.concurrency import each
from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.identity import GroupKind, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import must_survive
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Intent, Render
from driftmend.engine import Engine
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, UnknownKindError
from driftmend.kube.installed import declared_children
from driftmend.owners.gitsync.stored import prune_guard, recorded_kinds
from driftmend.planner.adoption import Claims, Ownership, UndecidedError
from driftmend.planner.autoscalers import Autoscalers
from driftmend.planner.diff import StepPlanner
from driftmend.planner.failed_jobs import FailedJobs
from driftmend.planner.redact import redacted
from driftmend.planner.render import Renderer, too_deep
from driftmend.planner.validation import validated


@dataclass(frozen=True, slots=True)
class _Verdict:
    step: Step
    seen: str | None
    """The cached child's version at the time."""


@dataclass(slots=True)
class _Memory:
    verdicts: dict[Key, _Verdict] = field(default_factory=dict)
    doubted: frozenset[Key] = frozenset()
    """Children to read from the server the next time, whatever the cache says."""
    unsure: dict[Key, Type] = field(default_factory=dict)
    gathered: bool = False


def has_moved(owner: Owner) -> bool:
    """Some of its children may still carry the label of another shard."""
    had_a_pass = owner.condition("Synced") or owner.status.get("kinds")
    return bool(had_a_pass) and owner.status.get("shard", "") != owner.shard


class Planner:
    def __init__(
        self,
        cluster: Cluster,
        engine: Engine,
        claims: Claims,
        *,
        previewing: bool = False,
        outlook: bool = False,
    ) -> None:
        """Neither a preview nor the `outlook` on a commit that waits is followed by a write, which
        would tell whether an object exists, so both look each one up.
        """
        self.renderer = Renderer(engine, cluster.discovery)
        self.autoscalers = Autoscalers(cluster.cache)
        ownership = Ownership(cluster, engine.kinds, claims)
        self.steps = StepPlanner(cluster, engine.kinds, ownership, may_estimate=previewing)
        self._cluster = cluster
        self._engine = engine
        self._claims = claims
        self._previewing = previewing
        self._outlook = outlook
        self._declared: Mapping[GroupKind, Sequence[Type]] = {}
        self._memory: defaultdict[Key, _Memory] = defaultdict(_Memory)
        self._failed_jobs = FailedJobs()
        if not (previewing or outlook):
            cluster.cache.listeners.append(self._failed_jobs.changed)

    async def load(self) -> None:
        await self.autoscalers.load()
        self._declared = await declared_children(self._cluster, self._engine.kinds.values())

    async def plan(
        self, owner: Owner, inherited: InheritedControls, files: Render | None = None
    ) -> Plan:
        """A GitSync's intents are given as `files`; a custom resource's come from its stack."""
        intended = (
            {intent.type for intent in files.intents} if files and not files.problems else set()
        )
        unread = await self._track(self._kinds_of(owner), intended)
        memory = self._memory[owner.key]
        if has_moved(owner) and not memory.gathered and not unread:
            await self._cluster.cache.gather(owner.key, self._kinds_of(owner))
            memory.gathered = True
        for key, kind in list(memory.unsure.items()):
            try:
                await self._cluster.read(kind, key)
            except ApiError as error:
                unread[kind] = Problem(Reason.APPLY_FAILED, f"cannot read {key}: {error}")
                continue
            except UnknownKindError:
                pass  # with its kind, the object is gone too
            del memory.unsure[key]
        children = dict(await self._cluster.cache.children_of(owner.key, owner.uid))
        render = (
            files or too_deep(inherited.depth) or await self.renderer.from_stack(owner, children)
        )
        plan = Plan(owner, children=children, owner_kinds=self._engine.kinds)
        if render.problems:
            problems = (*render.problems, *unread.values())
            return replace(plan, problems=problems, children=None if unread else children)
        violations = () if self._outlook else await self._engine.check(owner.key, render.intents)
        steps = await self._plan_intents(
            owner, render.intents, children, unread, inherited.read_only
        )
        steps += await self._plan_deletes(owner, render.intents, children)
        return replace(
            plan,
            steps=tuple(self._failed_jobs.noted(owner, steps)),
            problems=tuple(unread.values()),
            unread={kind.group_kind for kind in unread},
            partial=render.partial,
            exports=render.exports,
            violations=violations,
        )

    async def children_of(self, owner: Owner) -> Mapping[Key, Live]:
        for kind in self._kinds_of(owner):
            await self._cluster.cache.track(kind)
        return await self._cluster.cache.children_of(owner.key, owner.uid)

    def applied(self, owner: Key, step: Step, answer: Live) -> None:
        """What the server made of an intent is the same as that intent, by definition.

        But the answer to an update also holds whatever was added by hand since the plan. So its
        verdict stays with the version that was planned, and the next plan compares the new one.
        """
        seen, autoscaled = answer, step.key in self.autoscalers
        if step.op is Op.UPDATE and step.live:
            seen, autoscaled = step.live, step.autoscaled
        same = Step(Op.SAME, step.key, step.intent, answer, autoscaled=autoscaled)
        self._memory[owner].verdicts[step.key] = _Verdict(same, seen.resource_version)

    def failed(self, owner: Key, step: Step, problem: Problem) -> None:
        """The step is not offered again until `retry`, or until either side changes."""
        cached = self._cluster.cache.get(step.key)
        seen = cached.resource_version if cached and step.live else None
        self._memory[owner].verdicts[step.key] = _Verdict(replace(step, problem=problem), seen)

    def doubt(self, owner: Key, children: Iterable[Key]) -> None:
        self._memory[owner].doubted |= frozenset(children)

    def unsure(self, owner: Key, step: Step) -> None:
        """A write that failed may have happened all the same, and the watch may be late."""
        self._memory[owner].unsure[step.key] = step.type

    def retry(self, owner: Key) -> None:
        """Forgets what failed, and what is pending on objects that no watch reports on."""
        verdicts = self._memory[owner].verdicts if owner in self._memory else {}
        failed = [
            key
            for key, verdict in verdicts.items()
            if verdict.step.problem or (verdict.seen is None and verdict.step.op is not Op.SAME)
        ]
        self.doubt(owner, failed)
        for key in failed:
            del verdicts[key]

    def forget(self, owner: Key) -> None:
        self._memory.pop(owner, None)
        self._failed_jobs.forget(owner)
        self.renderer.forget(owner)

    def _kinds_of(self, owner: Owner) -> Iterable[Type]:
        if owner.is_gitsync:
            return recorded_kinds(owner)
        return self._declared[owner.key.group_kind]

    async def _track(self, kinds: Iterable[Type], intended: set[Type]) -> dict[Type, Problem]:
        """A kind that cannot be listed must not look like a kind without children."""
        unread = {}
        for kind in dict.fromkeys([*sorted(intended), *kinds]):
            try:
                await self._cluster.cache.track(kind)
            except ApiError as error:
                unread[kind] = Problem(Reason.APPLY_FAILED, f"cannot list {kind}: {error}")
        return unread

    async def _plan_intents(
        self,
        owner: Owner,
        intents: Iterable[Intent],
        children: dict[Key, Live],
        unread: Mapping[Type, Problem],
        read_only: bool,
    ) -> list[Step]:
        """Also brings `children` up to what it reads on the way."""
        memory = self._memory[owner.key]
        doubted = memory.doubted
        # A blind create saves a read, but one that is bound to fail would be a write on each start.
        wary = (
            self._previewing
            or self._outlook
            or read_only
            or owner.condition("Synced").get("status") == "False"
        )
        steps: dict[Key, Step | None] = {}
        todo: list[Intent] = []
        for intent in intents:
            verdict, child = memory.verdicts.get(intent.key), children.get(intent.key)
            steps[intent.key] = None
            if intent.type in unread:
                steps[intent.key] = Step(Op.CREATE, intent.key, intent, problem=unread[intent.type])
            elif verdict and intent.key not in doubted and self._holds(verdict, intent, child):
                steps[intent.key] = verdict.step
            else:
                todo.append(intent)

        async def plan_one(intent: Intent) -> Step:
            child, last = children.get(intent.key), memory.verdicts.get(intent.key)
            step = await self.steps.plan(
                owner,
                intent,
                child,
                look=intent.key in doubted or (wary and child is None),
                autoscaled=intent.key in self.autoscalers,
                last=last.step if last else None,
            )
            if step.op is Op.UPDATE and last and last.step.intent == intent:
                step = replace(step, relapsed=last.step.op is Op.SAME or last.step.relapsed)
            return await redacted(step, self._engine, self._cluster.cache)

        for step in await validated(await each(todo, plan_one), self._engine):
            if step.live and not step.adopts:
                children[step.key] = step.live
            elif step.op is Op.CREATE and not step.problem:
                children.pop(step.key, None)
            child = children.get(step.key)
            memory.verdicts[step.key] = _Verdict(step, child.resource_version if child else None)
            steps[step.key] = step
        memory.doubted = frozenset()  # only now, since a failed read must leave the doubt
        for key in memory.verdicts.keys() - steps.keys() - children.keys():
            del memory.verdicts[key]
        return [step for step in steps.values() if step]

    def _holds(self, verdict: _Verdict, intent: Intent, child: Live | None) -> bool:
        step = verdict.step
        return (
            (step.intent is intent or step.intent == intent)
            and verdict.seen == (child.resource_version if child else None)
            and (step.live is None or step.autoscaled == (intent.key in self.autoscalers))
        )

    async def _plan_deletes(
        self, owner: Owner, intents: Iterable[Intent], children: Mapping[Key, Live]
    ) -> list[Step]:
        verdicts = self._memory[owner.key].verdicts
        steps = []
        for key in sorted(children.keys() - {intent.key for intent in intents}):
            live, verdict = children[key], verdicts.get(key)
            if verdict and verdict.step.op is Op.DELETE and verdict.seen == live.resource_version:
                steps.append(verdict.step)
            elif not live.deleting:
                steps.append(Step(Op.DELETE, key, live=live))
        if steps and owner.is_gitsync and prune_guard(owner, None).enabled | owner.deleting:
            doomed = {s.key for s in steps if s.live and not must_survive(s.live.manifest)}
            try:
                heirs = await self._claims.claimants(owner, doomed) if doomed else {}
            except UndecidedError as error:
                return [replace(s, problem=Problem(Reason.PRUNE_HELD, str(error))) for s in steps]
            return [replace(step, new_owner=heirs.get(step.key)) for step in steps]
        return steps
