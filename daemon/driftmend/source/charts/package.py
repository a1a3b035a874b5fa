"""A chart as files in memory, from an archive and back into one."""

import gzip
import hashlib
import io
import json
import posixpath
import re
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig
from driftmend.core.wording import brief, clip, printable
from driftmend.source import limits
from driftmend.source.errors import Refusal
from driftmend.source.yaml import stream

Files = Mapping[str, bytes]
"""By their paths in the chart."""

_OF_A_CHART = r"(?:charts/[^/]+/)*"
_PACKED_SUBCHART = re.compile(rf"{_OF_A_CHART}charts/[^/._][^/]*\.tgz")
_METADATA = re.compile(rf"{_OF_A_CHART}Chart\.yaml")
_NAME = re.compile(r"\w[\w.+ -]{0,249}")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_DRAFT = re.compile(r"https?://json-schema\.org/(draft-0[467]/|draft/20(19-09|20-12)/)?schema#?")


class Metadata(NamedTuple):
    name: str
    version: str
    app_version: str


@dataclass(slots=True)
class Budget:
    """What one chart, with all its subcharts, may still take."""

    size: int = limits.CHART_BYTES
    files: int = limits.CHART_FILES

    def spend(self, size: int = 0, files: int = 0) -> None:
        self.size -= size
        self.files -= files
        if self.size < 0:
            most = limits.CHART_BYTES // limits.MIB
            raise Refusal(f"the chart is larger than the limit of {most} MiB, unpacked")
        if self.files < 0:
            raise Refusal(f"the chart has more files than the limit of {limits.CHART_FILES:,}")


def mapping_in(files: Files, path: str) -> Json:
    """The YAML mapping in a file. One that is absent or empty gives an empty one."""
    try:
        documents = list(stream.parse(files.get(path, b""), as_helm=True))
    except Refusal as refusal:
        raise Refusal(f"{printable(path)}:{refusal.line or 1}: {refusal}") from None
    found = documents[0].value if documents else {}
    if not isinstance(found, dict):
        raise Refusal(f"{printable(path)} must be a mapping")
    return found


def text_at(value: Any, *path: str) -> str:
    """Helm takes `version: 1.2` for text."""
    found = dig(value, *path)
    return "" if found is None or isinstance(found, dict | list) else str(found)


def metadata_of(files: Files, folder: str = "") -> Metadata:
    path = posixpath.join(folder, "Chart.yaml")
    if path not in files:
        raise Refusal("this is not a chart, as it has no Chart.yaml")
    found = mapping_in(files, path)
    name, *versions = (text_at(found, field) for field in ("name", "version", "appVersion"))
    if not name:
        raise Refusal(f"{printable(path)}: name is missing")
    if not _NAME.fullmatch(name):  # helm makes a directory of it
        raise Refusal(f"{printable(path)}: {brief(name)} is not a valid name for a chart")
    return Metadata(name, *(clip(printable(each), 256) for each in versions))


def digest_of(files: Files) -> str:
    digest = hashlib.sha256()
    for path, data in sorted(files.items()):
        digest.update(f"{path!a} {len(data)}\n".encode())
        digest.update(data)
    return f"sha256:{digest.hexdigest()}"


def unpack(archive: bytes, budget: Budget | None = None) -> dict[str, bytes]:
    budget = budget or Budget()
    try:
        # Whole first, so that no header or padding can be larger than the limit either.
        plain = gzip.GzipFile(fileobj=io.BytesIO(archive)).read(budget.size + 1)
        budget.spend(size=len(plain))
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as tar:
            return dict(_members(tar, budget))
    except (OSError, EOFError, ValueError, RecursionError, zlib.error, tarfile.TarError):
        raise Refusal("the archive is damaged, or is not a gzipped tar file") from None


def _members(tar: tarfile.TarFile, budget: Budget) -> Iterator[tuple[str, bytes]]:
    for member in tar:
        budget.spend(files=1)
        name = member.name.replace("\\", "/")
        if name.startswith("/") or ".." in name.split("/"):
            raise Refusal(f"the archive's entry {brief(name)} leaves the chart's directory")
        if member.isdir():
            continue
        if not member.isreg() or member.issparse() or not (file := tar.extractfile(member)):
            raise Refusal(f"the archive's entry {brief(name)} is a link or not a regular file")
        if path := posixpath.normpath(name).partition("/")[2]:
            yield path, file.read()


def flattened(files: Files, budget: Budget | None = None, depth: int = 0) -> dict[str, bytes]:
    """With every packed subchart as a directory, so that nothing in it escapes our checks."""
    if depth > limits.SUBCHART_DEPTH:
        raise too_deep()
    budget, found = budget or Budget(), dict[str, bytes]()
    for path, data in files.items():
        if _PACKED_SUBCHART.fullmatch(path):
            try:
                inner = flattened(unpack(data, budget), budget, depth + 1)
            except Refusal as refusal:
                raise Refusal(f"{printable(path)}: {refusal}") from None
            found |= {f"{path}.d/{name}": content for name, content in inner.items()}
        else:
            found[path] = data
    return found


def too_deep() -> Refusal:
    most = limits.SUBCHART_DEPTH
    return Refusal(
        f"subcharts are nested deeper than the limit of {most}; does one include itself?"
    )


def pack(files: Files) -> bytes:
    """For helm. `files` must be flattened."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=0) as tar:
        for path, data in files.items():
            if "\\" in path:  # helm would take it for a slash
                raise Refusal(f"{brief(path)}: a file's name must not have a backslash")
            if _METADATA.fullmatch(path):
                metadata_of(files, posixpath.dirname(path))
            if posixpath.basename(path) == "values.schema.json" and data.strip():
                data = _self_contained(path, data)
            member = tarfile.TarInfo(f"chart/{path}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def _self_contained(path: str, schema: bytes) -> bytes:
    """helm would fetch what a schema refers to, from any host or file. That part goes unchecked."""

    def is_outside(name: str, value: Any) -> bool:
        if not isinstance(value, str):
            return False
        if name == "$schema":
            return not _DRAFT.fullmatch(value)
        return name in _REFERENCES and not value.startswith("#")

    def inside(node: Json) -> Json:
        return {name: value for name, value in node.items() if not is_outside(name, value)}

    try:
        return json.dumps(json.loads(schema, object_hook=inside)).encode()
    except json.JSONDecodeError as error:
        raise Refusal(f"{printable(path)}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise Refusal(f"{printable(path)}: not valid JSON") from None
