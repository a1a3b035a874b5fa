"""What happens behind the back of a reconcile, and reconciles that keep breaking off."""

from tests.support.access import conditions
from tests.support.gauges import deploy, trigger, value_of, writes_to
from tests.support.manifests import (
    MISSING_IMAGE,
    autoscaler,
    configmap,
    crd,
    deployment,
    job,
    memcached,
    module,
)
from tests.support.waiting import eventually


def test_a_job_that_fails_and_expires_unseen_stays_a_failure_until_it_changes(replica, sync, here):
    doomed = job("migrate", MISSING_IMAGE, activeDeadlineSeconds=1, ttlSecondsAfterFinished=0)
    sync.repo.commit({"job.yaml": doomed})
    with replica.proxy.stalled(lambda call: b"startedJobs" in call.body) as rule:
        sync.create(schedule="@every 24h")
        eventually(lambda: rule.hits)
        eventually(lambda: not here.find("Job", "migrate"))
    assert "Job" in sync.until("Degraded", reason="DeadlineExceeded")["message"]

    replica.stop()
    with here.cluster.audit() as log:
        replica.start().daemon.scheduled_runs(3)
        eventually(lambda: replica.daemon.get("/readyz")[0] == 200)
    assert log.writes == []
    assert conditions(sync.live)["Ready"]["reason"] == "DeadlineExceeded"
    assert not sync.status["history"][0].get("ready")
    assert (
        "runs again when its spec changes" in replica.command("why", f"gitsync/{sync.name}").stdout
    )

    deploy(sync, {"job.yaml": job("migrate", ttlSecondsAfterFinished=0)})
    eventually(lambda: not here.find("Job", "migrate"))
    sync.until()
    assert "failedJobs" not in sync.status


def test_a_field_added_by_hand_just_before_an_update_is_removed(replica, sync, here):
    deploy(sync, {"settings.yaml": configmap("settings", key="old")})
    with replica.proxy.stalled(writes_to("configmaps")) as rule:
        sync.repo.commit({"settings.yaml": configmap("settings", key="new")})
        trigger(sync)
        eventually(lambda: rule.hits)
        here.patch("ConfigMap", "settings", {"data": {"added": "by hand"}}, "kubectl-edit")
    eventually(lambda: value_of(here, "settings") == "new")
    eventually(lambda: here.get("ConfigMap", "settings")["data"] == {"key": "new"}, 20)


def test_a_crd_edited_while_the_daemon_waits_for_it_to_be_served_is_corrected(replica, sync, here):
    wanted = crd(f"{here.namespace}.example.com", "Widget")
    wanted["spec"]["names"]["shortNames"] = ["wanted"]
    kind, name = wanted["kind"], wanted["metadata"]["name"]
    sync.repo.commit({"crd.yaml": wanted})

    def looks_at_it(call):
        return call.method == "GET" and call.path.endswith(name)

    with replica.proxy.stalled(looks_at_it) as rule:
        sync.create(schedule="@every 24h")
        eventually(lambda: rule.hits)
        here.patch(kind, name, {"spec": {"names": {"shortNames": ["edited"]}}}, "kubectl-edit")
    eventually(lambda: here.get(kind, name)["spec"]["names"]["shortNames"] == ["wanted"], 20)


def test_an_autoscaler_that_goes_during_a_reconcile_gives_the_replicas_back(replica, here):
    here.create(module("web", replicas=1))
    here.until("Module", "web")
    here.create(autoscaler(here.get("Deployment", "web")))
    replica.daemon.scheduled_runs(2)
    here.patch("Deployment", "web/scale", {"spec": {"replicas": 2}})
    eventually(lambda: here.get("Module", "web")["status"]["readyReplicas"] == 2)
    here.until("Module", "web")
    with replica.proxy.stalled(writes_to("modules")) as rule:
        here.patch("Module", "web", {"metadata": {"annotations": {"driftmend.dev/trigger": "1"}}})
        eventually(lambda: rule.hits)
        here.delete("HorizontalPodAutoscaler", "web")
        replica.daemon.scheduled_runs(2)
    eventually(lambda: here.get("Deployment", "web")["spec"]["replicas"] == 1, 20)


def test_an_autoscaler_that_goes_during_an_update_gives_the_replicas_back(replica, sync, here):
    deploy(sync, {"web.yaml": deployment("web", replicas=1)})
    here.create(autoscaler(here.get("Deployment", "web")))
    replica.daemon.scheduled_runs(2)
    here.patch("Deployment", "web/scale", {"spec": {"replicas": 2}})
    eventually(lambda: here.get("Deployment", "web")["status"].get("availableReplicas") == 2)
    with replica.proxy.stalled(writes_to("deployments")) as rule:
        sync.repo.commit({"web.yaml": deployment("web", replicas=1, revisionHistoryLimit=3)})
        trigger(sync)
        eventually(lambda: rule.hits)
        here.delete("HorizontalPodAutoscaler", "web")
        replica.daemon.scheduled_runs(2)
    eventually(lambda: here.get("Deployment", "web")["spec"]["replicas"] == 1, 20)


def test_reconciles_that_keep_breaking_off_do_not_leave_an_owner_ready(replica, here):
    async def hang_up(call, forward):
        raise ConnectionAbortedError

    here.create(memcached("carts"))
    here.until("Memcached", "carts")
    broken = replica.proxy.on(writes_to("services"), hang_up, times=999)
    try:
        here.delete("Service", "carts")
        here.until("Memcached", "carts", "Degraded", reason="ApplyFailed")
        assert conditions(here.get("Memcached", "carts"))["Ready"]["status"] == "False"
    finally:
        replica.proxy.rules.remove(broken)
    here.until("Memcached", "carts")
    assert here.find("Service", "carts")
