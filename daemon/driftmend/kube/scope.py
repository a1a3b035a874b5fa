"""The part of the cluster that a cache holds."""

from dataclasses import dataclass

from driftmend.core.objects.identity import GroupKind, Json
from driftmend.core.objects.ownership import OWNER_LABEL
from driftmend.core.objects.shard import SHARD, shard_selector


@dataclass(frozen=True, slots=True)
class Scope:
    namespace: str | None = None
    """If set, nothing outside it is ever read."""
    shard: str | None = None
    """Empty for what has no shard label, and None for all shards."""
    unsharded: frozenset[GroupKind] = frozenset()
    """Kinds of which it holds the objects of every shard."""

    def selector(self, kind: GroupKind, *, whole: bool) -> str:
        terms = [] if whole else [OWNER_LABEL]
        if self.shard is not None and kind not in self.unsharded:
            terms.append(shard_selector(self.shard))
        return ",".join(terms)

    def holds(self, kind: GroupKind, manifest: Json, *, whole: bool) -> bool:
        """Whether a watch with that selector would show this object."""
        labels = manifest["metadata"].get("labels") or {}
        return (
            self.namespace in (None, manifest["metadata"].get("namespace"))
            and (whole or OWNER_LABEL in labels)
            and (self.shard in (None, labels.get(SHARD, "")) or kind in self.unsharded)
        )
