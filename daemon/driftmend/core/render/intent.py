"""Children as they should be."""

from collections.abc import Callable, Mapping
from dataclasses import field
from enum import Enum, auto
from typing import Any

import orjson

from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.paths import Path
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.record import record
from driftmend.core.render.hooks import Hook, Stage
from driftmend.core.render.report import NO_REPORT, Awaited, Report


def canonical(value: Any) -> bytes:
    """JSON whose bytes are equal when the values are, by order and by type: `1` is not `true`."""
    # A copy, as orjson's own buffer has kilobytes to spare, and a desired object is kept for long.
    return bytes(memoryview(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)))


class IfPresent(Enum):
    """What becomes of an object that exists, and that several owners may well want."""

    LEAVE = auto()
    ADOPT = auto()
    """Unless it is another owner's or another tool's. Then it is left too."""


@record
class Attached:
    """The files of its repository that an object names, as a Chart does its directory."""

    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    problem: Problem | None = None
    secrets: tuple[Any, ...] = field(default=(), repr=False)
    """The values that were encrypted in them."""


@record
class Document:
    """An object as a file states it, before its namespace is settled."""

    manifest: Json
    origin: Origin
    secret: tuple[Path, ...] = ()
    if_present: IfPresent | None = None
    attached: Attached | None = field(default=None, compare=False)
    observes: bool = False
    """See `Intent.observes`."""
    written: Callable[[Path, str], Origin | None] | None = field(default=None, compare=False)
    """For an object that was built from several files, the one that has a field or a text."""

    def place(self, path: Path, text: str = "") -> Origin:
        return (self.written and self.written(path, text)) or self.origin.at(path)


@record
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
    after: tuple[Key, ...] = ()
    """Those of them that must also be healthy before its desired state changes."""
    awaits: tuple[Awaited, ...] = ()
    """The outputs and objects for want of which it cannot be applied."""
    may_wait: bool = False
    """It has `after`, or values that only a cluster knows."""
    is_internal: bool = False
    """driftmend makes it for itself. No policy checks it, as no user could change it."""
    hook: Hook | None = None
    stage: Stage | None = None
    """None if it names no wave."""
    if_present: IfPresent | None = None
    attached: Attached | None = field(default=None, compare=False)
    """The manifest holds their digest."""
    observes: bool = False
    """A translated owner that only observes. Observe mode makes it, so that every level is seen."""

    def __hash__(self) -> int:
        return hash(self.body)  # which bytes remember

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


@record
class Render:
    """All of one owner's children. With any problem, nothing is done."""

    intents: tuple[Intent, ...] = ()
    problems: tuple[Problem, ...] = ()
    refusals: tuple[Problem, ...] = ()
    """Of parts that are left out, such as an untranslated resource. Nothing is pruned."""
    partial: bool = False
    """The program read an output that is not known yet, so more children may follow."""
    guessed: bool = False
    """Some kinds were unknown, so whether their objects have a namespace is a guess."""
    exports: Mapping[str, Any] = field(default_factory=dict)
    report: Report = NO_REPORT
    change: str = ""
    """A digest of the objects, if they have waves or hooks."""
    is_deletion: bool = False
    """It holds the delete hooks of an owner that is being deleted."""

    @property
    def may_go_better(self) -> bool:
        """The same files may give more, once a CRD exists or a remote answers."""
        return self.guessed or any(p.reason is Reason.SOURCE_UNAVAILABLE for p in self.refusals)
