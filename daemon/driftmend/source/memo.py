"""Earlier builds, so that a new commit costs only its changes."""

import threading
from collections.abc import Hashable

from cachetools import LRUCache

from driftmend.source import limits
from driftmend.source.builder import Built

_VERSIONS = 3  # the enforced commit's, a waiting commit's, and one being previewed
_LARGE = 64 * 1024  # of a build with more bytes, one version less is kept
_OVERHEAD = 256  # so that empty files count too
_PLACES = 10_000


class Memo:
    """Forgets the least recently used first. Safe to share between threads."""

    def __init__(self, capacity: int = limits.TOTAL_BYTES) -> None:
        def size(versions: dict[str, Built]) -> int:
            # The cache would raise for what is larger than all of it.
            return min(sum(built.size + _OVERHEAD for built in versions.values()), capacity)

        self._files = LRUCache[str, dict[str, Built]](capacity, size)
        self._found = LRUCache[Hashable, tuple[set[str], set[str]]](_PLACES)
        """For each place, the files that it had last, and those that had just left it."""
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
                most = _VERSIONS - 1 if built.size > _LARGE else _VERSIONS
                self._files[file] = dict(list(versions.items())[-most:])
        return built

    def note_files(self, place: Hashable, files: set[str]) -> None:
        """Forgets a file that has left this place, once others have left it too."""
        with self._lock:
            last, left = self._found.get(place, (set(), set()))
            if leaving := last - files:
                for file in left - last - files:
                    self._files.pop(file, None)
            self._found[place] = files, leaving or left
