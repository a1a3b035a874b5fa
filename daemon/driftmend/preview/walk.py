"""Follows the daemon's own plan down through every level of children. It writes nothing."""

from contextlib import suppress
from dataclasses import replace

from driftmend.concurrency import each
from driftmend.controller.clock import Clock
from driftmend.core.objects.annotations import InheritedControls, inherited_controls
from driftmend.core.objects.identity import GITSYNC, GroupKind, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.protection import CLAIM, must_survive
from driftmend.core.plan.adopting import adoption_warnings
from driftmend.core.plan.claims import EmptyClaim, empty_claims
from driftmend.core.plan.gate import Gated, gate
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.preview import Branch, Comparison, Preview
from driftmend.core.problems import Problem
from driftmend.core.render.intent import Render
from driftmend.core.status.stored import stored_advisories
from driftmend.core.wording import listing
from driftmend.engine.engine import Engine
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, tolerating
from driftmend.kube.reads import Reads
from driftmend.kube.transport import Request
from driftmend.owners.stack import StackKind
from driftmend.planner.planner import Planner
from driftmend.planner.render import Renderer
from driftmend.preview.chart import PreviewedChart
from driftmend.preview.dependencies import Dependencies
from driftmend.preview.dry_run import DryRun
from driftmend.preview.gitsync import NotReachedError, PreviewedGitSync, daemon_of
from driftmend.reconcile.controls import inherited_by
from driftmend.reconcile.kind import Context, Desired, OnDelete, OwnerKind
from driftmend.reconcile.reconciler import desired_of, plan_for, teardown_of
from driftmend.reconcile.state import OwnerState
from driftmend.reconcile.verdict import standing
from driftmend.source.git.repository import GitCache

_CLAIM = Type("v1", CLAIM.kind)
_Planned = tuple[Context, Desired, Plan]


class Walk:
    def __init__(
        self, cluster: Cluster, engine: Engine, git: GitCache, *, renders_all: bool = False
    ) -> None:
        """Without `renders_all`, the steps of an owner whose verdict stands have no `intent`."""
        self._renders_all = renders_all
        self.warnings: list[str] = []
        self.warn = self.warnings.append
        renderer = Renderer(engine, cluster.discovery)
        self.gitsyncs = PreviewedGitSync(cluster, renderer, git, self.warn)
        self._charts = PreviewedChart(
            cluster, git, renderer, self.gitsyncs, self.warn, self._take_identity
        )
        stacks = (StackKind(stack, engine, self._look_up) for stack in engine.kinds.values())
        self._kinds: dict[GroupKind, OwnerKind] = {
            kind.type.group_kind: kind for kind in (self.gitsyncs, self._charts, *stacks)
        }
        self._cluster = cluster
        self._engine = engine
        self._planner = Planner(cluster, engine, self._kinds, may_estimate=True)
        self._seen: set[Key] = set()
        self._reads = Reads(cluster)
        self._planned: dict[Key, Step] = {}
        self._unlisted: set[str] = set()
        self._planner.consequences.on_forbidden = self._unlisted.add

    async def load(self) -> None:
        """Reads the owners in the cluster."""
        await self._planner.autoscalers.load()
        uninstalled = set()
        for name, kind in self._kinds.items():
            if await self._cluster.discovery.any_version(kind.type) is None:
                uninstalled.add(name)
            await kind.load(self._cluster)
            # A role from before there was such a kind serves as long as the change has none.
            with tolerating(*([403] if kind.is_optional else [])):
                await self._cluster.cache.track(kind.type, whole=True)
        self._uninstalled = uninstalled
        self._dry_run = DryRun(self._planner.differ, uninstalled)

    async def root(self, owner: Owner) -> Branch:
        """An owner that does not exist yet has no uid."""
        inherited = inherited_by(owner, self._cluster.cache, self._kinds)
        return await self._branch(owner, inherited)

    async def preview(self, roots: list[Branch], syncs: list[Owner]) -> Preview:
        """`syncs` tell which daemon would do the work."""
        found = Preview(tuple(roots)).with_handovers()
        self.warnings += [str(each) for each in empty_claims(found) if not await self._has(each)]
        self._warn_of_limits(roots, syncs)
        is_local = self._planner.differ.had_to_estimate
        comparison = Comparison.LOCAL if is_local else Comparison.SERVER
        found = replace(found, comparison=comparison, warnings=tuple(dict.fromkeys(self.warnings)))
        dependencies = Dependencies(self.gitsyncs.outlook.owners, self._aside, self._corrections)
        return (await dependencies.applied_to(found)).without_secrets()

    def _warn_of_limits(self, roots: list[Branch], syncs: list[Owner]) -> None:
        used = {key.group_kind for key in self._seen}
        needed = (k for k in self._uninstalled if k in used or not self._kinds[k].is_optional)
        if names := sorted(kind.kind for kind in needed):
            self.warn(f"the cluster has no CRD for {listing(names)}; run `driftmend install` first")
        ours = self._engine.fingerprints
        for theirs in filter(None, map(daemon_of, syncs)):
            if differing := [name for name in ours if theirs.get(name) != ours[name]]:
                self.warn(
                    f"this command and the daemon differ in their {listing(differing)}, "
                    "so the daemon may do something else than is shown here"
                )
        if unchecked := sorted(map(str, self._dry_run.unchecked)):
            self.warn(f"the server cannot check {listing(unchecked)} before the rest is applied")
        plans = [branch.plan for root in roots for branch in root.walk()]
        steps = [step for plan in plans for step in plan.steps]
        self.warnings += (
            said for p in plans for _, said in adoption_warnings(p.owner.key, p.steps)
        )
        self.warnings += filter(None, (self._planner.autoscalers.warning, *(s.note for s in steps)))
        if names := sorted(map(str, self._dry_run.undeletable)):
            self.warn(f"this user may not delete {listing(names)}, so that was not tried")
        if kinds := sorted(self._unlisted):
            self.warn(
                f"this user may not list the kinds {listing(kinds)}, so a delete may remove "
                "more than is shown, or be held"
            )
        if self._planner.differ.had_to_estimate:
            self.warn(
                "dry runs are not allowed for this user, so objects were compared locally, "
                "without the server's defaults, validation and webhooks"
            )

    async def _has(self, empty: EmptyClaim) -> bool:
        """Whether the PVC is there after all."""
        with tolerating(403):
            return empty.is_templated and bool(await self._cluster.read(_CLAIM, empty.claim))
        return False

    async def _aside(self, owner: Owner) -> Branch | None:
        with suppress(NotReachedError):
            return await self.root(owner) if owner.key.group_kind == GITSYNC.group_kind else None
        return None

    async def _branch(self, owner: Owner, inherited: InheritedControls) -> Branch:
        self._seen.add(owner.key)
        if unchanged := await self._unchanged(owner, inherited):
            return await self._with_those_below(unchanged, inherited)
        context, desired, plan = await self._with_own_edit(
            *await self._planned_for(owner, inherited)
        )
        refusals = desired.render.refusals if desired.render else ()
        self.warnings += (str(each) for each in refusals if each.is_wait)
        plan = await self._dry_run.verified(plan, context.target)
        self._charts.note(plan)
        plan, gated = await self._gated(context, desired, plan)
        branch = Branch(plan, gated)
        if desired.waiting:
            branch = branch.held_by(desired.waiting.why, await self._corrections(branch))
        self._planned |= {step.key: step for step in gated.allowed}
        return await self._with_those_below(branch, inherited)

    async def _unchanged(self, owner: Owner, inherited: InheritedControls) -> Branch | None:
        """By its stored verdict. A status does not say which line an advisory is about."""
        if self._renders_all or stored_advisories(owner):
            return None
        if (basis := await standing(self._planner, self._context(owner, inherited))) is None:
            return None
        steps = tuple(Step(Op.SAME, key, live=live) for key, live in basis.children.items())
        plan = Plan(owner, steps, children=basis.children, owner_kinds=self._engine.kinds)
        return Branch(plan, Gated((), (), ()))

    async def _planned_for(self, owner: Owner, inherited: InheritedControls) -> _Planned:
        """For the revision that waits, if one does."""
        context = self._context(owner, inherited)
        desired = await desired_of(context)
        await self._take_identity(context)
        if desired.waiting:
            desired = replace(desired, render=desired.waiting.render)
        return context, desired, await self._plan(context, desired)

    async def _with_own_edit(self, context: Context, desired: Desired, plan: Plan) -> _Planned:
        """A GitSync that holds itself applies its new settings first, and then goes by those."""
        key = context.owner.key
        edit = next((step for step in plan.steps if step.key == key and step.is_due), None)
        if not (edit and edit.update and any(c.path.startswith("spec") for c in edit.changes)):
            return context, desired, plan
        try:
            after = await self._planned_for(Owner.of(edit.update.after), context.inherited)
        except NotReachedError as error:
            self._not_reached(key, error)
            return context, desired, plan
        context, then, plan = after
        wanted = [
            s.intent.manifest.get("spec") for s in (edit, *plan.steps) if s.key == key and s.intent
        ]
        if wanted[0] != wanted[-1]:
            self.warn(f"the new source of {key} has other settings for it, so it changes again")
        steps = (edit, *(step for step in plan.steps if step.key != key))
        then = replace(then, waiting=desired.waiting or then.waiting)
        return context, then, replace(plan, steps=steps)

    async def _corrections(self, branch: Branch) -> set[Key]:
        """The steps that the revision in force calls for too. They wait for no newer one."""
        owner, steps = branch.plan.owner, branch.gated.allowed
        if not steps:
            return set()
        is_gitsync = owner.key.group_kind == GITSYNC.group_kind
        render = await self.gitsyncs.in_force(owner) if is_gitsync else self._charts.in_force(owner)
        if render is None or render.problems:
            return set()
        bodies = {intent.key: intent.body for intent in render.intents}
        return {s.key for s in steps if bodies.get(s.key) == (s.intent and s.intent.body)}

    def _not_reached(self, key: Key, error: NotReachedError) -> None:
        cause = f": {error}" if error.args else ""
        self.warn(f"{key} reads another source; its children are not shown{cause}")

    async def _look_up(self, kind: Type, key: Key, known: Live | None, watch: bool) -> Live | None:
        """What a stack reads, as the steps above it would leave it."""
        if (step := self._planned.get(key)) is None:
            return await self._reads.get(kind, key, known, watch)
        return Live(manifest) if (manifest := _after(step)) else None

    async def _gated(self, context: Context, desired: Desired, plan: Plan) -> tuple[Plan, Gated]:
        rules, memory = context.kind.rules(context, desired), context.state.memory
        plan, gated = await self._planner.consequences.gated(plan, rules, memory, 0)
        plan, is_refused = await self._dry_run.deletes(plan, gated, context.target)
        return plan, gate(plan, rules) if is_refused else gated

    async def _with_those_below(self, branch: Branch, inherited: InheritedControls) -> Branch:
        plan, gated = branch.plan, branch.gated
        self.gitsyncs.outlook.note(plan, gated)
        held = {entry.step.key: entry.why for entry in gated.held}
        kept = {step.key for step in gated.kept}
        owners = [s for s in plan.steps if self._is_unseen_owner(s.key) and s.key not in kept]
        below = await each(owners, lambda step: self._below(step, inherited, held.get(step.key)))
        return Branch(plan, gated, {s.key: b for s, b in zip(owners, below, strict=True) if b})

    async def _below(
        self, step: Step, above: InheritedControls, held: Problem | None
    ) -> Branch | None:
        if step.live and step.op is Op.DELETE:
            branch = await self._deleted(step.live, above)
            return branch.held_by(held) if branch and held else branch
        if step.problem or (step.intent and step.intent.unknown):
            manifest, held = step.live.manifest if step.live else None, None  # it stays as it is
        else:
            manifest = _after(step)
        if manifest is None:
            return None
        owner = Owner.of(manifest)
        try:
            branch = await self._branch(owner, _inherited(above, owner))
        except NotReachedError as error:
            if error.args or step.op is not Op.SAME:
                self._not_reached(owner.key, error)
            return None
        branch = branch.held_by(held) if held else branch
        if held and held.is_fault and step.live and not self._kind(owner).has_source:
            return await self._with_corrections(branch, Owner.of(step.live.manifest), above)
        return self._remade(branch) if step.op is Op.REPLACE else branch

    async def _with_corrections(
        self, held: Branch, live: Owner, above: InheritedControls
    ) -> Branch:
        """While a change to an owner is held, its children are still kept to what it is now."""
        context = self._context(live, _inherited(above, live))
        desired = await desired_of(context)
        plan = await self._plan(context, desired)
        allowed = gate(plan, context.kind.rules(context, desired)).allowed
        corrections = {step.key: step for step in allowed}
        steps = {step.key: step for step in held.plan.steps} | corrections
        waiting = tuple(entry for entry in held.gated.held if entry.step.key not in corrections)
        gated = Gated(allowed, waiting, held.gated.kept)
        return Branch(replace(held.plan, steps=tuple(steps.values())), gated, held.below)

    async def _deleted(self, live: Live, above: InheritedControls) -> Branch | None:
        """The children that go with a deleted owner."""
        owner = Owner.of(live.manifest)
        context = self._context(owner, _inherited(above, owner))
        self._seen.add(owner.key)
        fate = context.kind.on_delete(owner)
        if fate is OnDelete.ORPHAN:
            return None
        if fate is OnDelete.PRUNE:
            await self._take_identity(context)
            desired = await teardown_of(context)
            plan, gated = await self._gated(context, desired, await self._plan(context, desired))
        else:
            plan = await self._plan(context, Desired(Render()))
            kept = {s.key: s for s in plan.steps if s.live and must_survive(s.live.manifest)}
            going = tuple(step for step in plan.steps if step.key not in kept)
            gated = Gated(going, (), tuple(kept.values()))
        return await self._with_those_below(Branch(plan, gated), context.inherited)

    def _remade(self, branch: Branch) -> Branch:
        """The collector takes a replaced owner's children, and the new owner makes them again."""
        owner = branch.plan.owner
        if self._kind(owner).on_delete(owner) is not OnDelete.COLLECT:
            return branch
        steps = (
            replace(step, op=Op.REPLACE)
            if step.intent and step.live and step.live.controller
            else step
            for step in branch.plan.steps
        )
        return replace(branch, plan=replace(branch.plan, steps=tuple(steps)))

    async def _plan(self, context: Context, desired: Desired) -> Plan:
        subject = replace(context.subject(), read_first=True)
        return await plan_for(self._planner, context, desired, subject)

    def _context(self, owner: Owner, inherited: InheritedControls) -> Context:
        cluster, kind = self._cluster, self._kind(owner)
        fault = live.fault if (live := cluster.cache.get(owner.key)) else None
        return Context(owner, kind, OwnerState(), inherited, Clock(), cluster, cluster, fault)

    async def _take_identity(self, context: Context) -> None:
        """The daemon may act as an owner's service account. Somebody who previews often may not."""
        if (user := context.kind.identity(context.owner)) is None:
            return
        try:
            await self._cluster.acting_as(user).client.send(Request("GET", "/version"))
        except ApiError as error:
            if error.code != 403:
                raise
            key = context.owner.key
            self.warn(
                f"this user may not act as {user}, so the permissions of {key} are not checked"
            )
        else:
            context.target = self._cluster.acting_as(user)

    def _kind(self, owner: Owner) -> OwnerKind:
        return self._kinds[owner.key.group_kind]

    def _is_unseen_owner(self, key: Key) -> bool:
        return key.group_kind in self._kinds and key not in self._seen


def _after(step: Step) -> Json | None:
    """The object once the step is taken."""
    if step.update:
        return step.update.after
    subject = step.live if step.op is Op.SAME else step.intent
    return subject.manifest if subject else None


def _inherited(above: InheritedControls, owner: Owner) -> InheritedControls:
    return above.below(owner.key, inherited_controls(owner.manifest))
