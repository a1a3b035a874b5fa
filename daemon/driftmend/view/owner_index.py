"""Every owner as a row, listed once or kept current by watches."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from driftmend.concurrency import each
from driftmend.control.traits import traits_of
from driftmend.core.objects.annotations import DEEPEST
from driftmend.core.objects.identity import GroupKind, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, ClusterError
from driftmend.kube.transport import Request
from driftmend.kube.watch import Watch
from driftmend.view.definitions import Definition, Definitions, read_definitions
from driftmend.view.reader import Reader, pointing_to_n
from driftmend.view.rows import Row, State, row_of
from driftmend.view.scope import confined, is_shared

_POLL_SECONDS = 5
"""Between reads of what no watch covers. Every sixth also looks for new kinds."""
_PROBE_SECONDS = 2
PATIENCE_SECONDS = 4
NO_ANSWER = "the cluster does not answer"
_COMMIT = re.compile("[0-9a-f]{4,}")


class OwnerIndex:
    def __init__(self, cluster: Cluster, namespace: str | None, *, strict: bool = False) -> None:
        """With `strict`, no message speaks of children in another namespace."""
        self.definitions = Definitions()
        self.has_daemon: bool | None = None
        self.changed = asyncio.Event()
        self._cluster = cluster
        self._namespace = namespace
        self._only = namespace if strict else None
        self._silence: str | None = None
        self._stores: dict[GroupKind, _RowStore] = {}
        self._outside: dict[Key, Row] = {}
        self._watches: dict[GroupKind, Watch[Row]] = {}
        self._refused: dict[GroupKind, ApiError] = {}
        self._lease_notes: set[str] = set()
        self._sorted: list[Row] | None = None

    @property
    def failures(self) -> list[str]:
        """Why the rows may be out of date."""
        of_watches = {str(watch.failure) for watch in self._watches.values() if watch.failure}
        return [self._silence] if self._silence else sorted(of_watches)

    @property
    def notes(self) -> list[str]:
        return sorted(
            self._lease_notes
            | {f"this may be out of date: {failure}" for failure in self.failures}
            | {f"{kind.kind} resources may not be listed" for kind in self._refused}
        )

    @property
    def rows(self) -> list[Row]:
        """The most urgent first."""
        if self._sorted is None:
            rows = (row for store in self._stores.values() for row in store.rows.values())
            self._sorted = sorted(map(self._marked, rows), key=lambda row: row.order)
        return self._sorted

    def covers(self, kind: GroupKind) -> bool:
        """Whether it knows every object of this kind in the cluster."""
        return self._namespace is None and kind in self._stores

    def search(self, text: str, kind: str, namespace: str) -> list[Row]:
        """Each of the three may be empty."""
        rows = [
            r for r in self.rows if kind in ("", r.key.kind) and namespace in ("", r.key.namespace)
        ]
        for word in text.lower().split():
            rows = list(filter(self._matcher(word), rows))
        return rows

    def with_revision(self, row: Row) -> Row:
        """The row with the commit of the GitSync that it descends from."""
        child = row
        for above in self._lineage(row):
            if traits_of(above.key.group_kind).has_source:
                return replace(row, revision=above.behind.get(child.key.digest, above.revision))
            child = above
        return replace(row, revision=None)

    async def load(self) -> None:
        await self._add_kinds()
        if not self._stores and self._refused:
            error = next(iter(self._refused.values()))
            raise error if self._namespace else pointing_to_n(error)
        await self._poll()

    async def follow(self) -> None:
        """Keeps it current, until cancelled."""
        followed: set[Watch[Row]] = set()
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_probing())
            for turn in range(1, 2**63):
                for kind, watch in self._watches.items():
                    if watch not in followed:
                        followed.add(watch)
                        group.create_task(self._follow(kind, watch))
                await asyncio.sleep(_POLL_SECONDS)
                with suppress(ClusterError):  # the watches fail too, and their failures are shown
                    await (self.load() if turn % 6 == 0 else self._poll())

    def _matcher(self, word: str) -> Callable[[Row], bool]:
        """A word is a piece of a row's text, `KIND/NAME` as kubectl takes it, or a commit."""
        kind, slash, name = word.partition("/")
        served = self.definitions.catalog.owners.values() if slash else ()
        kinds = {each.endpoint.type.group_kind for each in served if each.answers_to(kind)}
        is_commit = _COMMIT.fullmatch(word)

        def matches(row: Row) -> bool:
            commits = (self.with_revision(row).revision or "", row.newest) if is_commit else ()
            return (
                word in f"{'/'.join(row.key[1:])} {row.reason} {row.message}".lower()
                or (row.key.group_kind in kinds and row.key.name.startswith(name))
                or any(commit.startswith(word) for commit in commits)
            )

        return matches

    def _parent_of(self, row: Row) -> Row | None:
        if row.parent is None:
            return None
        store = self._stores.get(row.parent.group_kind)
        return (store.rows.get(row.parent) if store else None) or self._outside.get(row.parent)

    def _marked(self, row: Row) -> Row:
        parent = self._parent_of(row)
        return row.as_pruned() if parent and row.key in parent.deletes else row

    def _lineage(self, row: Row) -> Iterator[Row]:
        for _ in range(DEEPEST + 1):
            yield row
            if (above := self._parent_of(row)) is None:
                return
            row = above

    async def _keep_probing(self) -> None:
        """A watch whose server has gone silent looks like a quiet cluster for half a minute."""
        while True:
            await asyncio.sleep(_PROBE_SECONDS)
            if (silence := await self._probe()) != self._silence:
                self._silence = silence
                self.changed.set()

    async def _probe(self) -> str | None:
        if (watch := next(iter(self._watches.values()), None)) is None:
            return None
        path = watch.endpoint.collection(watch.namespace)
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await watch.client.send(Request("GET", path, {"limit": "1"}, only_metadata=True))
        except TimeoutError:
            return NO_ANSWER
        except ClusterError as error:
            return str(error)
        return None

    async def _poll(self) -> None:
        """Reads what no watch covers."""
        await self._read_lease()
        if self._namespace:
            await self._read_outside_ancestors()

    async def _read_outside_ancestors(self) -> None:
        """They are not shown, and are read for their commits and for what they are to prune."""
        reader, rows = Reader(self._cluster, self.definitions), self.rows
        asked = {row.key for row in rows}
        outside: dict[Key, Row] = {}
        while keys := {row.parent for row in rows if row.parent} - asked:
            asked |= keys
            found = await each(list(keys), reader.owner)
            rows = [row_of(owner.manifest) for owner in found if owner]
            outside |= {row.key: row for row in rows}
        if outside != self._outside:
            self._outside = outside
            self.invalidate()

    async def _read_lease(self) -> None:
        reader = Reader(self._cluster)
        self.has_daemon = await reader.has_daemon(self._namespace)
        if reader.notes != self._lease_notes:
            self._lease_notes = reader.notes
            self.changed.set()

    async def _add_kinds(self) -> None:
        self.definitions = await read_definitions(self._cluster.client)
        new = (d for kind, d in self.definitions.owners.items() if kind not in self._watches)
        await each([d for d in new if d.endpoint.namespaced or not self._namespace], self._add)

    async def _add(self, definition: Definition) -> None:
        kind, store = definition.endpoint.type.group_kind, _RowStore(self)
        pack = partial(self._row, definition)
        watch = Watch(self._cluster.client, definition.endpoint, store, pack, self._namespace or "")
        try:
            exists = await watch.relist()
        except ApiError as error:
            if error.code != 403:
                raise
            self._refused[kind] = error
            return
        self._refused.pop(kind, None)
        if exists:
            self._stores[kind], self._watches[kind] = store, watch
            self.invalidate()

    def _row(self, definition: Definition, manifest: Json) -> Row:
        row, only = row_of(manifest, definition.replicas_path), self._only
        far_reaching = self.definitions.far_reaching
        if not only or row.key.group_kind not in far_reaching:
            return row
        # Which children are not ready yet is told in words alone, so they may be anywhere.
        owner, is_of_children = Owner.of(manifest), row.synced == "True"
        if is_of_children or row.state is State.PROGRESSING or is_shared(owner, only, far_reaching):
            return replace(
                row, message=row_of(confined(owner, only, far_reaching).manifest).message
            )
        return row

    async def _follow(self, kind: GroupKind, watch: Watch[Row]) -> None:
        await watch.follow()
        del self._stores[kind], self._watches[kind]
        self.invalidate()

    def invalidate(self) -> None:
        self._sorted = None
        self.changed.set()


class _RowStore:
    """The rows of one kind, as a watch's sink."""

    def __init__(self, index: OwnerIndex) -> None:
        self.rows: dict[Key, Row] = {}
        self._index = index

    def replace(self, items: list[Row], resource_version: str) -> None:
        self.rows = {row.key: row for row in items}
        self._index.invalidate()

    def changed(self, item: Row) -> None:
        if self.rows.get(item.key) != item:
            self.rows[item.key] = item
            self._index.invalidate()

    def deleted(self, item: Row) -> None:
        self.rows.pop(item.key, None)
        self._index.invalidate()
