"""The cached objects of one kind, fed by a watch and by the answers to our own requests."""

from collections.abc import Callable

from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live

Listener = Callable[[Live | None, Live | None], None]
"""Takes an object's old and new version. None stands for absent."""


def _version(text: str) -> int | None:
    # Versions of one kind are comparable numbers everywhere but on some aggregated APIs.
    return int(text) if text.isdecimal() else None


def is_older(one: str, other: str) -> bool:
    first, second = _version(one), _version(other)
    return first is not None and second is not None and first < second


def _was_pruned(watched: Live, answer: Live) -> bool:
    """For seconds after a CRD gains a field, a watch that was already open still leaves it out."""
    if (watched.resource_version, watched.type) != (answer.resource_version, answer.type):
        return False
    differs = watched.body != answer.body  # seldom, which spares decoding them
    return differs and watched.manifest.get("status") != answer.manifest.get("status")


class Store:
    """Never goes back in time: a watch that lags behind our own write cannot undo it here."""

    def __init__(self, listener: Listener) -> None:
        self.objects: dict[Key, Live] = {}
        self._listener = listener
        self._seen = ""
        self._ahead: set[Key] = set()
        self._deleted: dict[str, str] = {}
        """The last version of each object that we know to be gone before the watch does."""

    def replace(self, items: list[Live], resource_version: str) -> None:
        listed = {live.key: live for live in items}
        if is_older(resource_version, self._seen):  # the server itself went back
            self._ahead.clear()
        for key, known in list(self.objects.items()):
            newer = key in self._ahead and is_older(resource_version, known.resource_version)
            if newer:
                listed[key] = known
            elif key not in listed:
                self._drop(key)
        self._deleted.clear()
        self._ahead &= {key for key, live in listed.items() if live is self.objects.get(key)}
        for live in listed.values():
            self._put(live)
        self._seen = resource_version

    def changed(self, item: Live) -> None:
        self._seen = item.resource_version
        if not self._is_behind(item):
            self._ahead.discard(item.key)
            self._put(item)

    def deleted(self, item: Live) -> None:
        self._seen = item.resource_version
        self._deleted.pop(item.uid, None)
        if not self._is_behind(item):
            self._drop(item.key)

    def learn(self, live: Live) -> None:
        """Takes the answer to a request of ours, unless the watch is already past it."""
        known = self.objects.get(live.key)
        passed = self._seen == live.resource_version or is_older(live.resource_version, self._seen)
        if self._deleted.pop(live.uid, None):  # it is there after all
            passed = False
        if not passed and not (known and is_older(live.resource_version, known.resource_version)):
            self._ahead.add(live.key)
            self._put(live)
        if known and _was_pruned(known, live):
            self.objects[live.key] = live
            self._listener(known, live)

    def learn_left(self, live: Live) -> None:
        """The object exists, but the watch's selector no longer matches it."""
        if not self._is_behind(live):
            self._drop(live.key)

    def learn_gone(self, live: Live) -> None:
        known = self.objects.get(live.key)
        if known and known.uid == live.uid:
            self._deleted[live.uid] = known.resource_version
            self._drop(live.key)

    def _is_behind(self, item: Live) -> bool:
        known = self.objects.get(item.key)
        return known is not None and is_older(item.resource_version, known.resource_version)

    def _put(self, live: Live) -> None:
        known = self.objects.get(live.key)
        if live.uid in self._deleted and not is_older(
            self._deleted[live.uid], live.resource_version
        ):
            return
        if known is None or known.resource_version != live.resource_version:
            self.objects[live.key] = live
            self._listener(known, live)

    def _drop(self, key: Key) -> None:
        self._ahead.discard(key)
        if known := self.objects.pop(key, None):
            self._listener(known, None)
