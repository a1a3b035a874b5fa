"""Turns what a person typed into the full id of a commit that a GitSync knows."""

import re
from collections.abc import Iterable
from itertools import takewhile

from driftmend.core.objects.annotations import HOLD
from driftmend.core.objects.identity import CHART
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import short
from driftmend.owners.gitsync.history import commits_of, entry_of, older_than, ready_before
from driftmend.owners.gitsync.stored import enforced_revision, stored_history

_ABBREVIATION = re.compile("[0-9a-f]{4,64}")
_FULL_LENGTHS = (40, 64)


class NoTargetError(DriftmendError):
    """The history holds nothing to roll back to."""


def rollback_target(sync: Owner, typed: str | None) -> str:
    history = stored_history(sync)
    revisions = [entry["revision"] for entry in history]
    if typed is None:
        return _last_healthy(sync)
    if found := _expanded(typed, (each for entry in history for each in commits_of(entry))):
        return found
    if len(typed) in _FULL_LENGTHS:
        return typed.lower()
    raise DriftmendError(
        f"{typed} is not in the history of {sync.key} ({_listed(revisions)}); "
        "for any other commit, give its full id"
    )


def current_revision(sync: Owner) -> str | None:
    """What a rollback starts from: a hold that no daemon has seen yet counts."""
    hold = sync.annotation(HOLD)
    return hold if entry_of(stored_history(sync), hold) else enforced_revision(sync)


def passed_over(sync: Owner, target: str) -> list[str]:
    """The newer commits that were Ready, and that a rollback to `target` skips as faulty."""
    older = older_than(stored_history(sync), current_revision(sync))
    skipped = takewhile(lambda entry: entry["revision"] != target, older)
    return [entry["revision"] for entry in skipped if entry.get("faulty")]


def _last_healthy(sync: Owner) -> str:
    current, upcoming = current_revision(sync), sync.status.get("nextRollback") or {}
    # Only a daemon can tell which commits have the same objects.
    is_known = current is not None and upcoming.get("from") == current
    found = upcoming.get("to") if is_known else ready_before(stored_history(sync), current)
    if found:
        return str(found)
    before = f" before {short(current)}" if current else ""
    raise NoTargetError(
        f"{sync.key} has no Ready commit{before} in status.history that has different objects "
        "and has not failed since; name a commit with --to"
    )


def approvable(sync: Owner, typed: str) -> str:
    """Only a commit whose deletions somebody can have seen in the status."""
    stored = (sync.status.get(name) for name in ("fetchedRevision", "enforcedRevision"))
    revisions = [revision for revision in (*stored, sync.annotation(HOLD)) if revision]
    if found := _expanded(typed, revisions):
        return found
    raise DriftmendError(
        f"{typed} is not the fetched, enforced or held commit of {sync.key} "
        f"({_listed(revisions)}); its Synced condition names the commit that waits"
    )


def described(sync: Owner, revision: str) -> str:
    if sync.key.group_kind == CHART.group_kind:
        return f"the render {short(revision)}"
    entry = entry_of(stored_history(sync), revision) or {"revision": revision}
    if entry["revision"] != revision:
        return f"commit {short(revision)}, with the objects of {described(sync, entry['revision'])}"
    return f"commit {short(revision)}" + (f" ({entry['subject']})" if entry.get("subject") else "")


def _expanded(typed: str, revisions: Iterable[str]) -> str | None:
    if not _ABBREVIATION.fullmatch(typed.lower()):
        raise DriftmendError(
            f"{typed!r} is not a commit id; give at least 4 of its digits, not a branch or a tag"
        )
    matches = sorted({revision for revision in revisions if revision.startswith(typed.lower())})
    if len(matches) > 1:
        raise DriftmendError(f"{typed} is ambiguous ({_listed(matches)}); give more digits")
    return matches[0] if matches else None


def _listed(revisions: Iterable[str]) -> str:
    return ", ".join(map(short, dict.fromkeys(revisions))) or "none yet"
