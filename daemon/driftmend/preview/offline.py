"""Renders files and all their descendants without a cluster."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from driftmend.concurrency import each
from driftmend.core.diff.rejection import invalid
from driftmend.core.objects.identity import CHART, GITSYNC, Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.render.intent import Intent, Render
from driftmend.core.render.policy import Violation
from driftmend.core.render.secrets import scrub, secret_values
from driftmend.core.translated import TRANSLATED_FROM
from driftmend.core.wording import listing, printable
from driftmend.engine.engine import Engine
from driftmend.owners.chart.crd import chart_faults
from driftmend.owners.gitsync.crd import gitsync_faults
from driftmend.owners.gitsync.spec import spec_of
from driftmend.planner.render import Renderer
from driftmend.planner.stack import StackRenderer, too_deep
from driftmend.planner.subject import Faults
from driftmend.preview.change import Change, Files, GivenPath, locate
from driftmend.preview.checkout import Checkout, TopIsHigherError
from driftmend.preview.levels import MOST_ROUNDS, Level, Levels, is_sealed, unsettled
from driftmend.preview.matching import Place, first_sync
from driftmend.preview.offline_chart import chart_level
from driftmend.source.git.repository import GitCache
from driftmend.source.git.url import redact


@dataclass(frozen=True, slots=True)
class Rendered:
    render: Render
    violations: Sequence[Violation] = ()
    warnings: Sequence[str] = ()
    foreseen: Sequence[Intent] = ()
    """The children with stand-ins for generated values. They tell what else is secret."""


class _Node(NamedTuple):
    """An owner. It is another as soon as its parent makes anything else of it."""

    intent: Intent
    depth: int
    """Of Charts and custom resources."""


async def render_all(
    engine: Engine, path: Path, spec: Json, git: GitCache, follows: bool
) -> Rendered:
    """The objects at `path`, read with these fields of a GitSync; then theirs, level by level."""
    files = await locate(Change(path), with_remotes=follows)
    while True:
        try:
            return await _Walk(engine, files, git, follows).run(path, spec)
        except TopIsHigherError as higher:
            assert files.root is not None
            way = (files.root / files.place.path).relative_to(higher.top).as_posix()
            files = Files(Place((str(higher.top),), way), higher.top)


class _Walk:
    def __init__(self, engine: Engine, files: Files, git: GitCache, follows: bool) -> None:
        self._engine = engine
        self._files = files
        self._follows = follows
        self._renderer = Renderer(engine, discovery=None)
        self._assumptions: list[str] = []
        checkout = Checkout(files, git, self._assumptions.append, follows)
        self._levels = Levels(self._renderer, git, checkout)
        self._kinds = {*engine.kinds, CHART.group_kind, *([GITSYNC.group_kind] if follows else [])}
        self._known: dict[_Node, Level] = {}
        self._foreseen: dict[Key, Sequence[Intent]] = {}

    async def run(self, path: Path, spec: Json) -> Rendered:
        levels, place = self._levels, self._files.place
        remote = next((each for each in place.addresses if not os.path.isabs(each)), None)
        about = {"repo": redact(remote or place.addresses[0]), "path": printable(place.path)}
        root = first_sync("default", place, spec | about)
        given = GivenPath(path, self._files.snapshot(levels.git), levels.git.charts)
        lenient = self._follows or levels.git.charts.is_offline
        top: Level | None = None
        for _ in range(MOST_ROUNDS):
            if top is None or not top.is_current:
                top = await levels.read(root, given, lenient=lenient, marks=False)
            nodes = list(self._reached(top))
            levels.learn([top, *(self._known[node] for node in nodes if node in self._known)])
            due = [n for n in nodes if n not in self._known or not self._known[n].is_current]
            # helm is slow, and a Chart's spec may change with what another GitSync holds.
            due = [node for node in due if node.intent.key.kind == GITSYNC.kind] or due
            if not due and top.is_current:
                return await self._result(top, nodes)
            self._known |= dict(zip(due, await each(due, self._level), strict=True))
        raise unsettled()

    def _reached(self, top: Level) -> Iterator[_Node]:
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
                yield (node := _Node(intent, depth + (not is_sync)))
                pending += [(self._known[node], node.depth)] if node in self._known else []

    async def _level(self, node: _Node) -> Level:
        intent, owner = node.intent, Owner.of(node.intent.manifest)
        if faults := await self._faults(intent):
            return _invalid(owner, intent, invalid(intent, faults), self._follows)
        if refusal := too_deep(node.depth):
            level = Level(refusal)
        elif owner.key.group_kind == GITSYNC.group_kind:
            level = await self._gitsync(owner, intent)
        elif owner.key.group_kind == CHART.group_kind:
            level = await chart_level(self._renderer, self._levels, intent)
        else:
            level = await self._stack(owner)
        secrets = secret_values(owner.manifest)
        origin = intent.origin if owner.annotation(TRANSLATED_FROM) else None
        named = (_about(owner, origin, each, secrets) for each in level.render.problems)
        warnings = [scrub(warning, secrets) for warning in level.warnings]
        return replace(
            level, render=replace(level.render, problems=tuple(named)), warnings=warnings
        )

    async def _stack(self, owner: Owner) -> Level:
        questions = self._levels.questions(owner)

        async def look_up(kind: Type, key: Key, known: Live | None, is_read: bool) -> Live | None:
            intent = await questions.intent_of(key) if is_read else None
            return Live(intent.manifest) if intent and not intent.unknown else None

        renderer = StackRenderer(self._engine, None, look_up)
        render = await renderer.render(owner, {})
        if render.report.generated:
            self._foreseen[owner.key] = (await renderer.foreseen(owner, {})).intents
        missing = [str(each.key) for each in render.report.awaits if not each.path]
        warning = f"{owner.key} reads {listing(missing)}, which these files do not hold"
        render = replace(render, problems=(*render.problems, *render.report.faults))
        return Level(render, [warning] if missing else [], questions)

    async def _faults(self, intent: Intent) -> Faults:
        if intent.key.group_kind == CHART.group_kind:
            return chart_faults(intent.manifest)
        if intent.key.group_kind == GITSYNC.group_kind:
            return gitsync_faults(intent.manifest)
        return (await self._engine.validate([intent.manifest]))[0]

    async def _gitsync(self, sync: Owner, intent: Intent) -> Level:
        spec = spec_of(sync)
        if (files := await self._levels.files_of(sync)) is None:
            source = f"{spec.ref or 'HEAD'} of {redact(spec.repo)}"
            return Level(
                Render(), [f"{sync.key} is left unexpanded: it reads {source}, not these files"]
            )
        level = await self._levels.read(sync, files)
        if not level.missing:
            return level
        problem = Problem(
            Reason.INVALID_MANIFEST, f"the path {spec.path} does not exist", intent.origin
        )
        return replace(level, render=Render(problems=(problem,)))

    async def _result(self, top: Level, nodes: Sequence[_Node]) -> Rendered:
        levels = [top, *(self._known[node] for node in nodes)]
        renders = [level.render for level in levels]
        violations = await each(renders, lambda render: self._engine.check(render.intents))
        warnings = [*self._assumptions, *(text for level in levels for text in level.warnings)]
        refusals = [problem for render in renders for problem in render.refusals]
        if self._levels.git.charts.is_offline:
            remote = [each for each in refusals if each.reason is Reason.SOURCE_UNAVAILABLE]
            warnings += (f"{each}; so it is left unexpanded" for each in remote)
            refusals = [each for each in refusals if each not in remote]
        intents = [intent for render in renders for intent in render.intents]
        if self._follows:
            intents = _each_once(top.render, list(zip(nodes, renders[1:], strict=True)), warnings)
        whole = Render(
            tuple(intents),
            tuple(dict.fromkeys(problem for render in renders for problem in render.problems)),
            tuple(refusals),
            partial=any(render.partial for render in renders),
        )
        found = [violation for its in violations for violation in its]
        foreseen = [intent for its in self._foreseen.values() for intent in its]
        return Rendered(whole, found, list(dict.fromkeys(warnings)), foreseen)


def _about(
    owner: Owner, origin: Origin | None, problem: Problem, secrets: frozenset[str]
) -> Problem:
    """The user has written no translated owner, so its `origin` is named where no line is."""
    is_placed = problem.origin and (problem.origin.line or problem.origin == origin)
    name = f"{owner.key} (from {origin})" if origin and not is_placed else str(owner.key)
    return replace(problem, message=f"{name}: {scrub(problem.message, secrets)}")


def _invalid(owner: Owner, intent: Intent, problem: Problem, follows: bool) -> Level:
    if follows and (b"${" in intent.body or is_sealed(intent.body)):
        return Level(
            Render(), [f"{problem}; with a value that only a cluster has, it is left unexpanded"]
        )
    is_alone = owner.annotation(TRANSLATED_FROM) is not None
    return Level(Render(refusals=(problem,)) if is_alone else Render(problems=(problem,)))


def _each_once(
    top: Render, below: Sequence[tuple[_Node, Render]], warnings: list[str]
) -> list[Intent]:
    """The given folder may hold those of its GitSyncs too, whose reading is the true one."""
    owners: dict[Key, list[Key]] = {}
    intents = []
    for node, render in below:
        for intent in render.intents:
            its = owners.setdefault(intent.key, [])
            intents += [intent] if its in ([], [node.intent.key]) else []
            its += (
                [node.intent.key]
                if node.intent.key not in its and not (its and intent.if_present)
                else []
            )
    for key, its in owners.items():
        if len(its) > 1:
            warnings.append(
                f"{key} is in {listing([str(each) for each in its])}; only one can have it"
            )
    return [*(intent for intent in top.intents if intent.key not in owners), *intents]
