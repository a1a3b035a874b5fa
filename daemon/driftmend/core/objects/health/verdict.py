"""A child's health as data, and the readers that all rules share.

A custom resource's status may be any JSON at all, so no rule trusts the type of what it reads.
"""

from datetime import datetime
from typing import Any

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.paths import dig, dig_as, dig_time
from driftmend.core.record import record
from driftmend.core.wording import clip


@record
class Failure:
    reason: str
    """In CamelCase, such as `ImagePullBackOff`."""
    message: str

    def __str__(self) -> str:
        if self.reason in self.message:
            return self.message
        return f"{self.reason}: {self.message}".removesuffix(": ")


@record
class Health:
    available: bool | None = True
    """None until the child's controller has said."""
    waiting: str | None = None
    """What is under way."""
    failure: Failure | None = None
    has_pods: bool = False
    """It is not ready and has pods, which may know why."""
    trouble: Failure | None = None
    """A failure that its controller may yet overcome. It counts as one after the deadline."""
    since: datetime | None = None
    """When the trouble began, if that is known."""
    changed: datetime | None = None
    """When we last changed it. Only with trouble, or if its controller may be about to answer."""
    storage_class: str = ""
    """Of a PersistentVolumeClaim that is unbound, and that no scheduled pod has asked for."""
    is_held: bool = False
    """It is an owner that waits for a person, not for time."""

    @property
    def ready(self) -> bool:
        return bool(self.available) and not self.waiting and not self.failure


HEALTHY = Health()
UNREADABLE = "Unreadable"
"""The reason for an object that is past our limits, or whose status makes no sense."""
UNSEEN = "its controller has not seen the change yet"
UNREPORTED = "its controller has not reported on it yet"
_LONGEST = 768
_KUBERNETES = frozenset(
    f"{name}.k8s.io"
    for name in (
        *("admissionregistration", "apiextensions", "apiregistration", "certificates"),
        *("flowcontrol.apiserver", "networking", "resource", "storage"),
    )
)
"""Kubernetes' own groups that have a dot, and kinds with a status."""


def is_custom(manifest: Json) -> bool:
    group = Key.of(manifest).group
    return "." in group and group not in _KUBERNETES


def conditions_in(holder: Any) -> list[Json]:
    """`holder` is a status, or a part of one that has conditions of its own."""
    return [found for found in dig_as(list, holder, "conditions") if isinstance(found, dict)]


def condition(manifest: Json, name: str) -> Json:
    listed = conditions_in(manifest.get("status"))
    return next((found for found in listed if found.get("type") == name), {})


def is_set(found: Json, status: str = "True") -> bool:
    """Some controllers write `true` or a boolean, and kubectl accepts those too."""
    return str(found.get("status")).lower() == status.lower()


def failure_in(found: Any, default: str) -> Failure:
    """The reason and message of a condition, or of a whole status."""
    reason, message = (clip(dig_as(str, found, name), _LONGEST) for name in ("reason", "message"))
    if " " in reason:  # a sentence, where a word belongs
        return Failure(default, message or reason)
    return Failure(reason or default, message)


def troubled(failure: Failure, found: Json | None = None) -> Health:
    """`found` is the condition that tells of it."""
    since = dig_time(found, "lastTransitionTime")
    return Health(waiting=str(failure), trouble=failure, since=since)


def generation_of(manifest: Json) -> int:
    return dig_as(int, manifest, "metadata", "generation")


def observed_in(holder: Any) -> int | None:
    """The `observedGeneration` of a status or a condition. Argo Rollouts writes it as text."""
    value = dig(holder, "observedGeneration")
    if isinstance(value, str) and value.isdecimal() and len(value) < 20:
        return int(value)
    return value if isinstance(value, int) else None


def is_stale(found: Json, manifest: Json) -> bool:
    """The condition is about an older spec. Go writes 0 for a generation that was never set."""
    return 0 < (observed_in(found) or 0) < generation_of(manifest)


def is_unseen(manifest: Json) -> bool:
    """The status as a whole is about an older spec."""
    status = manifest.get("status")
    if (observed := observed_in(status)) is not None and observed < generation_of(manifest):
        return True
    dated = [found for found in conditions_in(status) if observed_in(found)]
    return observed is None and bool(dated) and all(is_stale(each, manifest) for each in dated)
