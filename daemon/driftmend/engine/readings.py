"""Answers a program's questions about live children, and notices when an answer has changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.paths import Path, dig
from driftmend.core.render.intent import canonical


def digest(value: object) -> bytes:
    return blake2b(canonical(value), digest_size=16).digest()


def observe(live: Live | None, path: Path) -> list[Any]:
    """`[value]`, or `[]` if it is withheld. Only the last step of the path may be absent."""
    if live is None or (path[0] == "status" and not live.health.ready):
        return []
    parent = dig(live.manifest, *path[:-1])
    value = dig(parent, path[-1])
    return [] if parent is None or (value is None and path == ("status",)) else [value]


@dataclass(slots=True)
class Reading:
    """One output that a render read."""

    key: Key
    path: Path
    answer: bytes
    version: tuple[str, str, bool] | None

    @classmethod
    def of(cls, key: Key, path: Path, live: Live | None, answer: list[Any]) -> "Reading":
        return cls(key, path, digest(answer), _version(live))

    def holds(self, children: Mapping[Key, Live]) -> bool:
        live = children.get(self.key)
        version = _version(live)
        if version != self.version and digest(observe(live, self.path)) != self.answer:
            return False
        self.version = version
        return True


def _version(live: Live | None) -> tuple[str, str, bool] | None:
    return None if live is None else (live.uid, live.resource_version, live.health.ready)
