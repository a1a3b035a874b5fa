"""What differs between the kinds of owner, for the commands that read and control them."""

from dataclasses import dataclass

from driftmend.core.objects.identity import CHART, GITSYNC, SYSTEM_NAMESPACE, GroupKind


@dataclass(frozen=True, slots=True)
class Traits:
    """The defaults are those of a kind that a stack defines."""

    default_namespace: str = ""
    """Where one is looked for when no namespace is named."""
    children_namespace_field: str = ""
    """If its children may be in any namespace: the field of its spec that names the usual one."""
    records_children: bool = False
    """Its status has `kinds` and `counts`. Else its CRD names the kinds, and it counts replicas."""
    has_health_rules: bool = False
    """Its spec has `health` and `progressDeadline`."""
    has_source: bool = False
    """It follows a Git repository, and what lies below it stems from its commit."""


_STACK = Traits()
_BUILT_IN = {
    GITSYNC.group_kind: Traits(
        default_namespace=SYSTEM_NAMESPACE,
        children_namespace_field="defaultNamespace",
        records_children=True,
        has_health_rules=True,
        has_source=True,
    ),
    CHART.group_kind: Traits(
        default_namespace=SYSTEM_NAMESPACE,
        children_namespace_field="targetNamespace",
        records_children=True,
        has_health_rules=True,
    ),
}


def traits_of(kind: GroupKind) -> Traits:
    return _BUILT_IN.get(kind, _STACK)
