"""The documents that the page polls. Watches run from the first request until nobody asks."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

import orjson
import structlog
from aiohttp import web

from driftmend.core.objects.identity import Json
from driftmend.core.problems import DriftmendError
from driftmend.kube.cluster import Cluster
from driftmend.view.documents import overview_document, report_document
from driftmend.view.owner_index import OwnerIndex
from driftmend.view.reader import NO_DAEMON, NotFoundError, Reader
from driftmend.view.report import report_on
from driftmend.view.rows import State

log = structlog.get_logger()

IDLE_SECONDS = 60.0
_PAGE = 100
_LONGEST_CACHING = 15.0


class Api:
    def __init__(self, cluster: Cluster, namespace: str | None) -> None:
        self._cluster = cluster
        self._namespace = namespace
        self._index: OwnerIndex | None = None
        self._follower: asyncio.Task[None] | None = None
        self._asked_at = 0.0
        self._loading = asyncio.Lock()
        self._reporting = asyncio.Lock()
        self._reports: dict[tuple[str, ...], tuple[float, Json]] = {}

    async def overview(self, request: web.Request) -> web.Response:
        return await self._answer(lambda index: self._overview(index, request.query))

    async def owner(self, request: web.Request) -> web.Response:
        named = tuple(request.query.get(part, "") for part in ("kind", "name", "namespace"))
        # The namespace of a cluster-scoped one is empty.
        if not all(named[:2]) or "namespace" not in request.query:
            return _json({"error": "an owner is named by kind, namespace and name"}, 400)
        return await self._answer(lambda index: self._report(index, named))

    async def close(self) -> None:
        if self._follower:
            self._follower.cancel()
            await asyncio.wait([self._follower])

    async def _answer(self, build: Callable[[OwnerIndex], Awaitable[Json]]) -> web.Response:
        try:
            index = await self._current()
            document = await build(index)
        except DriftmendError as error:
            return _json({"error": str(error)}, 404 if isinstance(error, NotFoundError) else 502)
        idle = NO_DAEMON if index.has_daemon is False else None
        return _json(document | {"outOfDate": next(iter(index.failures), idle)})

    async def _overview(self, index: OwnerIndex, query: Mapping[str, str]) -> Json:
        found = index.search(*(query.get(name, "") for name in ("q", "kind", "namespace")))
        counts = Counter(row.state for row in found)
        rows = [row for row in found if query.get("state", "") in ("", row.state)]
        number, pages = query.get("page", ""), max(1, -(-len(rows) // _PAGE))
        page = min(max(int(number), 1), pages) if number.isdecimal() and len(number) < 10 else 1
        return overview_document(index, rows[(page - 1) * _PAGE : page * _PAGE]) | {
            "counts": {state.value: counts[state] for state in State},
            "matches": len(rows),
            "page": page,
            "pages": pages,
            "kinds": sorted({kind.kind for kind in index.definitions.owners}),
            "namespaces": sorted({row.key.namespace for row in index.rows} - {""}),
        }

    async def _report(self, index: OwnerIndex, named: tuple[str, ...]) -> Json:
        """One at a time, and a costly one less often: the daemon's own work shares this loop."""
        self._check_namespace(named[2])
        async with self._reporting:
            began = time.monotonic()
            self._reports = {k: kept for k, kept in self._reports.items() if kept[0] > began}
            if named not in self._reports:
                reader = Reader(self._cluster, index.definitions, only=self._namespace)
                owner = await reader.find(*named)
                self._check_namespace(owner.key.namespace)  # a cluster-scoped kind ignores it
                report = await report_on(reader, owner, index)
                now = time.monotonic()
                lifetime = min(max(5 * (now - began), 0.5), _LONGEST_CACHING)
                self._reports[named] = now + lifetime, report_document(report)
            return self._reports[named][1]

    def _check_namespace(self, namespace: str) -> None:
        if self._namespace not in (None, namespace):
            raise NotFoundError(f"this dashboard shows only the namespace {self._namespace}")

    async def _current(self) -> OwnerIndex:
        async with self._loading:
            if self._index is None:
                index = OwnerIndex(self._cluster, self._namespace, strict=True)
                await index.load()
                self._index = index
                self._follower = asyncio.create_task(self._follow_until_idle(index))
            self._asked_at = time.monotonic()
            return self._index

    async def _follow_until_idle(self, index: OwnerIndex) -> None:
        following = asyncio.create_task(index.follow())
        try:
            while not following.done() and time.monotonic() - self._asked_at < IDLE_SECONDS:
                await asyncio.wait([following], timeout=IDLE_SECONDS / 4)
        finally:
            self._index, self._reports = None, {}
            following.cancel()
            with suppress(asyncio.CancelledError):
                try:
                    await following
                except Exception:  # the next request starts afresh, and the daemon must go on
                    log.exception("the dashboard stopped following the cluster")


def _json(document: Json, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(document), status=status, content_type="application/json")
