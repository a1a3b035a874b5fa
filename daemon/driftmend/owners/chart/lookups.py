"""Renders a chart so that what it generates and then looks up stays the same.

Where the cluster lacks a Secret that the chart asks for, the last render's stands in. And if the
chart makes one that it has asked for, it is rendered again as if that were there: its checksums
would otherwise change with the first upgrade, and roll the pods for nothing.
"""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import structlog

from driftmend.core.objects.identity import SECRET, Json, Key, Type
from driftmend.core.objects.paths import dig_as
from driftmend.core.render.intent import Document
from driftmend.core.render.normalize import FieldError, normalize
from driftmend.core.render.scope import placed
from driftmend.core.render.secrets import from_base64
from driftmend.kube.endpoint import Endpoint
from driftmend.owners.chart.capabilities import Capabilities
from driftmend.owners.chart.relay import Relay
from driftmend.source.charts.helm import Helm, HelmError, Release, is_from_crds

log = structlog.get_logger()

Find = Callable[[str], Awaitable[Json | None]]
"""As `Client.find`."""


@dataclass(slots=True)
class Lookups:
    find: Find
    capabilities: Capabilities
    earlier: Sequence[Document] = ()
    """The last render."""
    seen: set[str] = field(default_factory=set)
    """The values of every Secret that the chart has been shown."""
    _stand_ins: dict[Key, tuple[Document, Json]] = field(default_factory=dict)
    _stood_in: set[Key] = field(default_factory=set)
    _missed: set[Key] = field(default_factory=set)

    async def render(self, helm: Helm, release: Release, asked: Iterable[str]) -> list[Document]:
        """`asked` are the API groups that the chart may ask about."""
        namespace = release.namespace
        self._stand_ins = _secrets_among(self.earlier, namespace)
        first = await self._once(helm, release)
        # Helm installs the crds directory before it renders.
        before, own = self.capabilities, _secrets_among(first, namespace)
        self.capabilities = before.with_crds(filter(is_from_crds, first))
        has_new_apis = self.capabilities.digest(set(asked)) != before.digest(set(asked))
        made = {key: own[key] for key in self._missed & own.keys()}
        documents = first
        if has_new_apis or made:
            self._stand_ins |= made
            try:
                documents = await self._once(helm, release)
            except HelmError:
                if has_new_apis:
                    raise
                log.debug(
                    "a chart fails when lookup finds its own Secret, so its first render is used"
                )
        # A chart may leave out a Secret that exists. One that only seemed to must still be made.
        present = _secrets_among(documents, namespace)
        return documents + [
            self._stand_ins[key][0] for key in sorted(self._stood_in - present.keys())
        ]

    async def _once(self, helm: Helm, release: Release) -> list[Document]:
        relay = Relay(self.capabilities, self._lookup)
        version, apis = self.capabilities.kube_version, self.capabilities.api_versions
        release = replace(release, kube_version=version, api_versions=apis)  # for Helm 3
        try:
            async with relay.serving() as address:
                return await helm.template(release, address)
        except HelmError as error:
            raise relay.outage or type(error)(str(error).replace(relay.address, "")) from None

    async def _lookup(self, endpoint: Endpoint, key: Key) -> Json | None:
        found = await self.find(
            endpoint.item(key) if key.name else endpoint.collection(key.namespace)
        )
        if endpoint.type != SECRET:
            return found
        if found is None and key in self._stand_ins:
            self._stood_in.add(key)
            found = self._stand_ins[key][1]
        elif found is None:
            self._missed.add(key)
        for secret in [found] if key.name else dig_as(list, found, "items"):
            self.seen.update(from_base64(str(v)) for v in dig_as(dict, secret, "data").values())
        return found


def _secrets_among(
    documents: Iterable[Document], namespace: str
) -> dict[Key, tuple[Document, Json]]:
    """Each with the form in which the server would hold it."""
    found = {}
    for document in documents:
        if Type.of(document.manifest) == SECRET:
            intent = placed(document, True, namespace)
            with suppress(FieldError):  # planning says what is wrong with it
                normalize(stored := intent.manifest)
                found[intent.key] = replace(document, secret=()), stored
    return found
