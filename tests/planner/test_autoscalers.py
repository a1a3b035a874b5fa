"""KEDA is optional, and so is the permission to see it."""

import asyncio

from driftmend.core.objects.identity import Key
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target
from driftmend.planner.autoscalers import Autoscalers
from tests.support.manifests import crd, manifest
from tests.support.waiting import eventually


def test_a_scaled_object_counts_for_whoever_may_list_it_and_others_are_warned(cluster, here):
    async def confirm(kubeconfig):
        async with open_cluster(Target(kubeconfig)) as kube:
            autoscalers = Autoscalers(kube)
            found = await autoscalers.confirm(Key("apps", "StatefulSet", here.namespace, "db"))
            return found, autoscalers.warning

    assert asyncio.run(confirm(cluster.kubeconfig)) == (False, "")
    definition = here.create(crd("keda.sh", "ScaledObject", ("v1alpha1",)))
    try:
        eventually(lambda: cluster.request("GET", "/apis/keda.sh/v1alpha1")[0] == 200)
        for name, target in (("db", {"kind": "StatefulSet", "name": "db"}), ("odd", [1])):
            spec = {"scaleTargetRef": target}
            here.create(manifest("keda.sh/v1alpha1", "ScaledObject", name, None, spec=spec))
        assert asyncio.run(confirm(cluster.kubeconfig)) == (True, "")
        found, warning = asyncio.run(confirm(cluster.user_kubeconfig(here.namespace)))
        assert not found
        assert "grant list and watch on scaledobjects.keda.sh" in warning
    finally:
        here.delete("CustomResourceDefinition", definition["metadata"]["name"])
