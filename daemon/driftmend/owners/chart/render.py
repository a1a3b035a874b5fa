"""From a chart's files and a Chart's values to objects, with a cluster or without."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.hooks import Occasion, is_test
from driftmend.core.render.intent import Document, IfPresent, Render, canonical
from driftmend.core.render.secrecy import Secrecy
from driftmend.owners.chart.capabilities import asked_about, defined_by
from driftmend.owners.chart.errors import ChartError, as_problems
from driftmend.owners.chart.lookups import Lookups
from driftmend.owners.chart.patches import patched
from driftmend.owners.chart.spec import release_of, spec_of, values_of
from driftmend.owners.chart.values import Values
from driftmend.owners.shared.finish import decorated, parent_of, secrets_in, with_namespace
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
from driftmend.source.kept import Kept
from driftmend.translate.resource import plain_path
from driftmend.translate.scope import Lookups as TranslationLookups
from driftmend.translate.scope import Parent
from driftmend.translate.translation import translated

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
    _runs: Kept | None

    @classmethod
    async def of(
        cls,
        values: Values,
        files: Files,
        outside: Files,
        secrets: Sequence[object] = (),
        runs: Kept | None = None,
    ) -> "Rendering":
        def prepared() -> Rendering:
            secrecy = Secrecy()
            secrecy.add([*secrets, *secrets_in(values.chart)])
            combined = values.combined(files, outside, secrecy)
            helm = Helm(files, runs, is_secret=bool(secrecy))
            asked, metadata = asked_about(files, combined), metadata_of(files)
            return cls(values.chart, files, metadata, combined, asked, helm, secrecy, runs)

        with as_problems():
            return await asyncio.to_thread(prepared)

    def uncached(self) -> "Rendering":
        """One that runs helm each time, even if an earlier command has kept the answer."""
        return replace(self, _helm=Helm(self.files, is_secret=bool(self._secrecy)))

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
        if patch and documents and (fields := spec_of(self.chart).transformations):
            with self._scrubbing(None):
                documents = await patched(documents, fields, self._runs, bool(self._secrecy))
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
    """A chart that is a subchart twice brings its crds directory twice."""
    templated = [each for each in documents if not is_from_crds(each)]
    crds = {Key.of(each.manifest): each for each in documents if if_present and is_from_crds(each)}
    taken = {Key.of(each.manifest) for each in templated}
    return [
        replace(crds[key], if_present=if_present) for key in crds if key not in taken
    ] + templated


def parent_for(chart: Owner, *, observes: bool, only_renders: bool = False) -> Parent:
    spec = spec_of(chart)
    inherited = spec.inherited.given() if spec.inherited else {}
    more = {"path": spec.path and plain_path(spec.path), "observes": observes}
    return parent_of(
        chart, spec, inherited, release_of(chart)[1], **more, only_renders=only_renders
    )


async def desired_state(
    renderer: Renderer,
    chart: Owner,
    documents: Sequence[Document],
    occasion: Occasion,
    parent: Parent,
    lookups: TranslationLookups,
) -> tuple[Render, Sequence[str]]:
    """And the warnings of its translation."""
    spec, contents, namespace = spec_of(chart), Contents(tuple(documents)), parent.namespace
    if spec.translate:
        contents = await translated(contents, parent, lookups)
    contents = decorated(contents, chart, spec, namespace)
    render = await renderer.from_files(chart.key, contents, namespace, chart.shard, None, occasion)
    if spec.create_namespace:
        render = with_namespace(render, chart, spec, namespace)
    return render, contents.warnings
