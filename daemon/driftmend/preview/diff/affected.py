"""How far a change reaches: to the owners that differ, and to those that read what does."""

from collections.abc import Set

from driftmend.concurrency import each
from driftmend.core.objects.identity import CHART, GITSYNC, Key
from driftmend.core.objects.paths import dig_as
from driftmend.owners.chart import values
from driftmend.owners.gitsync import reading
from driftmend.preview.diff.folders import Folders
from driftmend.preview.diff.side import ROOT, Shared, Side
from driftmend.preview.offline_chart import files_digest


class Spread:
    def __init__(self, base: Side, head: Side, shared: Shared) -> None:
        self.base = base
        self.head = head
        self.shared = shared
        self._folders = Folders(base, head, shared.leads)
        self._digests: dict[Key, list[str]] = {}

    async def follow(self) -> None:
        """Expands both sides until the change reaches nothing more."""
        base, head, shared = self.base, self.head, self.shared
        while True:
            await base.expand()  # first, so that the head finds the builds that it can share
            await head.expand()
            base.index()
            changed = {k for k in base.holders.keys() | head.holders.keys() if self._differs(k)}
            affected = await self._affected(changed)
            needed = await self._folders.needed(changed, affected)
            if not affected and not needed:
                return
            shared.affected |= affected
            shared.needed |= needed

    async def edited(self) -> set[Key]:
        """The GitSyncs whose files the change touches, of those whose objects may not show that."""
        syncs = (key for key in self.head.owners if key.group_kind == GITSYNC.group_kind)
        keys = [key for key in (ROOT, *syncs) if await self._may_hide_edits(key)]
        found = await each(keys, self._folders.are_edited)
        return {key for key, is_edited in zip(keys, found, strict=True) if is_edited}

    async def _may_hide_edits(self, key: Key) -> bool:
        level = self.head.expanded.get(key)
        is_incomplete = bool(level and (level.render.problems or level.left_out))
        return is_incomplete or await self.head.follows_another_ref(key)

    def _differs(self, key: Key) -> bool:
        sides = (self.base, self.head)
        old, new = ([it.body for it in side.holders.get(key, {}).values()] for side in sides)
        return old != new

    async def _affected(self, changed: Set[Key]) -> set[Key]:
        old, new, known = self.base.owners.keys(), self.head.owners.keys(), self.shared.affected
        kinds = {key.group_kind for key in changed}
        found = set((changed & (old | new)) | (old ^ new)) - known
        for key in (old & new) - known - found:
            if stack := self.shared.engine.kinds.get(key.group_kind):
                is_affected = any(read.group_kind in kinds for read in stack.reads)
            else:
                is_affected = await self._reads_changes(key, changed)
            found.update([key] if is_affected else [])
        return found

    async def _reads_changes(self, key: Key, changed: Set[Key]) -> bool:
        spec, sides = dig_as(dict, self.head.owner(key).manifest, "spec"), (self.base, self.head)
        repo, path = (dig_as(str, spec, name) for name in ("repo", "path"))
        is_chart = key.group_kind == CHART.group_kind
        may_read = (
            spec.get("substituteFrom") or spec.get("valuesFrom") or (is_chart and repo and path)
        )
        if not (may_read and (owner := self.head.valid_owner(key))):
            return False
        if not is_chart:
            return not changed.isdisjoint(reading.references_of(owner)[0])
        if not changed.isdisjoint(values.references_of(owner)):
            return True
        if not (
            repo and path and await self.head.checkout.files(repo, owner.spec.get("ref"), path)
        ):
            return False
        if key not in self._digests:
            self._digests[key] = [await files_digest(s.levels, s.owners[key]) for s in sides]
        return len(set(self._digests[key])) > 1
