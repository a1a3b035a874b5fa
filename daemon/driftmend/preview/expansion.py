"""Expands files into all their descendants without a cluster, for `render` and `diff`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from driftmend.concurrency import each
from driftmend.core.diff.rejection import invalid
from driftmend.core.objects.identity import BUILT_IN_OWNERS, CHART, GITSYNC, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.render.intent import Intent, Render
from driftmend.core.render.secrets import scrub, secret_values
from driftmend.core.translated import TRANSLATED_FROM
from driftmend.core.wording import listing, printable
from driftmend.engine.engine import Engine
from driftmend.owners.gitsync.spec import spec_of
from driftmend.planner.render import Renderer
from driftmend.planner.stack import StackRenderer, too_deep
from driftmend.planner.subject import Faults
from driftmend.preview.checkout import Checkout
from driftmend.preview.levels import MOST_ROUNDS, Level, Levels, unsettled
from driftmend.preview.matching import Place, first_sync
from driftmend.preview.offline_chart import chart_level
from driftmend.preview.schemas import faults_of, has_placeholders
from driftmend.source.errors import NoSuchRefError, SourceError
from driftmend.source.git.url import redact
from driftmend.source.snapshot import Snapshot


class Node(NamedTuple):
    """An owner. It is another as soon as its parent makes anything else of it."""

    intent: Intent
    depth: int
    """Of Charts and custom resources."""


class Expansion(ABC):
    """It renders every owner once, and again only if an answer that it got has changed."""

    def __init__(self, engine: Engine, checkout: Checkout, root: Owner, files: Snapshot) -> None:
        """`root` is made up. It says how `files` are read."""
        self.root = root
        self.top = Level(Render())
        self.nodes: list[Node] = []
        """The owners that `top` leads to, parents first."""
        self.known: dict[Node, Level] = {}
        self.checkout = checkout
        self._engine = engine
        self._files = files
        self._is_read = False
        self._renderer = Renderer(engine, discovery=None)
        self.levels = Levels(self._renderer, checkout.git, checkout)
        followed = [GITSYNC.group_kind] if checkout.follows else []
        self._kinds = {*engine.kinds, CHART.group_kind, *followed}

    async def settle(self) -> None:
        levels, known = self.levels, self.known
        lenient = self.checkout.follows or levels.git.charts.is_offline
        for _ in range(MOST_ROUNDS):
            if not (self._is_read and self.top.is_current):
                self.top = await levels.read(
                    self.root, self._files, lenient=lenient, labelled=False
                )
                self._is_read = True
            self.nodes = nodes = list(self._reached(self.top))
            levels.learn([self.top, *(known[node] for node in nodes if node in known)])
            due = [n for n in nodes if (not known[n].is_current if n in known else self._wants(n))]
            # helm is slow, and a Chart's spec may change with what another GitSync holds.
            due = [node for node in due if node.intent.key.kind == GITSYNC.kind] or due
            if not due and self.top.is_current:
                return
            known |= dict(zip(due, await each(due, self._level), strict=True))
        raise unsettled()

    def _wants(self, node: Node) -> bool:
        return True

    def _reached(self, top: Level) -> Iterator[Node]:
        pending, syncs = [(top, 0)], set[Key]()
        for level, depth in pending:
            for intent in level.render.intents:
                if (
                    intent.key.group_kind not in self._kinds
                    or intent.unknown
                    or intent.key in syncs
                ):
                    continue
                is_sync = intent.key.group_kind == GITSYNC.group_kind
                syncs.update([intent.key] if is_sync else [])
                yield (node := Node(intent, depth + (not is_sync)))
                pending += [(self.known[node], node.depth)] if node in self.known else []

    async def _level(self, node: Node) -> Level:
        intent, owner = node.intent, Owner.of(node.intent.manifest)
        if faults := await self._faults(intent):
            return _invalid(owner, intent, invalid(intent, faults), self.checkout.follows)
        if refusal := too_deep(node.depth):
            level = Level(refusal)
        elif owner.key.group_kind == GITSYNC.group_kind:
            level = await self._gitsync(owner, intent)
        elif owner.key.group_kind == CHART.group_kind:
            level = await self._chart(intent)
        else:
            level = await self._stack(owner)
        secrets = secret_values(owner.manifest)
        origin = intent.origin if owner.annotation(TRANSLATED_FROM) else None
        named = (_about(owner, origin, each, secrets) for each in level.render.problems)
        warnings = [scrub(warning, secrets) for warning in level.warnings]
        return replace(
            level, render=replace(level.render, problems=tuple(named)), warnings=warnings
        )

    async def _chart(self, intent: Intent) -> Level:
        return await chart_level(self._renderer, self.levels, intent)

    async def _stack(self, owner: Owner) -> Level:
        questions = self.levels.questions(owner)

        async def look_up(kind: Type, key: Key, known: Live | None, is_read: bool) -> Live | None:
            intent = await questions.intent_of(key) if is_read else None
            return Live(intent.manifest) if intent and not intent.unknown else None

        render = await self._run(StackRenderer(self._engine, None, look_up), owner)
        missing = [str(each.key) for each in render.report.awaits if not each.path]
        warning = f"{owner.key} reads {listing(missing)}, which these files do not contain"
        render = replace(render, problems=(*render.problems, *render.report.faults))
        return Level(render, [warning] if missing else [], questions)

    @abstractmethod
    async def _run(self, renderer: StackRenderer, owner: Owner) -> Render:
        """Its stack, for which no generated value is stored."""

    async def _faults(self, intent: Intent) -> Faults:
        if intent.key.group_kind in BUILT_IN_OWNERS:
            return faults_of(intent.manifest)
        return (await self._engine.validate([intent.manifest]))[0]

    async def _gitsync(self, sync: Owner, intent: Intent) -> Level:
        spec = spec_of(sync)
        try:
            files = await self._files_of(sync)
        except NoSuchRefError as error:
            problem = Problem(Reason.SOURCE_UNAVAILABLE, str(error), intent.origin)
            return Level(Render(problems=(problem,)))
        except SourceError as error:
            return Level(Render(), [f"{sync.key} is left unexpanded: {error}"], is_expanded=False)
        level = await self.levels.read(sync, files)
        if not level.missing:
            return level
        problem = Problem(
            Reason.INVALID_MANIFEST, f"the path {spec.path} does not exist", intent.origin
        )
        return replace(level, render=Render(problems=(problem,)))

    async def _files_of(self, sync: Owner) -> Snapshot:
        if files := await self.checkout.files_of(sync):
            return files
        spec = spec_of(sync)
        raise SourceError(f"it reads {spec.ref or 'HEAD'} of {redact(spec.repo)}, not these files")


def root_of(place: Place, spec: Json) -> Owner:
    """A GitSync with these fields that reads this place."""
    remote = next((each for each in place.addresses if not os.path.isabs(each)), None)
    about = {"repo": redact(remote or place.addresses[0]), "path": printable(place.path)}
    return first_sync("default", place, spec | about)


def _about(
    owner: Owner, origin: Origin | None, problem: Problem, secrets: frozenset[str]
) -> Problem:
    """The user has written no translated owner, so its `origin` is named where no line is."""
    is_placed = problem.origin and (problem.origin.line or problem.origin == origin)
    name = f"{owner.key} (from {origin})" if origin and not is_placed else str(owner.key)
    return replace(problem, message=f"{name}: {scrub(problem.message, secrets)}")


def _invalid(owner: Owner, intent: Intent, problem: Problem, follows: bool) -> Level:
    if follows and has_placeholders(intent):
        warning = f"{problem}; with a value that only a cluster has, it is left unexpanded"
        return Level(Render(), [warning], is_expanded=False)
    is_alone = owner.annotation(TRANSLATED_FROM) is not None
    render = Render(refusals=(problem,)) if is_alone else Render(problems=(problem,))
    return Level(render, is_invalid=True)
