"""The base or the head of a diff."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from driftmend.core.objects.identity import BUILT_IN_OWNERS, CHART, GITSYNC, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.plan.offline import as_applied
from driftmend.core.problems import Problem
from driftmend.core.render.generated import store_of
from driftmend.core.render.hooks import Occasion
from driftmend.core.render.intent import Document, Intent, Render, canonical
from driftmend.engine.engine import Engine
from driftmend.owners.chart.render import Rendering
from driftmend.owners.chart.spec import release_of
from driftmend.owners.chart.twins import are_twins
from driftmend.owners.gitsync.spec import spec_of
from driftmend.planner.stack import StackRenderer
from driftmend.preview.checkout import Checkout
from driftmend.preview.diff.charts import Charts, Templated
from driftmend.preview.diff.known import InFiles
from driftmend.preview.diff.leads import Leads
from driftmend.preview.elsewhere import from_remote
from driftmend.preview.expansion import Expansion, Node
from driftmend.preview.levels import Level
from driftmend.preview.offline_chart import chart_level
from driftmend.preview.schemas import faults_of
from driftmend.source.git.url import is_same_repository
from driftmend.source.snapshot import Snapshot

ROOT = Key("", "", "", "")
"""Stands for the GitSync that reads the given path, which no file need hold."""


@dataclass(slots=True)
class Shared:
    """By both sides."""

    engine: Engine
    leads: Leads
    charts: Charts = field(default_factory=Charts)
    affected: set[Key] = field(default_factory=set)
    needed: set[Key] = field(default_factory=set)
    """GitSyncs that are built though the change may not affect them."""


class Side(Expansion):
    def __init__(
        self, shared: Shared, checkout: Checkout, root: Owner, base: "Side | None"
    ) -> None:
        """The head has a `base`, which stands for the cluster."""
        super().__init__(shared.engine, checkout, root, checkout.snapshot)
        self.owners: dict[Key, Intent] = {}
        self.expanded: dict[Key, Level] = {}
        """Of the owners that were rendered, and of `ROOT`."""
        self.holders: dict[Key, dict[Key, Intent]] = {}
        """For each object, the owners that want it."""
        self.templated: dict[Key, Templated] = {}
        self.stores: dict[Key, Live] = {}
        """The Secrets of generated values, with made-up ones."""
        self._unfetched: set[Node] = set()
        self._leading: dict[Node, bool] = {}
        self.in_files = InFiles({}, shared.engine)
        self._releases: dict[tuple[str, str], list[Owner]] | None = None
        self._shared = shared
        self._base = base

    async def expand(self) -> None:
        """As far as the change is known to reach."""
        for node in self._unfetched:
            if node.intent.key in self._shared.affected:  # now its source is worth a fetch
                del self.known[node]
        await self.settle()
        self._index()
        self.in_files = InFiles(self.levels.objects, self._engine)
        unexpanded = (node for node, level in self.known.items() if not level.is_expanded)
        self._unfetched = {n for n in unexpanded if n.intent.key not in self._shared.affected}

    def owner(self, key: Key) -> Owner:
        return self.root if key == ROOT else Owner.of(self.owners[key].manifest)

    def valid_owner(self, key: Key) -> Owner | None:
        """A GitSync or a Chart whose spec can be read."""
        if key not in self.owners or key.group_kind not in BUILT_IN_OWNERS:
            return None
        owner = self.owner(key)
        return None if faults_of(owner.manifest) else owner

    def twin_of(self, chart: Owner) -> Key | None:
        if self._releases is None:
            self._releases = defaultdict(list)
            keys = (key for key in self.owners if key.group_kind == CHART.group_kind)
            for each in filter(None, map(self.valid_owner, keys)):
                self._releases[release_of(each)].append(each)
        return next(
            (it.key for it in self._releases[release_of(chart)] if are_twins(chart, it)), None
        )

    async def children_of(self, owner: Key, uid: str | None) -> Mapping[Key, Live]:
        """What its stack may be shown of a cluster at this commit."""
        store = store_of(owner)
        return {store: self.stores[store]} if store in self.stores else {}

    def _index(self) -> None:
        syncs = {n.intent.key: n for n in self.nodes if n.intent.key[:2] == GITSYNC.group_kind}
        nodes = {node.intent: node for node in self.nodes}
        built = {node.intent: self.known[node] for node in syncs.values() if node in self.known}
        self.owners = {key: node.intent for key, node in syncs.items()}
        self.expanded = {ROOT: _without(self.top, built)} | {it.key: built[it] for it in built}
        self.holders, self._releases = {}, None
        pending = list(self.expanded)
        for owner in pending:
            for intent in self.expanded[owner].render.intents:
                self.holders.setdefault(intent.key, {}).setdefault(owner, intent)
                if intent.key not in self.owners and (node := nodes.get(intent)):
                    self.owners[intent.key] = intent
                    if node in self.known:
                        self.expanded[intent.key] = self.known[node]
                        pending.append(intent.key)

    def _wants(self, node: Node) -> bool:
        key, shared = node.intent.key, self._shared
        if key in shared.affected or key.group_kind == GITSYNC.group_kind:
            return key in shared.affected or key in shared.needed
        if node not in self._leading:
            self._leading[node] = shared.leads.below(node.intent) or self._is_by_address(
                node.intent
            )
        return self._leading[node]

    def _is_by_address(self, owner: Intent) -> bool:
        """A chart of this repository that its GitSync has not read. Its words are unknown."""
        spec = (
            dig_as(dict, owner.manifest, "spec") if owner.key.group_kind == CHART.group_kind else {}
        )
        repo, path = dig_as(str, spec, "repo"), dig_as(str, spec, "path")
        return bool(repo and path and self.checkout.is_this(repo, path))

    async def _level(self, node: Node) -> Level:
        """An owner is rendered as the cluster would hold it, with what an apply leaves alone."""
        intent = node.intent
        if self._base and (old := self._base.owners.get(intent.key)):
            manifest = as_applied(old.manifest, intent.manifest, self.in_files)
            node = node._replace(intent=replace(intent, body=canonical(manifest)))
        return await super()._level(node)

    async def _files_of(self, sync: Owner) -> Snapshot:
        if sync.key not in self._shared.affected:
            return await super()._files_of(sync)
        if files := await self.checkout.files_of(sync):
            return files
        repo, base = spec_of(sync).repo, self._base or self
        syncs = (base.owner(key) for key in base.owners if key.group_kind == GITSYNC.group_kind)
        is_known = self.checkout.here.place.is_at(repo) or any(
            is_same_repository(repo, str(each.spec.get("repo"))) for each in syncs
        )
        return await from_remote(sync, self.checkout.git, is_known=is_known)

    async def _chart(self, intent: Intent) -> Level:
        key, base = intent.key, self._base
        exists = base is None or key in base.owners or bool(base.twin_of(Owner.of(intent.manifest)))

        async def run_helm(rendering: Rendering) -> list[Document]:
            self.templated[key] = await self._shared.charts.templated(rendering, is_upgrade=exists)
            return self.templated[key].documents

        occasion = Occasion.UPGRADE if exists else Occasion.INSTALL
        return await chart_level(self._renderer, self.levels, intent, run_helm, occasion)

    async def _run(self, renderer: StackRenderer, owner: Owner) -> Render:
        """The head finds the values that the base has generated, so they change as they would."""
        if self._base:
            return await renderer.render(owner, await self._base.children_of(owner.key, None))
        stored: dict[Key, Live] = {}
        render = await renderer.foreseen(owner, stored)
        self.stores |= stored
        return render


def _without(top: Level, syncs: Mapping[Intent, Level]) -> Level:
    """The given path may hold the files of its GitSyncs too, whose reading is the true one."""
    keys, files = set[Key](), set[str]()
    for sync, level in syncs.items():
        keys.update(each.key for each in level.render.intents)
        files.update(each.origin.file for each in level.render.intents if each.origin)
        faults = (*level.render.problems, *level.render.refusals)
        # A fault of the GitSync itself points to the file that holds it.
        broken = {each.origin.file for each in faults if each.origin}
        files |= broken - {sync.origin and sync.origin.file}

    def is_own(each: Intent | Problem) -> bool:
        return each.origin is None or each.origin.file not in files

    render = top.render
    if not files:
        return top
    intents = tuple(each for each in render.intents if is_own(each) and each.key not in keys)
    problems, refusals = (tuple(filter(is_own, its)) for its in (render.problems, render.refusals))
    return replace(
        top, render=replace(render, intents=intents, problems=problems, refusals=refusals)
    )
