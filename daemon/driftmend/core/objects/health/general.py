"""The rule for any kind that has none of its own: the usual conditions, and then a phase.

A failure wins over a wait, and a wait over success. A condition about an older generation says
neither that the object works nor that it fails. Where a custom resource has no Ready condition
to sum it up, its other conditions and fields are read too.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from driftmend.core.objects.health.verdict import (
    HEALTHY,
    UNREADABLE,
    UNSEEN,
    Failure,
    Health,
    condition,
    conditions_in,
    failure_in,
    is_custom,
    is_set,
    is_stale,
    is_unseen,
    observed_in,
    troubled,
)
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.problems import CHILD_HELD, CONDITIONS, HOLDS
from driftmend.core.wording import clip

_FATAL = ("Stalled", "Degraded", "ACK.Terminal")
"""True only once the controller has given up, so no deadline is awaited."""
_GOOD = (
    *("Ready", "Available", "Healthy", "Accepted", "Admitted", "Programmed", "ResolvedRefs"),
    *("Synced", "Reconciled", "Succeeded", "Valid"),
)
_BAD = re.compile(
    r"(Failed|Failure|Error|Errored|ErrorOccurred|Terminal)$|^(Invalid|Failed)|^(NotReady|ACK\.Recoverable)$"
)
_UNDER_WAY = {"Reconciling": True, "ACK.ResourceSynced": False}
"""Work goes on while the condition is, or is not, true."""
_PHASES = ("phase", "state", "status", "health")

_FAILING = re.compile(
    r"fail(s|ed|ing|ure)?|err(ors?|ored)?|invalid|degraded|unhealthy|rejected|denied|aborted"
    r"|stalled|broken|lost|fatal|unrecoverable|exceeded|timeout|exception|unable|cannot"
)
_WORKING = re.compile(
    r"(pend|wait|await|progress|process|reconcil|creat|provision|initiali[sz]|start|restart|deploy"
    r"|install|updat|upgrad|scal|issu|apply|sync|configur|prepar|restor|migrat|build|roll)ing"
    r"|progress|queued"
)
_PAST = re.compile("last|previous", re.IGNORECASE)
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def by_convention(manifest: Json) -> Health:
    """An object that says nothing is healthy."""
    for name in ("Ready", "Available"):
        if isinstance(condition(manifest, name).get("status"), dict | list):
            message = f"the status of its {name} condition is not True, False or Unknown"
            return Health(None, failure=Failure(UNREADABLE, message))
    available = availability(manifest)
    if is_unseen(manifest):
        observed = observed_in(manifest["status"])
        return Health(available if observed is None or observed > 0 else False, UNSEEN)
    if all(condition(manifest, name) for name in CONDITIONS):
        return _owner(manifest, available)
    verdicts = [*by_conditions(conditions_in(manifest.get("status")), manifest)]
    verdicts += (*_by_phase(manifest), *by_parts(manifest, "ancestor", "ancestorRef", "name"))
    if is_custom(manifest) and not condition(manifest, "Ready"):
        verdicts += (*_by_other_conditions(manifest), *_by_other_fields(manifest))
    health = worst(verdicts)
    return health if health.ready else replace(health, available=available)


def availability(manifest: Json) -> bool | None:
    stated = condition(manifest, "Available")
    if not stated or is_set(stated) or is_set(stated, "Degraded"):  # some of its pods still serve
        return True
    return False if is_set(stated, "False") else None


def worst(verdicts: Iterable[Health]) -> Health:
    """Of equals, the first."""
    return min(verdicts, key=lambda h: (not h.failure, not h.trouble, h.ready), default=HEALTHY)


def by_conditions(stated: Sequence[Json], manifest: Json) -> Iterator[Health]:
    """A verdict for each condition that is against health, Ready's first."""
    ready = next((found for found in stated if found.get("type") == "Ready"), {})
    is_summed_up = bool(observed_in(ready)) and not is_stale(ready, manifest)
    for found in sorted(stated, key=lambda each: each is not ready):
        name = dig_as(str, found, "type")
        if is_stale(found, manifest):
            if name in _GOOD and not is_summed_up:
                yield Health(waiting=UNSEEN)
        elif name in _GOOD and not is_set(found):
            yield _lacking(found, name)
        elif name in _FATAL and is_set(found):
            yield Health(failure=failure_in(found, name))
        elif _BAD.search(name) and is_set(found):
            yield _unless_working(found, failure_in(found, name))
        elif _UNDER_WAY.get(name) is is_set(found):
            yield Health(waiting=str(failure_in(found, name)))


def by_parts(manifest: Json, sort: str, *name: str) -> Iterator[Health]:
    """Gateway API gives each listener, and each ancestor of a policy, conditions of its own."""
    for part in dig_as(list, manifest, "status", f"{sort}s"):
        yield by_part(manifest, part, f"{sort} {dig(part, *name)}")


def by_part(manifest: Json, part: object, name: str) -> Health:
    stated = conditions_in(part)
    verdicts = list(by_conditions(stated, manifest))
    for found in stated:
        is_bad = found.get("type") in ("Conflicted", "PartiallyInvalid") and is_set(found)
        if is_bad and not is_stale(found, manifest):
            verdicts.append(troubled(failure_in(found, found["type"]), found))
    health = worst(verdicts)
    if said := health.trouble:
        said = replace(said, message=f"{said.message} ({clip(name, 253)})".lstrip())
        return replace(health, waiting=str(said), trouble=said)
    return health


def _by_other_conditions(manifest: Json) -> Iterator[Health]:
    """Such as Progressing=False for the reason ProgressDeadlineExceeded."""
    for found in conditions_in(manifest.get("status")):
        name, reason = dig_as(str, found, "type"), dig_as(str, found, "reason")
        if not is_set(found, "False") or is_stale(found, manifest) or says_failure(name):
            continue
        if name.endswith("Healthy") or (says_failure(reason) and not _PAST.match(name)):
            yield _lacking(found, name)


def _by_other_fields(manifest: Json) -> Iterator[Health]:
    """Such as `clusterStatus: UpdateFailed`, `failureMessage` or `ready: false`."""
    status = dig_as(dict, manifest, "status")
    for name in status:
        if name.endswith(("Phase", "State", "Status")) and not _PAST.match(name):
            phase = dig_as(str, status, name) or dig_as(str, status, name, "state")
            if says_failure(phase):
                yield troubled(told_by_phase(manifest, phase))
    if message := dig_as(str, status, "failureMessage") or dig_as(str, status, "error", "message"):
        said = {"reason": status.get("failureReason"), "message": message}
        yield troubled(failure_in(said, "Failed"))
    for name in ("ready", "readyToUse", "healthy"):
        if status.get(name) is False:
            yield Health(waiting=f"status.{name} is false")


def _lacking(found: Json, name: str) -> Health:
    said = failure_in(found, f"Not{name}")
    if is_set(found, "False") or is_set(found, "Degraded") or says_failure(said.reason):
        return _unless_working(found, said)
    return Health(waiting=str(said))


def _unless_working(found: Json, said: Failure) -> Health:
    """A reason such as `Provisioning` is no failure, however long it takes."""
    is_working = _says(_WORKING, said.reason) and not says_failure(said.reason)
    return Health(waiting=str(said)) if is_working else troubled(said, found)


def _by_phase(manifest: Json) -> Iterator[Health]:
    status = manifest.get("status")
    for name in _PHASES:
        phase = dig_as(str, status, name) or dig_as(str, status, name, "status")
        if says_failure(phase):
            yield troubled(told_by_phase(manifest, phase))
        elif _says(_WORKING, phase) and not is_set(condition(manifest, "Ready")):
            yield Health(waiting=str(told_by_phase(manifest, phase)))


def told_by_phase(manifest: Json, phase: str, default: str = "NotReady") -> Failure:
    """The phase, with whatever the status says beside it."""
    texts = ("message", "errorMessage", "error", "phaseReason", "reason")
    message = next(filter(None, (dig_as(str, manifest, "status", name) for name in texts)), "")
    if " " in phase:
        phase, message = "", ": ".join(filter(None, (phase, message)))
    said = failure_in({"reason": phase, "message": message}, default)
    reason = dig(manifest, "status", "reason")
    is_word = isinstance(reason, str) and reason.isalnum() and reason != message
    return failure_in({"reason": reason, "message": said.message}, default) if is_word else said


def says_failure(text: str) -> bool:
    return _says(_FAILING, text)


def _says(words: re.Pattern[str], text: str) -> bool:
    """Whole words count, in `UpgradeFailed` as in `UPGRADE_FAILED`, but not in `NoErrors`."""
    found = [word.lower() for word in _WORD.findall(text[:200])]
    return any(words.fullmatch(word) and last != "no" for last, word in pairwise(["", *found]))


def _owner(manifest: Json, available: bool | None) -> Health:
    """One of ours has judged its own children. It may be Ready on purpose though not Synced."""
    if is_set(degraded := condition(manifest, "Degraded")):
        reason = dig_as(str, degraded, "reason") or "Degraded"
        return Health(available, failure=Failure(reason, dig_as(str, degraded, "message")))
    if is_set(ready := condition(manifest, "Ready")):
        return HEALTHY
    reason = dig_as(str, ready, "reason")
    if reason in HOLDS and not is_set(condition(manifest, "Progressing")):
        return Health(available, f"it is held ({reason})", is_held=True)
    if any(dig(p, "reason") == CHILD_HELD for p in dig_as(list, manifest, "status", "problems")):
        return Health(available, "an owner below it is held", is_held=True)
    return Health(available, "it is not ready yet")
