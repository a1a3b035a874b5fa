"""An object as the cluster holds it.

Any object makes a `Live`, since one that was left out would look deleted. What is past the limits
is cut from its copy, and its health then says so.
"""

import sys
from collections.abc import Mapping
from dataclasses import replace

import lz4.block
import orjson

from driftmend.core.objects.annotations import inherited_controls
from driftmend.core.objects.health import UNREADABLE, Failure, Health, KindRule, health_of
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.limits import dump, trim
from driftmend.core.objects.ownership import controller_of, marked_owner
from driftmend.core.objects.paths import Path, dotted
from driftmend.core.objects.shard import shard_of
from driftmend.core.wording import clip, printable

_NONE: Mapping[str, str] = {}


class Live:
    """One version of one object, kept as compressed JSON beside the facts asked for often."""

    __slots__ = (
        "_health",
        "_packed",
        "_ruled",
        "api_version",
        "controller",
        "controls",
        "deleting",
        "fault",
        "key",
        "owner",
        "resource_version",
        "shard",
        "uid",
    )

    def __init__(self, manifest: Json) -> None:
        metadata = manifest["metadata"]
        self.key = Key.of(manifest).interned()
        self.api_version = sys.intern(manifest["apiVersion"])
        self.uid: str = metadata.get("uid", "")
        self.resource_version: str = metadata.get("resourceVersion", "")
        self.deleting = "deletionTimestamp" in metadata
        self.owner = marked_owner(manifest)
        self.controller = controller_of(manifest)
        self.shard = sys.intern(shard_of(manifest))
        self.controls = inherited_controls(manifest) or _NONE
        self.fault: str | None = None
        """Why more than its status is missing from `manifest`, which must then not be applied."""
        self._health: Health | None = None
        self._ruled: tuple[KindRule, Health] | None = None
        try:
            self._packed: bytes = lz4.block.compress(dump(manifest))
        except orjson.JSONEncodeError:
            self._keep_trimmed(manifest)

    def _keep_trimmed(self, manifest: Json) -> None:
        faults: dict[Path, str] = {}
        self._packed = lz4.block.compress(orjson.dumps(trim(manifest, faults)))
        # It only mirrors the other fields, and its author could not flatten it.
        faults.pop(("metadata", "managedFields"), None)
        if faults:
            field = min(faults, key=lambda path: path[:1] == ("status",))
            message = f"{clip(printable(dotted(field)), 120)} {faults[field]}"
            self.fault = None if field[:1] == ("status",) else message
            self._health = replace(self.health, failure=Failure(UNREADABLE, message))

    @property
    def body(self) -> bytes:
        body: bytes = lz4.block.decompress(self._packed)
        return body

    @property
    def manifest(self) -> Json:
        """A fresh copy, which the caller may change."""
        manifest: Json = orjson.loads(self.body)
        return manifest

    @property
    def type(self) -> Type:
        return Type(self.api_version, self.key.kind)

    @property
    def health(self) -> Health:
        return self._health or self.opened()[1]

    def opened(self) -> tuple[Json, Health]:
        """Its manifest and its health, for one decoding."""
        manifest = self.manifest
        self._health = self._health or health_of(manifest)
        return manifest, self._health

    def health_by(self, rule: KindRule) -> Health:
        """By its owner's rule for its kind."""
        if self.health.failure and self.health.failure.reason == UNREADABLE:
            return self.health
        if self._ruled is None or self._ruled[0] != rule:
            self._ruled = rule, health_of(self.manifest, rule)
        return self._ruled[1]

    @property
    def parent(self) -> Key | None:
        """The owner that it names, by our annotation or else by its controller reference."""
        return self.owner or (self.controller.key if self.controller else None)

    def is_child_of(self, owner: Key, uid: str | None) -> bool:
        if self.owner is not None:
            return self.owner == owner
        return self.controller is not None and self.controller.uid == uid

    def __repr__(self) -> str:
        return f"Live({self.key.ref}@{self.resource_version})"
