"""Renders files and all their descendants without a cluster."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from driftmend.concurrency import each
from driftmend.core.diff.rejection import invalid
from driftmend.core.objects.identity import CHART, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Reason
from driftmend.core.render.hooks import Occasion
from driftmend.core.render.intent import Attached, Intent, Render
from driftmend.core.render.policy import Violation
from driftmend.core.wording import listing
from driftmend.engine.engine import Engine
from driftmend.owners.chart.crd import chart_faults
from driftmend.owners.chart.errors import ChartError
from driftmend.owners.chart.render import Rendering, desired_state
from driftmend.owners.chart.source import ChartSource, Data
from driftmend.owners.chart.spec import release_of
from driftmend.owners.chart.values import data_of, read_values
from driftmend.planner.render import Renderer, too_deep
from driftmend.source.charts.store import NotCachedError
from driftmend.source.contents import Contents
from driftmend.source.git.repository import GitCache


async def render_all(
    engine: Engine, contents: Contents, namespace: str, git: GitCache, warn: Callable[[str], None]
) -> tuple[Render, list[Violation]]:
    """The objects in the files, then their children, level by level."""
    renderer = Renderer(engine, discovery=None)
    renders = level = [await renderer.from_files(None, contents, namespace)]
    known: dict[Key, Intent] = {}

    async def children_of(intent: Intent, depth: int) -> Render:
        is_chart = intent.key.group_kind == CHART.group_kind
        (faults,) = (
            [chart_faults(intent.manifest)]
            if is_chart
            else await engine.validate([intent.manifest])
        )
        if faults:
            return Render(problems=(invalid(intent, faults),))
        if is_chart:
            render = too_deep(depth) or await _chart(renderer, _InFiles(intent, known), git, warn)
        else:
            render = too_deep(depth) or await renderer.from_stack(Owner.of(intent.manifest), {})
        named = [replace(p, message=f"{intent.key}: {p.message}") for p in render.problems]
        return replace(render, problems=tuple(named))

    kinds = {*engine.kinds, CHART.group_kind}
    for depth in itertools.count(1):
        intents = [intent for render in level for intent in render.intents if not intent.unknown]
        known |= {intent.key: intent for intent in intents}
        if not (owners := [intent for intent in intents if intent.key.group_kind in kinds]):
            break
        level = await each(owners, partial(children_of, depth=depth))
        renders = renders + level
    violations = await each(renders, lambda render: engine.check(render.intents))
    whole = Render(
        tuple(intent for render in renders for intent in render.intents),
        tuple(problem for render in renders for problem in render.problems),
        any(render.partial for render in renders),
    )
    return whole, [violation for found in violations for violation in found]


@dataclass(frozen=True, slots=True)
class _InFiles:
    """A Chart's surroundings. What only a cluster has is taken to be empty."""

    chart: Intent
    known: Mapping[Key, Intent]
    lacking: list[Key] = field(default_factory=list)

    async def login(self, key: Key) -> Data:
        return await self.values(key) or {}

    async def values(self, key: Key) -> Data | None:
        if key in self.known:
            return data_of(self.known[key].manifest)
        self.lacking.append(key)
        return None

    async def attached(self) -> Attached | None:
        return self.chart.attached


async def _chart(
    renderer: Renderer, files: _InFiles, git: GitCache, warn: Callable[[str], None]
) -> Render:
    chart = Owner.of(files.chart.manifest)
    source, documents, cause = ChartSource(chart, files, git), [], None
    try:
        values = await read_values(chart, files, may_lack=True)
        rendering = await Rendering.of(values, *await source.files(await source.resolve()))
        documents = await rendering.documents(None, is_upgrade=False)
    except NotCachedError as error:
        cause = str(error)
    except ChartError as error:
        if not files.lacking or error.problem.reason is Reason.INVALID_MANIFEST:
            return Render(
                problems=(
                    replace(error.problem, origin=error.problem.origin or files.chart.origin),
                )
            )
        cause = str(error)
    if names := [str(key) for key in dict.fromkeys(files.lacking)]:
        warn(f"{chart.key} is rendered without {listing(names)}, which only a cluster has")
    if cause:
        warn(f"{chart.key} is left unexpanded: {cause}")
        return Render()
    namespace = release_of(chart)[1]
    return await desired_state(renderer, chart, documents, namespace, Occasion.INSTALL)
