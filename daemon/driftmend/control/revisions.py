"""Turns what a person typed into the full id of a commit that a GitSync knows."""

import re
from collections.abc import Iterable

from driftmend.core.objects.annotations import HOLD
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import short
from driftmend.owners.gitsync.history import ready_before
from driftmend.owners.gitsync.stored import enforced_revision, stored_history

_ABBREVIATION = re.compile("[0-9a-f]{4,64}")
_FULL_LENGTHS = (40, 64)


def rollback_target(sync: Owner, typed: str | None) -> str:
    history = stored_history(sync)
    revisions = [entry["revision"] for entry in history]
    if typed is None:
        current = sync.annotation(HOLD) or enforced_revision(sync)
        if found := ready_before(history, current):
            return found
        before = f" before {short(current)}" if current else ""
        raise DriftmendError(
            f"{sync.key} has no Ready commit{before} in status.history; name one with --to"
        )
    if found := _expanded(typed, revisions):
        return found
    if len(typed) in _FULL_LENGTHS:
        return typed.lower()
    raise DriftmendError(
        f"{typed} is not in the history of {sync.key} ({_listed(revisions)}); "
        "for any other commit, give its full id"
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
    subjects = {entry["revision"]: entry.get("subject") for entry in stored_history(sync)}
    subject = subjects.get(revision)
    return f"commit {short(revision)}" + (f" ({subject})" if subject else "")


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
