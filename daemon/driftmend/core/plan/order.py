"""The order in which steps run. Steps of one wave run at the same time."""

from collections.abc import Sequence

from driftmend.core.objects.identity import CRD, NAMESPACE, GroupKind
from driftmend.core.plan.plan import Op, Step

FOUNDATIONS = frozenset({NAMESPACE.group_kind, CRD.group_kind})

_RBAC = "rbac.authorization.k8s.io"
_ADMISSION = "admissionregistration.k8s.io"

_RANKS = {
    **dict.fromkeys(FOUNDATIONS, 0),
    # What admission or a starting pod looks up. A binding is checked against its role.
    **{GroupKind("", kind): 1 for kind in ("ConfigMap", "Secret", "ServiceAccount")},
    **{GroupKind("", kind): 1 for kind in ("ResourceQuota", "LimitRange")},
    **{GroupKind("networking.k8s.io", kind): 1 for kind in ("IngressClass", "NetworkPolicy")},
    GroupKind("scheduling.k8s.io", "PriorityClass"): 1,
    GroupKind("node.k8s.io", "RuntimeClass"): 1,
    GroupKind("storage.k8s.io", "StorageClass"): 1,
    **{GroupKind(_RBAC, kind): 1 for kind in ("Role", "ClusterRole")},
    **{GroupKind(_RBAC, kind): 2 for kind in ("RoleBinding", "ClusterRoleBinding")},
    # A webhook whose server is not there yet would refuse everything after it.
    GroupKind(_ADMISSION, "MutatingWebhookConfiguration"): 4,
    GroupKind(_ADMISSION, "ValidatingWebhookConfiguration"): 4,
    GroupKind("apiregistration.k8s.io", "APIService"): 4,
}
_ORDINARY = 3
_LAST = 9


def next_wave(steps: Sequence[Step]) -> list[Step]:
    """The steps to run first. Deletes come after all else, and in reverse."""
    first = min(map(_rank, steps), default=0)
    return [step for step in steps if _rank(step) == first]


def _rank(step: Step) -> int:
    rank = _RANKS.get(step.key.group_kind, _ORDINARY)
    return _LAST - rank if step.op is Op.DELETE else rank
