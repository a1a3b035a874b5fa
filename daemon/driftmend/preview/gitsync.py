"""A GitSync in a preview: its files come from the change, and all else is as in the daemon."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Reason
from driftmend.core.render.intent import Render
from driftmend.kube.cache import Cache
from driftmend.owners.gitsync.base import GitSyncBase
from driftmend.owners.gitsync.handover import Names
from driftmend.owners.gitsync.select import Commit, choose
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.shared.approval import prune_guard
from driftmend.owners.shared.dependencies import Peers, dependencies
from driftmend.planner.render import Renderer
from driftmend.preview.matching import path_of
from driftmend.reconcile.kind import Context, Desired, Waiting
from driftmend.source.contents import Contents

Reader = Callable[[Owner], Awaitable[Contents | None]]
"""What a GitSync would find after the change; None if the change does not reach it."""


class NotReachedError(Exception):
    """The owner reads another source than the change, so its children are not known."""


async def _nothing(_: Owner) -> None:
    return None


class PreviewedGitSync(GitSyncBase):
    def __init__(self, cache: Cache, renderer: Renderer, warn: Callable[[str], None]) -> None:
        self.read: Reader = _nothing
        self.revision = ""
        """That of the change. A working folder has none."""
        self._cache = cache
        self._renderer = renderer
        self._warn = warn
        self._found: dict[object, tuple[Commit, Sequence[str]] | None] = {}

    def live(self) -> list[Owner]:
        return [Owner.of(live.manifest) for live in self._cache.all(GITSYNC.group_kind)]

    async def desired(self, context: Context) -> Desired:
        sync = context.owner
        if (found := await self._find(sync)) is None:
            raise NotReachedError
        commit, warnings = found
        for warning in warnings:
            self._warn(warning)
        syncs = self.live()
        zones = (daemon_of(each).get("timezone") for each in (sync, *syncs))
        timezone = next(filter(None, zones), "UTC")
        choice = choose(sync, commit, await self._peers(sync, syncs), timezone, context.clock.now())
        files, guard = commit.files, prune_guard(sync, self.revision)
        # The daemon would not take an empty commit. Here the gate shows what it would delete.
        if not files.intents and not files.problems:
            if commit.missing and not guard.baseline and not guard.allow_empty:
                refusals = (p for p in choice.problems if p.reason is Reason.INVALID_MANIFEST)
                files = Render(problems=tuple(refusals))
            else:
                self._warn(f"the path {path_of(sync) or '.'} holds no objects")
        waiting = Waiting(files, choice.wait) if choice.wait else None
        return Desired(files, self.revision or None, guard, waiting)

    async def enforced(self, context: Context) -> Render:
        self._warn(f"{context.owner.key} also runs delete hooks, which are not shown")
        return Render()

    async def newest_names(
        self, sync: Owner, others: Sequence[Owner], leaving: frozenset[Key]
    ) -> list[Names]:
        names = []
        for other in others:
            files = await self._files(other) or Render()
            unreadable = "this change" if files.problems else None
            names.append(Names({intent.key for intent in files.intents}, unreadable))
        return names

    async def enforced_files(self, holder: Owner) -> Render | None:
        files = await self._files(holder)
        return files if files and files.intents else None

    async def _peers(self, sync: Owner, syncs: Sequence[Owner]) -> Peers:
        live = {each.key: each for each in syncs}
        unreached = {k for k in dependencies(sync) if k in live and not await self._find(live[k])}
        return Peers(live.get, lambda key: key not in unreached)

    async def _files(self, sync: Owner) -> Render | None:
        found = await self._find(sync)
        return found[0].files if found else None

    async def _find(self, sync: Owner) -> tuple[Commit, Sequence[str]] | None:
        """A nested GitSync is asked about both as it is and as the change would leave it."""
        spec = spec_of(sync)
        slot = (sync.key, spec.digest, spec.ref)
        if slot not in self._found:
            found = None
            if contents := await self.read(sync):
                files = await self._renderer.from_files(
                    sync.key, contents, spec.default_namespace, sync.shard
                )
                found = Commit(self.revision, files, contents.missing), contents.warnings
            self._found[slot] = found
        return self._found[slot]


def daemon_of(sync: Owner) -> Mapping[str, str]:
    return sync.status.get("reconciledBy") or {}
