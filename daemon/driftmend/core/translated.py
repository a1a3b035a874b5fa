"""Which objects are Flux's or Argo CD's, and the annotation of those that stand in their place."""

from driftmend.core.objects.identity import BUILT_IN_OWNERS, CRD, NAMESPACE, GroupKind, Json, Type
from driftmend.core.objects.paths import dig_as

FLUX, ARGO_CD = "flux", "argocd"
TOOL_NAMES = {FLUX: "Flux", ARGO_CD: "Argo CD"}

TRANSLATED_FROM = "driftmend.dev/translated-from"
"""On a GitSync or a Chart: the resource that it stands for."""

FLUX_SOURCES = "source.toolkit.fluxcd.io"
KUSTOMIZATION = GroupKind("kustomize.toolkit.fluxcd.io", "Kustomization")
HELM_RELEASE = GroupKind("helm.toolkit.fluxcd.io", "HelmRelease")
APPLICATION = GroupKind("argoproj.io", "Application")
APPLICATION_SET = GroupKind("argoproj.io", "ApplicationSet")

_ARGO_KINDS = ("Application", "ApplicationSet", "AppProject", "ArgoCD", "ArgoCDExtension")
"""Argo Rollouts and Workflows share their group."""


def tool_of(manifest: Json) -> str | None:
    """For its resources and the parts of its installation, but not for a Namespace."""
    kind = Type.of(manifest).group_kind
    if kind == CRD.group_kind:
        spec = dig_as(dict, manifest, "spec")
        kind = GroupKind(dig_as(str, spec, "group"), dig_as(str, spec, "names", "kind"))
    if kind.group.endswith(".fluxcd.io") or kind.group == "fluxcd.controlplane.io":
        return FLUX
    if kind.group == APPLICATION.group and kind.kind in _ARGO_KINDS:
        return ARGO_CD
    if kind in BUILT_IN_OWNERS or kind == NAMESPACE.group_kind:
        return None
    labels = dig_as(dict, manifest, "metadata", "labels")
    if labels.get("app.kubernetes.io/name") == "flux-operator":
        return FLUX
    whole = labels.get("app.kubernetes.io/part-of")
    return whole if whole in (FLUX, ARGO_CD) else None
