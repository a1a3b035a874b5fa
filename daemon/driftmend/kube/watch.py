"""Follows one collection: a list, then its changes, and a new list when those have expired.

No error ends a watch. It becomes the watch's `failure` until the server is next heard from.

A stream lasts minutes. The server sends a bookmark each minute, but only once its cache of the kind
has passed the version at which the stream began. So silence does not tell a dead line from a
healthy one, and a proxy may cut either as idle. Such a stream is opened again from where it stood,
and the watch has failed only if that fails.
"""

import asyncio
import math
import random
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar, cast

import structlog

from driftmend.core.backoff import Backoff
from driftmend.core.objects.identity import Json
from driftmend.core.objects.limits import decode
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, ClusterError, UnreachableError
from driftmend.kube.store import is_older
from driftmend.kube.transport import Request

log = structlog.get_logger()

T = TypeVar("T")

_LIFETIME = 300
"""The server ends each stream after one to two times this, as it does for client-go."""
_UNTIL_NEXT_LIST = 15
"""In place of that, while an object is left out."""
_SILENCE = 70.0
"""A stream is given up after this long without an event or a bookmark."""
_IDLE = 20.0
"""A stream that breaks after being quiet for this long may just have been cut as idle."""
_GRACE = 60.0
"""For how long a server may refuse a watch before what it last said no longer counts."""
_BACKOFF = Backoff(0.1, 10)


class Sink(Protocol[T]):
    def replace(self, items: list[T], resource_version: str) -> None: ...
    def changed(self, item: T) -> None: ...
    def deleted(self, item: T) -> None: ...


@dataclass(eq=False)
class Watch(Generic[T]):
    """Feeds `sink`. Each object passes through `pack` at once, so no whole list is ever dicts."""

    client: Client
    endpoint: Endpoint
    sink: Sink[T]
    pack: Callable[[Json], T]
    namespace: str = ""
    selector: str = ""
    fields: str = ""
    only_metadata: bool = False
    stirred_at: float = field(default_factory=time.monotonic)
    failure: ClusterError | None = None
    """Why the sink may be out of date, while it may be."""
    _version: str | None = None
    _trusted_until: float = math.inf
    _was_cut: bool = False
    _before_bookmark: str | None = None
    """The version before this one, if only a bookmark lies between them."""
    _stands_still: bool = False
    """The last bookmark repeated the version."""
    _skipped: ClusterError | None = None
    """Why the last list left an object out. Each new stream then begins with a list."""

    @property
    def lasting_failure(self) -> ClusterError | None:
        """Set once the sink must no longer be relied on."""
        return self.failure if time.monotonic() >= self._trusted_until else None

    def give_up_on_contents(self, error: ClusterError) -> None:
        self.failure, self._trusted_until, self._version = error, 0.0, None

    def report_crash(self, error: Exception) -> None:
        """For an error that nobody expected, be it in decoding or in what the sink calls."""
        kind = self.endpoint.type.kind
        log.error("watch crashed", kind=kind, exc_info=error)
        self.failure = ClusterError(f"internal error in the watch of {kind}: {error!r}")

    async def relist(self) -> bool:
        """Swaps the sink's contents whole. False if the kind itself has been removed."""
        for last in (False, False, True):
            try:
                items, self._version = await self._list()
            except ApiError as error:
                if error.code == 404:
                    return False
                if error.code != 410 or last:  # 410: the list expired between two pages
                    raise
            else:
                self.sink.replace(items, self._version)
                break
        return True

    async def _list(self) -> tuple[list[T], str]:
        items: list[T] = []
        version, skipped = "", None
        async for page in self.client.pages(
            self.endpoint, self.namespace, self.selector, self.fields, self.only_metadata
        ):
            self.stirred_at = time.monotonic()
            for manifest in page["items"]:
                try:
                    items.append(self.pack(manifest))
                except Exception as error:  # one object must not hide all the others
                    self.report_crash(error)
                    skipped = self.failure
            version = page["metadata"].get("resourceVersion", "")
        self._skipped = skipped
        return items, version

    async def follow(self) -> None:
        """Keeps the sink current, and returns only if the kind itself is removed."""
        retries = 0
        while True:
            began = self.stirred_at = time.monotonic()
            try:
                was_away, self._was_cut = self.failure or self._was_cut, False
                if was_away and self._version and await self._is_ahead(self._version):
                    self._version = None
                if (self._version is None or self._skipped) and not await self.relist():
                    return
                await self._stream()
            except ClusterError as error:
                if isinstance(error, ApiError) and error.code == 404:
                    return
                self._failed(error)
            except Exception as error:  # an event is lost, and only a new list makes up for it
                self.report_crash(error)
                self._version = None
                self._trusted_until = min(self._trusted_until, self.stirred_at + _GRACE)
            if time.monotonic() - began > _BACKOFF.longest:
                retries = 0
            await asyncio.sleep(_BACKOFF.delay(retries) * random.uniform(0.5, 1))
            retries += 1

    def _failed(self, error: ClusterError) -> None:
        if isinstance(error, ApiError):  # anything else is an outage, in which nothing is planned
            if error.code == 410 or error.is_version_too_large:
                self._version = None
                return
            self._trusted_until = min(self._trusted_until, self.stirred_at + _GRACE)
        if str(error) != str(self.failure):
            log.warning("watch failed", kind=self.endpoint.type.kind, cause=str(error))
        self.failure = error

    async def _is_ahead(self, version: str) -> bool:
        """After etcd is restored from a backup, a watch from our version would just stay silent."""
        params = {"limit": "1", "fieldSelector": self.fields}
        request = Request("GET", self.endpoint.collection(self.namespace), params)
        page = await self.client.send(request)
        return is_older(page["metadata"].get("resourceVersion", ""), version)

    async def _stream(self) -> None:
        least = _UNTIL_NEXT_LIST if self._skipped else _LIFETIME
        params = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": cast(str, self._version),
            "timeoutSeconds": str(random.randint(least, 2 * least)),
            "labelSelector": self.selector,
        } | ({"fieldSelector": self.fields} if self.fields else {})
        path = self.endpoint.collection(self.namespace)
        request = Request("GET", path, params, only_metadata=self.only_metadata)
        heard_at, self._before_bookmark = math.inf, None
        try:
            async with aclosing(self.client.transport.lines(request, _SILENCE)) as lines:
                async for line in lines:
                    heard_at = self.stirred_at = time.monotonic()
                    self.failure, self._trusted_until = self._skipped, math.inf
                    if line:
                        self._handle(decode(line))
        except UnreachableError as error:
            if time.monotonic() - heard_at < _IDLE:
                raise
            log.debug(
                "an idle watch was disconnected", kind=self.endpoint.type.kind, cause=str(error)
            )
            self._was_cut = True
        else:
            # That replays nothing, and keeps the bookmarks coming.
            if self._stands_still and self._before_bookmark:
                self._version = self._before_bookmark

    def _handle(self, event: Json) -> None:
        subject = event["object"]
        if event["type"] == "ERROR":
            raise ApiError(subject.get("code", 500), subject)
        version = subject["metadata"]["resourceVersion"]
        self._stands_still = version == self._version
        if not self._stands_still:
            self._before_bookmark = self._version if event["type"] == "BOOKMARK" else None
        self._version = version
        if event["type"] == "DELETED":
            self.sink.deleted(self.pack(subject))
        elif event["type"] != "BOOKMARK":
            self.sink.changed(self.pack(subject))
