"""From built objects to those that are applied, with GitSyncs and Charts in place of theirs.

A resource that cannot be translated is refused alone. It is then missing from the result, so the
refusal also keeps the owner from pruning.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace

from driftmend.core.objects.identity import (
    CHART,
    GITSYNC,
    NAMESPACE,
    SYSTEM_NAMESPACE,
    GroupKind,
    Key,
    Type,
)
from driftmend.core.problems import Problem
from driftmend.core.render.intent import Document, IfPresent
from driftmend.core.render.secrets import scrub, values_at
from driftmend.core.translated import (
    APPLICATION,
    APPLICATION_SET,
    ARGO_CD,
    FLUX,
    HELM_RELEASE,
    KUSTOMIZATION,
    TOOL_NAMES,
    tool_of,
)
from driftmend.core.wording import printable
from driftmend.source.contents import Contents
from driftmend.translate.argocd.application import from_application
from driftmend.translate.argocd.application_set import applications_of
from driftmend.translate.flux.helm_release import from_helm_release
from driftmend.translate.flux.kustomization import from_kustomization
from driftmend.translate.flux.sources import keys_of
from driftmend.translate.owner import as_document, is_like_its_parent, is_of_its_parents_folder
from driftmend.translate.resource import Resource, UntranslatableError
from driftmend.translate.scope import Lookups, Made, Parent, Scope

_TRANSLATORS: Mapping[GroupKind, Callable[[Scope, Resource], Awaitable[list[Made]]]] = {
    KUSTOMIZATION: from_kustomization,
    HELM_RELEASE: from_helm_release,
    APPLICATION: from_application,
}
_FOLDED = (
    *("GitRepository", "HelmRepository", "OCIRepository", "HelmChart"),
    *("ArtifactGenerator", "ExternalArtifact"),
)
_GENERATING = ("ResourceSet",)
"""Left out, they would take along the objects that they stand for."""
_DISPENSABLE = (
    *("Alert", "Provider", "Receiver", "ImageRepository", "ImagePolicy", "ImageUpdateAutomation"),
    *("Bucket", "FluxInstance", "FluxReport", "ResourceSetInputProvider"),
)
_FLUX_GROUPS = (".fluxcd.io", "fluxcd.controlplane.io")
_OWN_CHARTS = {
    **dict.fromkeys(("flux2", "flux-instance", "flux-operator"), FLUX),
    "argo-cd": ARGO_CD,
}
"""Their releases stay Helm's, so that `helm uninstall` can retire them."""
_INSTALLATION = "the objects of {}'s own installation are left out"
_CONSEQUENCES = {
    "AppProject": "its limits on sources and destinations no longer hold",
    "ImageUpdateAutomation": "no new image is committed",
}


def declared_in(documents: Iterable[Document], namespace: str) -> dict[Key, Resource]:
    """What Flux's resources can refer to."""
    resources = (Resource.of(d, namespace) for d in documents if tool_of(d.manifest) == FLUX)
    return {key: resource for resource in resources for key in keys_of(resource)}


async def translated(contents: Contents, parent: Parent, lookups: Lookups) -> Contents:
    scope = Scope(parent, lookups, declared_in(contents.documents, parent.namespace))
    work, kept = _Translation(scope), []
    for document in contents.documents:
        if (tool := tool_of(document.manifest)) and tool in parent.tools:
            await work.take(Resource.of(document, parent.namespace), tool)
        elif Type.of(document.manifest) == NAMESPACE:  # both tools let several directories name one
            kept.append(replace(document, if_present=IfPresent.ADOPT))
        else:
            kept.append(document)
    if work.deputy:
        return Contents((work.deputy,))
    return replace(
        contents,
        documents=(*kept, *work.made),
        warnings=tuple(dict.fromkeys((*contents.warnings, *scope.warnings))),
        refusals=tuple(work.refusals),
    )


class _Translation:
    def __init__(self, scope: Scope) -> None:
        self.made: list[Document] = []
        self.refusals: list[Problem] = []
        self.deputy: Document | None = None
        """It reads the parent's own directory with other settings, and so in the parent's place."""
        self._scope = scope

    async def take(self, resource: Resource, tool: str) -> None:
        kind, scope = resource.key.group_kind, self._scope
        scope.used.clear()
        try:
            if kind == APPLICATION_SET:
                for application in await applications_of(scope, resource):
                    await self.take(application, tool)
            elif kind in _TRANSLATORS:
                for made in await _TRANSLATORS[kind](scope, resource):
                    self._add(resource, made)
            elif kind.kind in _GENERATING:
                raise resource.unsupported("commit the resources that it makes")
            elif kind.kind not in _FOLDED:
                _check_is_known(resource)
                scope.warnings.append(_left_out(resource, tool))
        except UntranslatableError as error:
            self._refuse(resource, error)

    def _add(self, resource: Resource, made: Made) -> None:
        scope, parent = self._scope, self._scope.parent
        if made.key.namespace == SYSTEM_NAMESPACE != parent.key.namespace:
            fault = f"comes from a tenant, so its namespace must not be {SYSTEM_NAMESPACE}"
            raise resource.refusal((), fault)
        if (tool := _OWN_CHARTS.get(made.spec.get("chart", ""))) and tool in parent.tools:
            scope.warnings.append(_INSTALLATION.format(TOOL_NAMES[tool]))
            return
        if made.key == parent.key:
            return  # a directory that holds its own resource
        if parent.is_translated or not is_of_its_parents_folder(parent, made):
            self.made.append(as_document(scope, resource, made))
        elif not is_like_its_parent(parent, made):
            orphaning = replace(made, spec=made.spec | {"deletionPolicy": "Orphan"})
            self.deputy = as_document(scope, resource, orphaning)

    def _refuse(self, resource: Resource, error: UntranslatableError) -> None:
        names = dict.fromkeys((str(resource.key), str(error.about.key)))
        secrets = values_at([resource.document, *self._scope.used])
        message = printable(f"{': '.join(names)}: {scrub(str(error), secrets)}")
        kind = CHART if resource.key.group_kind == HELM_RELEASE else GITSYNC
        subject = self._scope.parent.key_for(resource, kind)
        self.refusals.append(Problem(error.reason, message, error.origin, subject=subject))


def _check_is_known(resource: Resource) -> None:
    """To leave out a misspelt HelmRelease would be to uninstall it."""
    if resource.key.group.endswith(_FLUX_GROUPS) and resource.key.kind not in _DISPENSABLE:
        raise resource.unsupported("check its spelling and its apiVersion")


def _left_out(resource: Resource, tool: str) -> str:
    """The same for all of a kind."""
    name, kind = TOOL_NAMES[tool], resource.key.kind
    if not resource.key.group.endswith((*_FLUX_GROUPS, "argoproj.io")):
        return _INSTALLATION.format(name)
    consequence = f", so {_CONSEQUENCES[kind]}" if kind in _CONSEQUENCES else ""
    return f"{name}'s kind {kind} is left out{consequence}"
