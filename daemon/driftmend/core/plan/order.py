"""The order in which steps run. Steps of one wave run at the same time."""

from collections.abc import Sequence

from driftmend.core.objects.identity import CRD, NAMESPACE
from driftmend.core.plan.plan import Op, Step

FOUNDATIONS = frozenset({NAMESPACE.group_kind, CRD.group_kind})

_FIRST = {
    **dict.fromkeys((NAMESPACE.kind, CRD.kind), 0),
    # What admission or a starting pod looks up. A binding is checked against its role.
    **dict.fromkeys(("ResourceQuota", "LimitRange", "PriorityClass", "RuntimeClass"), 1),
    **dict.fromkeys(("StorageClass", "IngressClass", "NetworkPolicy", "ServiceAccount"), 1),
    **dict.fromkeys(("ConfigMap", "Secret", "Role", "ClusterRole"), 1),
    **dict.fromkeys(("RoleBinding", "ClusterRoleBinding"), 2),
    # A webhook whose server is not there yet would refuse everything after it.
    **dict.fromkeys(("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"), 4),
    "APIService": 4,
}
_ORDINARY = 3
_LAST = 9


def next_wave(steps: Sequence[Step]) -> list[Step]:
    """The steps to run first. Deletes come after all else, and in reverse."""
    first = min(map(_rank, steps), default=0)
    return [step for step in steps if _rank(step) == first]


def _rank(step: Step) -> int:
    rank = _FIRST.get(step.key.kind, _ORDINARY)
    return _LAST - rank if step.op is Op.DELETE else rank
