"""Which GitSyncs must be built, though the change may not affect them.

One stays unbuilt if its files are the same on both sides, and their words show that it has nothing
to do with what has changed or with what another owner looks for.
"""

from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

from driftmend.concurrency import each
from driftmend.core.objects.identity import CRD, GITSYNC, Key
from driftmend.core.render.scope import is_built_in
from driftmend.owners.shared.dependencies import dependencies
from driftmend.preview.diff.inputs import Listing, listing_of, words_in
from driftmend.preview.diff.leads import Leads
from driftmend.preview.diff.side import ROOT, Side
from driftmend.preview.matching import is_within, path_of


class _Clue(NamedTuple):
    """What a GitSync's files would mention, if it held what is sought."""

    name: str
    more: tuple[str, ...] = ()


class Folders:
    def __init__(self, base: Side, head: Side, leads: Leads) -> None:
        self._base = base
        self._head = head
        self._leads = leads
        self._unchanged: set[Key] = set()
        self._composing: set[Key] = set()
        self._mentioning: defaultdict[bytes, set[Key]] = defaultdict(set)

    async def needed(self, changed: Set[Key], affected: Set[Key]) -> set[Key]:
        keys = self._head.owners.keys() - self._head.expanded.keys() - affected
        unbuilt = {key for key in keys if key.group_kind == GITSYNC.group_kind}
        await each(sorted(unbuilt - self._unchanged), self._inspect)
        found = unbuilt - self._unchanged
        for clue in set(self._clues(changed)) if unbuilt - found else ():
            found |= self._matching(clue.name, *clue.more)
            found |= self._composing & self._matching(*clue.more) if self._composing else set()
        return found & unbuilt

    async def are_edited(self, key: Key) -> bool:
        """Whether the change touches the files at its path, whichever ref it follows."""
        sync = self._head.root if key == ROOT else self._head.valid_owner(key)
        if sync is None:
            return False
        old, new = [
            await listing_of(sync, side.checkout.snapshot, side.levels.questions(sync))
            for side in (self._base, self._head)
        ]
        return old.digests != new.digests

    def _matching(self, *names: str) -> set[Key]:
        words = words_in(" ".join(names).encode())
        holders = sorted((self._mentioning.get(word, set()) for word in words), key=len)
        return set.intersection(*holders) if holders else self._unchanged

    async def _inspect(self, key: Key) -> None:
        sync, top = self._head.valid_owner(key), path_of(self._head.root)
        if sync is None or is_within(path_of(sync), top) or is_within(top, path_of(sync)):
            return
        found: list[Listing] = []
        for side in (self._head, self._base):
            if (files := await side.checkout.files_of(sync)) is None:
                return
            found.append(listing := await listing_of(sync, files, side.levels.questions(sync)))
            if not listing.is_whole or self._leads.in_words(listing.words):
                return
        if found[0].digests == found[1].digests:
            self._unchanged.add(key)
            self._composing.update([key] if listing.composes_names else [])
            for word in listing.words:
                self._mentioning[word].add(key)

    def _clues(self, changed: Set[Key]) -> Iterator[_Clue]:
        base, head = self._base, self._head
        for level in (*base.expanded.values(), *head.expanded.values()):
            yield from (_Clue(key.name) for key in level.unanswered)
        old, new = base.levels.declared, head.levels.declared
        for key in old.keys() | new.keys():
            if key not in old or key not in new or old[key].spec != new[key].spec:
                yield _Clue(key.name, (key.kind,))  # it may name this source
        for key in changed:
            if key.kind in ("ConfigMap", "Secret"):
                yield _Clue(key.name, ("valuesFrom",))
            if key in head.holders:
                yield from self._clues_of(key)

    def _clues_of(self, changed: Key) -> Iterator[_Clue]:
        place = (changed.kind, changed.namespace)
        if changed not in self._base.holders:
            yield _Clue(changed.name, place)  # it may hold the same object
        yield _Clue(changed.name, ("scaleTargetRef", *place))
        if not is_built_in(changed.group_kind) and changed not in self._head.owners:
            yield _Clue("", (CRD.kind, changed.kind))
        owner = self._head.valid_owner(changed)
        for other in dependencies(owner) if owner else ():
            yield _Clue(other.name.partition(".")[0], ("HelmRelease",))
