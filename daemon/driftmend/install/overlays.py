"""The files of deploy/, made of the same objects that `install` applies."""

from collections.abc import Sequence

from driftmend.core.objects.identity import Json
from driftmend.install import rbac, workload
from driftmend.install.base import system_namespace
from driftmend.install.daemon import roles
from driftmend.install.monitoring import monitoring
from driftmend.install.parts import NAME

_ANY_NAMESPACE = "my-team"
_KUSTOMIZATION = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}
_COMPONENT = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}


def deploy_files(crds: Sequence[Json]) -> dict[str, list[Json]]:
    """The documents of each file. The image is `driftmend`, for an overlay to replace."""
    base = {"namespace.yaml": [system_namespace()], "rbac.yaml": roles(crds, {})}
    admin = {"binding.yaml": [rbac.cluster_admin_binding()]}
    confined = {
        "rbac.yaml": rbac.namespaced_rbac(crds, _ANY_NAMESPACE),
        "daemon.yaml": workload.daemon(NAME, _ANY_NAMESPACE),
    }
    return (
        _folder("", _KUSTOMIZATION, {"daemon.yaml": workload.daemon(NAME)}, "base")
        | _folder("base/", _KUSTOMIZATION, base, "../crds")
        | _folder("crds/", _KUSTOMIZATION, {"crds.yaml": list(crds)})
        | _folder("cronjob/", _KUSTOMIZATION, {"sync.yaml": [workload.cron_job(NAME)]}, "../base")
        | _folder("namespaced/", _KUSTOMIZATION | {"namespace": _ANY_NAMESPACE}, confined)
        | _folder("components/cluster-admin/", _COMPONENT, admin)
        | _folder("components/monitoring/", _COMPONENT, {"monitoring.yaml": monitoring()})
    )


def _folder(
    path: str, head: Json, files: dict[str, list[Json]], *bases: str
) -> dict[str, list[Json]]:
    listed = {"kustomization.yaml": [head | {"resources": [*bases, *files]}], **files}
    return {path + name: documents for name, documents in listed.items()}
