"""Tells an object that moves from one GitSync to another from one that has left Git.

Whichever of the two sees the commit first, the object is never deleted: before it prunes, a GitSync
looks at what the others' newest commits name.
"""

import asyncio
from collections.abc import Collection, Mapping
from typing import NamedTuple

import structlog

from driftmend.concurrency import each
from driftmend.core.objects.annotations import HOLD
from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError
from driftmend.kube.cache import Cache
from driftmend.owners.gitsync.select import short
from driftmend.owners.gitsync.source import Sources
from driftmend.owners.gitsync.stored import enforced_revision, is_approved, prune_guard
from driftmend.planner.adoption import UndecidedError, may_inherit

log = structlog.get_logger()

_PATIENCE = 15
"""Seconds for another GitSync's remote."""


class _Named(NamedTuple):
    """The objects that a GitSync names."""

    keys: set[Key]
    unreadable: str | None
    """Its newest commit, if that cannot be read whole."""
    unfetched: bool


class Handover:
    def __init__(self, cache: Cache, sources: Sources) -> None:
        self._cache = cache
        self._sources = sources
        self._answers: dict[Key, tuple[object, list[_Named]]] = {}

    async def claimants(self, sync: Owner, keys: Collection[Key]) -> Mapping[Key, Key]:
        lives = self._cache.all(GITSYNC.group_kind)
        heirs = [
            Owner.of(o.manifest) for o in lives if may_inherit(o.key, sync.key) and not o.deleting
        ]
        question = (
            frozenset(keys),
            sync.status.get("fetchedRevision"),
            [
                (new_owner.uid, new_owner.generation, new_owner.status.get("fetchedRevision"))
                for new_owner in heirs
            ],
        )
        known = self._answers.get(sync.key)
        if known is None or known[0] != question:
            known = self._answers[sync.key] = (question, await each(heirs, self._named))
        found: dict[Key, Key] = {}
        for new_owner, named in zip(heirs, known[1], strict=True):
            found |= dict.fromkeys(named.keys.intersection(keys), new_owner.key)
        look = self._sources.of(sync).last_look(sync)
        revision = sync.annotation(HOLD) or (look.revision if look else None)
        if len(found) < len(keys) and not is_approved(sync, revision):
            for new_owner, named in zip(heirs, known[1], strict=True):
                # A deletion must finish while Git is down.
                doubt = named.unreadable or (named.unfetched and not sync.deleting)
                if doubt and new_owner.spec["repo"] == sync.spec["repo"]:
                    approval = prune_guard(sync, revision).approval
                    what = f"commit {short(named.unreadable)}" if named.unreadable else "its branch"
                    raise UndecidedError(
                        f"{new_owner.key} cannot read {what}, so what left this path may have "
                        f"moved there; mend that, or run `{approval}`"
                    )
        return found

    async def has_let_go(self, holder: Owner, key: Key) -> bool:
        if holder.deleting:
            return True
        revision = enforced_revision(holder)
        if revision is None:
            return False
        files = (await self._sources.of(holder).commit(holder, revision)).files
        return not files.problems and all(intent.key != key for intent in files.intents)

    def forget(self, sync: Key) -> None:
        self._answers.pop(sync, None)

    async def _named(self, new_owner: Owner) -> _Named:
        source = self._sources.of(new_owner)
        revisions = [enforced_revision(new_owner), new_owner.status.get("fetchedRevision")]
        unfetched = False
        try:
            async with asyncio.timeout(_PATIENCE):
                revisions.append(await source.newest(new_owner))
        except (DriftmendError, TimeoutError) as error:
            unfetched, cause = True, str(error) or "no answer in time"
            log.warning("cannot see what a GitSync names now", owner=new_owner.key.ref, cause=cause)
        named: set[Key] = set()
        unreadable = None
        for revision in filter(None, revisions):
            signed = not await source.signature_fault(new_owner, revision)
            commit = await source.commit(new_owner, revision) if signed else None
            named |= commit.names if commit else set()
            unreadable = revision if commit is None or commit.files.problems else None
        return _Named(named, unreadable, unfetched)
