"""Whether a GitSync moves on to a commit. The daemon and a preview both ask `choose`.

A commit that is unsigned, unreadable or empty is refused, and one that is sound may have to wait
for a window or a dependency. In both cases the commit that was enforced before stays in force.
"""

from dataclasses import dataclass
from datetime import datetime

from driftmend.core.cron import ScheduleError
from driftmend.core.objects.annotations import HOLD
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.core.wording import short
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import enforced_revision
from driftmend.owners.shared.approval import namespace_flag, prune_guard
from driftmend.owners.shared.dependencies import Peers, cycle, named, unready_dependency
from driftmend.owners.shared.windows import Windows, closed_window, windows_of


@dataclass(frozen=True, slots=True)
class Commit:
    """The objects at a GitSync's path in one commit."""

    revision: str
    """Empty for a working directory."""
    files: Render
    missing: bool = False
    """The path does not exist in it."""
    subject: str = ""


@dataclass(frozen=True, slots=True)
class Choice:
    revision: str | None
    """The commit to enforce."""
    problems: tuple[Problem, ...] = ()
    """Why the candidate is refused or pinned, and settings that can never work."""
    wait: Problem | None = None
    """Why the candidate is not applied yet, though it is sound."""
    opens_at: datetime | None = None
    overrides_window: bool = False


def choose(
    sync: Owner, candidate: Commit | None, peers: Peers, timezone: str, now: datetime
) -> Choice:
    """`candidate` is the commit of a rollback, or else the newest. `timezone` is the default."""
    enforced, rollback = enforced_revision(sync), rolled_back(sync)
    try:
        windows, misconfigured = windows_of(sync, timezone), cycle(sync, peers)
    except ScheduleError as error:
        windows, misconfigured = Windows(), Problem(Reason.INVALID_MANIFEST, str(error))
    faults = _faults(sync, candidate, enforced) if candidate else ()
    problems = tuple(filter(None, (misconfigured, *faults, rollback)))

    if candidate is None or faults or candidate.revision == enforced:
        return Choice(enforced, problems)
    revision = candidate.revision
    if revision == sync.annotation(HOLD):  # a rollback waits for nothing
        return Choice(revision, problems)
    if wait := rollback or misconfigured:
        return Choice(enforced, wait=wait)
    if wait := closed_window(sync, named(revision), windows, now):
        return Choice(enforced, wait=wait, opens_at=windows.opens_at(now))
    if wait := unready_dependency(sync, revision, peers):
        return Choice(enforced, wait=wait)
    return Choice(revision, overrides_window=not windows.is_open(now))


def rolled_back(sync: Owner) -> Problem | None:
    if hold := sync.annotation(HOLD):
        resume = f"driftmend resume gitsync/{sync.key.name}{namespace_flag(sync)}"
        return Problem(Reason.ROLLED_BACK, f"held at commit {short(hold)} until `{resume}`")
    return None


def _faults(sync: Owner, commit: Commit, enforced: str | None) -> tuple[Problem, ...]:
    """An empty path is more often a slip than a wish, so that is a fault too."""
    guard = prune_guard(sync, commit.revision)
    if commit.files.problems or commit.files.intents or commit.files.refusals or guard.allow_empty:
        return commit.files.problems
    state = "does not exist" if commit.missing else "holds no objects"
    where = f" in commit {short(commit.revision)}" if commit.revision else ""
    message = f"the path {spec_of(sync).path or '.'} {state}{where}"
    if guard.baseline and guard.enabled and enforced not in (None, commit.revision):
        remedy = f"if you want that, set spec.prune.allowEmpty or run `{guard.approval}`"
        return (Problem(Reason.PRUNE_HELD, f"{message}, so nothing is pruned", remedy=remedy),)
    is_misspelt = commit.missing and not guard.baseline
    return (Problem(Reason.INVALID_MANIFEST, message),) if is_misspelt else ()
