"""The base or the head of a diff."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from driftmend.core.objects.identity import BUILT_IN_OWNERS, CHART, GITSYNC, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.plan.offline import as_applied
from driftmend.core.render.generated import store_of
from driftmend.core.render.hooks import Occasion
from driftmend.core.render.intent import Document, Intent, Render, canonical
from driftmend.core.translated import TRANSLATED_FROM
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
from driftmend.preview.diff.top import places_of, without
from driftmend.preview.elsewhere import from_remote
from driftmend.preview.expansion import Expansion, Node
from driftmend.preview.levels import Level
from driftmend.preview.matching import is_within, path_of
from driftmend.preview.offline_chart import chart_level
from driftmend.preview.schemas import faults_of
from driftmend.source.git.url import is_same_repository
from driftmend.source.snapshot import Snapshot
from driftmend.source.tree import plain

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
    places: set[str] = field(default_factory=set)
    """The directories and files in the given path that a GitSync reads, on either side."""
    self_holding: set[Key] = field(default_factory=set)
    """GitSyncs whose manifests lie in their own directories."""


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
        self._assumed: tuple[Intent, ...] = ()
        self._shared = shared
        self._base = base
        if base:
            self.levels.memos = base.levels.memos

    async def expand(self) -> None:
        """As far as the change is known to reach."""
        for node in self._unfetched:
            if node.intent.key in self._shared.affected:  # now its source is worth a fetch
                del self.known[node]
        await self.settle()
        self.index()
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

    def valid_owners(self) -> list[Owner]:
        return list(filter(None, map(self.valid_owner, self.owners)))

    def reader_of_path(self) -> Intent | None:
        """The GitSync of the given path, if these files hold it."""
        for key in sorted(self._shared.self_holding & self.owners.keys()):
            sync = self.owner(key)
            if self._folder_of(sync) == path_of(self.root) and not sync.annotation(TRANSLATED_FROM):
                return self.owners[key]
        return None

    async def follows_another_ref(self, key: Key) -> bool:
        """Of this repository, so that the change may touch its path and yet not reach it."""
        sync = self.valid_owner(key)
        if sync is None or self._folder_of(sync) is None:
            return False
        return await self.checkout.files_of(sync) is not self.checkout.snapshot

    def assume(self, reader: Intent | None) -> None:
        if reader and reader.key not in self.owners and not self.reader_of_path():
            self._assumed = (reader,)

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

    def index(self) -> None:
        """Sorts what has been rendered by owner. It goes by what the other side has found too."""
        syncs = {n.intent.key: n for n in self.nodes if n.intent.key[:2] == GITSYNC.group_kind}
        nodes = {node.intent: node for node in self.nodes}
        self.owners, self.holders, self._releases = {}, {}, None
        self.expanded, pending = {ROOT: self._top_level(syncs)}, [ROOT]

        def reach(node: Node | None) -> None:
            if node and (key := node.intent.key) not in self.owners:
                self.owners[key] = node.intent
                if node in self.known:
                    self.expanded[key] = self.known[node]
                    pending.append(key)

        for key in sorted(self._shared.self_holding):
            reach(syncs.get(key))
        for owner in pending:
            for intent in self.expanded[owner].render.intents:
                self.holders.setdefault(intent.key, {}).setdefault(owner, intent)
                reach(syncs.get(intent.key) or nodes.get(intent))

    def _top_level(self, syncs: Mapping[Key, Node]) -> Level:
        shared, unheld = self._shared, set()
        for key, node in syncs.items():
            if (folder := self._folder_of(Owner.of(node.intent.manifest))) is None:
                continue
            level, origin = self.known.get(node), node.intent.origin
            shared.places.update(
                places_of(folder, path_of(self.root), level.render if level else None)
            )
            if origin and is_within(origin.file, folder):
                shared.self_holding.add(key)
            is_held = level and any(intent.key == key for intent in level.render.intents)
            unheld.update([key] if key in shared.self_holding and not is_held else [])
        if not shared.places:
            return self.top
        render = without(self.top.render, shared.places, unheld)
        is_all_theirs = path_of(self.root) in shared.places  # and so are the warnings
        return Level(render) if is_all_theirs else replace(self.top, render=render)

    def _folder_of(self, sync: Owner) -> str | None:
        """None if it reads another repository. Its spec need not be valid."""
        repo, path = (dig_as(str, sync.spec, name) for name in ("repo", "path"))
        return plain(path) if repo and self.checkout.is_this(repo, path) else None

    def _reached(self, top: Level) -> Iterator[Node]:
        intents = (*top.render.intents, *self._assumed)
        return super()._reached(Level(Render(intents)))

    def _wants(self, node: Node) -> bool:
        key, shared = node.intent.key, self._shared
        if key in shared.affected or key.group_kind == GITSYNC.group_kind:
            return key in shared.affected or key in shared.needed
        if key.group_kind != CHART.group_kind:
            return shared.leads.below(node.intent)
        if node not in self._leading:
            owner = node.intent
            self._leading[node] = shared.leads.below(owner) or self._is_by_address(owner)
        return self._leading[node]

    def _is_by_address(self, owner: Intent) -> bool:
        """A chart of this repository that its GitSync has not read. Its words are unknown."""
        spec = owner.manifest.get("spec")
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
            is_same_repository(repo, dig_as(str, each.spec, "repo")) for each in syncs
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
