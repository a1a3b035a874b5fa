"""Which files each GitSync reads in a preview: the change, if it follows that, or else its own."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.wording import short
from driftmend.owners.gitsync.spec import spec_of
from driftmend.preview.change import Files
from driftmend.preview.elsewhere import from_remote, in_clone
from driftmend.preview.matching import Place, follows, reaches, with_spec
from driftmend.source.errors import NoSuchRefError, SourceError
from driftmend.source.git.repository import GitCache
from driftmend.source.git.url import is_same_repository
from driftmend.source.snapshot import CommitFiles, Snapshot


@dataclass(slots=True)
class Reach:
    """Until a change is set, nothing is reached."""

    git: GitCache
    warn: Callable[[str], None]
    change: Files | None = None
    sync: Owner | None = None
    """The GitSync that it is compared with."""
    _live: Mapping[Key, Owner] = field(default_factory=dict)
    _place: Place = field(default_factory=lambda: Place((), ""))
    _fetched: dict[tuple[str, str | None], CommitFiles | SourceError] = field(default_factory=dict)

    def set(self, change: Files, sync: Owner, live: Mapping[Key, Owner]) -> None:
        self.change, self.sync, self._place, self._live = change, sync, change.place, live
        self.add(spec_of(sync).repo, None)

    def add(self, repo: str, ref: str | None) -> None:
        self._place = replace(self._place, addresses=(*self._place.addresses, repo))

    def is_this(self, repo: str, path: str) -> bool:
        return self._place.is_at(repo)

    async def files(self, repo: str, ref: str | None, path: str) -> Snapshot | None:
        is_reached = self.sync and self.is_this(repo, path) and reaches(self.sync, ref)
        return self._whole() if is_reached else None

    async def files_of(self, sync: Owner) -> Snapshot | None:
        with suppress(SourceError):  # its own plan reports that
            return await self.source_of(sync)
        return None

    async def source_of(self, sync: Owner, *, even_untouched: bool = False) -> Snapshot | None:
        """None if the change neither reaches nor edits it. Raises a SourceError."""
        if self.change is None:
            return None
        if self._follows(sync):
            return self.in_change(sync)
        live = self._live.get(sync.key)
        is_edited = live is None or spec_of(live).model_dump() != spec_of(sync).model_dump()
        return await self._newest(sync) if is_edited or even_untouched else None

    def in_change(self, sync: Owner) -> Snapshot | None:
        if not (self.change and self.sync and self._follows(sync)):
            return None
        is_given = sync.key == self.sync.key and spec_of(sync).path == spec_of(self.sync).path
        return self.change.snapshot(self.git) if is_given else self._whole()

    async def at(self, sync: Owner, revision: str) -> CommitFiles:
        """An earlier commit of its repository. Raises a SourceError."""
        if self.change and (found := await in_clone(self.change, revision, self.git)):
            return found
        return await self._newest(with_spec(sync, ref=revision))

    def _follows(self, other: Owner) -> bool:
        """Whether a commit that the compared GitSync gets also reaches this one."""
        spec, live = spec_of(other), self._live.get(other.key)
        is_as_before = live and (spec_of(live).repo, spec_of(live).ref) == (spec.repo, spec.ref)
        if self.sync is None or not self._place.is_repository_of(other):
            return False
        # After an edit, what it has fetched says nothing about its branch.
        return follows(other, self.sync) if is_as_before else reaches(self.sync, spec.ref)

    def _whole(self) -> Snapshot | None:
        """A directory outside Git may be just the GitSync's own path."""
        change = self.change
        return (
            change.snapshot(self.git) if change and (change.is_checkout or change.commit) else None
        )

    async def _newest(self, sync: Owner) -> CommitFiles:
        slot = spec_of(sync).repo, spec_of(sync).ref
        if slot not in self._fetched:
            try:
                self._fetched[slot] = await self._fetch(sync)
            except SourceError as error:
                self._fetched[slot] = error
        if isinstance(found := self._fetched[slot], SourceError):
            raise found
        return found

    async def _fetch(self, sync: Owner) -> CommitFiles:
        """The remote knows best, but in CI only the checkout may be at hand."""
        assert self.change is not None
        spec = spec_of(sync)
        is_here = self.change.place.is_at(spec.repo)
        in_use = (
            spec_of(each).repo for each in self._live.values() if each.status.get("fetchedRevision")
        )
        is_known = is_here or any(is_same_repository(spec.repo, each) for each in in_use)
        try:
            return await from_remote(sync, self.git, is_known=is_known)
        except NoSuchRefError:
            raise
        except SourceError as error:
            if not is_here or not (found := await in_clone(self.change, spec.ref, self.git)):
                raise
            commit = short(found.revision)
            self.warn(f"{sync.key} is shown at commit {commit} of this checkout: {error}")
            return found
