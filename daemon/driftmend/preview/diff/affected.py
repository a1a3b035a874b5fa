"""Which owners a change can affect, and which GitSyncs must be built to know that.

A GitSync stays unbuilt if its files are the same on both sides, and their words show that it has
nothing to do with what has changed or with what another owner looks for.
"""

from collections.abc import Iterator, Set
from dataclasses import dataclass, field

from driftmend.concurrency import each
from driftmend.core.objects.identity import CHART, CRD, GITSYNC, Key
from driftmend.core.objects.paths import dig_as
from driftmend.core.render.scope import is_built_in
from driftmend.owners.chart import values
from driftmend.owners.gitsync import reading
from driftmend.owners.shared.dependencies import dependencies
from driftmend.preview.diff.inputs import Listing, listing_of, words_in
from driftmend.preview.diff.side import Shared, Side
from driftmend.preview.matching import is_within, path_of
from driftmend.preview.offline_chart import files_digest

Clue = tuple[str, ...]
"""Names that a GitSync's files would all mention, if it held what is sought."""


@dataclass(slots=True)
class Spread:
    base: Side
    head: Side
    shared: Shared
    _unchanged: dict[Key, Listing | None] = field(default_factory=dict)
    _digests: dict[Key, list[str]] = field(default_factory=dict)

    async def follow(self) -> None:
        """Expands both sides until the change reaches nothing more."""
        base, head, shared = self.base, self.head, self.shared
        while True:
            changed = {k for k in base.holders.keys() | head.holders.keys() if self._differs(k)}
            affected = await self._affected(changed)
            needed = await self._needed(changed, affected)
            if not affected and not needed:
                return
            shared.affected |= affected
            shared.needed |= needed
            await base.expand()  # first, so that the head finds the builds that it can share
            await head.expand()

    def _differs(self, key: Key) -> bool:
        sides = (self.base, self.head)
        old, new = ([it.body for it in side.holders.get(key, {}).values()] for side in sides)
        return old != new

    async def _affected(self, changed: Set[Key]) -> set[Key]:
        """The owners that differ, and those that read something that does."""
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
        spec, sides = self.head.owner(key).spec, (self.base, self.head)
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

    async def _needed(self, changed: Set[Key], affected: Set[Key]) -> set[Key]:
        keys = self.head.owners.keys() - self.head.expanded.keys() - affected
        unbuilt = sorted(key for key in keys if key.group_kind == GITSYNC.group_kind)
        unlisted = [key for key in unbuilt if key not in self._unchanged]
        self._unchanged |= zip(unlisted, await each(unlisted, self._listing), strict=True)
        clues = {words_in(" ".join(it).encode()) for it in self._clues(changed)} if unbuilt else ()
        return {
            key
            for key in unbuilt
            for listing in [self._unchanged[key]]
            if listing is None or any(clue <= listing.words for clue in clues)
        }

    async def _listing(self, key: Key) -> Listing | None:
        """None if it must be built in any case."""
        sync = self.head.valid_owner(key)
        if sync is None or is_within(path_of(sync), path_of(self.head.root)):
            return None
        found: list[Listing] = []
        for side in (self.head, self.base):
            files, around = await side.checkout.files_of(sync), side.levels.questions(sync)
            listing = await listing_of(sync, files, around, with_words=not found) if files else None
            if not listing or self.shared.leads.in_words(listing.words):
                return None
            found.append(listing)
        is_opaque = b"helmCharts" in found[0].words  # what those render is in no file
        return found[0] if found[0].digests == found[1].digests and not is_opaque else None

    def _clues(self, changed: Set[Key]) -> Iterator[Clue]:
        base, head = self.base, self.head
        for side in (base, head):
            for level in side.expanded.values():
                yield from ((key.name,) for key in level.unanswered)
        old, new = base.levels.declared, head.levels.declared
        for key in old.keys() | new.keys():
            if key not in old or key not in new or old[key].spec != new[key].spec:
                yield key.kind, key.name  # it may name this source
        yield from (("valuesFrom", k.name) for k in changed if k.kind in ("ConfigMap", "Secret"))
        for key in changed & head.holders.keys():
            yield from self._clues_of(key)

    def _clues_of(self, changed: Key) -> Iterator[Clue]:
        kind, name = changed.kind, changed.name
        if changed not in self.base.holders:
            yield kind, changed.namespace, name  # it may hold the same object
        yield "scaleTargetRef", kind, changed.namespace, name
        if not is_built_in(changed.group_kind) and changed not in self.head.owners:
            yield CRD.kind, kind
        owner = self.head.valid_owner(changed)
        for other in dependencies(owner) if owner else ():
            yield "HelmRelease", other.name.partition(".")[0]
