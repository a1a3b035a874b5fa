"""Children as they should be."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import orjson

from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.paths import Path
from driftmend.core.problems import Origin, Problem
from driftmend.core.render.hooks import Hook, Stage


def canonical(value: Any) -> bytes:
    """JSON whose bytes are equal when the values are, by order and by type: `1` is not `true`."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


class IfPresent(Enum):
    """What becomes of an object that exists, and that several owners may well want."""

    LEAVE = auto()
    ADOPT = auto()
    """Unless it is another owner's or another tool's. Then it is left too."""


@dataclass(frozen=True, slots=True)
class Attached:
    """The files of its repository that an object names, as a Chart does its folder."""

    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    problem: Problem | None = None


@dataclass(frozen=True, slots=True)
class Document:
    """An object as a file states it, before its namespace is settled."""

    manifest: Json
    origin: Origin
    secret: tuple[Path, ...] = ()
    if_present: IfPresent | None = None
    attached: Attached | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Intent:
    """One child as it should be. The manifest is kept as JSON, a fifth of the size of dicts."""

    key: Key
    api_version: str
    body: bytes
    origin: Origin | None = None
    secret: tuple[Path, ...] = ()
    """Values that must never be shown. A Secret's data is secret without being listed."""
    unknown: tuple[Path, ...] = ()
    """Values that wait for another child's outputs. They are null in the manifest."""
    depends_on: tuple[Key, ...] = ()
    """Children that must be healthy before this one is created."""
    hook: Hook | None = None
    stage: Stage | None = None
    """None if it names no wave."""
    if_present: IfPresent | None = None
    attached: Attached | None = field(default=None, compare=False)
    """The manifest holds their digest."""

    @classmethod
    def of(cls, manifest: Json, origin: Origin | None = None, **more: Any) -> "Intent":
        return cls(Key.of(manifest), manifest["apiVersion"], canonical(manifest), origin, **more)

    @property
    def manifest(self) -> Json:
        """A fresh copy, which the caller may change."""
        manifest: Json = orjson.loads(self.body)
        return manifest

    @property
    def type(self) -> Type:
        return Type(self.api_version, self.key.kind)


@dataclass(frozen=True, slots=True)
class Render:
    """All of one owner's children. With any problem, nothing is done."""

    intents: tuple[Intent, ...] = ()
    problems: tuple[Problem, ...] = ()
    partial: bool = False
    """The program read an output that is not known yet, so more children may follow."""
    guessed: bool = False
    """Some kinds were unknown, so whether their objects have a namespace is a guess."""
    exports: Mapping[str, Any] = field(default_factory=dict)
    change: str = ""
    """A digest of the objects, if they have waves or hooks."""
    is_deletion: bool = False
    """It holds the delete hooks of an owner that is being deleted."""
