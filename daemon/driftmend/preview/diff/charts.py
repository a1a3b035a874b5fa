"""A chart's objects as `diff` compares them. Both sides share what has the same inputs."""

import asyncio
import re
from dataclasses import dataclass, field

from driftmend.core.render.intent import Document, canonical
from driftmend.core.render.volatile import marked
from driftmend.owners.chart.errors import ChartError
from driftmend.owners.chart.render import Rendering
from driftmend.owners.chart.spec import release_of, spec_of
from driftmend.source.charts.package import digest_of

_LOOKUP = re.compile(rb"""\blookup\s+["$.(]""")
_CLOCK = re.compile(rb"(\{\{-?|[(=|])\s*now\b|\bnow\s*(\||\)|-?\}\})")


@dataclass(frozen=True, slots=True, eq=False)
class Templated:
    documents: list[Document]
    doubts: list[str]


@dataclass(slots=True)
class Charts:
    _done: dict[object, Templated] = field(default_factory=dict)

    async def templated(self, rendering: Rendering, *, is_upgrade: bool) -> Templated:
        """The very same result for inputs for which the daemon would keep its render."""
        chart = rendering.chart
        spec, files = spec_of(chart), digest_of(rendering.files)
        given = canonical([rendering.values, spec.transformations, spec.crds])
        inputs = (chart.key.namespace, release_of(chart), files, given, is_upgrade)
        if inputs not in self._done:
            self._done[inputs] = await _templated(rendering.uncached(), is_upgrade)
        return self._done[inputs]


async def _templated(rendering: Rendering, is_upgrade: bool) -> Templated:
    key, doubts = rendering.chart.key, []
    templates = [data for path, data in rendering.files.items() if "templates/" in path]
    try:
        first = await rendering.documents(None, is_upgrade=is_upgrade)
    except ChartError as error:
        if not is_upgrade or error.lasts:
            raise
        # Many charts refuse an upgrade unless `lookup` finds their passwords.
        first, is_upgrade = await rendering.documents(None, is_upgrade=False), False
        doubts.append(f"{key} is shown as an install; with no cluster its upgrade fails: {error}")
    if any(map(_CLOCK.search, templates)):
        await asyncio.sleep(1)  # or both renders might show the same second
    second = await rendering.documents(None, is_upgrade=is_upgrade)
    if any(map(_LOOKUP.search, templates)):
        doubts.append(f"{key} uses `lookup`, which has found nothing here")
    if rendering.asked:
        doubts.append(f"{key} reads .Capabilities, which may differ in your cluster")
    return Templated(marked(first, second), doubts)
