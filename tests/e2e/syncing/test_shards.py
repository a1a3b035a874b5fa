"""Three daemons, each with a user of its own, so that the audit log shows who wrote what."""

from collections import defaultdict
from contextlib import ExitStack

from tests.support.access import OWNER_LABEL, Sync
from tests.support.manifests import annotated, configmap, memcached, module
from tests.support.product import Driftmend
from tests.support.repo import Repo
from tests.support.waiting import eventually

SHARD = "driftmend.dev/shard"
SHARDS = ("", "a", "b")


def move(sync, shard):
    sync.system.patch("GitSync", sync.name, {"metadata": {"labels": {SHARD: shard or None}}})


def test_each_owner_has_one_writer_and_a_move_deletes_and_restarts_nothing(cluster, here, tmp_path):
    syncs = {}
    for shard in SHARDS:
        repo = Repo(tmp_path / f"repo-{shard}")
        syncs[shard] = sync = Sync(
            cluster, repo, cluster.new_namespace() if shard != "a" else here.namespace
        )
        kept = annotated(configmap("kept"), prune="false")
        repo.commit({"app.yaml": [memcached("carts"), module("web")], "kept.yaml": kept})
        sync.create(schedule="@every 200ms")
        move(sync, shard)

    with ExitStack() as stack:
        with cluster.audit() as log:
            for shard in SHARDS:
                kubeconfig = cluster.sandbox.kubeconfig_for(f"shard-{shard}", admin=True)
                command = Driftmend(kubeconfig, tmp_path / f"daemon-{shard}")
                stack.enter_context(command.running(*(["--shard", shard] if shard else [])))
            for sync in syncs.values():
                sync.until()
        writers = defaultdict(set)
        for write in log.writes:
            if write.namespace != "driftmend-system" or write.resource == "gitsyncs":
                writers[write.name if write.resource == "gitsyncs" else write.namespace].add(
                    write.user
                )
        assert writers == {sync.name: {f"shard-{shard}"} for shard, sync in syncs.items()}

        moving = syncs["a"]
        command("preview", moving.repo.path, "--expect-no-changes")
        moving.push({"kept.yaml": None})
        pods = {pod["metadata"]["uid"] for pod in here.all("Pod")}
        for shard in ("b", ""):
            with cluster.audit() as log:
                move(moving, shard)
                selector = f"{OWNER_LABEL},{f'{SHARD}={shard}' if shard else f'!{SHARD}'}"
                eventually(lambda selector=selector: len(here.all("Deployment", selector)) == 2)
                moving.until()
            assert {write.user for write in log.writes} == {f"shard-{shard}"}
            assert "delete" not in {write.verb for write in log.writes}
            assert {pod["metadata"]["uid"] for pod in here.all("Pod")} == pods
            assert "ConfigMap" in moving.until("Synced")["message"]  # what was kept is still known

        here.delete("Deployment", "web")
        eventually(lambda: here.find("Deployment", "web"))
        stray = configmap("stray")
        stray["metadata"]["labels"] = {SHARD: "b"}
        assert "label the owner" in moving.push_failing({"stray.yaml": stray}, "InvalidManifest")
