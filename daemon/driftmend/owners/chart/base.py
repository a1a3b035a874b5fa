"""What holds for a Chart in the daemon and in a preview alike."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from driftmend.controller.controller import Lane
from driftmend.core.objects.identity import CHART, GITSYNC, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import marked_owner
from driftmend.core.plan.plan import Plan
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError
from driftmend.owners.chart.capabilities import CapabilityReader
from driftmend.owners.chart.crd import chart_crd, chart_faults
from driftmend.owners.chart.errors import ChartError
from driftmend.owners.chart.render import parent_for
from driftmend.owners.chart.renew import Terms
from driftmend.owners.chart.select import Choice, Renders
from driftmend.owners.chart.spec import spec_of
from driftmend.owners.chart.stored import Stored
from driftmend.owners.chart.twins import Twins
from driftmend.owners.gitsync.handover import Repositories, let_go, released_to
from driftmend.owners.shared.approval import prune_guard
from driftmend.owners.shared.kind import SourcedKind
from driftmend.owners.shared.lookups import LiveLookups
from driftmend.owners.shared.meanwhile import Meanwhile
from driftmend.owners.shared.teardown import needed_by
from driftmend.planner.render import Renderer
from driftmend.planner.stack import too_deep
from driftmend.planner.subject import Faults
from driftmend.reconcile.kind import Context, Desired, Handover, OnDelete, Waiting
from driftmend.reconcile.state import OwnerState
from driftmend.source.git.repository import GitCache
from driftmend.source.remote.remotes import Remotes
from driftmend.translate.scope import Parent


@dataclass(slots=True)
class ChartState:
    """A Chart's own part of its `OwnerState`."""

    renders: Renders = field(default_factory=Renders)
    intents: dict[object, tuple[Render, LiveLookups]] = field(default_factory=dict)
    """Of the render in force, and of one that waits."""
    remotes: Remotes | None = None
    """The repositories that its translation reads."""
    meanwhile: Meanwhile | None = None


def state_in(state: OwnerState) -> ChartState:
    private: ChartState = state.private or ChartState()
    state.private = private
    return private


class ChartBase(SourcedKind):
    type = CHART
    lane = Lane("charts", spacing=0.1)
    atomic = True
    is_optional = True

    def __init__(
        self, cluster: Cluster, git: GitCache, renderer: Renderer, gitsyncs: Repositories
    ) -> None:
        self._cluster = cluster
        self._git = git
        self._renderer = renderer
        self._gitsyncs = gitsyncs
        self._capabilities = CapabilityReader(cluster.client)
        self._twins = Twins(cluster.cache)

    @abstractmethod
    def _terms(self, context: Context) -> Terms: ...

    @abstractmethod
    async def _render_of(self, context: Context, stored: Stored) -> Render: ...

    def crd(self) -> Json:
        return chart_crd()

    async def enforced(self, context: Context) -> Render:
        """From what is stored, so that a deletion needs neither the source nor the values."""
        renders, terms = state_in(context.state).renders, self._terms(context)
        if stored := await renders.stored(terms.keeper, context.owner):
            return await self._render_of(context, stored)
        return await super().enforced(context)

    async def handover(self, context: Context, desired: Desired, plan: Plan) -> Handover:
        """It takes what a GitSync has let go: committed manifests, or the Chart's twin."""
        cache = context.cluster.cache
        released = await released_to(plan, cache, self._gitsyncs)
        holders = {step.holder for step in plan.steps if step.holder}
        for twin in self._twins.of(context.owner) if holders else ():
            sync = (parent := gitsync_of(twin)) and cache.get(parent)
            if sync and await let_go(Owner.of(sync.manifest), {twin.key}, self._gitsyncs):
                released |= {step.key: twin.key for step in plan.steps if step.holder == twin.key}
        return Handover(released, needed_by=needed_by(plan, cache, context.inherited.owners))

    def on_delete(self, owner: Owner) -> OnDelete:
        is_kept = spec_of(owner).deletion_policy != "Delete" or self._has_heir(owner)
        return OnDelete.ORPHAN if is_kept else OnDelete.PRUNE

    def _has_heir(self, chart: Owner) -> bool:
        return chart.deleting and any(not twin.deleting for twin in self._twins.of(chart))

    async def validate(self, manifests: Sequence[Json]) -> list[Faults]:
        return list(map(chart_faults, manifests))

    async def _choose(self, context: Context) -> Choice:
        depth = sum(key.group_kind == CHART.group_kind for key in context.inherited.owners)
        if refusal := too_deep(depth):
            return Choice(problems=list(refusal.problems))
        return await state_in(context.state).renders.choose(self._terms(context))

    async def _desired(self, context: Context, choice: Choice) -> Desired:
        """With no render at all, nothing is known to be right, so no child is touched."""
        stored, waiting = choice.enforced, None
        problems = tuple(dict.fromkeys(filter(None, (choice.fetch_error, *choice.problems))))
        if choice.waiting:
            waiting = Waiting(await self._render_of(context, choice.waiting[0]), choice.waiting[1])
        if stored is None:
            causes = problems or ((waiting.why,) if waiting else ())
            return Desired(Render(problems=causes), waiting=waiting)
        render, guard = (
            await self._render_of(context, stored),
            prune_guard(context.owner, stored.revision),
        )
        return Desired(render, stored.revision, guard, waiting, problems)

    def _parent(self, context: Context, stored: Stored) -> Parent:
        parent = parent_for(context.owner, observes=bool(context.inherited.observed))
        return replace(parent, namespace=stored.namespace)


def gitsync_of(chart: Owner) -> Key | None:
    parent = marked_owner(chart.manifest)
    return parent if parent and parent.group_kind == GITSYNC.group_kind else None


def unreadable(key: Key, error: ApiError) -> ChartError:
    return ChartError(Problem(Reason.SOURCE_UNAVAILABLE, f"cannot read {key}: {error}"))
