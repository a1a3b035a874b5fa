"""A Chart in a preview: what it names may come with the change, and no render is stored."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.render.intent import Attached, Render
from driftmend.kube.client import Client
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError
from driftmend.owners.chart.base import ChartBase, state_in, unreadable
from driftmend.owners.chart.errors import ChartError
from driftmend.owners.chart.render import desired_state
from driftmend.owners.chart.renew import Terms
from driftmend.owners.chart.source import ChartSource
from driftmend.owners.chart.stored import Stored
from driftmend.owners.chart.twins import are_twins
from driftmend.owners.shared.dependencies import Peers, cycle, dependencies
from driftmend.owners.shared.references import Data, data_of, read_data
from driftmend.planner.render import Renderer
from driftmend.preview.gitsync import PreviewedGitSync, daemon_of
from driftmend.preview.levels import Questions, is_sealed
from driftmend.reconcile.kind import Context, Desired
from driftmend.source.git.repository import GitCache
from driftmend.source.snapshot import Snapshot


class PreviewedChart(ChartBase):
    def __init__(
        self,
        cluster: Cluster,
        git: GitCache,
        renderer: Renderer,
        gitsyncs: PreviewedGitSync,
        warn: Callable[[str], None],
        take_identity: Callable[[Context], Awaitable[None]],
    ) -> None:
        super().__init__(cluster, git, renderer, gitsyncs)
        self._syncs = gitsyncs
        self._warn = warn
        self._take_identity = take_identity
        self._planned: dict[Key, Step] = {}
        self._in_force: dict[Key, Render | None] = {}

    def note(self, plan: Plan) -> None:
        """The steps of an owner above, whose objects a Chart may take values or files from."""
        self._planned |= {step.key: step for step in plan.steps if step.intent}

    async def desired(self, context: Context) -> Desired:
        await self._take_identity(context)
        await self._load(context)
        terms = self._terms(context)
        fetch = await state_in(context.state).renders.fetch(terms.source, terms.keeper)
        choice = await self._choose(context)
        if fetch.error and fetch.artifact:
            self._warn(f"{context.owner.key} is shown at its current version: {fetch.error}")
            choice.fetch_error = None
        desired = await self._desired(context, choice)
        if desired.revision == context.owner.status.get("enforcedRevision"):
            self._in_force[context.owner.key] = desired.render
        owners = await self._syncs.outlook.owners() if dependencies(context.owner) else {}
        faults = [
            replace(p, message=f"{context.owner.key}: {p.message}")
            for p in (choice.fetch_error, *choice.problems, cycle(context.owner, Peers(owners.get)))
            if p
        ]
        return Desired(Render(problems=tuple(dict.fromkeys(faults)))) if faults else desired

    def in_force(self, chart: Owner) -> Render | None:
        """Its objects, if the change gives it no other render to enforce yet."""
        return self._in_force.get(chart.key)

    async def enforced(self, context: Context) -> Render:
        await self._load(context)
        return await super().enforced(context)

    async def _render_of(self, context: Context, stored: Stored) -> Render:
        chart, parent = context.owner, self._parent(context, stored)
        questions = self._syncs.levels.questions(chart, waits=True)
        render, warnings = await desired_state(
            self._renderer, chart, stored.documents, stored.occasion, parent, questions
        )
        for warning in warnings:
            self._warn(warning)
        return render

    def _has_heir(self, chart: Owner) -> bool:
        planned = (s.intent for key, s in self._planned.items() if key[:2] == chart.key[:2])
        return any(intent and are_twins(chart, Owner.of(intent.manifest)) for intent in planned)

    async def _load(self, context: Context) -> None:
        renders, chart = state_in(context.state).renders, context.owner
        try:
            await renders.stored(self._cluster.client, chart)
        except ApiError as error:
            if error.code != 403:
                raise
            renders.do_without_stored()
            self._warn(f"this user may not read the stored render of {chart.key}, {_MAY_DIFFER}")
        except ChartError:
            return  # choosing meets it again, and reports it

    def _terms(self, context: Context) -> Terms:
        chart, reader = context.owner, context.target.client
        zones = (daemon_of(each).get("timezone") for each in (chart, *self._syncs.live()))

        async def find(path: str) -> Json | None:
            try:
                return await reader.find(path)
            except ApiError as error:
                if error.code != 403 or reader.user:
                    raise
                self._warn(f"this user may not read what {chart.key} looks up, {_MAY_DIFFER}")
                return None

        questions = self._syncs.levels.questions(chart)
        surroundings = _AfterChange(chart, self._planned, self._cluster.client, reader, questions)
        return Terms(
            ChartSource(chart, surroundings, self._git),
            keeper=self._cluster.client,
            reader=reader,
            find=find,
            capabilities=self._capabilities,
            twins=self._twins,
            dependency=lambda: None,
            timezone=next(filter(None, zones), "UTC"),
            now=context.clock.now(),
            stores=False,
        )


_MAY_DIFFER = "so what it generates may be shown as changing"


@dataclass(frozen=True, slots=True)
class _AfterChange:
    chart: Owner
    planned: dict[Key, Step]
    client: Client
    reader: Client
    questions: Questions

    async def login(self, key: Key) -> Data | None:
        return await self._data(self.client, key)

    async def values(self, key: Key) -> Data | None:
        return await self._data(self.reader, key)

    async def attached(self) -> Attached | None:
        step = self.planned.get(self.chart.key)
        return step.intent.attached if step and step.intent else None

    async def changed(self, repo: str, ref: str | None, path: str) -> Snapshot | None:
        return await self.questions.levels.places.files(repo, ref, path)

    async def _data(self, client: Client, key: Key) -> Data | None:
        step = self.planned.get(key)
        if step and step.intent and not step.skipped and not step.intent.unknown:
            after = step.update.after if step.update else (step.live or step.intent).manifest
            return data_of(step.intent.manifest if step.op is Op.REPLACE else after)
        # A GitSync beside this Chart's may bring it, and may not have been planned yet.
        coming = await self.questions.in_files(key)
        if coming is not None and not any(map(is_sealed, coming.values())):
            return coming
        try:
            return await read_data(client, key)
        except ApiError as error:
            raise unreadable(key, error) from None
