"""Flux's sources, as the fields of the GitSync or the Chart that refers to one."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from driftmend.core.duration import DurationError, parse_duration
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.paths import Path, dig, dig_as
from driftmend.core.problems import Reason
from driftmend.core.translated import FLUX_SOURCES
from driftmend.translate.flux import fields
from driftmend.translate.resource import Resource, filled, plain_path
from driftmend.translate.scope import Scope
from driftmend.translate.shape import faults

BOOTSTRAP = "flux-system"
"""The name and the namespace of what `flux bootstrap` makes."""

_COPIED = re.compile(r"@(?P<alias>[^/]+)/(?P<folder>(?:[^*?\[{]*/)?)(?P<all>\*\*)?")
_COPY = re.compile(r"@artifact/(?P<folder>[^*?\[{]*)")


@dataclass(frozen=True, slots=True)
class Source:
    fields: Json
    is_suspended: bool = False
    is_bootstrap: bool = False


def keys_of(resource: Resource) -> Iterator[Key]:
    """By which others refer to it."""
    yield resource.key
    if resource.key.kind == "ArtifactGenerator":
        for artifact in dig_as(list, resource.spec, "artifacts"):
            name = dig_as(str, artifact, "name")
            yield Key(FLUX_SOURCES, "ExternalArtifact", resource.key.namespace, name)


@dataclass(frozen=True, slots=True)
class Sources:
    """For one GitSync or Chart, `user`."""

    scope: Scope
    user: Key

    async def folder(self, holder: Resource, at: Path, path: str) -> Source:
        """A directory in Git, where `holder` has a source reference `at`."""
        key = _referred(holder, at)
        if key.kind == "ExternalArtifact":
            return await self._artifact(await self._find(holder, at), key.name, path)
        if key.kind != "GitRepository":
            fault = f"names the kind {key.kind}, and manifests can come only from Git"
            raise holder.refusal(at, fault, Reason.SOURCE_UNAVAILABLE)
        is_bootstrap = key.name == BOOTSTRAP
        if (declared := await self.scope.declared(key)) is None and is_bootstrap:
            source = Source(self._this_repository(holder, at))
        else:
            source = self._git(declared or await self._find(holder, at))
        with_path = source.fields | {"path": plain_path(path)}
        return replace(source, fields=with_path, is_bootstrap=is_bootstrap)

    async def chart(self, release: Resource) -> Source:
        if "chartRef" not in release.spec:
            if "chart" not in release.spec:
                raise release.refusal((), "needs chart or chartRef")
            return await self._named_chart(release, ("chart", "spec"))
        at, kind = ("chartRef",), release.spec["chartRef"]["kind"]
        if kind == "ExternalArtifact":
            return self._in_git(await self.folder(release, at, "."), [])
        if kind not in ("OCIRepository", "HelmChart"):
            raise release.refusal(at, "must name an OCIRepository or a HelmChart")
        source = await self._find(release, at)
        if kind == "OCIRepository":
            return self._oci(source)
        is_suspended = bool(source.checked(fields.HELM_CHART).get("suspend"))
        chart = await self._named_chart(source, ())
        return replace(chart, is_suspended=chart.is_suspended or is_suspended)

    async def _named_chart(self, holder: Resource, at: Path) -> Source:
        chart, reference = dig(holder.spec, *at), (*at, "sourceRef")
        files = chart.get("valuesFiles", [])
        if files and "values.yaml" not in map(posixpath.basename, files):
            cause = "the chart's own values.yaml counts too, though valuesFiles leaves it out"
            self.scope.warnings.append(f"{holder.document.place(('spec', *at))}: {cause}")
        if chart["sourceRef"]["kind"] != "HelmRepository":
            return self._in_git(await self.folder(holder, reference, chart["chart"]), files)
        source = await self._find(holder, reference)
        spec = source.checked(fields.HELM_REPOSITORY)
        found = {
            "repo": spec["url"],
            "chart": chart["chart"],
            "version": chart.get("version"),
            "valuesFiles": files,
            "secretRef": self._login(source),
        }
        pace = _every(holder, (*at, "interval")) or _every(source, ("interval",))
        return Source(filled(found) | pace, bool(spec.get("suspend")))

    def _in_git(self, source: Source, values_files: list[str]) -> Source:
        found = self.scope.chart_in_git(source.fields, source.fields["path"])
        files = [f"/{plain_path(name)}" for name in values_files]
        return replace(source, fields=found | filled({"valuesFiles": files}))

    def _oci(self, source: Resource) -> Source:
        spec = source.checked(fields.OCI_REPOSITORY)
        repo, _, name = spec["url"].rstrip("/").rpartition("/")
        ref = spec.get("ref", {})
        version = ref.get("digest") or ref.get("semver") or ref.get("tag", "latest")
        if version == "latest":
            raise source.refusal(("ref",), "must name the chart's version, a range or a digest")
        found = {"repo": repo, "chart": name, "version": version.replace("_", "+")}
        login = filled({"secretRef": self._login(source)})
        return Source(found | login | _every(source, ("interval",)), bool(spec.get("suspend")))

    def _git(self, source: Resource) -> Source:
        spec, scope = source.checked(fields.GIT_REPOSITORY), self.scope
        named = (dig(spec, "ref", name) for name in ("commit", "name", "tag", "branch"))
        url, ref = spec["url"], next(filter(None, named), "master")
        sparse = [f"!/{plain_path(each)}/" for each in spec.get("sparseCheckout", ())]
        ignore = "\n".join([*(["/*", *sparse] if sparse else []), spec.get("ignore", "")]).strip()
        found = {"repo": url, "ref": ref, "secretRef": self._login(source), "sourceIgnore": ignore}
        if "verify" in spec:
            found["verify"] = {"secretRef": self._secret(source, "verify", "secretRef")}
        if not scope.parent.follows(url, ref):
            return Source(filled(found) | _every(source, ("interval",)), bool(spec.get("suspend")))
        lacking = [] if "verify" in found else ["verify"]
        found = scope.passed_on(self.user, source, ("url",), lacking) | filled(found)
        return Source(found | scope.pace(url, ref), bool(spec.get("suspend")))

    def _this_repository(self, holder: Resource, at: Path) -> Json:
        own = self.scope.parent.inherited
        if "repo" not in own:
            raise _undeclared(holder, at)
        repo, ref = own["repo"], own.get("ref")
        found = self.scope.access(self.user, holder, at, repo) | self.scope.pace(repo, ref)
        return found | filled({"ref": ref})

    async def _artifact(self, generator: Resource, name: str, path: str) -> Source:
        """One that only copies directories, each by the same way, is a view of its repository."""
        spec = generator.checked(fields.ARTIFACT_GENERATOR)
        place = next(n for n, each in enumerate(spec["artifacts"]) if each.get("name") == name)
        at, artifact = ("artifacts", place), spec["artifacts"][place]
        for where, fault in faults(artifact, fields.ARTIFACT, at):
            raise generator.refusal(where, fault.partition(" ")[2])
        copies = [_copy(rule) for rule in artifact["copy"]]
        origins = {copy and copy[:2] for copy in copies}
        wanted = "" if plain_path(path) == "." else f"{plain_path(path)}/"
        aliases = {each["alias"]: n for n, each in enumerate(spec["sources"])}
        origin = origins.pop() if len(origins) == 1 else None
        is_copied = any(copy and wanted.startswith(copy[2]) for copy in copies)
        if origin is None or origin[0] not in aliases or not is_copied:
            rule = "whole directories of one GitRepository that keep their relative paths"
            raise generator.refusal((*at, "copy"), f"is supported only for {rule}")
        source = ("sources", aliases[origin[0]])
        if dig(spec, *source, "kind") != "GitRepository":
            raise generator.refusal(source, "must name a GitRepository")
        return await self.folder(generator, source, origin[1] + wanted)

    async def _find(self, holder: Resource, at: Path) -> Resource:
        if found := await self.scope.declared(_referred(holder, at)):
            return found
        raise _undeclared(holder, at)

    def _login(self, source: Resource) -> Json | None:
        names = [name for name in ("secretRef", "certSecretRef") if name in source.spec]
        if len({source.spec[name]["name"] for name in names}) > 1:
            fault = "is not supported beside secretRef; put ca.crt into that Secret"
            raise source.refusal(("certSecretRef",), fault)
        return self._secret(source, names[0]) if names else None

    def _secret(self, source: Resource, *at: str) -> Json:
        name = dig(source.spec, *at, "name")
        return self.scope.reference(self.user, source, at, name, source.key.namespace)


def _referred(holder: Resource, at: Path) -> Key:
    reference = dig(holder.spec, *at)
    namespace = reference.get("namespace") or holder.key.namespace
    return Key(FLUX_SOURCES, reference["kind"], namespace, reference["name"])


def _undeclared(holder: Resource, at: Path) -> Exception:
    fault = f"names {_referred(holder, at)}, which is not in any synced directory; commit it"
    return holder.refusal(at, fault, Reason.DEPENDENCY_NOT_READY)


def _copy(rule: Json) -> tuple[str, str, str] | None:
    """The source, its directory that is the artifact's top, and the directory that is filled."""
    copied, copy = _COPIED.fullmatch(rule["from"]), _COPY.fullmatch(rule["to"])
    if not copied or not copy:
        return None
    folder, target = copied["folder"], posixpath.join(copy["folder"], "")
    if not copied["all"] and folder:  # as with cp, the directory itself goes into the target
        target += f"{posixpath.basename(folder[:-1])}/"
    if not f"/{folder}".endswith(f"/{target}"):
        return None
    return copied["alias"], folder.removesuffix(target), target


def _every(resource: Resource, at: Path) -> Json:
    text = dig_as(str, resource.spec, *at)
    try:
        return {"schedule": f"@every {text}"} if text and parse_duration(text) else {}
    except DurationError:
        raise resource.refusal(at, "is not a duration, such as 10m") from None
