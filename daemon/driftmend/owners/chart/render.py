"""From a chart's files and a Chart's values to objects, with a cluster or without."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from driftmend.core.objects.identity import NAMESPACE, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.render.hooks import Occasion, is_test
from driftmend.core.render.intent import Document, IfPresent, Intent, Render, canonical
from driftmend.owners.chart.capabilities import asked_about, defined_by
from driftmend.owners.chart.errors import ChartError, as_problems
from driftmend.owners.chart.lookups import Lookups
from driftmend.owners.chart.patches import patched
from driftmend.owners.chart.secrecy import Secrecy
from driftmend.owners.chart.spec import release_of, spec_of, values_of
from driftmend.owners.chart.values import Values
from driftmend.planner.render import Renderer
from driftmend.source.charts.helm import (
    Helm,
    HelmError,
    OverLimitError,
    Release,
    in_brief,
    is_from_crds,
)
from driftmend.source.charts.package import Files, Metadata, metadata_of
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal

_CRDS = {"Apply": IfPresent.ADOPT, "Create": IfPresent.LEAVE}


@dataclass(slots=True)
class Rendering:
    """One chart with one set of values. Every method raises a ChartError, which shows no secret."""

    chart: Owner
    files: Files
    metadata: Metadata
    values: Json = field(repr=False)
    asked: set[str]
    """What the chart may ask about the cluster."""
    _helm: Helm
    _secrecy: Secrecy

    @classmethod
    async def of(cls, values: Values, files: Files, outside: Files) -> "Rendering":
        def prepared() -> Rendering:
            secrecy = Secrecy()
            combined = values.combined(files, outside, secrecy)
            asked, metadata = asked_about(files, combined), metadata_of(files)
            return cls(values.chart, files, metadata, combined, asked, Helm(files), secrecy)

        with as_problems():
            return await asyncio.to_thread(prepared)

    async def documents(self, lookups: Lookups | None, *, is_upgrade: bool) -> list[Document]:
        """Without `lookups` there is no cluster."""
        spec = spec_of(self.chart)
        name, namespace = release_of(self.chart)
        release = Release(name, namespace, self.values, is_upgrade=is_upgrade)
        with self._scrubbing(lookups):
            if lookups:
                made = await lookups.render(self._helm, release, self.asked)
            else:
                made = await self._helm.template(release)
        self._note_secrets(lookups, made)
        made = [each for each in made if not is_test(each.manifest)]
        return await self.finished(_with_crds(made, _CRDS.get(spec.crds)))

    async def finished(
        self, documents: Sequence[Document], *, patch: bool = True
    ) -> list[Document]:
        """Patched, and with their secret paths."""
        if patch and documents and (patches := spec_of(self.chart).patches):
            with self._scrubbing(None):
                documents = await patched(documents, patches)
        paths_in = self._secrecy.paths_in
        return await asyncio.to_thread(
            lambda: [replace(each, secret=paths_in(each.manifest)) for each in documents]
        )

    def watched(self, documents: Sequence[Document]) -> list[str]:
        """That its own CRDs appear is no reason to render it again."""
        return sorted(self.asked - {each.type.group_kind.group for each in defined_by(documents)})

    def _note_secrets(self, lookups: Lookups | None, documents: Sequence[Document] = ()) -> None:
        """A user name that the chart's defaults hold is no secret for also being in a Secret."""
        names = [Key.of(each.manifest).name.encode() for each in documents]
        plain = b"\n".join(
            [self.files.get("values.yaml", b""), canonical(values_of(self.chart)), *names]
        )
        for value in lookups.seen if lookups else ():
            if value.encode(errors="replace") not in plain:
                self._secrecy.add(value)

    @contextmanager
    def _scrubbing(self, lookups: Lookups | None) -> Iterator[None]:
        try:
            yield
        except (HelmError, Refusal) as error:
            self._note_secrets(lookups)
            reason = (
                Reason.RENDER_FAILED if isinstance(error, HelmError) else Reason.INVALID_MANIFEST
            )
            what = f"chart {self.metadata.name} {self.metadata.version}"
            problem = Problem(reason, f"{what}: {in_brief(self._secrecy.scrubbed(str(error)))}")
            raise ChartError(problem, lasts=isinstance(error, OverLimitError)) from None


def _with_crds(documents: list[Document], if_present: IfPresent | None) -> list[Document]:
    """A chart that is a subchart twice brings its crds folder twice."""
    templated = [each for each in documents if not is_from_crds(each)]
    crds = {Key.of(each.manifest): each for each in documents if if_present and is_from_crds(each)}
    taken = {Key.of(each.manifest) for each in templated}
    return [
        replace(crds[key], if_present=if_present) for key in crds if key not in taken
    ] + templated


async def desired_state(
    renderer: Renderer,
    chart: Owner,
    documents: Sequence[Document],
    namespace: str,
    occasion: Occasion,
) -> Render:
    """The Namespace gets no marks, so that it is free for whoever else wants it."""
    contents = Contents(tuple(documents))
    render = await renderer.from_files(chart.key, contents, namespace, chart.shard, None, occasion)
    manifest = {"apiVersion": "v1", "kind": NAMESPACE.kind, "metadata": {"name": namespace}}
    intent = Intent.of(manifest, Origin("spec.createNamespace"), if_present=IfPresent.LEAVE)
    is_needed = spec_of(chart).create_namespace and namespace != chart.key.namespace
    if not is_needed or any(each.key == intent.key for each in render.intents):
        return render
    return replace(render, intents=(intent, *render.intents))
