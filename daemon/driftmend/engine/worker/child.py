"""The resources of a program: children, objects that it reads, and generated values."""

from dataclasses import dataclass, field
from typing import Any

from driftmend.core.diff.ignore import IGNORE, REPLACE_ON_CHANGES, Selector, ignored
from driftmend.core.objects.identity import SECRET, Json, Key, Type
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import Path, dig, overlaps
from driftmend.core.objects.protection import PRUNE
from driftmend.core.problems import Origin
from driftmend.core.render.intent import Intent
from driftmend.core.render.report import Awaited
from driftmend.engine.worker.options import translated


@dataclass(slots=True)
class Values:
    """Plain JSON, and the places in it that are secret, or unknown and therefore null."""

    data: Json = field(default_factory=dict)
    secret: list[Path] = field(default_factory=list)
    unknown: list[Path] = field(default_factory=list)
    awaits: set[Awaited] = field(default_factory=set)
    """Why they are unknown."""


@dataclass(slots=True, eq=False)
class Read:
    origin: Origin
    type: Type
    secret_outputs: list[str]
    key: Key | None = None
    """None unless it exists."""
    awaits: set[Awaited] = field(default_factory=set)


@dataclass(slots=True, eq=False)
class Generated:
    origin: Origin
    keep: bool
    secret_outputs: list[str]
    inputs: Values = field(default_factory=Values)
    outputs: Json | None = None
    """None until it is stored."""
    awaits: set[Awaited] = field(default_factory=set)


@dataclass(slots=True, eq=False)
class Child:
    origin: Origin
    keep: bool
    ignore: list[str]
    replace_on: list[str]
    secret_outputs: list[str]
    values: Values = field(default_factory=Values)
    needs: set["Subject"] = field(default_factory=set)
    after: set["Subject"] = field(default_factory=set)
    """Those of them that `depends_on` names."""
    key: Key | None = None
    """None while its name, or that of a child that it needs, is unknown."""
    was_asked: bool = False
    """One of its outputs comes from the cluster."""

    @property
    def siblings(self) -> list["Child"]:
        return [need for need in self.needs if isinstance(need, Child)]

    @property
    def awaits(self) -> set[Awaited]:
        others = (need for need in self.needs if not isinstance(need, Child))
        return self.values.awaits.union(*(need.awaits for need in others))

    def ignored(self) -> list[Selector]:
        """For a child whose name is known."""
        if not self.ignore and annotation(self.values.data, IGNORE) is None:
            return []
        self._annotate(self.values.data["metadata"])
        return ignored(self.values.data)

    def is_secret(self, path: Path) -> bool:
        if self.key and self.key[:2] == SECRET.group_kind and path[0] in ("data", "stringData"):
            return True
        return path[0] in self.secret_outputs or overlaps(path, self.values.secret)

    def intent(self) -> Intent:
        """For a child whose name is known."""
        manifest = self.values.data
        self._annotate(manifest["metadata"])
        needs = {need.key: need for need in self.siblings if need.key}
        is_open = any(not isinstance(need, Child) or need.was_asked for need in self.needs)
        return Intent.of(
            manifest,
            self.origin,
            secret=tuple(self.values.secret),
            unknown=tuple(self.values.unknown),
            depends_on=tuple(sorted(needs)),
            after=tuple(sorted(key for key, need in needs.items() if need in self.after)),
            awaits=tuple(sorted(self.awaits, key=str)),
            may_wait=is_open or bool(self.after),
        )

    def _annotate(self, metadata: Json) -> None:
        """Stores options on the child, so that they hold after the program has dropped it."""
        has_options, unknown = self.keep or self.ignore or self.replace_on, self.values.unknown
        if not has_options or ("metadata", "annotations") in unknown:
            return
        annotations = metadata.setdefault("annotations", {})
        if self.keep:
            annotations[PRUNE] = "false"
        for name, option, given in (
            (IGNORE, "ignore_changes", self.ignore),
            (REPLACE_ON_CHANGES, "replace_on_changes", self.replace_on),
        ):
            if given and ("metadata", "annotations", name) not in unknown:
                paths = [path.strip() for path in annotations.get(name, "").split(",")]
                paths += [translated(option, path, self.values.data) for path in given]
                if name == REPLACE_ON_CHANGES and "*" in paths:
                    paths = ["*"]
                annotations[name] = ",".join(dict.fromkeys(filter(None, paths)))


Subject = Child | Read | Generated


def overlay(live: Any, given: Any) -> Any:
    """The live value as it will be once `given` is applied, with the server's defaults kept."""
    if isinstance(given, dict) and isinstance(live, dict):
        return live | {name: overlay(live.get(name), value) for name, value in given.items()}
    if isinstance(given, list):
        return [overlay(dig(live, index), value) for index, value in enumerate(given)]
    return live if given is None else given
