"""A chart's folder holds no manifests: its files go to the Chart that names it.

The Chart also gets their digest in its spec. So a commit that changes only a template changes the
Chart, and history, rollbacks, waves and previews treat it like any other change.
"""

import posixpath
import re
from dataclasses import replace

from driftmend.core.objects.identity import CHART, SYSTEM_NAMESPACE, Json, Type
from driftmend.core.objects.paths import dig_as
from driftmend.core.render.intent import Attached, Document
from driftmend.source.builder import Builder, Built, Inputs
from driftmend.source.charts.folder import Gatherer
from driftmend.source.charts.package import digest_of
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal, invalid
from driftmend.source.sops.formats import are_sealed
from driftmend.source.tree import Entry, Mode, Tree

DIGEST_FIELD = "filesDigest"

_FILE = "Chart.yaml"


class ChartFolder(Builder[Inputs]):
    def inputs(self, tree: Tree, entry: Entry, path: str) -> Inputs | None:
        if entry.mode is Mode.FOLDER and _FILE in tree.names(entry):
            return Inputs(entry, tree.show(posixpath.join(entry.path, _FILE)))
        return None

    def build(self, tree: Tree, inputs: Inputs) -> Built:
        path = inputs.entry.path
        name = re.sub("[^a-z0-9]+", "-", posixpath.basename(path).lower()).strip("-") or "app"
        raise Refusal(
            "this directory is a Helm chart that no Chart names; exclude it, or commit outside it "
            f"{{apiVersion: {CHART.api_version}, kind: Chart, "
            f"metadata: {{name: {name}, namespace: {SYSTEM_NAMESPACE}}}, "
            f"spec: {{path: {(path or '.') if tree.is_repository else name}}}}}"
        )

    def has_links(self, contents: Contents) -> bool:
        return any(_is_chart(document.manifest) for document in contents.documents)

    def link(self, tree: Tree, contents: Contents, top: str) -> Contents:
        linker = _Linker(tree, top)
        documents = tuple(
            linker.linked(each) if _is_chart(each.manifest) else each for each in contents.documents
        )
        folders = {tree.show(posixpath.join(path, _FILE)) for path in linker.used}
        skipped = tuple(f"{tree.show(path)}: " for path in linker.used)
        return replace(
            contents,
            documents=documents,
            sealed=tuple(sorted({*contents.sealed, *linker.sealed})),
            problems=tuple(
                p for p in contents.problems if not (p.origin and p.origin.file in folders)
            ),
            warnings=tuple(each for each in contents.warnings if not each.startswith(skipped)),
        )


def outside_files(spec: Json) -> list[str]:
    """Those of its values files that are in the repository, and not in the chart."""
    listed = (str(name) for name in dig_as(list, spec, "valuesFiles"))
    return [name for name in listed if name.startswith("/") or ".." in name.split("/")]


def reads_its_gitsync(spec: Json) -> bool:
    return not spec.get("repo") or (not spec.get("path") and bool(outside_files(spec)))


def gather(
    gatherer: Gatherer, spec: Json, folders: dict[str, dict[str, bytes]]
) -> dict[str, bytes]:
    """The chart's files, and each values file outside it under `/` and its name in the spec.

    `folders` holds the charts that have been read, so that many Charts share the files of one.
    """
    path, files = dig_as(str, spec, "path"), {}
    if path:
        place = posixpath.join(gatherer.top, path.lstrip("/"))
        if place not in folders:
            folders[place] = gatherer.chart(place)
        files = folders[place]
    for name in outside_files(spec):
        if not path and not name.startswith("/"):
            raise Refusal(f"the values file {name!r} leaves the chart; begin it with / for Git's")
        start = "" if name.startswith("/") else path.lstrip("/")
        data = gatherer.file(posixpath.join(gatherer.top, start, name.lstrip("/")))
        files = files | {f"/{name}": data}
    return files


class _Linker:
    def __init__(self, tree: Tree, top: str) -> None:
        self.used: set[str] = set()
        self.sealed: set[str] = set()
        self._tree = tree
        self._top = top
        self._folders: dict[str, dict[str, bytes]] = {}

    def linked(self, document: Document) -> Document:
        spec = dig_as(dict, document.manifest, "spec")
        path = dig_as(str, spec, "path")
        gatherer = Gatherer(
            self._tree, self._root(path or "".join(outside_files(spec)[:1])), self.used
        )
        if path:  # also if it cannot be read, or is read from this repository by its address
            self.used.add(posixpath.normpath(posixpath.join(gatherer.top, path.lstrip("/"))))
        if not reads_its_gitsync(spec) or not (path or outside_files(spec)):
            return document
        try:
            files = gather(gatherer, spec, self._folders)
            attached, digest = self._decrypted(files, spec), digest_of(files)
        except Refusal as refusal:  # that is the Chart's to report; it holds up no other object
            attached = Attached(problem=invalid(str(refusal), document.origin.at(("spec", "path"))))
            digest = digest_of({"unreadable": str(refusal).encode(errors="replace")})
        manifest = document.manifest | {"spec": spec | {DIGEST_FIELD: digest}}
        return replace(document, manifest=manifest, attached=attached)

    def _decrypted(self, files: dict[str, bytes], spec: Json) -> Attached:
        """Only the values files that it names: the others may be for another cluster's key."""
        secrets: list[object] = []
        for name in map(str, dig_as(list, spec, "valuesFiles") if self._tree.decrypts else ()):
            path = f"/{name}" if f"/{name}" in files else posixpath.normpath(name)
            try:
                data, values = self._tree.opened(files.get(path, b""), name)
            except Refusal as refusal:
                raise Refusal(f"{name}: {refusal}") from None
            files = files | {path: data} if values else files
            self.sealed.update([name] if are_sealed(values) else [])
            secrets += (value for _, value in values)
        return Attached(files, secrets=tuple(secrets))

    def _root(self, path: str) -> str:
        """Outside Git, the top is taken to be the nearest folder that has this path."""
        folder = "" if self._tree.is_repository else self._top
        while folder and not self._exists(posixpath.join(folder, path.lstrip("/"))):
            folder = posixpath.dirname(folder)
        return folder if folder or self._tree.is_repository else self._top

    def _exists(self, path: str) -> bool:
        try:
            return self._tree.find(path) is not None
        except Refusal:  # reading it will say what is wrong
            return True


def _is_chart(manifest: Json) -> bool:
    return Type.of(manifest).group_kind == CHART.group_kind
