"""Picks the revision that a GitSync enforces."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from driftmend.core.cron import ScheduleError
from driftmend.core.objects.annotations import HOLD, InheritedControls
from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.owners.gitsync import history
from driftmend.owners.gitsync.select import (
    Peers,
    closed_window,
    cycle,
    emptiness,
    is_forced,
    rolled_back,
    unready_dependency,
)
from driftmend.owners.gitsync.source import SyncSource
from driftmend.owners.gitsync.stored import enforced_revision, source_of, stored_history, windows_of


@dataclass(slots=True)
class Picked:
    revision: str | None = None
    files: Render = field(default_factory=Render)
    problems: list[Problem] = field(default_factory=list)
    """Why this is not the newest revision, or may not be."""
    waiting: Render | None = None
    """A newer commit that is sound but has to wait, for the reason that `problems` ends with."""
    opens_at: datetime | None = None
    overrides_window: bool = False
    fields: Json = field(default_factory=dict)
    """To be stored in the status before anything is applied."""


async def pick(
    sync: Owner,
    source: SyncSource,
    inherited: InheritedControls,
    peers: Peers,
    timezone: str,
    now: datetime,
) -> Picked:
    """The first of these that passes: the held commit or else the newest, then the enforced one."""
    look = source.last_look(sync) or await source.look(sync)
    enforced, hold = enforced_revision(sync), sync.annotation(HOLD)
    wanted = hold or look.revision or enforced
    in_use = [revision for revision in (look.revision, enforced, wanted) if revision]
    await source.keep(sync, in_use, [entry["revision"] for entry in stored_history(sync)])

    picked = Picked(fields={"fetchedRevision": look.revision or enforced, "fetchError": look.error})
    if look.error:
        picked.problems.append(Problem(Reason.SOURCE_UNAVAILABLE, look.error))
    faults = await _faults(sync, source, wanted, enforced) if wanted else []
    wait = _wait(
        sync, wanted if wanted != enforced and not faults else None, peers, timezone, now, picked
    )
    picked.problems += faults
    if hold and (held := rolled_back(sync)):
        picked.problems.append(held)
    elif wait and wanted:
        picked.problems.append(wait)
        picked.waiting = (await source.commit(sync, wanted)).files

    revision = enforced if faults or (wait and not hold) else wanted
    commit = await source.commit(sync, revision) if revision else None
    if revision is None or commit is None or commit.files.problems:
        # Nothing is known to be right, so no child is touched.
        problems = [*picked.problems, *(commit.files.problems if commit else ())]
        return replace(picked, files=Render(problems=tuple(problems)))
    picked.revision, picked.files = revision, commit.files
    if not inherited.read_only:  # what is only looked at has not begun to be applied
        past = stored_history(sync)
        if not hold and revision != enforced:
            past = history.returned_to(past, enforced)
        picked.fields |= {
            "enforcedRevision": revision,
            "enforcedSource": source_of(sync).digest,
            "history": (past if hold else history.begun(past, revision, commit.subject, now))
            or None,
        }
    return picked


async def _faults(
    sync: Owner, source: SyncSource, revision: str, enforced: str | None
) -> list[Problem]:
    # An unsigned commit is not even parsed.
    if unsigned := await source.signature_fault(sync, revision):
        return [unsigned]
    commit = await source.commit(sync, revision)
    if commit.files.problems or commit.files.intents:
        return list(commit.files.problems)
    has_fallback = enforced not in (None, revision)
    empty = emptiness(sync, revision, missing=commit.missing, has_fallback=has_fallback)
    return [empty] if empty else []


def _wait(
    sync: Owner, newer: str | None, peers: Peers, timezone: str, now: datetime, picked: Picked
) -> Problem | None:
    """Why the `newer` commit must wait. Settings that can never work are reported even without."""
    try:
        windows, broken = windows_of(sync, timezone), cycle(sync, peers)
    except ScheduleError as error:
        windows, broken = None, Problem(Reason.INVALID_MANIFEST, str(error))
    if newer is None or sync.annotation(HOLD):
        picked.problems += filter(None, [broken])
        return None
    if broken or windows is None:
        return broken
    if closed := closed_window(sync, newer, windows, now):
        picked.opens_at = windows.opens_at(now)
        return closed
    unready = unready_dependency(sync, newer, peers)
    picked.overrides_window = not unready and is_forced(sync) and not windows.is_open(now)
    return unready
