"""From each owner's two desired states to a plan, which the daemon's own gate then judges."""

from collections.abc import Iterator
from dataclasses import replace

from driftmend.concurrency import each
from driftmend.core.diff.rejection import about
from driftmend.core.objects.annotations import InheritedControls, inherited_controls
from driftmend.core.objects.identity import BUILT_IN_OWNERS, CHART, GITSYNC, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.protection import must_survive
from driftmend.core.plan.gate import Rules, gate
from driftmend.core.plan.guard import PruneGuard
from driftmend.core.plan.hook_runs import Terms, hook_runs
from driftmend.core.plan.offline import AllHealthy, step_between
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.preview import Branch
from driftmend.core.plan.rollout import Rollout
from driftmend.core.plan.succession import Succession, succession_of
from driftmend.core.plan.ttl_jobs import has_ttl
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.hooks import ON_DELETION
from driftmend.core.render.intent import Intent, Render
from driftmend.core.render.staging import for_deletion
from driftmend.core.render.volatile import generated_paths
from driftmend.engine.engine import Engine
from driftmend.owners.chart.spec import spec_of as chart_spec
from driftmend.owners.chart.twins import are_twins
from driftmend.owners.gitsync.handover import may_inherit
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.shared.approval import prune_guard
from driftmend.owners.shared.dependencies import Peers, cycle
from driftmend.planner.redact import redacted
from driftmend.preview.diff.remarks import Remarks
from driftmend.preview.diff.side import ROOT, Side
from driftmend.preview.levels import Level

_NOTHING = Level(Render())


class Branches:
    def __init__(self, base: Side, head: Side, engine: Engine, remarks: Remarks) -> None:
        self._base = base
        self._head = head
        self._engine = engine
        self._known = head.in_files
        self._remarks = remarks
        self._seen: set[Key] = set()

    async def roots(self) -> list[Branch]:
        """The given path first. A GitSync that no other holds, but for itself, stands beside it."""
        roots = [await self._branch(ROOT, InheritedControls())]
        for key in (*self._head.owners, *self._base.owners):
            if key.group_kind == GITSYNC.group_kind and self._is_on_top(key):
                roots.append(await self._branch(key, InheritedControls()))
        return list(filter(None, roots))

    def _is_on_top(self, key: Key) -> bool:
        holders = {*self._head.holders.get(key, ()), *self._base.holders.get(key, ())}
        return key not in self._seen and holders <= {key}

    async def _branch(self, key: Key, above: InheritedControls) -> Branch | None:
        """None if there is nothing to show below this owner."""
        self._seen.add(key)
        is_deleted = key != ROOT and key not in self._head.owners
        old, new = (side.expanded.get(key) for side in (self._base, self._head))
        if old and old.is_invalid:  # so it was never applied
            old = None
        if (level := old if is_deleted else new) is None:
            return None
        if level.is_invalid:
            self._remarks.note_invalid(key, level)
            return None
        owner = (self._base if is_deleted else self._head).owner(key)
        if is_deleted and self._leaves_its_children(owner):
            return None
        old, new = self._remarks.comparable(key, old or _NOTHING, new or _NOTHING)
        if is_deleted:
            new = replace(new, render=_teardown(old.render))
        plan = await self._plan(key, owner, old, new)
        inherited = above.below(owner.key, inherited_controls(owner.manifest))
        guard = self._guard(owner, old.render, is_deleted)
        gated = gate(plan, Rules(guard, inherited, owner.key.group_kind != GITSYNC.group_kind))
        plan = self._remarks.without_old_faults(key, plan, old)
        self._remarks.note(key, plan, old, new)

        held = {entry.step.key: entry.why for entry in gated.held}
        kept = {step.key for step in gated.kept}
        keys = [s.key for s in plan.steps if s.key not in kept and not s.problem]
        keys = [k for k in keys if k not in self._seen and self._is_expanded(k)]
        found = await each(keys, lambda child: self._branch(child, inherited))
        below = {
            child: branch.held_by(held[child]) if child in held else branch
            for child, branch in zip(keys, found, strict=True)
            if branch
        }
        title = f"The path {spec_of(owner).path or '.'}" if key == ROOT else str(key)
        return Branch(plan, gated, below, self._generated(key, plan), title)

    def _is_expanded(self, key: Key) -> bool:
        return key in self._head.expanded or key in self._base.expanded

    async def _plan(self, key: Key, owner: Owner, old: Level, new: Level) -> Plan:
        render, kinds = new.render, self._engine.kinds
        problems = (*render.problems, *render.refusals, *self._cycle(key, owner))
        if render.problems:
            return Plan(owner, (), problems, owner_kinds=kinds)
        before = {intent.key: intent for intent in old.render.intents if _lingers(intent)}
        steps, rollout = self._wanted(key, before, old.render, render)
        gone = before.keys() - {step.key for step in steps}
        refused = {each.subject[2:] for each in render.refusals if each.subject}
        if new.left_out <= old.left_out:  # else they may be in what is missing
            steps += (self._delete(key, before[it]) for it in sorted(gone) if it[2:] not in refused)
        steps = [await self._checked(step) if step.op is not Op.SAME else step for step in steps]
        has_changes = any(step.op is not Op.SAME for step in steps)
        return Plan(
            owner,
            tuple(steps),
            problems,
            {step.key: step.live for step in steps if step.live},
            violations=await self._engine.check(render.intents) if has_changes else (),
            owner_kinds=kinds,
            judge=AllHealthy(),
            succession=succession_of(owner, Succession(), steps, kinds),
            rollout=rollout,
        )

    def _wanted(
        self, key: Key, before: dict[Key, Intent], old: Render, new: Render
    ) -> tuple[list[Step], Rollout]:
        intents, settled, rollout = new.intents, [], Rollout(is_deletion=new.is_deletion)
        if new.change:
            runs = Terms(run=new.change != old.change and not self._is_twin(key, new))
            hooks = hook_runs(Rollout().of_change(new.change), new, {}, runs)
            intents = (*(intent for intent in intents if not intent.hook), *hooks.to_apply)
            settled, rollout = hooks.settled, hooks.rollout
        steps = [self._step(key, before.get(intent.key), intent) for intent in intents]
        differing = [s.key for s in steps if s.op is not Op.SAME and not s.phases]
        return [*steps, *settled], rollout.reaching(differing)

    def _is_twin(self, key: Key, new: Render) -> bool:
        """It is a renamed Chart that goes on from the same render."""
        is_new_chart = key.group_kind == CHART.group_kind and key not in self._base.owners
        twin = self._base.twin_of(self._head.owner(key)) if is_new_chart else None
        return bool(twin and self._base.expanded.get(twin, _NOTHING).render.change == new.change)

    def _step(self, owner: Key, old: Intent | None, new: Intent) -> Step:
        formers = self._base.holders.get(new.key, {})
        if old or owner in formers:
            return step_between(old, new, self._known)
        rivals = [key for key in self._head.holders[new.key] if key != owner]
        keeper = next((key for key in rivals if key in formers), None)
        if (holder := keeper or next((key for key in rivals if key < owner), None)) is not None:
            if new.if_present:
                return Step(Op.SAME, new.key, new, skipped=True)
            if keeper or not formers:
                whose = "the given path" if holder == ROOT else holder
                problem = about(new, Reason.OWNED_BY_OTHER, f"it belongs to {whose}")
                return Step(Op.CREATE, new.key, new, problem=problem)
        for former, intent in formers.items():
            if _lingers(intent) and self._hands_over(former, owner, intent):
                step = step_between(intent, new, self._known, moves=True)
                return replace(step, holder=self._base.owner(former).key)
        return step_between(None, new, self._known)

    def _delete(self, owner: Key, old: Intent) -> Step:
        heirs = self._head.holders.get(old.key, ())
        heir = next((key for key in heirs if self._hands_over(owner, key, old)), None)
        new_owner = self._head.owner(heir).key if heir is not None else None
        return Step(Op.DELETE, old.key, live=Live(old.manifest), new_owner=new_owner)

    def _hands_over(self, former: Key, heir: Key, child: Intent) -> bool:
        """Otherwise the child is deleted, and made again by its new owner."""
        old, new = self._base.owner(former), self._head.owner(heir)
        if new.key.group_kind not in BUILT_IN_OWNERS or old.key.group_kind not in BUILT_IN_OWNERS:
            return False
        if old.key.group_kind == GITSYNC.group_kind and may_inherit(new.key, old.key):
            return True
        if old.key.group_kind == new.key.group_kind == CHART.group_kind and are_twins(old, new):
            return True
        is_deleted = former != ROOT and former not in self._head.owners
        return is_deleted and (self._leaves_its_children(old) or must_survive(child.manifest))

    def _leaves_its_children(self, deleted: Owner) -> bool:
        if deleted.key.group_kind == CHART.group_kind:
            policy = chart_spec(deleted).deletion_policy
            return policy != "Delete" or self._head.twin_of(deleted) is not None
        is_gitsync = deleted.key.group_kind == GITSYNC.group_kind
        return is_gitsync and spec_of(deleted).deletion_policy != "Delete"

    async def _checked(self, step: Step) -> Step:
        level = self._head.expanded.get(step.key)
        if step.intent and level and level.is_invalid:
            (problem,) = (*level.render.problems, *level.render.refusals)
            step = replace(step, problem=problem, invalid=True)
        elif step.intent and not (level or step.problem or step.intent.unknown):
            step = replace(step, problem=self._known.schemas.problem_of(step.intent))
        return await redacted(step, self._engine, self._base)

    def _guard(self, owner: Owner, old: Render, is_deleted: bool) -> PruneGuard:
        if owner.key.group_kind not in BUILT_IN_OWNERS:
            return PruneGuard()
        guard = replace(prune_guard(owner, None), baseline=len(old.intents))
        return guard.for_teardown() if is_deleted else guard

    def _cycle(self, key: Key, owner: Owner) -> Iterator[Problem]:
        is_sourced = key in self._head.owners and key.group_kind in BUILT_IN_OWNERS
        if is_sourced and (found := cycle(owner, Peers(self._head.valid_owner))):
            yield replace(found, message=f"{key}: {found.message}")

    def _generated(self, key: Key, plan: Plan) -> dict[Key, list[str]]:
        if self._head.templated.get(key) in (None, self._base.templated.get(key)):
            return {}
        wanted = (step.intent for step in plan.steps if step.intent and not step.skipped)
        found = {it.key: paths for it in wanted if (paths := generated_paths(it.manifest))}
        if found and key in self._base.owners:
            self._remarks.note_generated(key)
        return found


def _lingers(intent: Intent) -> bool:
    """Whether the cluster still has it, once its owner is Ready."""
    hook = intent.hook
    if hook is None:
        return True
    has_run = hook.only_on_install or not ON_DELETION.issuperset(hook.phases)
    return has_run and not hook.delete_on_success and not has_ttl(intent.manifest)


def _teardown(old: Render) -> Render:
    hooks = for_deletion(old)
    return hooks if hooks.intents else Render(is_deletion=True)
