"""What an object says about its own deletion, in our words or in those of another tool."""

from driftmend.core.objects.identity import CRD, NAMESPACE, GroupKind, Json, Key
from driftmend.core.objects.paths import dig, dig_as

PRUNE = "driftmend.dev/prune"
CLAIM = GroupKind("", "PersistentVolumeClaim")

HOLD_DATA = frozenset(
    {NAMESPACE.group_kind, CRD.group_kind, GroupKind("", "PersistentVolume"), CLAIM}
)
_FLUX = "kustomize.toolkit.fluxcd.io"
_KEEPING = {
    "helm.sh/resource-policy": "keep",
    f"{_FLUX}/prune": "disabled",
    f"{_FLUX}/reconcile": "disabled",
    f"{_FLUX}/ssa": "ignore",
    "cli-utils.sigs.k8s.io/on-remove": "keep",
    "client.lifecycle.config.k8s.io/deletion": "detach",
    "kapp.k14s.io/delete-strategy": "orphan",
}
"""As an annotation or as a label, in any case."""
_PROPAGATIONS = {name.lower(): name for name in ("Orphan", "Foreground", "Background")}
_KUBERNETES_OWN = frozenset({"kubernetes.io/pvc-protection", "kubernetes.io/pv-protection"})


def must_survive(manifest: Json) -> bool:
    """Whether the object stays when it leaves its owner, or when its owner is deleted."""
    holds_data = Key.of(manifest).group_kind in HOLD_DATA
    return asks_to_stay(manifest) or (holds_data and not may_be_pruned(manifest))


def may_be_pruned(manifest: Json) -> bool:
    """It says so itself, which overrules its kind and every other tool's annotation."""
    return bool(dig(manifest, "metadata", "annotations", PRUNE) == "true")


def asks_to_stay(manifest: Json) -> bool:
    if isinstance(wish := dig(manifest, "metadata", "annotations", PRUNE), str):
        return wish != "true"  # a misspelt "false" must not delete anything
    options = _sync_options(manifest)
    return "false" in (options.get("prune"), options.get("delete")) or any(
        dig_as(str, manifest, "metadata", section, name).strip().lower() == value
        for name, value in _KEEPING.items()
        for section in ("annotations", "labels")
    )


def confirmation_asked(manifest: Json) -> str | None:
    """The Argo CD option by which it may be deleted only once a person has agreed."""
    options = {} if may_be_pruned(manifest) else _sync_options(manifest)
    asking = (name for name in ("prune", "delete") if options.get(name) == "confirm")
    return next((f"{name.title()}=confirm" for name in asking), None)


def propagation_asked(manifest: Json) -> str | None:
    """The `propagationPolicy` with which it wants to be pruned."""
    name = "pulumi.com/deletionPropagationPolicy"
    asked = dig_as(str, manifest, "metadata", "annotations", name).lower()
    return _PROPAGATIONS.get(asked or _sync_options(manifest).get("prunepropagationpolicy", ""))


def finalizers_of(manifest: Json) -> list[str]:
    return [name for name in dig_as(list, manifest, "metadata", "finalizers") if name]


def needs_cleanup(manifest: Json) -> bool:
    """A controller has work to do before it can go, and that controller may be pruned too."""
    return not _KUBERNETES_OWN.issuperset(finalizers_of(manifest))


def _sync_options(manifest: Json) -> dict[str, str]:
    text = dig_as(str, manifest, "metadata", "annotations", "argocd.argoproj.io/sync-options")
    pairs = (option.lower().partition("=") for option in text.split(","))
    return {name.strip(): value.strip() for name, _, value in pairs}
