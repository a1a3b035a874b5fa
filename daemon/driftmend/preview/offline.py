"""Renders files and all their descendants without a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from driftmend.concurrency import each
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Reason
from driftmend.core.render.intent import Intent, Render
from driftmend.core.render.policy import Violation
from driftmend.core.wording import listing
from driftmend.engine.engine import Engine
from driftmend.planner.stack import StackRenderer
from driftmend.preview.change import Change, Files, GivenPath, locate
from driftmend.preview.checkout import Checkout, TopIsHigherError
from driftmend.preview.expansion import Expansion, Node, root_of
from driftmend.preview.matching import Place
from driftmend.source.git.repository import GitCache


@dataclass(frozen=True, slots=True)
class Rendered:
    render: Render
    violations: Sequence[Violation] = ()
    warnings: Sequence[str] = ()
    foreseen: Sequence[Intent] = ()
    """The children with stand-ins for generated values. They tell what else is secret."""


async def render_all(
    engine: Engine, path: Path, spec: Json, git: GitCache, follows: bool
) -> Rendered:
    """The objects at `path`, read with these fields of a GitSync; then theirs, level by level."""
    files = await locate(Change(path), with_remotes=follows)
    while True:
        try:
            everything = _Everything(engine, files, path, spec, git, follows)
            await everything.settle()
            return await everything.result()
        except TopIsHigherError as higher:
            assert files.root is not None
            way = (files.root / files.place.path).relative_to(higher.top).as_posix()
            files = Files(Place((str(higher.top),), way), higher.top)


class _Everything(Expansion):
    def __init__(
        self, engine: Engine, files: Files, path: Path, spec: Json, git: GitCache, follows: bool
    ) -> None:
        self._assumptions: list[str] = []
        self._foreseen: dict[Key, Sequence[Intent]] = {}
        around = files.snapshot(git)
        checkout = Checkout(files, around, git, self._assumptions.append, follows)
        given = GivenPath(path, around, git.charts)
        super().__init__(engine, checkout, root_of(files.place, spec), given)

    async def _run(self, renderer: StackRenderer, owner: Owner) -> Render:
        render = await renderer.render(owner, {})
        if render.report.generated:
            self._foreseen[owner.key] = (await renderer.foreseen(owner, {})).intents
        return render

    async def result(self) -> Rendered:
        top, nodes = self.top, self.nodes
        levels = [top, *(self.known[node] for node in nodes)]
        renders = [level.render for level in levels]
        violations = await each(renders, lambda render: self._engine.check(render.intents))
        warnings = [*self._assumptions, *(text for level in levels for text in level.warnings)]
        refusals = [problem for render in renders for problem in render.refusals]
        if self.levels.git.charts.is_offline:
            remote = [each for each in refusals if each.reason is Reason.SOURCE_UNAVAILABLE]
            warnings += (f"{each}; so it is left unexpanded" for each in remote)
            refusals = [each for each in refusals if each not in remote]
        intents = [intent for render in renders for intent in render.intents]
        if self.checkout.follows:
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


def _each_once(
    top: Render, below: Sequence[tuple[Node, Render]], warnings: list[str]
) -> list[Intent]:
    """The given directory may hold those of its GitSyncs too, whose reading is the true one."""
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
