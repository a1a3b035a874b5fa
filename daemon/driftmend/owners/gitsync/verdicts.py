"""How each commit has fared, for `spec.commitStatus`.

A reconcile writes this into the status along with the conditions, and asks no Git host. What is
stored there is posted later by `runtime/commit_status.py`, so an outage or a restart loses nothing.

Two commits are judged: the newest, and the one in force, which differ while the newest is refused
or held. Neither is blamed for the problems of the other.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from driftmend.core.objects.annotations import InheritedControls
from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_time
from driftmend.core.plan.gate import suspended
from driftmend.core.problems import CHILD_HELD, Problem, Reason
from driftmend.core.status.conditions import Findings, judge
from driftmend.core.status.stored import items_at
from driftmend.core.wording import clip, short
from driftmend.forge.status import CommitStatus, State
from driftmend.owners.gitsync import history
from driftmend.owners.gitsync.below import Below
from driftmend.reconcile.kind import Desired

STATUSES = "commitStatuses"
DELIVERY = "commitStatusDelivery"

_MOST = 20
_OPEN = (State.PENDING, State.RUNNING)
_UNHEALTHY = "Unhealthy"
"""One reason for every failing child, as a pod goes back and forth between several."""
_FLAPPING = 4
"""A commit that has had so many statuses turns green again only once it is steady."""
_STEADY = timedelta(minutes=5)


def stored_statuses(sync: Owner) -> list[CommitStatus]:
    """The newest first."""
    return [
        CommitStatus(it["revision"], State(it["state"]), it["reason"], it["message"], it["serial"])
        for it in items_at(dict, sync.status, STATUSES)
    ]


def begun(sync: Owner, revision: str) -> list[Json]:
    """The statuses, when a commit is about to be applied."""
    return _recorded(stored_statuses(sync), [_running(revision)], str)


def concluded(
    sync: Owner,
    inherited: InheritedControls,
    desired: Desired,
    findings: Findings,
    *,
    is_applied: bool,
    below: Below,
    hide: Callable[[str], str],
    now: datetime,
) -> list[Json]:
    """The statuses after a reconcile. `hide` takes the secrets out of a new message."""
    stored, newest = stored_statuses(sync), desired.fields.get("fetchedRevision")
    if inherited.observed:
        return _recorded(
            stored, _canceled(stored, "Not applied: the GitSync is in observe mode"), hide
        )
    if not newest:
        return _recorded(stored, [], hide)

    if newest != desired.revision:
        fresh = [_kept_out(newest, desired, _of_commits(desired, findings))]
    elif inherited.suspended:
        fresh = [_held(newest, suspended(*inherited.suspended))]
    else:
        fresh = []
    if desired.revision and not inherited.suspended:
        verdict = _in_force(desired.revision, own_findings(desired, findings), is_applied, below)
        verdict = _still_flapping(sync, stored, verdict, now) or verdict
        fresh += [verdict, *_with_same_objects(verdict, stored, desired, below)]
    judged = {each.revision for each in fresh}
    left = [each for each in stored if each.revision not in judged]
    return _recorded(stored, fresh + _canceled(left, f"Superseded by {short(newest)}"), hide)


def _kept_out(revision: str, desired: Desired, problems: Sequence[Problem]) -> CommitStatus:
    """The newest commit, when it is not the one in force."""
    causes = [each for each in desired.problems if each in problems]
    rollback = [each for each in causes if each.reason is Reason.ROLLED_BACK]
    wait = [desired.waiting.why] if desired.waiting else []
    cause = next(iter([*rollback, *wait, *causes, *problems]), None)
    return _held(revision, cause) if cause else _running(revision)


def _is_about_another(problem: Problem, desired: Desired) -> bool:
    wait = desired.waiting and desired.waiting.why
    is_the_wait = wait and replace(problem, message=wait.message) == wait  # told with its steps
    return problem in desired.problems or bool(is_the_wait)


def _held(revision: str, cause: Problem) -> CommitStatus:
    state = State.FAILURE if cause.degrades else State.PENDING
    return CommitStatus(revision, state, cause.reason.value, str(cause))


def _running(revision: str) -> CommitStatus:
    return CommitStatus(revision, State.RUNNING, "Progressing", "Rolling out")


def own_findings(desired: Desired, findings: Findings) -> Findings:
    """Those about the commit in force."""
    problems = _of_commits(desired, findings)
    if desired.fields.get("fetchedRevision") != desired.revision:
        problems = [each for each in problems if not _is_about_another(each, desired)]
    return replace(findings, problems=problems)


def _of_commits(desired: Desired, findings: Findings) -> list[Problem]:
    """A fetch that fails says nothing against a commit that is already here."""
    return [p for p in findings.problems if p.message != desired.fields.get("fetchError")]


def _in_force(revision: str, findings: Findings, is_applied: bool, below: Below) -> CommitStatus:
    """`findings` are its own."""
    ready, excused = judge(findings)[0], below.excused
    if fault := next((each for each in findings.problems if each.degrades), None):
        return _held(revision, fault)
    if failures := [it for key, it in findings.failing_children() if key not in excused]:
        return CommitStatus(revision, State.FAILURE, _UNHEALTHY, failures[0].message)
    if ready.reason == Reason.PRUNE_HELD:
        return CommitStatus(revision, State.PENDING, ready.reason, ready.message)
    lag = next(iter(below.lags), None)
    if lag and lag.hold:
        return CommitStatus(revision, State.PENDING, lag.hold, str(lag))
    if held := findings.held_children():
        return CommitStatus(revision, State.PENDING, CHILD_HELD, held[0][1])
    if lag and not lag.is_of_own_objects and (ready.status or excused):
        return CommitStatus(revision, State.RUNNING, "Waiting", str(lag))
    if lag or not ready.status:
        return _running(revision)
    if not is_applied:
        message = "A suspension blocks the change to one of its objects"
        return CommitStatus(revision, State.PENDING, Reason.SUSPENDED.value, message)
    return CommitStatus(revision, State.SUCCESS, "Ready", "Applied and healthy")


def _still_flapping(
    sync: Owner, stored: Sequence[CommitStatus], new: CommitStatus, now: datetime
) -> CommitStatus | None:
    """A container without a readiness probe is Ready for a moment after each crash."""
    old = next((each for each in stored if each.revision == new.revision), None)
    if not (old and old.reason == _UNHEALTHY and old.serial >= _FLAPPING):
        return None
    ready = sync.condition("Ready")
    since = dig_time(ready, "lastTransitionTime") if ready.get("status") == "True" else None
    return old if new.state is State.SUCCESS and now - (since or now) < _STEADY else None


def _with_same_objects(
    verdict: CommitStatus, stored: Sequence[CommitStatus], desired: Desired, below: Below
) -> list[CommitStatus]:
    """A commit to another directory supersedes nothing: the rollout continues for both."""
    entry = history.entry_of(desired.fields.get("history") or (), verdict.revision)
    same = history.commits_of(entry) if entry and not below.has_followers else []
    return [verdict._replace(revision=each) for each in _unfinished(stored) if each in same]


def _canceled(statuses: Sequence[CommitStatus], why: str) -> list[CommitStatus]:
    return [CommitStatus(each, State.CANCELED, "Superseded", why) for each in _unfinished(statuses)]


def _unfinished(statuses: Sequence[CommitStatus]) -> list[str]:
    return [each.revision for each in statuses if each.state in _OPEN]


def _is_news(old: CommitStatus, new: CommitStatus) -> bool:
    if (old.state, old.reason) == (new.state, new.reason):
        return False
    if old.state is State.SUCCESS:  # neither a pod that restarts nor an outage of Git undoes it
        has_failed = new.state is State.FAILURE and new.reason != Reason.SOURCE_UNAVAILABLE
        return has_failed or new.reason == Reason.ROLLED_BACK
    if old.state is State.FAILURE and new.state in _OPEN:  # only a cause that is gone makes it so
        return old.reason != _UNHEALTHY and new.reason not in (Reason.ROLLED_BACK, Reason.SUSPENDED)
    return True


def _recorded(
    stored: Sequence[CommitStatus], fresh: Sequence[CommitStatus], hide: Callable[[str], str]
) -> list[Json]:
    """The judged ones go first, so that a commit in force is never dropped and posted again."""
    known = {each.revision: each for each in stored}
    merged: dict[str, CommitStatus] = {}
    for new in fresh:
        if (old := known.get(new.revision)) and not _is_news(old, new):
            merged.setdefault(new.revision, old)
        else:
            message, serial = clip(hide(new.message), 255), old.serial + 1 if old else 0
            merged.setdefault(new.revision, new._replace(message=message, serial=serial))
    statuses = [*merged.values(), *(each for each in stored if each.revision not in merged)]
    return [each._asdict() | {"state": each.state.value} for each in statuses[:_MOST]]
