"""Settles the namespace of each object in a set of files."""

from collections.abc import Iterable, Mapping

from driftmend.core.objects.identity import CRD, SECRET, GroupKind, Key, Type
from driftmend.core.objects.paths import dig
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Document, Intent
from driftmend.core.render.secrets import SECRET_DATA, is_within

_CLUSTER_SCOPED = {
    "": "Namespace Node PersistentVolume",
    "admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding "
    "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding "
    "ValidatingWebhookConfiguration",
    "apiextensions.k8s.io": "CustomResourceDefinition",
    "apiregistration.k8s.io": "APIService",
    "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle",
    "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
    "node.k8s.io": "RuntimeClass",
    "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
    "resource.k8s.io": "DeviceClass ResourceSlice",
    "scheduling.k8s.io": "PriorityClass",
    "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
}

BUILT_IN_SCOPES: Mapping[GroupKind, bool] = {
    GroupKind(group, kind): False
    for group, kinds in _CLUSTER_SCOPED.items()
    for kind in kinds.split()
}
"""Whether a kind is namespaced, for when no cluster can be asked. Any other is taken to be."""
BINDINGS = frozenset(
    GroupKind("rbac.authorization.k8s.io", kind) for kind in ("RoleBinding", "ClusterRoleBinding")
)
_BUILT_IN_GROUPS = frozenset(_CLUSTER_SCOPED)


def is_built_in(kind: GroupKind) -> bool:
    """The group of a CRD must hold a dot."""
    return "." not in kind.group or kind.group in _BUILT_IN_GROUPS


def declared_scopes(documents: Iterable[Document]) -> dict[GroupKind, bool]:
    """Whether each kind that a CRD among the documents defines is namespaced."""
    specs = (d.manifest.get("spec") for d in documents if Type.of(d.manifest) == CRD)
    return {
        GroupKind(str(dig(spec, "group")), str(dig(spec, "names", "kind"))): (
            dig(spec, "scope") != "Cluster"
        )
        for spec in specs
    }


def placed(document: Document, namespaced: bool, default_namespace: str) -> Intent:
    metadata = dict(document.manifest["metadata"])
    namespace = metadata.pop("namespace", None)
    if namespaced:
        metadata["namespace"] = namespace or default_namespace
    anyway = SECRET_DATA if Type.of(document.manifest) == SECRET else ()
    return Intent.of(
        document.manifest | {"metadata": metadata},
        document.origin,
        secret=tuple(path for path in document.secret if not is_within(path, anyway)),
        if_present=document.if_present,
        attached=document.attached,
        observes=document.observes,
    )


def duplicates(intents: Iterable[Intent]) -> list[Problem]:
    """Helm's hooks may share a name, as long as they share no phase."""
    first: dict[tuple[Key, object], Intent] = {}
    problems = (
        Problem(
            Reason.INVALID_MANIFEST,
            f"{intent.key} is also defined at {earlier.origin}; keep one of the two",
            intent.origin,
        )
        for intent in intents
        for phase in (intent.hook.phases if intent.hook and intent.hook.is_helms else [None])
        if (earlier := first.setdefault((intent.key, phase), intent)) is not intent
    )
    return list(dict.fromkeys(problems))
