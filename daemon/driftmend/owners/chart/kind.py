"""A Chart in the daemon: its desired state is the render that it has stored.

The next render is fetched and made beside the queue. Meanwhile drift is corrected from the last.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Attached, Render
from driftmend.core.status.conditions import judge
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError
from driftmend.owners.chart.base import ChartBase, gitsync_of, state_in, unreadable
from driftmend.owners.chart.errors import ChartError
from driftmend.owners.chart.render import desired_state
from driftmend.owners.chart.renew import Terms
from driftmend.owners.chart.select import Choice
from driftmend.owners.chart.source import ChartSource
from driftmend.owners.chart.spec import spec_of
from driftmend.owners.chart.stored import Stored
from driftmend.owners.chart.values import references_of
from driftmend.owners.gitsync.kind import GitSyncKind
from driftmend.owners.shared.children import after_applying, was_ready_at
from driftmend.owners.shared.dependencies import Peers, cycle, dependencies, unready_dependency
from driftmend.owners.shared.logins import remotes_of
from driftmend.owners.shared.lookups import LiveLookups
from driftmend.owners.shared.meanwhile import Meanwhile
from driftmend.owners.shared.poller import Poller
from driftmend.owners.shared.references import Data, References, read_data
from driftmend.owners.shared.windows import wake_at
from driftmend.planner.render import Renderer
from driftmend.reconcile.kind import Context, Desired, Outcome
from driftmend.reconcile.state import OwnerState
from driftmend.source.build.chart import DIGEST_FIELD
from driftmend.source.git.repository import GitCache

log = structlog.get_logger()

_RENDERS_AT_ONCE = 32
"""Each holds its chart's files."""


class ChartKind(ChartBase):
    def __init__(
        self,
        cluster: Cluster,
        git: GitCache,
        renderer: Renderer,
        gitsyncs: GitSyncKind,
        poller: Poller,
        references: References,
        *,
        is_daemon: bool,
    ) -> None:
        """A single sync has no drift to watch for, so its reconciles wait for their renders."""
        super().__init__(cluster, git, renderer, gitsyncs)
        self._commits = gitsyncs
        self._poller = poller
        self._registry = poller.registry
        self._references = references
        self._is_daemon = is_daemon
        self._turns = asyncio.Semaphore(_RENDERS_AT_ONCE)

    async def desired(self, context: Context) -> Desired:
        if not self._is_daemon or context.owner.deleting:
            return await self._read(context)
        state = state_in(context.state)
        if state.meanwhile is None:
            state.meanwhile = Meanwhile(self._poller, self._read, _controls, self.lane.spacing)
        return await state.meanwhile.desired(context)

    async def _read(self, context: Context) -> Desired:
        chart = context.owner
        unscheduled = self._poller.schedule(chart)
        self._references.want(chart.key, self.identity(chart), references_of(chart))
        await self._offer_stored(context)
        choice = await self._choose(context)
        choice.problems += filter(None, (unscheduled, cycle(chart, Peers(self._registry.owner))))
        return await self._chosen(context, choice)

    async def _offer_stored(self, context: Context) -> None:
        """After a restart, the first thing to do may be a slow one."""
        state = state_in(context.state)
        if state.meanwhile and state.meanwhile.last is None and context.owner.status:
            with suppress(ChartError):  # the choice meets it too, and reports it
                if stored := await state.renders.stored(context.cluster.client, context.owner):
                    state.meanwhile.offer(context, await self._chosen(context, Choice(stored)))

    async def _chosen(self, context: Context, choice: Choice) -> Desired:
        chart = context.owner
        desired = replace(
            await self._desired(context, choice),
            requeue_at=wake_at(context.clock, choice.opens_at),
        )
        lookups = (each for _, each in state_in(context.state).intents.values())
        reads = frozenset(dependencies(chart)).union(*(each.reads for each in lookups))
        desired = replace(desired, reads=reads)
        if (stored := choice.enforced) is None or context.inherited.read_only:
            return desired
        fields = {
            "chart": stored.chart_status,
            "enforcedRevision": stored.revision,
            "occasion": stored.occasion.value,
        }
        return replace(desired, fields=fields, was_ready=was_ready_at(chart, stored.revision))

    async def conclude(self, context: Context, outcome: Outcome) -> Sequence[Problem]:
        if judge(outcome.findings)[0].status and not context.inherited.read_only:
            renders = state_in(context.state).renders
            try:
                await renders.retire(context.cluster.client, context.target.client, context.owner)
            except (ApiError, ChartError) as error:
                return [Problem(Reason.APPLY_FAILED, f"cannot retire the Helm release: {error}")]
        return ()

    def status(self, context: Context, outcome: Outcome) -> Json:
        fields = self.before_apply(outcome.desired, outcome.plan)
        fields |= after_applying(outcome.plan, outcome.gated, outcome.findings, fields)
        self._references.concluded(context.owner.key)
        return fields | {"reconciledBy": {"timezone": self._timezone(context.owner)}}

    async def fetch(self, owner: Owner, *, is_retry: bool = False) -> None:
        self._references.expire(owner.key)
        state = state_in(self._registry.state_of(owner))
        await state.renders.fetch(self._source(owner), self._cluster.client, is_retry=is_retry)
        if state.remotes and await state.remotes.refresh():
            state.intents.clear()

    def retry(self, owner: Owner) -> None:
        state = state_in(self._registry.state_of(owner))
        self._references.expire(owner.key)
        state.intents = {
            slot: known for slot, known in state.intents.items() if not known[0].may_go_better
        }
        if state.renders.retry(owner) and not owner.deleting:
            self._poller.begin(owner, is_retry=True)

    async def clean_up(self, key: Key, state: OwnerState) -> None:
        self._poller.unschedule(key)
        self._references.want(key, None, ())
        if meanwhile := state_in(state).meanwhile:
            meanwhile.cancel()

    async def _render_of(self, context: Context, stored: Stored) -> Render:
        chart, state = context.owner, state_in(context.state)
        parent, scopes = self._parent(context, stored), self._cluster.discovery.scope_changes
        slot = (stored.objects, stored.occasion, chart.generation, repr(parent), scopes)
        known = state.intents.pop(slot, None)
        if known is None or not await known[1].still_hold():
            state.remotes = remotes_of(chart, spec_of(chart).inherited, self._git, self._cluster)
            lookups = LiveLookups(parent, self._commits.declarations, state.remotes)
            render, warnings = await desired_state(
                self._renderer, chart, stored.documents, stored.occasion, parent, lookups
            )
            for warning in warnings:
                log.warning(warning, owner=chart.key.ref)
            known = render, lookups
        state.intents = dict([*state.intents.items(), (slot, known)][-2:])
        return known[0]

    def _terms(self, context: Context) -> Terms:
        chart, peers = context.owner, Peers(self._registry.owner)
        return Terms(
            self._source(chart),
            keeper=context.cluster.client,
            reader=context.target.client,
            find=context.target.client.find,
            capabilities=self._capabilities,
            twins=self._twins,
            dependency=lambda: (
                None
                if chart.deleting
                else cycle(chart, peers) or unready_dependency(chart, "", peers)
            ),
            timezone=self._timezone(chart),
            now=context.clock.now(),
            stores=not (context.inherited.read_only or chart.deleting),
            turn=self._turns,
        )

    def _timezone(self, chart: Owner) -> str:
        """A single sync has none of its own, and goes by the one that the daemon left."""
        left = dig(chart.status, "reconciledBy", "timezone")
        return self._commits.program.get("timezone") or left or "UTC"

    def _source(self, chart: Owner) -> ChartSource:
        cluster, parent = self._cluster, gitsync_of(chart)
        sync = self._registry.owner(parent) if parent else None
        reader = cluster.acting_as(self.identity(chart))
        return ChartSource(
            chart, _Live(chart, cluster, reader, self._references, sync, self._commits), self._git
        )


def _controls(context: Context) -> object:
    """On resuming, the last render may be one that was only compared, or one fixed by hand."""
    return context.inherited


@dataclass(frozen=True, slots=True)
class _Live:
    """A Chart's surroundings in the cluster."""

    chart: Owner
    cluster: Cluster
    reader: Cluster
    references: References
    sync: Owner | None
    gitsyncs: GitSyncKind

    async def login(self, key: Key) -> Data | None:
        try:
            return await read_data(self.cluster.client, key)
        except ApiError as error:
            raise unreadable(key, error) from None

    async def values(self, key: Key) -> Data | None:
        try:
            return await self.references.read(self.reader.client, key)
        except ApiError as error:
            raise unreadable(key, error) from None

    async def changed(self, repo: str, ref: str | None, path: str) -> None:
        return None

    async def attached(self) -> Attached | None:
        """Its GitSync annotation can be faked, so the commit must have this very Chart."""
        if self.sync is None:
            return None
        digest = spec_of(self.chart).files_digest
        async for files in self.gitsyncs.applied_files(self.sync):
            for intent in files.intents:
                if (
                    intent.key == self.chart.key
                    and dig(intent.manifest, "spec", DIGEST_FIELD) == digest
                ):
                    return intent.attached
        return None
