"""The five conditions of every owner, and those that a stack adds."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from driftmend.core.objects.health import Failure, Health
from driftmend.core.objects.identity import Json, Key
from driftmend.core.plan.gate import Held
from driftmend.core.problems import FREEZES, Problem, Reason
from driftmend.core.record import record
from driftmend.core.render.policy import Violation
from driftmend.core.render.report import OwnCondition
from driftmend.core.wording import clip, listing

_LONGEST_MESSAGE = 4096
_MOST_NAMED = 5
_REASON = re.compile("[A-Za-z][A-Za-z0-9_]{0,127}")


@record
class Condition:
    type: str
    status: bool | None
    """None is Unknown."""
    reason: str
    message: str

    @property
    def status_text(self) -> str:
        return "Unknown" if self.status is None else str(self.status)


@record
class Findings:
    """What one reconcile learnt about an owner."""

    problems: Sequence[Problem] = ()
    """All that stands between the children and their desired state, the most telling first."""
    health: Mapping[Key, Health] | None = None
    """Of each child, desired or live. None if the children could not be read."""
    notes: Sequence[str] = ()
    """Worth knowing, though nothing is wrong."""
    pending: Sequence[Held] = ()
    """The steps that are not taken, and why."""
    violations: Sequence[Violation] = ()
    """The mandatory ones are among `problems` too, and the others among `notes`."""
    suspended: Container[Key] = ()
    """The children that are suspended one by one."""
    own: Sequence[OwnCondition] = ()
    dropped: Container[str] = ()
    """The types of the conditions that its stack no longer sets."""

    @property
    def failed(self) -> bool:
        """Something needs a person, as opposed to time."""
        return any(problem.is_fault for problem in self.problems)

    def failing_children(self, *, troubled: bool = False) -> list[tuple[Key, Failure]]:
        """In order, each with a message that names the child and the reason.

        With `troubled`, also those whose deadline has not passed.
        """
        said = {k: h.failure or (troubled and h.trouble) for k, h in (self.health or {}).items()}
        failing = sorted((key, failure) for key, failure in said.items() if failure)
        return [(key, Failure(failure.reason, f"{key}: {failure}")) for key, failure in failing]

    def held_children(self) -> list[tuple[Key, str]]:
        """In order, each with a message. Empty while anything else is awaited."""
        waiting = {key: health for key, health in (self.health or {}).items() if health.waiting}
        if any(p.is_wait for p in self.problems) or not all(h.is_held for h in waiting.values()):
            return []
        return [(key, f"{key}: {waiting[key].waiting}") for key in sorted(waiting)]


def judge(findings: Findings) -> list[Condition]:
    synced, available = _synced(findings), _available(findings)
    progressing, degraded = _progressing(findings), _degraded(findings)
    # A closed window or a rollback does not make an owner unready while an older revision runs.
    # Nor does a suspended child, which counts by its health alone.
    unfrozen = [
        each
        for each in findings.problems
        if each.reason not in FREEZES
        and not (each.reason is Reason.SUSPENDED and each.related in findings.suspended)
    ]
    enforced = _synced(replace(findings, problems=unfrozen)) if findings.health else synced
    against = [(degraded, True), (enforced, False), (progressing, True), (available, False)]
    blocker = next((c for c, bad in against if c.status is bad), None)
    blocker = blocker or next(
        (_unmet(c) for c in findings.own if c.gates_ready and not c.status), None
    )
    if blocker:
        ready = Condition("Ready", False, blocker.reason, blocker.message)
    elif available.status is None:
        ready = Condition("Ready", None, available.reason, available.message)
    else:
        ready = Condition(
            "Ready", True, "Ready", "all children match the desired state and are healthy"
        )
    return [ready, synced, available, progressing, degraded]


def own_conditions(findings: Findings) -> list[Condition]:
    return [Condition(*each[:4]) for each in findings.own]


def _unmet(own: OwnCondition) -> Condition:
    said = Condition(*own[:4])
    detail = f": {own.message}" if own.message else ""
    return replace(said, message=f"the condition {own.type} is {said.status_text}{detail}")


def merge(
    stored: Sequence[Json], fresh: Sequence[Condition], generation: int, now: datetime
) -> list[Json]:
    """Ours in place of their older selves, with other controllers' conditions left as they are."""
    merged = {entry["type"]: entry for entry in stored}
    for condition in fresh:
        status, before = condition.status_text, merged.get(condition.type, {})
        # Alerts measure "how long unavailable" from this time, so a new message must not reset it.
        since = before.get("lastTransitionTime") if before.get("status") == status else None
        merged[condition.type] = {
            "type": condition.type,
            "status": status,
            "reason": condition.reason if _REASON.fullmatch(condition.reason) else "Failed",
            "message": clip(condition.message, _LONGEST_MESSAGE),
            "observedGeneration": generation,
            "lastTransitionTime": since or timestamp(now),
        }
    return list(merged.values())


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _joined(lines: Sequence[object]) -> str:
    more = ["and more"] if len(lines) > _MOST_NAMED else []
    return "; ".join([*map(str, lines[:_MOST_NAMED]), *more])


def _synced(findings: Findings) -> Condition:
    if problems := findings.problems:
        return Condition("Synced", False, problems[0].reason.value, _joined(problems))
    message = _joined(["all children match the desired state", *findings.notes])
    return Condition("Synced", True, "Synced", message)


def _available(findings: Findings) -> Condition:
    if findings.health is None:
        return Condition("Available", None, "Unobserved", "the children could not be read")
    if findings.problems and not findings.health:
        return Condition("Available", False, "Unavailable", "no child exists yet")
    for status, reason, what in ((False, "Unavailable", "not"), (None, "Unobserved", "maybe not")):
        if keys := sorted(key for key, h in findings.health.items() if h.available is status):
            names = listing([str(key) for key in keys[:_MOST_NAMED]])
            return Condition("Available", status, reason, f"{what} available: {names}")
    return Condition("Available", True, "Available", "every workload has its minimum of ready pods")


def _progressing(findings: Findings) -> Condition:
    health = findings.health or {}
    keys = sorted(key for key, h in health.items() if h.waiting and not h.failure)
    keys.sort(key=lambda key: not health[key].trouble)
    lines = [f"{key}: {health[key].waiting}" for key in keys[: _MOST_NAMED + 1]]
    lines += [str(problem) for problem in findings.problems if problem.is_wait]
    if lines:
        return Condition("Progressing", True, "Progressing", _joined(lines))
    if findings.health is None:
        return Condition("Progressing", None, "Unobserved", "the children could not be read")
    return Condition("Progressing", False, "Settled", "nothing is in progress")


def _degraded(findings: Findings) -> Condition:
    faults = [(p.reason.value, str(p)) for p in findings.problems if p.degrades]
    faults += ((failure.reason, failure.message) for _, failure in findings.failing_children())
    if faults:
        return Condition("Degraded", True, faults[0][0], _joined([text for _, text in faults]))
    return Condition("Degraded", False, "Healthy", "nothing has failed")
