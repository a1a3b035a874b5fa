"""The commits that one GitSync has read, each kept for as long as all that it rests on holds."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakValueDictionary

import structlog

from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import ADOPT
from driftmend.core.render.intent import canonical
from driftmend.core.render.secrets import SECRET_PATHS
from driftmend.core.translated import TRANSLATED_FROM
from driftmend.kube.client import Client
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError
from driftmend.owners.gitsync.reading import Built, built, desired_files, parent_for
from driftmend.owners.gitsync.select import Commit
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.shared.kind import identity_of
from driftmend.owners.shared.lookups import Declarations, LiveLookups
from driftmend.owners.shared.references import Data, References
from driftmend.planner.render import FileMemo, Renderer
from driftmend.source.errors import SourceError
from driftmend.source.remote.remotes import Remotes
from driftmend.source.snapshot import FetchedFiles
from driftmend.translate.resource import Resource
from driftmend.translate.translation import declared_in

log = structlog.get_logger()

Open = Callable[[], Awaitable[FetchedFiles]]

_BUILDS = 32


@dataclass(frozen=True, slots=True)
class Services:
    """What all GitSyncs of a daemon share."""

    cluster: Cluster
    renderer: Renderer
    references: References
    declarations: Declarations
    builds: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_BUILDS))


@dataclass(slots=True)
class _Live:
    """A GitSync's surroundings in the cluster. It notes each answer."""

    references: References
    daemon: Client
    own: Client
    remotes: Remotes
    applies: bool = True
    answers: dict[tuple[Key, bool], Data | str | None] = field(default_factory=dict)

    async def variables(self, key: Key) -> Data | None:
        return await self._noted(key, False)

    async def keys(self, key: Key) -> Data | None:
        return await self._noted(key, True)

    async def still_hold(self) -> bool:
        return all([await self._ask(*slot) == answer for slot, answer in self.answers.items()])

    async def _noted(self, key: Key, as_daemon: bool) -> Data | None:
        answer = self.answers[key, as_daemon] = await self._ask(key, as_daemon)
        if isinstance(answer, str):
            raise SourceError(answer)
        return answer

    async def _ask(self, key: Key, as_daemon: bool) -> Data | str | None:
        try:
            return await self.references.read(self.daemon if as_daemon else self.own, key)
        except ApiError as error:
            return f"cannot read {key}: {error}"


@dataclass
class _Read:
    settings: object
    around: _Live
    built: Built
    files: FetchedFiles
    namespace: str
    done: tuple[object, LiveLookups, Commit] | None = None
    finishing: asyncio.Lock = field(default_factory=asyncio.Lock)

    @cached_property
    def declared(self) -> Mapping[Key, Resource]:
        return declared_in(self.built.contents.documents, self.namespace)


class Commits:
    """Its methods raise a DriftmendError if a commit cannot be had.

    Those who ask for one commit at the same time share its build, and wait for no other.
    """

    def __init__(self, services: Services) -> None:
        self.observes = False
        self._services = services
        self._reads: dict[str, _Read] = {}
        self._building = WeakValueDictionary[str, asyncio.Lock]()
        self._intents: FileMemo = {}

    def __contains__(self, revision: str) -> bool:
        return revision in self._reads

    @property
    def reads(self) -> frozenset[Key]:
        """The other GitSyncs whose directories these rest on."""
        return frozenset(
            k for each in self._reads.values() if each.done for k in each.done[1].reads
        )

    async def commit(self, sync: Owner, revision: str, files: Open, remotes: Remotes) -> Commit:
        read = await self._built(sync, revision, files, remotes)
        async with read.finishing:
            return await self._finished(sync, read, remotes)

    async def _finished(self, sync: Owner, read: _Read, remotes: Remotes) -> Commit:
        services, revision = self._services, read.files.revision
        scopes = services.cluster.discovery.scope_changes
        terms = (self.observes, sync.annotation(ADOPT), scopes)
        if (done := read.done) and done[0] == terms and await done[1].still_hold():
            return done[2]
        parent = parent_for(sync, observes=self.observes)
        lookups = LiveLookups(parent, services.declarations, remotes, read.files)
        render, contents = await desired_files(
            sync, read.built, parent, lookups, services.renderer, self._intents
        )
        for warning in contents.warnings:
            log.warning(warning, owner=sync.key.ref)
        subject = await read.files.repository.subject(revision)
        read.done = terms, lookups, Commit(revision, render, contents.missing, subject)
        return read.done[2]

    async def declared(
        self, sync: Owner, revision: str, files: Open, remotes: Remotes
    ) -> Mapping[Key, Resource]:
        return (await self._built(sync, revision, files, remotes)).declared

    def keep(self, revisions: Collection[str]) -> None:
        self._reads = {each: read for each, read in self._reads.items() if each in revisions}

    def drop_failures(self) -> None:
        self.keep([each for each, read in self._reads.items() if not _may_go_better(read)])

    async def _built(self, sync: Owner, revision: str, files: Open, remotes: Remotes) -> _Read:
        settings = (canonical(sync.spec), *map(sync.annotation, (SECRET_PATHS, TRANSLATED_FROM)))
        cluster, references = self._services.cluster, self._services.references
        async with self._building.setdefault(revision, asyncio.Lock()):
            read = self._reads.get(revision)
            if read and read.settings == settings and await read.around.still_hold():
                return read
            own, opened = cluster.acting_as(identity_of(sync)).client, await files()
            around = _Live(references, cluster.client, own, remotes)
            async with self._services.builds:
                found = await built(sync, opened, around)
            read = _Read(settings, around, found, opened, spec_of(sync).default_namespace)
            self._reads[revision] = read
            return read


def _may_go_better(read: _Read) -> bool:
    if read.done is None:
        return bool(read.built.contents.problems)
    files = read.done[2].files
    return bool(files.problems) or files.may_go_better
