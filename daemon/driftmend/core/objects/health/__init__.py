"""Whether a child works, by what the object itself says.

Its annotations come first, then its owner's rule for the kind, then ours for the kind, and last the
general one. What takes a clock or another object is added by `core/plan/judge.py`.
"""

from dataclasses import replace
from datetime import datetime

from driftmend.core.objects.health.built_in import (
    BUILT_IN,
    DAEMON_SET,
    DEPLOYMENT,
    JOB,
    POD,
    STATEFUL_SET,
    WORKLOADS,
    job_failure,
)
from driftmend.core.objects.health.expressions import KindRule
from driftmend.core.objects.health.general import by_convention
from driftmend.core.objects.health.operators import OPERATORS
from driftmend.core.objects.health.verdict import (
    HEALTHY,
    UNREADABLE,
    Failure,
    Health,
    condition,
    conditions_in,
    is_custom,
    observed_in,
)
from driftmend.core.objects.health.wait_for import awaited, is_skipped
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.managed import MANAGER
from driftmend.core.objects.paths import dig, dig_as, dig_time

__all__ = [
    "DAEMON_SET",
    "DEPLOYMENT",
    "HEALTHY",
    "JOB",
    "POD",
    "STATEFUL_SET",
    "UNREADABLE",
    "WORKLOADS",
    "Failure",
    "Health",
    "KindRule",
    "condition",
    "health_of",
    "is_skipped",
    "job_failure",
]

_RULES = BUILT_IN | OPERATORS


def health_of(manifest: Json, rule: KindRule | None = None) -> Health:
    if "deletionTimestamp" in manifest["metadata"]:
        return Health(False, "it is being deleted")
    if is_skipped(manifest):
        return HEALTHY
    kind = Key.of(manifest).group_kind
    usual = _RULES.get(kind, by_convention)(manifest)
    health = awaited(manifest, usual) or (rule.health_of(manifest, usual) if rule else usual)
    if health.trouble:
        return replace(health, changed=_changed(manifest))
    if not health.ready or not is_custom(manifest):
        return health
    if manifest.get("status"):
        is_open = _is_unanswered(manifest)
    else:  # a rule that is content without a status has the last word
        is_open = kind not in _RULES and not (rule or awaited(manifest, usual))
    return replace(health, changed=_changed(manifest)) if is_open else health


def _changed(manifest: Json) -> datetime | None:
    """An object that never got a status is given time for one only when it is new."""
    ours = _last_write(manifest, "manager", MANAGER) if manifest.get("status") else None
    return ours or dig_time(manifest, "metadata", "creationTimestamp")


def _is_unanswered(manifest: Json) -> bool:
    """Its status names no generation, and was written before our last change."""
    status = manifest["status"]
    if any(observed_in(each) for each in (status, *conditions_in(status))):
        return False
    ours = _last_write(manifest, "manager", MANAGER)
    theirs = _last_write(manifest, "subresource", "status")
    return bool(ours and theirs and ours > theirs)


def _last_write(manifest: Json, field: str, value: str) -> datetime | None:
    entries = dig_as(list, manifest, "metadata", "managedFields")
    times = (dig_time(entry, "time") for entry in entries if dig(entry, field) == value)
    return max(filter(None, times), default=None)
