"""What a chart is told about the cluster: its version and its APIs."""

import hashlib
import re
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from driftmend.concurrency import Flights
from driftmend.core.objects.identity import CRD, GroupKind, Json, Type
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.render.intent import Document, canonical
from driftmend.core.render.scope import is_built_in
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.served import served_resources
from driftmend.kube.transport import Request
from driftmend.source.charts.package import Files

VERSION = "version"
"""Among the groups that a chart asks about, this stands for the cluster's version."""

_GROUP = re.compile(rb"(?<![\w.-])[a-z0-9][a-z0-9.-]{1,252}(?=/(?:v\d|%s))")
_MOST_GROUPS = 500


@dataclass(frozen=True, slots=True)
class Capabilities:
    version: Json
    endpoints: tuple[Endpoint, ...]
    """Within a group, the preferred version comes first."""
    unread: Collection[str] = ()
    """API versions that did not answer."""

    @property
    def kube_version(self) -> str:
        return str(self.version["gitVersion"])

    @property
    def api_versions(self) -> set[str]:
        types = [each.type for each in self.endpoints]
        return {*self.unread, *map(str, types), *(each.api_version for each in types)}

    def with_crds(self, documents: Iterable[Document]) -> "Capabilities":
        known = {each.type for each in self.endpoints}
        added = (each for each in defined_by(documents) if each.type not in known)
        return replace(self, endpoints=(*self.endpoints, *added))

    def digest(self, asked: Collection[str]) -> str | None:
        """Of the answers to what a chart asks. None while one of those APIs is down."""
        if any(each.partition("/")[0] in asked for each in self.unread):
            return None
        types = sorted({str(e.type) for e in self.endpoints if e.type.group_kind.group in asked})
        version = self.kube_version if VERSION in asked else None
        return hashlib.sha256(canonical([version, types])).hexdigest()[:16]


class CapabilityReader:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._flights = Flights[Capabilities]()
        self._last: tuple[float, Capabilities] | None = None

    async def read(self, max_age: float = 0) -> Capabilities:
        if self._last and time.monotonic() - self._last[0] < max_age:
            return self._last[1]
        return await self._flights.join(None, self._read)

    async def _read(self) -> Capabilities:
        version = await self._client.send(Request("GET", "/version"))
        found, unread = await served_resources(self._client)
        self._last = time.monotonic(), Capabilities(version, tuple(e for e, _ in found), unread)
        return self._last[1]


def asked_about(files: Files, values: Json) -> set[str]:
    """The API groups that the templates may ask about. Any other CRD costs this chart no render."""
    templates = [data for path, data in files.items() if "templates/" in path]
    texts = [
        canonical(values),
        *(data for path, data in files.items() if path.endswith("values.yaml")),
    ]
    asked = set()
    if any(b"APIVersions" in data for data in templates):
        groups = {found.decode() for data in (*templates, *texts) for found in _GROUP.findall(data)}
        asked.update(sorted(g for g in groups if not is_built_in(GroupKind(g, "")))[:_MOST_GROUPS])
    if any(b"Capabilities" in data for data in templates):  # the built-in APIs follow the version
        asked.add(VERSION)
    return asked


def defined_by(documents: Iterable[Document]) -> Iterator[Endpoint]:
    for manifest in (each.manifest for each in documents if Type.of(each.manifest) == CRD):
        spec = dig_as(dict, manifest, "spec")
        kind, plural = (dig_as(str, spec, "names", name) for name in ("kind", "plural"))
        for version in dig_as(list, spec, "versions"):
            api_version = f"{dig_as(str, spec, 'group')}/{dig_as(str, version, 'name')}"
            if dig(version, "served") and re.fullmatch(
                r"[\w.-]+/[\w-]+/\w+", f"{api_version}/{kind}"
            ):
                yield Endpoint(Type(api_version, kind), plural, spec.get("scope") != "Cluster")
