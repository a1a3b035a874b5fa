"""`status.remembered`: what a stack's resource must not forget, and its children cannot tell."""

from collections.abc import Mapping, Sequence
from dataclasses import field

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig_as
from driftmend.core.record import record

REMEMBERED = "remembered"


@record
class Remembered:
    applied: Mapping[str, str] = field(default_factory=dict)
    """The desired state in force, for each child whose next one may have to wait."""
    jobs: Mapping[str, Json] = field(default_factory=dict)
    """The uid and last status of each Job with a TTL, by its entry in `startedJobs`."""
    has_generated: bool = False
    """Generated values have been stored, so that their loss is noticed."""
    conditions: Sequence[str] = ()
    """The types that the stack has set, as opposed to other controllers."""

    @classmethod
    def stored(cls, status: Json) -> "Remembered":
        if not (found := status.get(REMEMBERED)):
            return _NOTHING
        return cls(
            dig_as(dict, found, "applied"),
            dig_as(dict, found, "jobs"),
            dig_as(bool, found, "hasGenerated"),
            dig_as(list, found, "conditions"),
        )

    @property
    def fields(self) -> Json:
        parts = {
            "applied": dict(self.applied),
            "jobs": dict(self.jobs),
            "hasGenerated": self.has_generated,
            "conditions": sorted(self.conditions),
        }
        return {REMEMBERED: {name: part for name, part in parts.items() if part} or None}


_NOTHING = Remembered()
