"""One source of an Application. As in Argo CD, its files decide which tool builds it."""

import posixpath
import re
from dataclasses import dataclass, replace

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import Path, dig, dig_as
from driftmend.core.problems import Reason
from driftmend.core.status.status import merge_patched, without_nulls
from driftmend.source.build.kustomization import NAMES
from driftmend.source.charts.values import values_in
from driftmend.source.errors import Refusal
from driftmend.source.tree import Mode, Tree
from driftmend.translate.argocd import fields
from driftmend.translate.resource import Resource, UntranslatableError, plain_path
from driftmend.translate.scope import Scope
from driftmend.translate.shape import faults

_KUSTOMIZE_PLUGIN = {"name": "kustomize-build-with-helm"}
"""Argo CD's manual gives this name to `kustomize build --enable-helm`, which is built in here."""
_RANGE = re.compile(r"[*^~<>=| ]|\.[xX]$")


@dataclass(frozen=True, slots=True)
class Source:
    application: Resource
    place: Path
    written: Json
    """With its nulls."""
    names: frozenset[str] | None = None
    """Of the files in its directory, if those are known."""

    @classmethod
    def at(cls, application: Resource, place: Path) -> "Source":
        return cls(application, place, application.raw(*place))

    @property
    def spec(self) -> Json:
        return without_nulls(self.written)

    @property
    def repo(self) -> str:
        return str(self.written["repoURL"])

    @property
    def ref(self) -> str | None:
        """In Git."""
        revision: str = self.written.get("targetRevision") or "HEAD"
        if _RANGE.search(revision):
            raise self.refusal(("targetRevision",), "is a range; in Git, name a tag or a branch")
        return None if revision == "HEAD" else revision

    @property
    def path(self) -> str:
        return plain_path(self.written.get("path") or ".")

    @property
    def has_objects(self) -> bool:
        """Else it only lends its files to another source."""
        return bool(self.spec.get("path") or self.spec.get("chart") or not self.spec.get("ref"))

    @property
    def is_remote_chart(self) -> bool:
        return bool(self.spec.get("chart")) or self.repo.startswith("oci://")

    @property
    def is_chart(self) -> bool:
        named = [name for name in ("helm", "kustomize", "directory", "plugin") if name in self.spec]
        is_found = not named and self.has("Chart.yaml") and not self.has(*NAMES)
        return self.is_remote_chart or named == ["helm"] or is_found

    @property
    def is_kustomization(self) -> bool:
        return "kustomize" in self.spec or "plugin" in self.spec or self.has(*NAMES)

    def has(self, *names: str) -> bool:
        return not (self.names or frozenset()).isdisjoint(names)

    def refusal(
        self, at: Path, fault: str, reason: Reason = Reason.UNSUPPORTED_RESOURCE
    ) -> UntranslatableError:
        return self.application.refusal((*self.place, *at), fault, reason)


async def inspected(scope: Scope, source: Source) -> Source:
    """With the names in its directory, and with what `.argocd-source.yaml` there overrides."""
    if source.spec.get("plugin", _KUSTOMIZE_PLUGIN) != _KUSTOMIZE_PLUGIN:
        raise source.refusal(("plugin",), "is not supported; commit what it generates")
    if source.is_remote_chart:
        return source
    at = (*source.place, "repoURL")
    try:
        files = await scope.files(source.application, at, source.repo, source.ref, source.path)
    except UntranslatableError as error:
        if scope.parent.only_renders and error.reason is Reason.SOURCE_UNAVAILABLE:
            return source
        raise
    try:
        source = await files.with_tree(lambda tree: _as_found(tree, source))
    except Refusal as refusal:
        raise source.refusal(("path",), f": {refusal}") from None
    has_jsonnet = any(name.endswith(".jsonnet") for name in source.names or ())
    if has_jsonnet and not (source.is_chart or source.is_kustomization):
        raise source.refusal(("path",), "holds Jsonnet, which is not run; commit what it generates")
    return source


def _as_found(tree: Tree, source: Source) -> Source:
    folder = tree.find(source.path)
    if folder is None or folder.mode is not Mode.FOLDER:
        raise source.refusal(("path",), "names no directory", Reason.INVALID_MANIFEST)
    written, names = source.written, frozenset(tree.names(folder))
    for name in (".argocd-source.yaml", f".argocd-source-{source.application.key.name}.yaml"):
        if name in names and (entry := tree.find(posixpath.join(source.path, name))):
            overrides = values_in(tree.read(entry))
            tools = {
                tool: dig_as(dict, overrides, tool) for tool in ("helm", "kustomize", "directory")
            }
            written = merge_patched(written, {tool: its for tool, its in tools.items() if its})
            for _, fault in faults(written, fields.SOURCE, ()):
                raise Refusal(f"{tree.show(entry.path)}: {fault}")
    components = dig(written, "kustomize", "components")
    if components and written["kustomize"].get("ignoreMissingComponents"):
        found = [each for each in components if tree.find(posixpath.join(source.path, each))]
        written = merge_patched(written, {"kustomize": {"components": found}})
    return replace(source, written=written, names=names)
