"""Each `sync` is a new process, so what it waits for must be in the cluster."""

from tests.support.manifests import MISSING_IMAGE, deployment


def test_a_rename_is_waited_for_across_restarts(driftmend, sync, here):
    sync.repo.commit({"a.yaml": deployment("web")})
    sync.create()
    driftmend("sync", "--wait", "60s")
    sync.repo.commit({"a.yaml": deployment("web2", container={"image": MISSING_IMAGE})})
    for _ in range(2):
        driftmend("sync", code=None)
        assert here.names("Deployment") == {"web", "web2"}
    sync.repo.commit({"a.yaml": deployment("web2")})
    driftmend("sync", "--wait", "60s")
    assert here.names("Deployment") == {"web2"}
