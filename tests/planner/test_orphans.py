import asyncio

from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target
from driftmend.planner.memory import Memory
from driftmend.planner.orphans import orphan_steps
from driftmend.planner.subject import Subject
from tests.support.deleting import CLEANUP, with_metadata
from tests.support.manifests import deployment
from tests.support.pure import gitsync
from tests.support.waiting import eventually


def test_a_replace_is_unfinished_by_what_the_server_says_and_takes_no_other_pods(cluster, here):
    async def find():
        owner = gitsync(status={"orphaning": [f"Deployment/{here.namespace}/web"]})
        memory = Memory()
        async with open_cluster(Target(cluster.kubeconfig)) as kube:  # its cache knows nothing
            subject = Subject(owner, kube, memory, (), adopts=False, read_first=False)
            steps = await orphan_steps(subject, [])
        return {step.key.name for step in steps}, {key.name for key in memory.orphaning}

    here.create(with_metadata(deployment("web"), finalizers=[CLEANUP]))
    ours = eventually(lambda: here.names("ReplicaSet"))
    here.create(deployment("web-admin"))
    eventually(lambda: here.names("ReplicaSet") - ours)
    here.kubectl("delete", "deployment/web-admin", "--cascade=orphan")
    assert asyncio.run(find()) == (set(), set())

    here.delete("Deployment", "web")
    assert asyncio.run(find()) == (ours, {"web"})
    here.patch("Deployment", "web", {"metadata": {"finalizers": None}})
