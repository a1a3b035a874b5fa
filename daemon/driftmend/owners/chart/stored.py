"""A Chart's last render, in a Secret beside it. It is stored before any of it is applied.

Many charts differ with each render. So drift is corrected from this, and a restart runs no helm.
"""

import base64
import hashlib
import lzma
from collections.abc import Sequence
from dataclasses import dataclass, field

import orjson
import structlog

from driftmend.core.objects.identity import SECRET, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import reference_to
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.render.hooks import Occasion
from driftmend.core.render.intent import Document, IfPresent
from driftmend.kube.client import Client
from driftmend.kube.errors import ApiError
from driftmend.owners.chart.errors import ChartError
from driftmend.owners.chart.source import Artifact
from driftmend.owners.shared.references import endpoint_of
from driftmend.source import limits
from driftmend.source.charts.package import Metadata

log = structlog.get_logger()

TYPE = "driftmend.dev/render.v1"

_MOST_BYTES = 1_000_000
"""Kubernetes allows a Secret 1 MiB."""


@dataclass(frozen=True, slots=True)
class Stored:
    namespace: str
    artifact: Artifact
    metadata: Metadata
    inputs: str
    """A digest of what it was rendered from. Empty for a Helm release that has other inputs."""
    objects: bytes = field(default=b"", repr=False)
    """Compressed, as a daemon holds one for each Chart."""
    revision: str = ""
    occasion: Occasion = Occasion.INSTALL
    is_upgrade: bool = False
    """What the chart was told."""
    watched: Sequence[str] = ()
    answers: str = ""
    """A digest of what the cluster said about `watched`."""
    release_in: str = ""
    """The namespace of the records of an adopted Helm release, until they are deleted."""

    @property
    def documents(self) -> list[Document]:
        text = lzma.LZMADecompressor(memlimit=limits.RENDER_BYTES).decompress(
            self.objects, 4 * limits.RENDER_BYTES
        )
        return [
            Document(
                each["manifest"],
                Origin(each["file"]),
                tuple(map(tuple, each["secret"])),
                IfPresent[each["ifPresent"]] if each["ifPresent"] else None,
            )
            for each in orjson.loads(text)
        ]

    @property
    def chart_status(self) -> Json:
        name, version, app_version = self.metadata
        fields = {"name": name, "version": version, "appVersion": app_version}
        return {k: v for k, v in (fields | {"digest": self.artifact.digest}).items() if v}


def compressed(documents: Sequence[Document]) -> bytes:
    """Blocks, and raises a ChartError."""
    listed = [
        {
            "manifest": each.manifest,
            "file": each.origin.file,
            "secret": each.secret,
            "ifPresent": each.if_present and each.if_present.name,
        }
        for each in documents
    ]
    if len(data := lzma.compress(orjson.dumps(listed), preset=2)) > _MOST_BYTES:
        message = "compressed, the render is larger than the limit of 1 MB"
        remedy = "apply its CRDs by a GitSync and set spec.crds to Skip, or split the chart"
        raise ChartError(Problem(Reason.RENDER_FAILED, message, remedy=remedy), lasts=True)
    return data


def secret_key(chart: Key) -> Key:
    name = f"driftmend.chart.{chart.name}"
    if len(name) > 253:
        name = f"driftmend.chart.{hashlib.sha256(chart.name.encode()).hexdigest()}"
    return Key(*SECRET.group_kind, chart.namespace, name)


async def load(client: Client, chart: Owner) -> Stored | None:
    """None if there is none, or if it is damaged or is that of an earlier Chart of this name."""
    key = secret_key(chart.key)
    found = await client.get(endpoint_of(key), key) if chart.uid else None
    if found and found.get("type") != TYPE:
        message = (
            f"{key} has the name that this Chart needs to store its render; rename one of the two"
        )
        raise ChartError(Problem(Reason.OWNED_BY_OTHER, message, related=key))
    if not found or dig(found, "metadata", "ownerReferences", 0, "uid") != chart.uid:
        return None
    try:
        return _decoded(dig_as(dict, found, "data"))
    except (KeyError, TypeError, ValueError, lzma.LZMAError):
        log.warning(
            "a stored render is damaged, so the chart is rendered again", owner=chart.key.ref
        )
        return None


async def save(client: Client, chart: Owner, stored: Stored) -> None:
    key = secret_key(chart.key)
    about = {
        "revision": stored.revision,
        "namespace": stored.namespace,
        "occasion": stored.occasion,
        "artifact": stored.artifact._asdict(),
        "chart": stored.metadata._asdict(),
        "inputs": stored.inputs,
        "isUpgrade": stored.is_upgrade,
        "watched": stored.watched,
        "answers": stored.answers,
        "releaseIn": stored.release_in,
    }
    data = {"about.json": orjson.dumps(about), "objects.json.xz": stored.objects}
    # Not as its controller, or it would count as a child.
    reference = reference_to(chart.manifest) | {"controller": False, "blockOwnerDeletion": False}
    secret = {
        "apiVersion": SECRET.api_version,
        "kind": SECRET.kind,
        "metadata": {"name": key.name, "namespace": key.namespace, "ownerReferences": [reference]},
        "type": TYPE,
        "data": {name: base64.b64encode(value).decode() for name, value in data.items()},
    }
    try:
        await client.apply(endpoint_of(key), secret)
    except ApiError as error:
        if error.code != 403:  # any other write may have taken effect
            raise
        raise ChartError(
            Problem(Reason.APPLY_FAILED, f"cannot store the render: {error}")
        ) from None


def _decoded(data: Json) -> Stored:
    about = orjson.loads(base64.b64decode(data["about.json"]))
    stored = Stored(
        about["namespace"],
        Artifact(**about["artifact"]),
        Metadata(**about["chart"]),
        about["inputs"],
        base64.b64decode(data["objects.json.xz"]),
        about["revision"],
        Occasion(about["occasion"]),
        about["isUpgrade"],
        about["watched"],
        about["answers"],
        about["releaseIn"],
    )
    for document in stored.documents:
        Key.of(document.manifest)
    return stored
