"""A live release of Helm 3, Helm 4 or Flux, as Helm's own Secrets record it."""

import base64
import gzip
import io
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from driftmend.core.objects.identity import SECRET, Json, Key
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Document
from driftmend.core.wording import printable
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import tolerating
from driftmend.owners.chart.errors import ChartError
from driftmend.owners.chart.render import Rendering
from driftmend.source import limits
from driftmend.source.charts.folder import defaults_of
from driftmend.source.charts.helm import documents_in
from driftmend.source.charts.package import Metadata, mapping_in
from driftmend.source.charts.values import merged

_SECRETS = Endpoint(SECRET, "secrets")
_FLUX = "helm.toolkit.fluxcd.io/"
_TEMPLATE = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class HelmRelease:
    kept_in: str
    """The namespace of its records. Flux keeps them beside the HelmRelease."""
    record: Json = field(repr=False)

    @property
    def metadata(self) -> Metadata:
        found = dig_as(dict, self.record, "chart", "metadata")
        return Metadata(*(dig_as(str, found, name) for name in ("name", "version", "appVersion")))

    @property
    def is_of_flux(self) -> bool:
        return f"{_FLUX}name" in dig_as(str, self.record, "manifest")

    def documents(self) -> list[Document]:
        """Without the labels by which Flux tracks them. Blocks, and raises a Refusal."""
        first, *rest = _TEMPLATE.split(dig_as(str, self.record, "manifest"))
        parts = zip(["the release's manifest", *rest[::2]], [first, *rest[1::2]], strict=True)
        documents = [
            each for file, text in parts for each in documents_in(text.encode(), printable(file))
        ]
        for document in documents:
            labels = dig_as(dict, document.manifest, "metadata", "labels")
            for name in ("name", "namespace"):
                labels.pop(_FLUX + name, None)
        return documents

    def has_inputs_of(self, rendering: Rendering) -> bool:
        """Flux adds to the version, and merges values files into the chart's own values."""
        chart, files = dig_as(dict, self.record, "chart"), rendering.files
        names = [(m.name, m.version.partition("+")[0]) for m in (self.metadata, rendering.metadata)]
        theirs = merged(dig_as(dict, chart, "values"), dig_as(dict, self.record, "config"))
        templates = {
            dig_as(str, each, "name"): base64.b64decode(dig_as(str, each, "data"))
            for each in dig_as(list, chart, "templates")
        }
        # Helm records the defaults of the subcharts that are enabled as the chart's own.
        least = merged(mapping_in(files, "values.yaml"), rendering.values)
        most = merged(defaults_of(files), rendering.values)
        ours = {path: data.removeprefix(b"\xef\xbb\xbf") for path, data in files.items()}
        return (
            names[0] == names[1]
            and _is_within(least, theirs)
            and _is_within(theirs, most)
            and templates == {path: ours[path] for path in ours if path.startswith("templates/")}
        )


def _is_within(part: Any, whole: Any, *, is_top: bool = True) -> bool:
    """Helm drops nulls, and copies `global` into each subchart."""
    if not isinstance(part, dict):
        return bool(part is None or part == whole)
    return all(
        _is_within(value, dig(whole, name), is_top=False)
        for name, value in part.items()
        if is_top or name != "global"
    )


async def find_release(
    client: Client, name: str, namespace: str, *, to_adopt: Sequence[str] = ()
) -> HelmRelease | None:
    """The revision that is deployed, or else the last. `to_adopt` has more places to look in.

    Who may not read the records cannot adopt, as a fresh render would restart pods.
    """
    for place in dict.fromkeys((namespace, *to_adopt)):
        with tolerating(*([] if to_adopt and place == namespace else [403])):
            records = await _records(client, name, namespace, place)
            live = [each for each in records if _state(each[1]) != "uninstalled"]
            if live:
                secret, record = max(
                    live, key=lambda each: (_state(each[1]) == "deployed", each[1]["version"])
                )
                return HelmRelease(Key.of(secret).namespace, record)
    return None


async def retire(client: Client, name: str, namespace: str, kept_in: str) -> None:
    """Makes Helm forget the release, or `helm uninstall` would delete what is ours now."""
    for secret, _ in await _records(client, name, namespace, kept_in):
        with tolerating(404):
            await client.delete(_SECRETS, Key.of(secret), uid=secret["metadata"]["uid"])


async def _records(
    client: Client, name: str, namespace: str, place: str
) -> list[tuple[Json, Json]]:
    secrets = await client.items(
        _SECRETS, place, f"owner=helm,name={name}", "type=helm.sh/release.v1"
    )
    records = ((secret, _decoded(secret, namespace)) for secret in secrets)
    return [
        (secret, record)
        for secret, record in records
        if record and record.get("namespace") == namespace
    ]


def _decoded(secret: Json, namespace: str) -> Json | None:
    try:
        packed = base64.b64decode(base64.b64decode(dig_as(str, secret, "data", "release")))
        record = orjson.loads(gzip.GzipFile(fileobj=io.BytesIO(packed)).read(limits.CHART_BYTES))
        return {**record, "version": dig_as(int, record, "version")}
    except (OSError, EOFError, TypeError, ValueError, zlib.error):
        if Key.of(secret).namespace != namespace:  # then nothing says that it is this release's
            return None
        message = f"{Key.of(secret)} is a record of the Helm release that cannot be read"
        raise ChartError(Problem(Reason.INVALID_MANIFEST, message, remedy="delete it")) from None


def _state(record: Json) -> str:
    return dig_as(str, record, "info", "status")
