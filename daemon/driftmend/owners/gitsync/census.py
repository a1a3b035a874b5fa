"""Finds out what all GitSyncs name, beside the queue, for those that are about to prune.

A census fetches every peer's newest commit and reads it. It answers all who asked before it began,
and nobody who asked later, so an answer is never older than the commit that prunes. Those who ask
while one is under way share the next.
"""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import structlog

from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import short
from driftmend.kube.cache import Cache
from driftmend.owners.gitsync.handover import PEER_TIMEOUT, Names, may_inherit, named_in
from driftmend.owners.gitsync.source import GitSource
from driftmend.owners.gitsync.stored import enforced_revision
from driftmend.owners.shared.poller import Poller

log = structlog.get_logger()

REST = 0.01
"""Seconds between two censuses for each peer, so that their share of the CPU does not grow."""


@dataclass(slots=True)
class Census:
    askers: set[Key] = field(default_factory=set)
    has_begun: bool = False
    done: asyncio.Event = field(default_factory=asyncio.Event)
    rested: asyncio.Event = field(default_factory=asyncio.Event)
    found: dict[Key, tuple[Owner, Names]] = field(default_factory=dict)
    """Each peer as it was then, and what it names."""
    error: Exception | None = None


@dataclass(slots=True)
class Question:
    """What one GitSync has asked."""

    occasion: object
    leaving: frozenset[Key]
    census: Census
    is_overdue: bool = False
    """The one before it was never answered, as new commits came faster."""
    was_used: bool = False
    is_concluded: bool = False
    """A whole reconcile has acted on the answer. Until then, news of a peer is no reason to ask
    again, or a busy repository would keep it from ever being used."""

    @classmethod
    def after(
        cls, before: "Question | None", occasion: object, leaving: frozenset[Key], census: Census
    ) -> "Question":
        if before and before.occasion == occasion:  # a commit that waits may prune other objects
            return cls(occasion, leaving | before.leaving, census)
        return cls(occasion, leaving, census, is_overdue=bool(before and not before.was_used))

    def answer(self, peers: Sequence[Owner]) -> list[Names] | None:
        if not self.census.done.is_set():
            return None
        self.was_used = True
        # Only a peer that has gone since it was listed can be missing.
        return [self.census.found.get(peer.key, (peer, Names()))[1] for peer in peers]

    def holds_for(self, occasion: object, leaving: frozenset[Key], peers: Sequence[Owner]) -> bool:
        if occasion != self.occasion or not leaving <= self.leaving:
            return False
        is_answered = self.census.done.is_set() and not self.census.error
        return not is_answered or all(map(self._covers, peers))

    def _covers(self, peer: Owner) -> bool:
        if (found := self.census.found.get(peer.key)) is None:
            return False
        then = found[0]
        if then is peer:
            return True
        has_news = then.status.get("fetchedRevision") != peer.status.get("fetchedRevision")
        is_same = (then.uid, then.generation) == (peer.uid, peer.generation)
        return is_same and not (has_news and self.is_concluded)


class Censuses:
    """One at a time for each namespace, since that decides who the peers are."""

    def __init__(
        self, cache: Cache, poller: Poller, source_of: Callable[[Owner], GitSource], rest: float
    ) -> None:
        self._cache = cache
        self._poller = poller
        self._source_of = source_of
        self._rest = rest
        self._latest: dict[str, Census] = {}
        self._parsed: dict[tuple[Key, str], Owner] = {}

    def gitsyncs(self) -> list[Owner]:
        """Each version is parsed once, and not once for each GitSync that prunes."""
        before, self._parsed = self._parsed, {}
        for live in self._cache.all(GITSYNC.group_kind):
            slot = live.key, live.resource_version
            self._parsed[slot] = before.get(slot) or Owner.of(live.manifest)
        return list(self._parsed.values())

    def ask(self, asker: Key) -> Census:
        """One that begins after now. It wakes the asker when it is done."""
        census = before = self._latest.get(asker.namespace)
        if census is None or census.has_begun:
            census = self._latest[asker.namespace] = Census()
            work = self._take(census, before, asker.namespace)
            self._poller.background.detach(work, f"asking the GitSyncs of {asker.namespace}")
        census.askers.add(asker)
        return census

    async def _take(self, census: Census, before: Census | None, namespace: str) -> None:
        if before:
            await before.rested.wait()
        census.has_begun = True
        try:
            census.found = await self._of_peers(census.askers)
        except Exception as error:
            census.error = error
        census.done.set()
        for asker in census.askers:
            self._poller.wake(asker)
        await asyncio.sleep(self._rest * len(census.found))
        census.rested.set()
        if self._latest[namespace] is census:
            del self._latest[namespace]

    async def _of_peers(self, askers: Collection[Key]) -> dict[Key, tuple[Owner, Names]]:
        """All at once: those of one branch share a fetch, and remotes that hang do so together."""
        alive = (each for each in self.gitsyncs() if not each.deleting)
        peers = [each for each in alive if any(may_inherit(each.key, key) for key in askers)]
        answers = await asyncio.gather(*map(self._names, peers), return_exceptions=True)
        found = {}
        for peer, names in zip(peers, answers, strict=True):
            if isinstance(names, BaseException):
                raise names
            found[peer.key] = peer, names
        return found

    async def _names(self, peer: Owner) -> Names:
        source, unfetched = self._source_of(peer), False
        revisions = [enforced_revision(peer), peer.status.get("fetchedRevision")]
        try:
            async with asyncio.timeout(PEER_TIMEOUT):
                revisions.append(await source.newest(peer))
        except (DriftmendError, TimeoutError) as error:
            unfetched, cause = True, str(error) or "no answer in time"
            log.warning(
                "cannot read which objects a GitSync declares now", owner=peer.key.ref, cause=cause
            )
        known = [revision for revision in revisions if revision]
        commits = {each: await source.verified(peer, each) for each in dict.fromkeys(known)}
        keys = {key for commit in commits.values() for key in named_in(commit.files)}
        is_whole = not known or not commits[known[-1]].files.problems
        return Names(keys, None if is_whole else f"commit {short(known[-1])}", unfetched)
