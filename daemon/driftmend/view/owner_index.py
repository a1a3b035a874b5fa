"""Every owner as a row, listed once or kept current by watches."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from driftmend.concurrency import each
from driftmend.control.traits import traits_of
from driftmend.core.objects.annotations import DEEPEST
from driftmend.core.objects.identity import GroupKind, Key
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, ClusterError
from driftmend.kube.watch import Watch
from driftmend.view.definitions import Definition, Definitions, read_definitions
from driftmend.view.reader import Reader, pointing_to_n
from driftmend.view.rows import Row, row_of

_POLL_SECONDS = 5
"""Between reads of what no watch covers. Every sixth also looks for new kinds."""


class OwnerIndex:
    def __init__(self, cluster: Cluster, namespace: str | None) -> None:
        self.definitions = Definitions()
        self.has_daemon: bool | None = None
        self.changed = asyncio.Event()
        self._cluster = cluster
        self._namespace = namespace
        self._stores: dict[GroupKind, _RowStore] = {}
        self._outside: dict[Key, Row] = {}
        self._watches: dict[GroupKind, Watch[Row]] = {}
        self._refused: dict[GroupKind, ApiError] = {}
        self._lease_notes: set[str] = set()
        self._sorted: list[Row] | None = None

    @property
    def notes(self) -> list[str]:
        failures = {watch.failure for watch in self._watches.values()} - {None}
        return sorted(
            self._lease_notes
            | {f"this may be out of date: {failure}" for failure in failures}
            | {f"{kind.kind} resources may not be listed" for kind in self._refused}
        )

    @property
    def rows(self) -> list[Row]:
        """The most urgent first."""
        if self._sorted is None:
            rows = (row for store in self._stores.values() for row in store.rows.values())
            self._sorted = sorted(rows, key=lambda row: row.order)
        return self._sorted

    def covers(self, kind: GroupKind) -> bool:
        """Whether it knows every object of this kind in the cluster."""
        return self._namespace is None and kind in self._stores

    def search(self, text: str, kind: str, namespace: str) -> list[Row]:
        """Each of the three may be empty."""
        rows = [
            r for r in self.rows if kind in ("", r.key.kind) and namespace in ("", r.key.namespace)
        ]
        if words := text.lower().split():
            texts = (f"{'/'.join(r.key[1:])} {r.reason} {r.message}".lower() for r in rows)
            rows = [r for r, its in zip(rows, texts, strict=True) if all(w in its for w in words)]
        return rows

    def with_revision(self, row: Row) -> Row:
        """The row with the commit of the GitSync that it descends from."""
        above = (r.revision for r in self._lineage(row) if traits_of(r.key.group_kind).has_source)
        return replace(row, revision=next(above, None))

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
            for turn in range(1, 2**63):
                for kind, watch in self._watches.items():
                    if watch not in followed:
                        followed.add(watch)
                        group.create_task(self._follow(kind, watch))
                await asyncio.sleep(_POLL_SECONDS)
                with suppress(ClusterError):  # the watches fail too, and their failures are shown
                    await (self.load() if turn % 6 == 0 else self._poll())

    def _lineage(self, row: Row) -> Iterator[Row]:
        for _ in range(DEEPEST + 1):
            yield row
            if row.parent is None:
                return
            store = self._stores.get(row.parent.group_kind)
            above = (store.rows.get(row.parent) if store else None) or self._outside.get(row.parent)
            if above is None:
                return
            row = above

    async def _poll(self) -> None:
        """Reads what no watch covers."""
        await self._read_lease()
        if self._namespace:
            await self._read_outside_sources()

    async def _read_outside_sources(self) -> None:
        """GitSyncs live outside the selected namespace, and are read only for their commits."""
        parents = {row.parent for row in self.rows if row.parent} - {row.key for row in self.rows}
        keys = [key for key in parents if traits_of(key.group_kind).has_source]
        found = await each(keys, Reader(self._cluster, self.definitions).owner)
        self._outside = {owner.key: row_of(owner.manifest) for owner in found if owner}
        self.changed.set()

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
        pack = partial(row_of, replicas_path=definition.replicas_path)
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
