"""Stands in for an operator that puts a finalizer on objects, and is slow to clean up."""

from collections import Counter

from tests.support.access import Objects
from tests.support.cluster import Object

_FINALIZER = "example.com/cleanup"
_ROUNDS = 3


class Finalizers:
    def __init__(self, here: Objects) -> None:
        self.held: dict[str, str] = {}
        """The path of each object that has the finalizer, by its uid."""
        self.finished = 0
        self._here = here
        self._waited: Counter[str] = Counter()

    def add(self, kind: str, name: str) -> None:
        path = self._here.path(kind, name)
        if not (metadata := self._read(path)) or metadata["uid"] in self.held:
            return
        if self._write(path, metadata, [*metadata.get("finalizers", ()), _FINALIZER]):
            self.held[metadata["uid"]] = path

    def work(self) -> None:
        """One round. An object is let go in the third that finds it terminating."""
        for uid, path in list(self.held.items()):
            metadata = self._read(path)
            if metadata.get("uid") == uid and "deletionTimestamp" in metadata:
                self._waited[uid] += 1
                others = [each for each in metadata["finalizers"] if each != _FINALIZER]
                if self._waited[uid] >= _ROUNDS and self._write(path, metadata, others):
                    del self.held[uid]
                    self.finished += 1

    def _read(self, path: str) -> Object:
        status, found = self._here.cluster.request("GET", path)
        return found["metadata"] if status == 200 else {}

    def _write(self, path: str, metadata: Object, finalizers: list[str]) -> bool:
        patch = {"resourceVersion": metadata["resourceVersion"], "finalizers": finalizers}
        manager = {"fieldManager": "cleanup-operator"}
        status, _ = self._here.cluster.request("PATCH", path, {"metadata": patch}, params=manager)
        return status == 200
