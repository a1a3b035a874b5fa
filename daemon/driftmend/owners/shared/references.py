"""Watches the ConfigMaps and Secrets that owners take values from, so that a change acts at once.

Each is watched by its name, as the ServiceAccount that reads it. One that may be read but not
watched is read again on the schedule.
"""

import asyncio
import base64
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

import structlog

from driftmend.controller.tasks import Background
from driftmend.core.objects.identity import SECRET, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.paths import dig_as
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.secrets import is_within, secret_paths
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError
from driftmend.kube.watch import Watch
from driftmend.source.errors import SourceError

log = structlog.get_logger()

_Slot = tuple[str | None, Key]
"""Who reads, and what."""


class Data(dict[str, bytes]):
    """Of a ConfigMap or a Secret."""

    secret: frozenset[str] = frozenset()
    """The keys whose values must not be shown."""


def data_of(manifest: Json) -> Data:
    """A Secret's `stringData` must have been folded in. Raises a SourceError."""
    is_secret = manifest["kind"] == SECRET.kind
    plain = {} if is_secret else dig_as(dict, manifest, "data")
    encoded = dig_as(dict, manifest, "data" if is_secret else "binaryData")
    try:
        data = Data({name: base64.b64decode(text or "") for name, text in encoded.items()})
    except (TypeError, ValueError):
        raise SourceError(f"{Key.of(manifest)} has a value that is not base64") from None
    data.update({name: str(text).encode() for name, text in plain.items()})
    hidden = secret_paths(manifest)
    data.secret = frozenset(name for name in data if is_within(("data", name), hidden))
    return data


def missing_object(key: Key, field: str) -> Problem:
    message = f"{key}, named in {field}, does not exist"
    return Problem(Reason.SOURCE_UNAVAILABLE, message, related=key, field=field)


def endpoint_of(key: Key) -> Endpoint:
    return Endpoint(Type("v1", key.kind), f"{key.kind.lower()}s")


async def read_data(client: Client, key: Key) -> Data | None:
    found = await client.get(endpoint_of(key), key)
    return data_of(found) if found else None


@dataclass(eq=False)
class _Followed:
    """A watch's sink."""

    wake: Callable[[Key], None]
    readers: set[Key] = field(default_factory=set)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    data: Data | None = None
    is_known: bool = False
    may_watch: bool = True
    watch: Watch[Data] | None = None
    task: asyncio.Task[None] | None = None

    def replace(self, items: list[Data], resource_version: str) -> None:
        self.put(next(iter(items), None))

    def changed(self, item: Data) -> None:
        self.put(item)

    def deleted(self, item: Data) -> None:
        self.put(None)

    def put(self, data: Data | None) -> None:
        is_news = self.is_known and data != self.data
        self.data, self.is_known = data, True
        for reader in self.readers if is_news else ():
            self.wake(reader)


class _Stage(Enum):
    WOKEN = auto()
    RECONCILING = auto()
    WRITING = auto()


class References:
    def __init__(self, background: Background | None, wake: Callable[[Key], None]) -> None:
        """Without a `background`, nothing is watched."""
        self._background = background
        self._wake = wake
        self._followed: dict[_Slot, _Followed] = {}
        self._slots: dict[Key, set[_Slot]] = {}
        self._behind: dict[Key, _Stage] = {}
        """The readers whose status is older than what they read."""

    def want(
        self, reader: Key, user: str | None, keys: Collection[Key], as_daemon: Collection[Key] = ()
    ) -> None:
        """Says all that this owner reads now. What nobody reads any more is let go."""
        slots = {*((user, key) for key in keys), *((None, key) for key in as_daemon)}
        for slot in self._slots.pop(reader, set()) - slots:
            followed = self._followed[slot]
            followed.readers.discard(reader)
            if not followed.readers and (task := self._followed.pop(slot).task):
                task.cancel()
        for slot in slots:
            self._followed.setdefault(slot, _Followed(self._has_news)).readers.add(reader)
        if slots:
            self._slots[reader] = slots
        if self._behind.pop(reader, None) and slots:
            self._behind[reader] = _Stage.RECONCILING

    def concluded(self, reader: Key) -> None:
        """Its reconcile is about to write the status."""
        if self._behind.get(reader) is _Stage.RECONCILING:
            self._behind[reader] = _Stage.WRITING

    def has_caught_up(self, reader: Key) -> bool:
        """To be told of each write of a status. True once for each time that it was behind."""
        return self._behind.get(reader) is _Stage.WRITING and bool(self._behind.pop(reader))

    def is_behind(self, reader: Key, applied: Callable[[Key], Live | None]) -> bool:
        """`applied` gives an object that is a child of ours, which may be ahead of its watch."""
        pairs = ((self._followed[slot], applied(slot[1])) for slot in self._slots.get(reader, ()))
        return reader in self._behind or any(
            live and followed.is_known and followed.data != data_of(live.manifest)
            for followed, live in pairs
        )

    def _has_news(self, reader: Key) -> None:
        self._behind[reader] = _Stage.WOKEN
        self._wake(reader)

    def expire(self, reader: Key) -> None:
        for followed in map(self._followed.__getitem__, self._slots.get(reader, ())):
            if followed.watch is None or followed.watch.failure:
                followed.is_known = False

    def secrets_of(self, readers: Iterable[Key]) -> set[str]:
        """The secret values that these owners have read."""
        slots = {slot for reader in readers for slot in self._slots.get(reader, ())}
        read = filter(None, (self._followed[slot].data for slot in slots))
        return {data[name].decode(errors="replace") for data in read for name in data.secret}

    async def read(self, client: Client, key: Key) -> Data | None:
        """Raises the server's refusal."""
        if (followed := self._followed.get((client.user, key))) is None:
            return await read_data(client, key)
        async with followed.lock:
            if not followed.is_known and not await self._begin_watch(client, key, followed):
                followed.put(await read_data(client, key))
        return followed.data

    async def _begin_watch(self, client: Client, key: Key, followed: _Followed) -> bool:
        if self._background is None or followed.watch:
            return False
        name = f"metadata.name={key.name}"
        watch = Watch(client, endpoint_of(key), followed, data_of, key.namespace, fields=name)
        try:
            await watch.relist()
        except ApiError as error:
            if error.code != 403:
                raise
            if followed.may_watch:
                log.warning(
                    "cannot watch referenced values, so they are only read on the schedule",
                    object=key.ref,
                    cause=str(error),
                )
            followed.may_watch = False
            return False
        followed.watch = watch
        followed.task = self._background.detach(watch.follow(), f"watch of {key}")
        return True
