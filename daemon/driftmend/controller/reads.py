"""Which keys read which objects in their last reconcile."""

from collections.abc import Iterator
from contextlib import contextmanager

from driftmend.core.objects.identity import Key


class ReadIndex:
    def __init__(self) -> None:
        self._reads: dict[Key, frozenset[Key]] = {}
        self._readers: dict[Key, set[Key]] = {}
        self._recordings: dict[Key, list[Key]] = {}

    def set(self, reader: Key, reads: frozenset[Key]) -> None:
        for read in self._reads.pop(reader, ()):
            self._readers[read].remove(reader)
            if not self._readers[read]:
                del self._readers[read]
        if reads:
            self._reads[reader] = reads
        for read in reads:
            self._readers.setdefault(read, set()).add(reader)

    def changed(self, key: Key) -> list[Key]:
        """Notes that this object has changed, and returns its readers."""
        for recording in self._recordings.values():
            recording.append(key)
        return list(self._readers.get(key, ()))

    @contextmanager
    def recording(self, reader: Key) -> Iterator[list[Key]]:
        """All that changes during a reconcile, which says what it read only when it ends."""
        self._recordings[reader] = []
        try:
            yield self._recordings[reader]
        finally:
            del self._recordings[reader]
