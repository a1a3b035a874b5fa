import pulumi_kubernetes as k8s

from driftmend import Resource, Spec, stack

RBAC = "rbac.authorization.k8s.io"


class TenantSpec(Spec):
    admins: list[str]  # groups
    viewers: tuple[str, ...] = ()
    cpu: str = "4"
    memory: str = "8Gi"


@stack(
    "platform.example.com/v1",
    "Tenant",
    scope="Cluster",
    children=[
        *("v1/Namespace", "v1/ResourceQuota"),
        *(f"{RBAC}/v1/RoleBinding", "networking.k8s.io/v1/NetworkPolicy"),
    ],
    binds=["admin", "view"],
    columns={"CPU": "spec.cpu", "Memory": "spec.memory"},
)
def tenant(team: Resource[TenantSpec]) -> None:
    """A team's namespace, with its quota and roles, and closed to other namespaces."""
    inside = {"namespace": k8s.core.v1.Namespace(team.name).metadata.name}

    hard = {"requests.cpu": team.spec.cpu, "requests.memory": team.spec.memory}
    k8s.core.v1.ResourceQuota("tenant", metadata=inside, spec={"hard": hard})

    for role, groups in (("admin", team.spec.admins), ("view", team.spec.viewers)):
        if groups:
            k8s.rbac.v1.RoleBinding(
                f"tenant-{role}",
                metadata=inside,
                role_ref={"api_group": RBAC, "kind": "ClusterRole", "name": role},
                subjects=[{"api_group": RBAC, "kind": "Group", "name": name} for name in groups],
            )

    only_own_pods = {"pod_selector": {}, "ingress": [{"from_": [{"pod_selector": {}}]}]}
    k8s.networking.v1.NetworkPolicy("tenant", metadata=inside, spec=only_own_pods)
