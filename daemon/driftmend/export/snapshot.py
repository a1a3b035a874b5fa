"""What an export knows of the cluster, and how it predicts a step without the cluster."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from driftmend.core.diff.changes import object_changes
from driftmend.core.diff.compare import compare
from driftmend.core.diff.ignore import calls_for_replacement
from driftmend.core.objects.identity import Json, Key
from driftmend.core.plan.plan import Op
from driftmend.core.render.intent import canonical

FILE = "snapshot.json"
RESOURCES = "resources.yaml"
REFUSAL = (
    "this project is a read-only snapshot, and only `pulumi preview` works in it: driftmend alone "
    "changes the cluster, so commit the change and let it sync, or export again for fresh state"
)
"""What every attempt to change something from an export is told."""


class Prediction(NamedTuple):
    op: Op
    after: Json
    """The object as it would be."""


@dataclass(slots=True)
class Record:
    """One child. No manifest here holds a secret."""

    live: Json | None = None
    intent: Json | None = None
    """What the API server was asked about. `op` and `after` hold for that alone."""
    op: str = Op.CREATE
    after: Json | None = None
    replicas: list[str] = field(default_factory=lambda: ["spec", "replicas"])
    autoscaled: bool = False
    adopts: bool = False
    secret: list[list[str | int]] = field(default_factory=list)
    """The places in an owner's spec that its stack makes secrets of."""
    glossary: list[list[Any]] = field(default_factory=list)

    def predict(self, intent: Json) -> Prediction:
        """The server's answer for the desired state that it saw; for any other, a local diff."""
        if self.intent is not None and equal_to_pulumi(intent, self.intent):
            return Prediction(Op(self.op), self.after or self.live or intent)
        if self.live is None:
            return Prediction(Op.CREATE, intent)
        found = compare(
            orjson.loads(canonical(intent)),
            self.live,
            replicas=tuple(self.replicas),
            autoscaled=self.autoscaled,
            adopting=self.adopts,
        )
        if found.matches and not self.adopts and not found.takeover.managed_fields:
            return Prediction(Op.SAME, self.live)
        after = found.estimate()
        paths = [change.path for change in object_changes(self.live, after)]
        if not self.adopts and calls_for_replacement(found.sent, paths):
            return Prediction(Op.REPLACE, after)
        return Prediction(Op.UPDATE if paths or self.adopts else Op.SAME, after)


@dataclass(slots=True)
class Snapshot:
    roots: list[Key]
    stacks: list[str]
    """The first is the bundled folder."""
    salt: str
    records: dict[str, Record] = field(default_factory=dict)
    """By URN."""
    reads: list[Json] = field(default_factory=list)
    """What stacks read beside their children."""

    @classmethod
    def load(cls, folder: Path) -> "Snapshot":
        data = orjson.loads((folder / FILE).read_bytes())
        records = {urn: Record(**record) for urn, record in data["records"].items()}
        roots = [Key(*key) for key in data["roots"]]
        return cls(roots, data["stacks"], data["salt"], records, data.get("reads", []))

    def dump(self) -> bytes:
        return orjson.dumps(self, default=list)

    def record(self, urn: str) -> Record:
        return self.records.get(urn) or Record()


def heading(owner: Key) -> str:
    """What an owner's objects are listed under in the file of resources."""
    return f"{owner.kind}.{owner.group}/{owner.namespace}/{owner.name}"


def equal_to_pulumi(one: Json, other: Json) -> bool:
    """Equal, as far as Pulumi can tell: to it every number is a float, and null is absent."""
    return canonical(_as_sent(one)) == canonical(_as_sent(other))


def _as_sent(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_sent(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_as_sent(item) for item in value]
    return float(value) if type(value) is int else value
