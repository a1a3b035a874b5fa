"""A GitSync in a preview: `Reach` finds its files, and all else is as in the daemon."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from driftmend.concurrency import each
from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render, canonical
from driftmend.core.wording import short
from driftmend.kube.cache import Cache
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError
from driftmend.owners.gitsync.base import GitSyncBase
from driftmend.owners.gitsync.handover import PEER_TIMEOUT, Names, named_in
from driftmend.owners.gitsync.reading import UnknownError, references_of
from driftmend.owners.gitsync.select import Commit, choose
from driftmend.owners.gitsync.stored import enforced_revision
from driftmend.owners.gitsync.unserved import unserved
from driftmend.owners.shared.approval import prune_guard
from driftmend.owners.shared.dependencies import Peers, dependencies, named
from driftmend.owners.shared.references import Data, read_data
from driftmend.planner.render import Renderer
from driftmend.preview.change import Files
from driftmend.preview.levels import Level, Levels
from driftmend.preview.matching import path_of
from driftmend.preview.outlook import Outlook
from driftmend.preview.reach import Reach
from driftmend.preview.sealed import unsealed
from driftmend.preview.signature import refused_signature
from driftmend.reconcile.kind import Context, Desired, Waiting
from driftmend.source.errors import NoSuchRefError, SourceError
from driftmend.source.git.repository import GitCache
from driftmend.source.snapshot import CommitFiles, Snapshot


class NotReachedError(Exception):
    """The owner's children are not known. Without a message, the change does not concern them."""


class _Found(NamedTuple):
    level: Level
    files: Snapshot

    @property
    def revision(self) -> str:
        """A working directory has none."""
        return self.files.revision if isinstance(self.files, CommitFiles) else ""

    @property
    def names(self) -> Names:
        render = self.level.render
        return Names(named_in(render), named(self.revision) if render.problems else None)


class PreviewedGitSync(GitSyncBase):
    def __init__(
        self, cluster: Cluster, renderer: Renderer, git: GitCache, warn: Callable[[str], None]
    ) -> None:
        self._reach = Reach(git, warn)
        self.levels = Levels(renderer, git, self._reach, self._in_cluster)
        self.outlook = Outlook(cluster.cache, self.levels)
        self._cluster = cluster
        self._warn = warn
        self._found: dict[object, _Found] = {}

    def show(self, change: Files, sync: Owner) -> None:
        """Makes the change the desired state of this GitSync, and of all that follow its branch."""
        live = {each.key: each for each in self.live()}
        self._reach.set(change, sync, live)
        syncs = [*(each for each in live.values() if each.key != sync.key), sync]
        self.levels.tops = [(s, files) for s in syncs if (files := self._reach.in_change(s))]

    def live(self) -> list[Owner]:
        return [Owner.of(live.manifest) for live in self._cluster.cache.all(GITSYNC.group_kind)]

    async def desired(self, context: Context) -> Desired:
        sync = context.owner
        try:
            found = await self._find_own(sync, context.inherited.observed is not None)
        except NoSuchRefError as error:
            return Desired(
                Render(problems=(Problem(Reason.SOURCE_UNAVAILABLE, f"{sync.key}: {error}"),))
            )
        level, revision = found.level, found.revision
        for warning in filter(
            None, (*level.warnings, await unserved(self._cluster.client, level.render))
        ):
            self._warn(warning)
        render = await self._unsealed(sync, level.render) if level.is_uncertain else level.render
        commit = Commit(revision, render, level.missing)
        zones = (daemon_of(each).get("timezone") for each in (sync, *self.live()))
        owners = await self.outlook.owners() if dependencies(sync) else {}
        peers, timezone = Peers(owners.get, are_awaited=False), next(filter(None, zones), "UTC")
        choice = choose(sync, commit, peers, timezone, context.clock.now())
        files, guard = commit.files, prune_guard(sync, revision)
        # The daemon would not take an empty commit. Here the gate shows what it would delete.
        if not (files.intents or files.problems or files.refusals):
            if commit.missing and not guard.baseline and not guard.allow_empty:
                refusals = (p for p in choice.problems if p.reason is Reason.INVALID_MANIFEST)
                files = Render(problems=tuple(refusals))
            elif not level.declared:
                self._warn(f"the path {path_of(sync) or '.'} holds no objects")
        wait = await self._refused_signature(sync, found.files) or choice.wait
        if wait and wait.is_fault:  # an error even if no step is held by it
            files = replace(files, refusals=(*files.refusals, wait))
        return Desired(files, revision or None, guard, Waiting(files, wait) if wait else None)

    async def enforced(self, context: Context) -> Render:
        return await self.in_force(context.owner) or Render()

    async def in_force(self, sync: Owner) -> Render | None:
        """The objects of the commit that it enforces."""
        if (revision := enforced_revision(sync)) is None:
            return None
        try:
            files = await self._reach.at(sync, revision)
        except SourceError as error:
            self._warn(f"what {sync.key} does at commit {short(revision)} is not shown: {error}")
            return None
        level = await self.levels.read(sync, files, waits=True)
        return await self._unsealed(sync, level.render) if level.is_uncertain else level.render

    async def gitsync(self, cache: Cache, key: Key) -> Owner | None:
        return (await self.outlook.owners()).get(key)

    async def gitsyncs(self, cache: Cache) -> list[Owner]:
        owners = await self.outlook.owners()
        return [owner for key, owner in owners.items() if key.group_kind == GITSYNC.group_kind]

    async def newest_names(
        self, sync: Owner, revision: str | None, others: Sequence[Owner], leaving: frozenset[Key]
    ) -> list[Names]:
        return [it.names if it else Names() for it in await each(others, self._find_other)]

    async def enforced_files(self, holder: Owner) -> Render | None:
        found = await self._find_other(holder)
        return found.level.render if found and found.level.render.intents else None

    async def _find_other(self, other: Owner) -> _Found | None:
        """One that may take objects from the change, or give some to it."""
        try:
            async with asyncio.timeout(PEER_TIMEOUT):
                await self._reach.source_of(other, even_untouched=True)
            return await self._find(other, False, even_untouched=True)
        except (SourceError, TimeoutError) as error:
            cause = str(error) or "no answer in time"
            self._warn(
                f"an object that moves to or from {other.key} is not shown as a move: {cause}"
            )
            return None

    async def _find_own(self, sync: Owner, observes: bool) -> _Found:
        has_new_variables = not self.outlook.changing.isdisjoint(references_of(sync)[0])
        try:
            found = await self._find(sync, observes, even_untouched=has_new_variables)
        except NoSuchRefError:
            raise
        except SourceError as error:
            raise NotReachedError(str(error)) from None
        if found is None:
            raise NotReachedError
        return found

    async def _find(self, sync: Owner, observes: bool, *, even_untouched: bool) -> _Found | None:
        """A nested GitSync is asked about both as it is and as the change would leave it."""
        if sync.spec.get("translate"):  # its files may tell by which address it is known
            await self.levels.settled()
        if (files := await self._reach.source_of(sync, even_untouched=even_untouched)) is None:
            return None
        slot = (sync.key, canonical(sync.spec), observes and bool(sync.spec.get("translate")))
        if slot not in self._found:
            level = await self.levels.read(sync, files, observes=observes, waits=True)
            self._found[slot] = _Found(level, files)
        return self._found[slot]

    async def _refused_signature(self, sync: Owner, files: Snapshot) -> Problem | None:
        change, questions = self._reach.change, self.levels.questions(sync, waits=True)
        assert change is not None
        return await refused_signature(sync, files, change, questions, self._warn)

    async def _unsealed(self, sync: Owner, render: Render) -> Render:
        revision = sync.status.get("enforcedRevision") or sync.status.get("fetchedRevision")
        try:
            earlier = await self._reach.at(sync, revision or "HEAD")
        except SourceError as error:
            self._warn(f"each value of {sync.key} that cannot be read is shown as changed: {error}")
            return render
        commit = short(earlier.revision)
        self._warn(
            f"a value that cannot be read is assumed to be unchanged if commit {commit} has it"
        )
        level = await self.levels.read(sync, earlier, waits=True)
        return await unsealed(render, level.render, self._cluster)

    async def _in_cluster(self, key: Key) -> Data | None:
        try:
            return await read_data(self._cluster.client, key)
        except ApiError as error:
            if error.code != 403:
                raise
            raise UnknownError(f"this user may not read {key}") from None


def daemon_of(sync: Owner) -> Mapping[str, str]:
    return sync.status.get("reconciledBy") or {}
