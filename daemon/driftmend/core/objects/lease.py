"""The Lease by which daemons agree on one writer."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from driftmend.core.objects.identity import SYSTEM_NAMESPACE, Json, Key, Type
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import dig_as, dig_time

LEASE = Type("coordination.k8s.io/v1", "Lease")
HOLDER = "driftmend.dev/holder"
"""`daemon`, or `sync` for a single run."""
_ROUNDING = timedelta(seconds=1)
"""The server's times are in whole seconds."""


@dataclass(frozen=True, slots=True)
class Leader:
    identity: str
    is_daemon: bool
    duration: timedelta


def lease_key(namespace: str | None = None, shard: str = "") -> Key:
    return Key(
        *LEASE.group_kind,
        namespace or SYSTEM_NAMESPACE,
        f"driftmend-{shard}" if shard else "driftmend",
    )


def holder(lease: Json | None) -> Leader | None:
    """Whom the Lease names, however long ago it was renewed."""
    identity = dig_as(str, lease, "spec", "holderIdentity")
    if not lease or not identity:
        return None
    duration = timedelta(seconds=dig_as(int, lease, "spec", "leaseDurationSeconds"))
    return Leader(identity, annotation(lease, HOLDER) != "sync", duration)


def leader(lease: Json | None, now: datetime) -> Leader | None:
    """The holder, if the API server stored a renewal within the duration of `now`."""
    named, renewed = holder(lease), _renewed(lease)
    return named if named and renewed and abs(now - renewed) < named.duration + _ROUNDING else None


def _renewed(lease: Json | None) -> datetime | None:
    """`renewTime` is by the holder's clock, and the times in managedFields by the server's."""
    stamps = (
        dig_time(entry, "time")
        for entry in dig_as(list, lease, "metadata", "managedFields")
        if "f:renewTime" in dig_as(dict, entry, "fieldsV1", "f:spec")
    )
    return max(filter(None, stamps), default=dig_time(lease, "spec", "renewTime"))


def held_by(lease: Json | None, key: Key, taker: Leader | None, now: datetime) -> Json:
    """The Lease once `taker` has taken or renewed it; without one, once it is released."""
    stored = lease or {"apiVersion": LEASE.api_version, "kind": LEASE.kind}
    metadata = dict(stored.get("metadata") or {"name": key.name, "namespace": key.namespace})
    spec = dict(stored.get("spec") or {})
    moment = now.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    if taker and spec.get("holderIdentity") != taker.identity:
        transitions = (spec.get("leaseTransitions", -1) + 1) % 2**31  # the server takes an int32
        spec |= {"acquireTime": moment, "leaseTransitions": transitions}
    spec |= {"holderIdentity": taker.identity if taker else "", "renewTime": moment}
    if taker:
        spec["leaseDurationSeconds"] = int(taker.duration.total_seconds())
        role = {HOLDER: "daemon" if taker.is_daemon else "sync"}
        metadata["annotations"] = (metadata.get("annotations") or {}) | role
    return stored | {"metadata": metadata, "spec": spec}
