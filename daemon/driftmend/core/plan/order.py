"""The order in which steps run. Steps of one rank run at the same time."""

from collections.abc import Sequence
from typing import NamedTuple

from driftmend.core.objects.identity import CRD, NAMESPACE, GroupKind
from driftmend.core.objects.protection import needs_cleanup
from driftmend.core.plan.plan import Op, Step
from driftmend.core.render.hooks import live_wave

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
    GroupKind(_ADMISSION, "MutatingWebhookConfiguration"): 5,
    GroupKind(_ADMISSION, "ValidatingWebhookConfiguration"): 5,
    GroupKind("apiregistration.k8s.io", "APIService"): 5,
}
_ORDINARY = 3
_CLEANED_UP = 4


def next_wave(steps: Sequence[Step]) -> list[Step]:
    """The steps to run first. Deletes come after all else, and in reverse."""
    ranks = list(map(rank, steps))
    first = min(ranks, default=0)
    return [step for step, its in zip(steps, ranks, strict=True) if its == first]


class Rank(NamedTuple):
    part: int
    """Hooks that have run are deleted, then the rest is applied, and then the prune follows."""
    wave: int
    """Of a prune, negated. For all else the gate keeps to the waves."""
    kind: int


def rank(step: Step) -> Rank:
    usual = _RANKS.get(step.key.group_kind, _ORDINARY)
    if step.live is None or step.op is not Op.DELETE:
        return Rank(1, 0, usual)
    if step.is_cleanup:
        return Rank(0, 0, -usual)
    kind = _CLEANED_UP if must_be_gone_first(step) else usual
    return Rank(2, -live_wave(step.live.manifest), -kind)


def must_be_gone_first(delete: Step) -> bool:
    """It has a finalizer, whose controller may need any workload, role or Secret that goes too.

    What is not ordinary keeps its place: a Secret's finalizer waits for those who use the Secret.
    """
    if delete.live is None or delete.key.group_kind in _RANKS:
        return False
    return delete.reach.cleanup_below or needs_cleanup(delete.live.manifest)
