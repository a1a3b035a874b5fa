"""Earlier builds, so that a new commit costs only its changes."""

import threading

from cachetools import LRUCache

from driftmend.source import limits
from driftmend.source.builder import Built

_VERSIONS = 3  # the enforced commit's, a waiting commit's, and one being previewed
_OVERHEAD = 256  # so that empty files count too


class Memo:
    """Forgets the least recently used first. Safe to share between threads."""

    def __init__(self, capacity: int = limits.TOTAL_BYTES) -> None:
        def size(versions: dict[str, Built]) -> int:
            # The cache would raise for what is larger than all of it.
            return min(sum(built.size + _OVERHEAD for built in versions.values()), capacity)

        self._files = LRUCache[str, dict[str, Built]](capacity, size)
        self._lock = threading.Lock()

    def knows(self, file: str) -> bool:
        with self._lock:
            return file in self._files

    def get(self, file: str, digest: str) -> Built | None:
        with self._lock:
            versions = self._files.get(file, {})
            if built := versions.pop(digest, None):
                versions[digest] = built  # now the most recent
            return built

    def put(self, file: str, digest: str, built: Built) -> Built:
        """Returns what another thread stored meanwhile, if one did."""
        if digest and built.repeatable:
            with self._lock:
                versions = self._files.pop(file, {})
                built = versions.setdefault(digest, built)
                self._files[file] = dict(list(versions.items())[-_VERSIONS:])
        return built
