"""One resource that a program made, on its way to becoming an intent."""

from dataclasses import dataclass, field
from typing import Any

from driftmend.core.diff.ignore import IGNORE, REPLACE_ON_CHANGES
from driftmend.core.objects.identity import SECRET, Json, Key
from driftmend.core.objects.paths import Path, dig
from driftmend.core.problems import Origin
from driftmend.core.render.intent import Intent
from driftmend.engine.worker.options import translated

_PRUNE = "driftmend.dev/prune"


@dataclass(slots=True)
class Values:
    """Plain JSON, and the places in it that are secret, or unknown and therefore null."""

    data: Json = field(default_factory=dict)
    secret: list[Path] = field(default_factory=list)
    unknown: list[Path] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Child:
    origin: Origin
    keep: bool
    ignore: list[str]
    replace_on: list[str]
    secret_outputs: list[str]
    values: Values = field(default_factory=Values)
    needs: set["Child"] = field(default_factory=set)
    key: Key | None = None
    """None while its name, or that of a child that it needs, is unknown."""

    def is_secret(self, path: Path) -> bool:
        if self.key and self.key[:2] == SECRET.group_kind and path[0] in ("data", "stringData"):
            return True
        return path[0] in self.secret_outputs or overlaps(path, self.values.secret)

    def intent(self) -> Intent:
        """For a child whose name is known."""
        manifest = self.values.data
        self._annotate(manifest["metadata"])
        secret, unknown = tuple(self.values.secret), tuple(self.values.unknown)
        needs = tuple(sorted(need.key for need in self.needs if need.key))
        return Intent.of(manifest, self.origin, secret=secret, unknown=unknown, depends_on=needs)

    def _annotate(self, metadata: Json) -> None:
        """Stores options on the child, so that they hold after the program has dropped it."""
        has_options, unknown = self.keep or self.ignore or self.replace_on, self.values.unknown
        if not has_options or ("metadata", "annotations") in unknown:
            return
        annotations = metadata.setdefault("annotations", {})
        if self.keep:
            annotations[_PRUNE] = "false"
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


def overlaps(path: Path, others: list[Path]) -> bool:
    """Whether `path` lies within one of the others, or one of them within it."""
    return any(path[: len(other)] == other[: len(path)] for other in others)


def overlay(live: Any, given: Any) -> Any:
    """The live value as it will be once `given` is applied, with the server's defaults kept."""
    if isinstance(given, dict) and isinstance(live, dict):
        return live | {name: overlay(live.get(name), value) for name, value in given.items()}
    if isinstance(given, list):
        return [overlay(dig(live, index), value) for index, value in enumerate(given)]
    return live if given is None else given
