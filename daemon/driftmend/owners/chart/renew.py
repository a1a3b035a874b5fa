"""Makes a Chart's next render: from new inputs, other APIs or a Helm release."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime

from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem
from driftmend.core.render.hooks import Occasion, is_hook
from driftmend.core.render.intent import Document, canonical
from driftmend.core.render.staging import digest_of
from driftmend.kube.client import Client
from driftmend.owners.chart.capabilities import CapabilityReader
from driftmend.owners.chart.errors import as_problems
from driftmend.owners.chart.lookups import Find, Lookups
from driftmend.owners.chart.release import HelmRelease
from driftmend.owners.chart.render import Rendering
from driftmend.owners.chart.source import Artifact, ChartSource
from driftmend.owners.chart.spec import release_of, spec_of
from driftmend.owners.chart.stored import Stored, compressed
from driftmend.owners.chart.twins import Twins
from driftmend.owners.chart.values import Values


@dataclass(frozen=True, slots=True)
class Terms:
    """What one choice is made with."""

    source: ChartSource
    keeper: Client
    """Reads and writes the stored render."""
    reader: Client
    """The Chart's own identity."""
    find: Find
    capabilities: CapabilityReader
    twins: Twins
    dependency: Callable[[], Problem | None]
    timezone: str
    now: datetime
    stores: bool
    """False if the render is only compared with the cluster."""
    turn: AbstractAsyncContextManager[None] = field(default_factory=nullcontext)
    """Held while a render is made."""

    @property
    def chart(self) -> Owner:
        return self.source.chart


@dataclass(frozen=True, slots=True)
class NewRender:
    """Both methods raise a ChartError."""

    terms: Terms
    last: Stored | None
    artifact: Artifact
    values: Values
    inputs: str

    async def anew(self, release: HelmRelease | None) -> Stored:
        rendering, last = await self._rendering(), self.last
        if release:
            return await self._adopting(rendering, release)
        # It is an install until the first full apply.
        release_in = last.release_in if last else ""
        is_upgrade = bool(self.terms.chart.status.get("revision") or release_in)
        documents, stored = await self._rendered(rendering, self._last_documents(), is_upgrade)
        occasion = Occasion.UPGRADE if is_upgrade else Occasion.INSTALL
        return await self._holding(replace(stored, release_in=release_in), documents, occasion)

    async def for_other_apis(self) -> Stored:
        """What differs with each render stays as it is, so no password changes for a new CRD."""
        assert self.last is not None
        rendering, old, is_upgrade = (
            await self._rendering(),
            self.last.documents,
            self.last.is_upgrade,
        )
        documents, stored = await self._rendered(rendering, old, is_upgrade)
        if digest_of(documents, stored.namespace) != self.last.revision:
            again, _ = await self._rendered(rendering, old, is_upgrade)
            documents = _steady(old, documents, again)
        stored = replace(stored, release_in=self.last.release_in)
        return await self._holding(stored, documents, Occasion.UPGRADE)

    async def _adopting(self, rendering: Rendering, release: HelmRelease) -> Stored:
        """It starts from Helm's own manifest, since a new render may differ and restart pods.

        If the inputs differ, an ordinary upgrade follows, which then also prunes what it drops.
        """
        with as_problems():
            deployed = await asyncio.to_thread(release.documents)
            is_equal = release.has_inputs_of(rendering)
        # Flux records its manifest with its patches, but not which they were.
        is_equal &= not (release.is_of_flux and spec_of(self.terms.chart).transformations)
        documents, stored = await self._rendered(rendering, deployed, is_upgrade=True)
        stored = replace(stored, release_in=release.kept_in)
        if is_equal:
            unrecorded = [d for d in documents if d.if_present or is_hook(d.manifest)]
            documents = unrecorded + await rendering.finished(deployed)
        elif self.terms.stores:
            documents = await rendering.finished(deployed, patch=False)
            stored = replace(stored, inputs="", metadata=release.metadata, watched=())
        else:
            return await self._holding(stored, documents, Occasion.UPGRADE)
        return await self._holding(stored, documents, Occasion.ADOPTION)

    async def _rendering(self) -> Rendering:
        return await Rendering.of(self.values, *await self.terms.source.files(self.artifact))

    async def _rendered(
        self, rendering: Rendering, earlier: Sequence[Document], is_upgrade: bool
    ) -> tuple[list[Document], Stored]:
        """The objects, and all else that is stored with them."""
        chart, capabilities = self.terms.chart, await self.terms.capabilities.read()
        lookups = Lookups(self.terms.find, capabilities, earlier)
        documents = await rendering.documents(lookups, is_upgrade=is_upgrade)
        watched = rendering.watched(documents)
        return documents, Stored(
            namespace=release_of(chart)[1],
            artifact=self.artifact,
            metadata=rendering.metadata,
            inputs=self.inputs,
            is_upgrade=is_upgrade,
            watched=watched,
            answers=capabilities.digest(watched) or "",
        )

    async def _holding(
        self, stored: Stored, documents: list[Document], occasion: Occasion
    ) -> Stored:
        revision, status = digest_of(documents, stored.namespace), self.terms.chart.status
        if revision == status.get("enforcedRevision"):  # the same objects, so no other hook is due
            occasion = next((each for each in Occasion if each == status.get("occasion")), occasion)
        objects = await asyncio.to_thread(compressed, documents)
        return replace(stored, objects=objects, revision=revision, occasion=occasion)

    def _last_documents(self) -> list[Document]:
        return self.last.documents if self.last else []


def _steady(old: list[Document], new: list[Document], again: list[Document]) -> list[Document]:
    """`new`, with the old objects in place of those that are not the same in `again`."""
    repeated = {canonical(each.manifest) for each in again}
    stable = [each for each in new if canonical(each.manifest) in repeated]
    unstable = [each for each in new if canonical(each.manifest) not in repeated]
    keys, templates = {Key.of(each.manifest) for each in stable}, {each.origin for each in unstable}
    kept = [each for each in old if each.origin in templates and Key.of(each.manifest) not in keys]
    known = {each.origin for each in kept}
    return [*stable, *kept, *(each for each in unstable if each.origin not in known)]
