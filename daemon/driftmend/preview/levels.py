"""Reads GitSyncs from the files of a command, each in the light of what the others hold.

A source or a variable may lie in any directory, also in one that is read later. So each GitSync
notes what it asked for, and is read again once an answer has changed.
"""

import asyncio
import base64
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from driftmend.concurrency import each
from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.problems import DriftmendError
from driftmend.core.render.intent import Intent, Render, canonical
from driftmend.core.translated import FLUX_SOURCES
from driftmend.owners.gitsync.crd import gitsync_faults
from driftmend.owners.gitsync.reading import Built, UnknownError, built, desired_files, parent_for
from driftmend.owners.shared.logins import tenant_of
from driftmend.owners.shared.references import Data, data_of
from driftmend.planner.render import FileMemo, Renderer
from driftmend.source.git.repository import GitCache
from driftmend.source.kept import Kept
from driftmend.source.remote.remotes import Remotes
from driftmend.source.snapshot import Snapshot
from driftmend.source.sops.formats import PLACEHOLDER
from driftmend.translate.flux.sources import BOOTSTRAP
from driftmend.translate.resource import Resource
from driftmend.translate.translation import declared_in

MOST_ROUNDS = 50
_BOOTSTRAP = Key(FLUX_SOURCES, "GitRepository", BOOTSTRAP, BOOTSTRAP)

InCluster = Callable[[Key], Awaitable[Data | None]]
"""Raises an UnknownError."""


class Places(Protocol):
    """What the command's files stand for."""

    def add(self, repo: str, ref: str | None) -> None:
        """The files themselves say that this is their repository."""

    def is_this(self, repo: str, path: str) -> bool: ...

    async def files(self, repo: str, ref: str | None, path: str) -> Snapshot | None: ...

    async def files_of(self, sync: Owner) -> Snapshot | None: ...


@dataclass(frozen=True, slots=True)
class Level:
    """What one owner stands for."""

    render: Render
    warnings: Sequence[str] = ()
    questions: "Questions | None" = None
    declared: Mapping[Key, Resource] = field(default_factory=dict)
    missing: bool = False
    is_uncertain: bool = False
    """It holds placeholders, or variables that were left as they are."""
    is_expanded: bool = True
    """Otherwise none of its children is known, and the warnings say why."""
    left_out: int = 0
    """How many remote parts could not be had."""
    is_invalid: bool = False
    """The owner itself would be refused, and the problem says why."""

    @property
    def unanswered(self) -> list[Key]:
        """What it has looked for in the files and not found."""
        return self.questions.unanswered() if self.questions else []

    @property
    def is_current(self) -> bool:
        return self.questions is None or self.questions.still_hold()


@dataclass(slots=True)
class Questions:
    """One owner's, with the answers that it got from the files."""

    levels: "Levels"
    remotes: Remotes
    waits: bool = False
    """It is asked from outside the walk of all levels, so that can be done first."""
    applies: bool = False
    _objects: dict[Key, Intent | None] = field(default_factory=dict)
    _declared: dict[Key, Resource | None] = field(default_factory=dict)

    @property
    def runs(self) -> Kept | None:
        return self.levels.git.charts.runs

    def still_hold(self) -> bool:
        levels = self.levels
        return all(levels.objects.get(key) == it for key, it in self._objects.items()) and all(
            levels.declared.get(key) == it for key, it in self._declared.items()
        )

    def unanswered(self) -> list[Key]:
        return [key for key, it in (*self._objects.items(), *self._declared.items()) if it is None]

    async def intent_of(self, key: Key) -> Intent | None:
        await self._settled()
        intent = self._objects[key] = self.levels.objects.get(key)
        return intent

    async def in_files(self, key: Key) -> Data | None:
        intent = await self.intent_of(key)
        return _readable(data_of(intent.manifest)) if intent else None

    async def variables(self, key: Key) -> Data | None:
        """The cluster's, in place of values that are encrypted."""
        if (data := await self.in_files(key)) is None:
            return await self.levels.in_cluster(key)
        if sealed := [name for name in data if is_sealed(data[name])]:
            try:
                live = await self.levels.in_cluster(key) or Data()
            except UnknownError:
                return data
            data.update({name: live[name] for name in sealed if name in live})
        return data

    async def keys(self, key: Key) -> Data | None:
        if (data := await self.levels.in_cluster(key)) is None:
            raise UnknownError(f"{key} does not exist; no sync will work until it does")
        return data

    async def declared(self, key: Key) -> Resource | None:
        await self._settled()
        return self._declared.setdefault(key, self.levels.declared.get(key))

    async def files(self, repo: str, ref: str | None, path: str) -> Snapshot:
        return await self.levels.places.files(repo, ref, path) or await self.remotes.files(
            repo, ref
        )

    def is_this(self, repo: str, path: str) -> bool:
        return self.levels.places.is_this(repo, path)

    async def _settled(self) -> None:
        if self.waits:
            await self.levels.settled()


class Levels:
    def __init__(
        self, renderer: Renderer, git: GitCache, places: Places, in_cluster: InCluster | None = None
    ) -> None:
        """Without `in_cluster`, there is no cluster."""
        self.git = git
        self.places = places
        self.in_cluster = in_cluster or _no_cluster
        self.objects: dict[Key, Intent] = {}
        self.declared: dict[Key, Resource] = {}
        self.tops: list[tuple[Owner, Snapshot]] = []
        """From which `settled` begins."""
        self.read_whole: set[Key] = set()
        """The GitSyncs whose objects `settled` has found, with no fault."""
        self.memos: dict[tuple[Key, bool], FileMemo] = {}
        """What each GitSync last made of its documents. Two sets of files may share it."""
        self._renderer = renderer
        self._only_renders = in_cluster is None
        self._built: dict[object, tuple[Built, Questions]] = {}
        self._settling = asyncio.Lock()

    def questions(self, owner: Owner, *, waits: bool = False) -> Questions:
        return Questions(self, Remotes(self.git, tenant_of(owner)), waits)

    async def read(
        self,
        sync: Owner,
        files: Snapshot,
        *,
        observes: bool = False,
        waits: bool = False,
        lenient: bool = False,
        labelled: bool = True,
    ) -> Level:
        """The root of `render` is no GitSync, so its objects are not labelled as ours."""
        slot = (sync.key, canonical(sync.spec), files, waits)
        found, asked = self._built.get(slot, (None, None))
        if found is None or asked is None or not asked.still_hold():
            asked = self.questions(sync, waits=waits)
            found = await built(sync, files, asked, lenient=lenient)
            self._built[slot] = found, replace(asked, _declared={})
        questions = replace(asked, _declared={})
        parent = parent_for(sync, observes=observes, only_renders=self._only_renders)
        memo = self.memos.setdefault((sync.key, labelled), {})
        render, contents = await desired_files(
            sync, found, parent, questions, self._renderer, memo, labelled=labelled
        )
        declared = declared_in(found.contents.documents, parent.namespace) if parent.tools else {}
        is_uncertain = found.is_uncertain or bool(contents.sealed)
        level = Level(render, contents.warnings, questions, declared, contents.missing)
        return replace(level, is_uncertain=is_uncertain, left_out=found.contents.unexpanded)

    def learn(self, levels: Sequence[Level]) -> None:
        """Takes these for all that the files hold. The first to have an object counts."""
        self.objects = {i.key: i for each in reversed(levels) for i in each.render.intents}
        self.declared = {k: it for each in reversed(levels) for k, it in each.declared.items()}
        if own := self.declared.get(_BOOTSTRAP):
            self.places.add(dig_as(str, own.spec, "url"), dig_as(str, own.spec, "ref", "branch"))

    async def settled(self) -> None:
        """Reads the GitSyncs in `tops` and all below them, once, for what they hold."""
        async with self._settling:
            tops, self.tops = self.tops, []
            known: dict[object, Level] = {}
            for _ in range(MOST_ROUNDS if tops else 0):
                syncs = await self._reached(tops, known)
                self.learn([known[slot] for slot in syncs if slot in known])
                due = [slot for slot in syncs if slot not in known or not known[slot].is_current]
                if not due:
                    renders = ((sync.key, known[slot].render) for slot, (sync, _) in syncs.items())
                    self.read_whole = {key for key, it in renders if it.intents and not it.problems}
                    return
                read = await each([syncs[slot] for slot in due], lambda pair: self.read(*pair))
                known |= dict(zip(due, read, strict=True))
            if tops:
                raise unsettled()

    async def _reached(
        self, tops: Sequence[tuple[Owner, Snapshot]], known: Mapping[object, Level]
    ) -> dict[object, tuple[Owner, Snapshot]]:
        """What a GitSync's parent makes of it counts, and not what it is now."""
        found: dict[Key, tuple[Owner, Snapshot]] = {}
        pending, seen = list(tops), set()
        for sync, files in pending:
            found[sync.key] = sync, files
            level = known.get(_slot(sync))
            for intent in level.render.intents if level else ():
                is_new = intent.key.group_kind == GITSYNC.group_kind and intent.key not in seen
                if is_new and not gitsync_faults(intent.manifest):
                    seen.add(intent.key)
                    child = Owner.of(intent.manifest)
                    pending += [(child, its)] if (its := await self.places.files_of(child)) else []
        return {_slot(sync): (sync, files) for sync, files in found.values()}


def unsettled() -> DriftmendError:
    return DriftmendError("the GitSyncs do not settle; does a variable change its own source?")


def is_sealed(value: bytes) -> bool:
    return bool(PLACEHOLDER.search(value.decode(errors="replace")))


def _slot(sync: Owner) -> object:
    return sync.key, canonical(sync.spec)


def _readable(data: Data) -> Data:
    """A placeholder under a Secret's `data` has been taken for base64."""
    encoded = {name: base64.b64encode(value) for name, value in data.items() if len(value) == 18}
    data.update({name: value for name, value in encoded.items() if is_sealed(value)})
    return data


async def _no_cluster(key: Key) -> Data | None:
    raise UnknownError(f"only a cluster has {key}")
