"""How one owner judges its children: their own health, with the owner's rules and the time."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import field, replace
from datetime import UTC, datetime, timedelta

from driftmend.core.duration import DurationError, parse_duration
from driftmend.core.objects.health import HEALTHY, Health, KindRule
from driftmend.core.objects.health.expressions import ExpressionError, compiled
from driftmend.core.objects.health.verdict import UNREPORTED
from driftmend.core.objects.identity import GroupKind, Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.paths import Path, dig, dig_as, dotted
from driftmend.core.record import record

DEADLINE = timedelta(minutes=10)
GRACE = timedelta(seconds=15)
"""For a controller to answer a new or changed object, where nothing tells whether it will."""
_LONG_AGO = datetime(1, 1, 1, tzinfo=UTC)


@record
class HealthRules:
    """An owner's `spec.health` and `spec.progressDeadline`."""

    kinds: Mapping[GroupKind, KindRule] = field(default_factory=dict)
    deadline: timedelta = DEADLINE
    faults: tuple[tuple[Path, str], ...] = ()

    @classmethod
    def of(cls, spec: Json) -> "HealthRules":
        kinds: dict[GroupKind, KindRule] = {}
        faults: list[tuple[Path, str]] = []
        for position, entry in enumerate(dig_as(list, spec, "health")):
            path: Path = ("spec", "health", position)
            kind = GroupKind(dig_as(str, entry, "group"), dig_as(str, entry, "kind"))
            rule = KindRule(dotted(path), dig_as(str, entry, "ready"), dig_as(str, entry, "failed"))
            if (first := kinds.setdefault(kind, rule)) is not rule:
                faults.append((path, f"{first.place} is for the same kind; keep one of the two"))
            for name in ("ready", "failed"):
                try:
                    compiled(dig_as(str, entry, name) or "true")
                except ExpressionError as error:
                    faults.append(((*path, name), str(error)))
        deadline = DEADLINE
        if isinstance(text := dig(spec, "progressDeadline"), str):
            try:
                deadline = parse_duration(text)
            except DurationError as error:
                faults.append((("spec", "progressDeadline"), str(error)))
        return cls(kinds, deadline, tuple((at, f"{dotted(at)}: {why}") for at, why in faults))

    def stated(self, child: Live) -> Health:
        """What the child says of itself, read by these rules."""
        rule = self.kinds.get(child.key.group_kind) if self.kinds else None
        return child.health_by(rule) if rule else child.health


@record
class Judge:
    rules: HealthRules = field(default_factory=HealthRules)
    now: datetime = _LONG_AGO
    troubled_since: Mapping[Key, datetime] = field(default_factory=dict)
    """From the owner's status, so that a restart does not begin the deadline again."""
    reporting: Container[GroupKind] = ()
    """Kinds with a status subresource, which a controller can be expected to fill."""
    unneeded: Container[Key] = ()
    """PersistentVolumeClaims that get a volume only once a pod needs one."""

    def health_of(self, child: Live) -> Health:
        health = self.rules.stated(child)
        if health.storage_class and child.key in self.unneeded:
            return HEALTHY
        if health.trouble:
            # A controller may rewrite its own time with each try, so the earliest counts.
            known = (health.since, self.troubled_since.get(child.key), self.now)
            since = min(filter(None, known))
            if health.changed:  # a new spec gets the whole deadline
                since = max(since, min(health.changed, self.now))
            failure = health.trouble if self.now - since >= self.rules.deadline else None
            return replace(health, failure=health.failure or failure, since=since)
        if is_recent(health, self.now) and child.key.group_kind in self.reporting:
            return replace(health, waiting=UNREPORTED)
        return health

    def next_change(self, children: Iterable[Live]) -> timedelta | None:
        """How long until a verdict changes by time alone."""
        left = []
        for health in map(self.health_of, children):
            if health.trouble and health.since and not health.failure:
                left.append(self.rules.deadline - (self.now - health.since))
            elif health.changed and health.waiting and not health.trouble:
                left.append(GRACE - (self.now - health.changed))
        return min(left, default=None)


def is_recent(health: Health, now: datetime) -> bool:
    """It looks healthy, but its controller may not have had the time to say otherwise."""
    return bool(health.changed and health.ready and abs(now - health.changed) < GRACE)
