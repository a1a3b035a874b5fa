"""A Chart without a cluster. What only a cluster has is taken to be empty."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Reason
from driftmend.core.render.hooks import Occasion
from driftmend.core.render.intent import Attached, Document, Intent, Render
from driftmend.core.translated import TRANSLATED_FROM
from driftmend.core.wording import listing
from driftmend.owners.chart.errors import ChartError
from driftmend.owners.chart.render import Rendering, desired_state, parent_for
from driftmend.owners.chart.source import ChartSource
from driftmend.owners.chart.values import read_values
from driftmend.owners.shared.references import Data
from driftmend.planner.render import Renderer
from driftmend.preview.levels import Level, Levels, Questions, is_sealed
from driftmend.source.charts.store import NotCachedError
from driftmend.source.snapshot import Snapshot
from driftmend.source.sops.formats import PLACEHOLDER


@dataclass(frozen=True, slots=True)
class _InFiles:
    chart: Intent
    questions: Questions
    lacking: list[Key] = field(default_factory=list)

    async def login(self, key: Key) -> Data:
        data = await self.values(key)
        return Data() if data is None or key in self.lacking else data

    async def values(self, key: Key) -> Data | None:
        data = await self.questions.in_files(key)
        if data is None or any(map(is_sealed, data.values())):
            self.lacking.append(key)
        for name, value in (data or {}).items():
            if data and PLACEHOLDER.fullmatch(value.decode(errors="replace")):
                data[name] = b"{}"  # valid both as a file of values and as one value
        return data

    async def attached(self) -> Attached | None:
        return self.chart.attached

    async def changed(self, repo: str, ref: str | None, path: str) -> Snapshot | None:
        return await self.questions.levels.places.files(repo, ref, path)


async def as_installed(rendering: Rendering) -> list[Document]:
    return await rendering.documents(None, is_upgrade=False)


async def files_digest(levels: Levels, intent: Intent) -> str:
    """Of a chart in a directory of these files, which its Chart names by the repository's URL."""
    chart = Owner.of(intent.manifest)
    try:
        source = ChartSource(chart, _InFiles(intent, levels.questions(chart)), levels.git)
        return (await source.resolve()).digest
    except ChartError as error:  # its render will report it
        return str(error)


async def chart_level(
    renderer: Renderer,
    levels: Levels,
    intent: Intent,
    run_helm: Callable[[Rendering], Awaitable[list[Document]]] = as_installed,
    occasion: Occasion = Occasion.INSTALL,
) -> Level:
    chart = Owner.of(intent.manifest)
    questions = levels.questions(chart)
    files = _InFiles(intent, questions)
    source, documents, cause = ChartSource(chart, files, levels.git), [], None
    try:
        values = await read_values(chart, files, may_lack=True)
        found = await source.files(await source.resolve())
        rendering = await Rendering.of(values, *found, questions.runs)
        documents = await run_helm(rendering)
    except NotCachedError as error:
        cause = str(error)
    except ChartError as error:
        is_unexpanded = chart.annotation(TRANSLATED_FROM) and b"${" in intent.body
        is_uncertain = files.lacking or is_unexpanded or is_sealed(intent.body)
        if not is_uncertain or error.problem.reason is Reason.INVALID_MANIFEST:
            problem = replace(error.problem, origin=error.problem.origin or intent.origin)
            return Level(Render(problems=(problem,)), questions=questions)
        cause = str(error)
    warnings = []
    if names := [str(key) for key in dict.fromkeys(files.lacking)]:
        warnings.append(
            f"{chart.key} is rendered without {listing(names)}, which only a cluster has"
        )
    if cause:
        warnings.append(f"{chart.key} is left unexpanded: {cause}")
        return Level(Render(), warnings, questions, is_expanded=False)
    parent = parent_for(chart, observes=False, only_renders=True)
    render, more = await desired_state(renderer, chart, documents, occasion, parent, questions)
    return Level(render, [*warnings, *more], questions)
