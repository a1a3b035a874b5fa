import pytest

from tests.support import manifests
from tests.support.access import SYSTEM, Objects, Sync
from tests.support.charts import chart, chart_files, within
from tests.support.cluster import fresh_cluster
from tests.support.product import Driftmend
from tests.support.repo import write_files
from tests.support.shipped import IMAGE
from tests.support.waiting import eventually

NESTING = """
import pulumi_kubernetes as k8s
from driftmend import Resource, Spec, stack

class ShopSpec(Spec):
    size: int = 1

@stack("example.com/v1", "Shop", children=["cache.example.com/v1alpha1/Memcached"])
def shop(it: Resource[ShopSpec]) -> None:
    k8s.apiextensions.CustomResource(
        it.name, "cache.example.com/v1alpha1", "Memcached", spec={"size": it.spec.size}
    )
"""
RBAC = "rbac.authorization.k8s.io/v1"


def hang(here: Objects, name: str, owner) -> None:
    """A ConfigMap that the garbage collector deletes with `owner`. No stack declares the kind."""
    reference = {k: owner[k] for k in ("apiVersion", "kind")}
    reference |= {k: owner["metadata"][k] for k in ("name", "uid")}
    note = manifests.configmap(name)
    note["metadata"]["ownerReferences"] = [reference]
    here.create(note)


@pytest.mark.usefixtures("servers")
def test_uninstalling_keeps_every_workload(tmp_path, repo):
    write_files(tmp_path / "stacks", {"shop.py": NESTING})
    stacks = ("--stacks", tmp_path / "stacks")
    with fresh_cluster() as cluster:
        driftmend = Driftmend(cluster.daemon_kubeconfig, tmp_path)
        here, system = Objects(cluster, cluster.new_namespace()), Objects(cluster, SYSTEM)

        def workloads():
            return {
                (kind, each["metadata"]["uid"], each["metadata"].get("deletionTimestamp"))
                for kind in ("Deployment", "Service", "Pod", "ConfigMap")
                for each in here.all(kind)
            }

        def ours(*kinds):
            selector = "app.kubernetes.io/name=driftmend"
            return [each["metadata"]["name"] for k in kinds for each in system.all(k, selector)]

        driftmend("install", "--image", IMAGE, "--rbac", "cluster-admin", *stacks)
        system.create(manifests.crd("example.org", "Foreign"))
        eventually(lambda: ours("Pod"))
        with driftmend.running(*stacks, "--lease-duration", "6s"):
            shop = manifests.manifest("example.com/v1", "Shop", "nested", None, spec={})
            objects = [shop, manifests.module("web"), manifests.configmap("plain")]
            objects += [chart("app", path="app", targetNamespace=here.namespace)]
            sync, app = Sync(cluster, repo, here.namespace), within("app", chart_files())
            sync.push({"all.yaml": objects} | app, deletionPolicy="Delete", schedule="@hourly")
            sync.until()
            assert sync.live["metadata"]["finalizers"]
            hang(here, "foreign", here.get("Module", "web"))
            before = workloads()
            assert len(here.all("Pod")) == 2

            driftmend("uninstall")
            namespaced = ("Deployment", "Pod", "Service", "ServiceAccount", f"{RBAC}/Role")
            assert ours(*namespaced, f"{RBAC}/RoleBinding", f"{RBAC}/ClusterRoleBinding") == []
            # This daemon runs outside the cluster, where `uninstall` cannot stop it.
            assert "still runs" in driftmend("uninstall", "--delete-crds", code=1).error
            assert here.get("Deployment", "web")["metadata"]["ownerReferences"]
            assert here.get("Memcached", "nested")

        driftmend("uninstall", "--delete-crds")
        eventually(lambda: system.names("CustomResourceDefinition") == {"foreigns.example.org"})
        assert ours("ClusterRole") == []
        # Once the collector has dealt with a later deletion, it has had its chance at ours.
        hang(here, "canary", here.create(manifests.secret("doomed")))
        here.delete("Secret", "doomed")
        eventually(lambda: not here.find("ConfigMap", "canary"))
        assert workloads() == before
        for kind in ("Deployment", "Service", "ConfigMap"):
            assert not any(each["metadata"].get("ownerReferences") for each in here.all(kind))
        assert "nothing to remove" in driftmend("uninstall", "--delete-crds").stdout

        driftmend("install", *stacks)
        driftmend("sync", *stacks, "--repo", repo.url, "--default-namespace", here.namespace,
                  "--name", sync.name, "--wait", "1m")  # fmt: skip
        assert workloads() == before
        assert here.get("Deployment", "web")["metadata"]["ownerReferences"]
