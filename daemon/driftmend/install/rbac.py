"""The daemon's permissions, and the roles for the people who use its kinds."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from driftmend.core.objects.identity import (
    BUILT_IN_OWNERS,
    SYSTEM_NAMESPACE,
    GroupKind,
    Json,
    Key,
    Type,
)
from driftmend.core.objects.lease import LEASE
from driftmend.core.render.kind import Kind
from driftmend.core.render.scope import BINDINGS, BUILT_IN_SCOPES
from driftmend.install.definitions import group_kind, is_namespaced, is_scalable, plural_of
from driftmend.install.parts import NAME, part
from driftmend.kube.installed import BINDS, children_of, listed_on, reads_of

_GROUP = "rbac.authorization.k8s.io"
ACCOUNT = Type("v1", "ServiceAccount")
ROLE = Type(f"{_GROUP}/v1", "Role")
ROLE_BINDING = Type(f"{_GROUP}/v1", "RoleBinding")
CLUSTER_ROLE = Type(f"{_GROUP}/v1", "ClusterRole")
CLUSTER_ROLE_BINDING = Type(f"{_GROUP}/v1", "ClusterRoleBinding")

_READ = ("get", "list", "watch")
_MANAGE = (*_READ, "create", "patch", "delete")
"""An apply is a patch, and a create too when the object is new."""
_EDIT = (*_READ, "create", "update", "patch", "delete")

Plurals = Mapping[GroupKind, str]


def daemon_rbac(crds: Sequence[Json], plurals: Plurals) -> list[Json]:
    """The account and its roles. A kind that `plurals` lacks is taken to have the usual one."""
    names = sorted(Key.of(crd).name for crd in crds)
    everywhere = [
        *_reconcile_rules(crds, plurals, cluster_wide=True),
        _rule("apiextensions.k8s.io", ["customresourcedefinitions"], ["get"], names),
        _rule("", ["namespaces"], ["get"]),
        _rule("storage.k8s.io", ["storageclasses"], ["get"]),
    ]
    return [
        part(ACCOUNT, NAME, SYSTEM_NAMESPACE),
        part(CLUSTER_ROLE, rules=everywhere),
        _binding(CLUSTER_ROLE_BINDING, NAME, "", CLUSTER_ROLE, NAME),
        part(
            ROLE,
            NAME,
            SYSTEM_NAMESPACE,
            rules=[*_lease_rules(), *_gitsync_rules(), *_values_rules()],
        ),
        _binding(ROLE_BINDING, NAME, SYSTEM_NAMESPACE, ROLE, NAME),
        part(CLUSTER_ROLE, f"{NAME}-tenant", rules=_gitsync_rules()),
    ]


def namespaced_rbac(crds: Sequence[Json], namespace: str) -> list[Json]:
    """For `--watch-namespace`: nothing that is cluster-scoped."""
    crds = list(filter(is_namespaced, crds))
    rules = [*_reconcile_rules(crds, {}, cluster_wide=False), *_lease_rules(), *_gitsync_rules()]
    return [
        part(ACCOUNT, NAME, namespace),
        part(ROLE, NAME, namespace, rules=rules),
        _binding(ROLE_BINDING, NAME, namespace, ROLE, NAME),
    ]


def cluster_admin_binding() -> Json:
    return _binding(
        CLUSTER_ROLE_BINDING, f"{NAME}-cluster-admin", "", CLUSTER_ROLE, "cluster-admin"
    )


def privileged(crds: Sequence[Json]) -> set[GroupKind]:
    """The kinds whose authors reach any namespace, or what the daemon may bind for any kind."""
    found = set(BINDINGS) if any(listed_on(crd, BINDS) for crd in crds) else set()
    found |= {group_kind(crd) for crd in crds if listed_on(crd, BINDS) or not is_namespaced(crd)}
    makes = {group_kind(crd): {child.group_kind for child in children_of(crd)} for crd in crds}
    while more := {kind for kind in makes.keys() - found if makes[kind] & found}:
        found |= more
    return found


def user_roles(crd: Json, *, is_privileged: bool = False) -> list[Json]:
    """Nobody but the daemon writes a status: a GitSync's decides what is enforced and pruned."""
    group, plural = group_kind(crd).group, plural_of(crd)
    scale = [f"{plural}/scale"] if is_scalable(crd) else []
    reading = [_rule(group, [f"{plural}/status", *scale], ["get"])]
    writing = reading + ([_rule(group, scale, ["update", "patch"])] if scale else [])
    # A GitSync or a Chart has the daemon call a host of its author's choice, and acts for an author
    # who has lost access. So it takes a namespace's admin, or a binding made on purpose.
    editors = None if group_kind(crd) in BUILT_IN_OWNERS else "edit"
    admins: str | None = "admin"
    if is_privileged:
        editors = admins = None
    levels = (
        ("admin", admins, [_rule(group, [plural], [*_EDIT, "deletecollection"]), *writing]),
        ("editor", editors, [_rule(group, [plural], _EDIT), *writing]),
        ("viewer", "view", [_rule(group, [plural], _READ), *reading]),
    )
    roles = []
    for level, built_in, rules in levels:
        role = part(CLUSTER_ROLE, f"{NAME}:{Key.of(crd).name}:{level}", rules=rules)
        if built_in:
            role["metadata"]["labels"][f"{_GROUP}/aggregate-to-{built_in}"] = "true"
        roles.append(role)
    return roles


def escalation_warnings(kinds: Iterable[Kind]) -> Iterator[str]:
    """Kubernetes lets nobody grant a permission that they neither hold nor may bind."""
    for kind in kinds:
        made = {child.group_kind for child in kind.children}
        lead = f"{kind.origin}: {kind.type.kind}"
        if made & {ROLE.group_kind, CLUSTER_ROLE.group_kind}:
            yield (
                f"{lead} makes roles; under the generated role they may hold only what the daemon "
                "holds itself, so give it those permissions, or bind a ClusterRole in binds=[...]"
            )
        elif made & BINDINGS and not kind.binds:
            yield (
                f"{lead} makes role bindings, which the generated role does not allow; "
                "name the ClusterRoles that they grant in binds=[...] of @stack"
            )


def usual_plural(kind: str) -> str:
    name = kind.lower()
    if name == "endpoints":
        return name
    if re.search("[^aeiou]y$", name):
        return f"{name[:-1]}ies"
    return name + ("es" if name.endswith(("s", "x", "ch", "sh")) else "s")


def _reconcile_rules(crds: Sequence[Json], plurals: Plurals, *, cluster_wide: bool) -> list[Json]:
    owners = {group_kind(crd): plural_of(crd) for crd in crds}

    def named(listed: Callable[[Json], list[Type]]) -> Plurals:
        kinds = (each.group_kind for crd in crds for each in listed(crd))
        return {
            kind: owners.get(kind) or plurals.get(kind) or usual_plural(kind.kind)
            for kind in kinds
            if cluster_wide or BUILT_IN_SCOPES.get(kind, True)
        }

    managed = {**named(children_of), **owners}
    read = {kind: plural for kind, plural in named(reads_of).items() if kind not in managed}
    bound = sorted({role for crd in crds for role in listed_on(crd, BINDS)})
    return [
        *_rules(managed, "", _MANAGE),
        *_rules(read, "", _READ),
        *([_rule(_GROUP, ["clusterroles"], ["bind"], bound)] if bound else []),
        *_rules(owners, "/status", ["patch"]),
        # Where ownerReferences are policed, as on OpenShift, blockOwnerDeletion takes this.
        *_rules(owners, "/finalizers", ["update"]),
        _rule("autoscaling", ["horizontalpodautoscalers"], ["list", "watch"]),
        _rule("keda.sh", ["scaledobjects"], ["list", "watch"]),
        _rule("", ["persistentvolumeclaims", "pods"], ["list"]),
        _rule("apps", ["replicasets"], ["list"]),
        _rule("", ["events"], ["create", "list"]),  # the dashboard shows them
    ]


def _lease_rules() -> list[Json]:
    """Not limited by name, as each shard has a Lease of its own. The dashboard lists them."""
    return [_rule(LEASE.group_kind.group, ["leases"], ["get", "list", "create", "update"])]


def _gitsync_rules() -> list[Json]:
    """What a namespace's GitSyncs and Charts need. Cluster-wide, either is cluster-admin."""
    secrets = _rule("", ["secrets"], ["get", "create", "patch"])  # a Chart's render is kept in one
    return [secrets, _rule("", ["serviceaccounts"], ["impersonate"])]


def _values_rules() -> list[Json]:
    """For the valuesFrom of a Chart that acts as the daemon."""
    return [_rule("", ["configmaps", "secrets"], _READ)]


def _rules(plurals: Plurals, subresource: str, verbs: Sequence[str]) -> list[Json]:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for kind, plural in sorted(plurals.items()):
        groups[kind.group].append(plural + subresource)
    return [_rule(group, resources, verbs) for group, resources in groups.items()]


def _rule(
    group: str, resources: Iterable[str], verbs: Iterable[str], names: Sequence[str] = ()
) -> Json:
    named = {"resourceNames": list(names)} if names else {}
    return {"apiGroups": [group], "resources": list(resources), **named, "verbs": list(verbs)}


def _binding(kind: Type, name: str, namespace: str, role_kind: Type, role: str) -> Json:
    subject = {"kind": ACCOUNT.kind, "name": NAME, "namespace": namespace or SYSTEM_NAMESPACE}
    reference = {"apiGroup": _GROUP, "kind": role_kind.kind, "name": role}
    return part(kind, name, namespace, roleRef=reference, subjects=[subject])
