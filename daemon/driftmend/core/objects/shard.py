"""Owners are divided among daemons by a label, which passes down to their children."""

from driftmend.core.objects.identity import GITSYNC, Json, Type
from driftmend.core.objects.paths import dig
from driftmend.core.render.normalize import FieldError

SHARD = "driftmend.dev/shard"


def shard_of(manifest: Json) -> str:
    """Empty for the daemon without `--shard`."""
    return str(dig(manifest["metadata"], "labels", SHARD) or "")


def shard_selector(shard: str) -> str:
    return f"{SHARD}={shard}" if shard else f"!{SHARD}"


def pass_down(child: Json, shard: str) -> None:
    own = shard_of(child)
    if own and Type.of(child).group_kind == GITSYNC.group_kind:
        return  # every daemon sees every GitSync, so one may spread others over the shards
    if own not in ("", shard):
        remedy = "a child is in its owner's shard, so label the owner instead"
        raise FieldError(("metadata", "labels", SHARD), f"is {own}, but {remedy}")
    if shard:
        child["metadata"]["labels"] = (child["metadata"].get("labels") or {}) | {SHARD: shard}
