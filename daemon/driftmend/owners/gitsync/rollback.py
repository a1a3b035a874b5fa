"""Keeps a GitSync's history, and works out in advance where a rollback would go.

The `rollback` command reads no repository: it may lack the login, and Git may be down. So the
daemon compares the commits, once each time that another is enforced, and stores what it found.
"""

from collections.abc import Awaitable, Callable, Container
from dataclasses import dataclass
from datetime import datetime

from driftmend.core.diff.commits import difference, differing, operations
from driftmend.core.objects.annotations import HOLD
from driftmend.core.objects.identity import GroupKind, Json
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.render.intent import Render
from driftmend.owners.gitsync import history
from driftmend.owners.gitsync.select import Commit
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.gitsync.stored import enforced_revision, stored_history


@dataclass(frozen=True, slots=True)
class Recorder:
    sync: Owner
    read: Callable[[str], Awaitable[Render | None]]
    """The objects of an earlier commit. None if they cannot be read."""
    stacks: Container[GroupKind]

    async def fields(self, commit: Commit, upcoming: Json | None, now: datetime) -> Json:
        """For the status, when `commit` is enforced. `upcoming` is the last `nextRollback`."""
        sync, revision = self.sync, commit.revision
        before = enforced_revision(sync)
        left = await self.read(before) if before and before != revision else None
        is_same = before == revision or (left is not None and not differing(left, commit.files))
        past = _history(sync, commit, is_same, now)

        if is_same and upcoming and upcoming.get("from") == before:
            upcoming = upcoming | {"from": revision}
        else:
            upcoming = await self._next(past, commit)
        fields: Json = {"history": past or None, "nextRollback": upcoming}
        if not is_same:
            fields["lastChange"] = self._change(before, left if before else Render(), commit)
        if revision != sync.annotation(HOLD):
            fields["lastRollback"] = None
        elif before != revision:
            ends = {"from": before, "to": revision}
            fields["lastRollback"] = left and ends | self._difference(left, commit.files)
        return fields

    async def _next(self, past: list[Json], commit: Commit) -> Json | None:
        """A revert has the objects of an older entry, and older versions stored every commit."""
        candidates = history.healthy_before(past, commit.revision)
        for revision in candidates:
            ends = {"from": commit.revision, "to": revision}
            if (files := await self.read(revision)) is None:
                return ends
            if found := self._difference(commit.files, files):
                return ends | found
        return {"from": commit.revision} if candidates else None

    def _change(self, before: str | None, left: Render | None, commit: Commit) -> Json | None:
        if left is None:
            return None
        steps = operations(left, commit.files, prunes=spec_of(self.sync).prune.enabled)
        return {"from": before, "to": commit.revision} | steps

    def _difference(self, before: Render, after: Render) -> Json:
        prunes = spec_of(self.sync).prune.enabled
        return difference(before, after, prunes=prunes, stacks=self.stacks)


def _history(sync: Owner, commit: Commit, is_same: bool, now: datetime) -> list[Json]:
    past, before = stored_history(sync), enforced_revision(sync)
    if sync.annotation(HOLD):
        return past if is_same else history.rolled_back(past, before, commit.revision)
    current = history.entry_of(past, before)
    if is_same and current:
        return history.continued(history.returned_to(past, before), commit.revision)
    if _is_failing(sync):
        past = history.was_faulty(past, [current])
    return history.begun(history.returned_to(past, before), commit.revision, commit.subject, now)


def _is_failing(sync: Owner) -> bool:
    """A child is, that is. A fetch that fails says nothing against the commit in force."""
    is_degraded = sync.condition("Degraded").get("status") == "True"
    return is_degraded and bool(dig(sync.status, "counts", "failed"))
