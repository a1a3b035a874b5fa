"""Waves and hooks, for GitSyncs and Charts, under a running daemon."""

import pytest

from tests.support import manifests as m
from tests.support.charts import chart_files, helm_hook, version_in
from tests.support.cluster import PAUSED
from tests.support.controlling import assert_corrects_drift, uid, value
from tests.support.deleting import STAYS, previewed, why
from tests.support.settling import assert_at_rest, assert_silent, writes
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

SPELLINGS = {
    "ours": ("driftmend.dev/hook", "pre", "post"),
    "argo": ("argocd.argoproj.io/hook", "PreSync", "PostSync"),
    "helm": ("helm.sh/hook", "pre-install,pre-upgrade", "post-install,post-upgrade"),
}


def marked(base, annotations):
    return base | {"metadata": base["metadata"] | {"annotations": annotations}}


def argo(base, **annotations):
    named = {f"argocd.argoproj.io/{k.replace('_', '-')}": v for k, v in annotations.items()}
    return marked(base, named)


def paused(workload):
    """Its pods start only at `let_run`."""
    template = workload["spec"]["template"]
    template["metadata"] = template.get("metadata", {}) | {"annotations": PAUSED}
    return workload


def let_run(here):
    pods = eventually(lambda: [p for p in here.all("Pod") if p["status"]["phase"] == "Pending"])
    for pod in pods:
        here.patch("Pod", pod["metadata"]["name"], {"metadata": {"annotations": None}})


def failing(name):
    return m.job(name, m.MISSING_IMAGE, activeDeadlineSeconds=1)


def settings(text):
    return {"settings.yaml": m.configmap("settings", key=text)}


def created(log):
    return [each.name for each in writes(log) if each.code == 201 and each.resource != "events"]


@pytest.mark.parametrize("tool", SPELLINGS)
def test_a_change_runs_pre_hooks_objects_post_hooks_and_the_prune(daemon, sync, here, tool):
    name, pre, post = SPELLINGS[tool]
    sync.push(STAYS | settings("one") | {"old.yaml": m.configmap("old")})
    hooks = [marked(paused(m.job("pre")), {name: pre}), marked(paused(m.job("post")), {name: post})]
    files = settings("two") | {"old.yaml": None, "hooks.yaml": hooks}
    assert "the pre hook Job" in sync.push_failing(files, "DependencyNotReady")
    assert (value(here), here.names("Job")) == ("one", {"pre"})
    here.delete("ConfigMap", "stays")
    eventually(lambda: here.find("ConfigMap", "stays"))

    let_run(here)
    eventually(lambda: here.find("Job", "post"))
    assert value(here) == "two"
    assert here.find("ConfigMap", "old")
    let_run(here)
    sync.until()
    assert not here.find("ConfigMap", "old")

    with here.cluster.audit() as log:
        assert_corrects_drift(here, "two")
        here.delete("Job", "pre")
        sync.push({"README.md": "No object changes.", "hooks.yaml": None, "moved.yaml": hooks})
        assert_at_rest(daemon, sync)
    assert created(log) == []


def test_a_wave_waits_until_the_one_before_is_healthy(sync, here):
    objects = [
        m.annotated(m.configmap("last"), wave="10"),
        m.configmap("middle"),
        argo(paused(m.deployment("database")), sync_wave="-1"),
    ]
    sync.repo.commit({"all.yaml": objects})
    with here.cluster.audit() as log:
        sync.create(schedule="@every 200ms")
        eventually(lambda: "wave 0 waits for Deployment" in str(sync.status))
        assert not here.find("ConfigMap", "middle")
        let_run(here)
        sync.until()
    assert created(log) == ["database", "middle", "last"]


def test_a_failed_migration_stops_the_rollout_and_why_names_it(daemon, driftmend, sync, here):
    def release(text, migration):
        alert = argo(m.job("alert"), hook="SyncFail")
        return settings(text) | {"hooks.yaml": [m.annotated(migration, hook="pre"), alert]}

    sync.push(release("one", m.job("migrate")))
    assert here.names("Job") == {"migrate"}
    sync.push_failing(release("two", failing("migrate")), "HookFailed")
    told = why(driftmend, sync)
    assert f"the pre hook Job {here.namespace}/migrate has failed" in told
    assert "DeadlineExceeded" in told
    eventually(
        lambda: (
            here.get("Job", "alert")["status"].get("succeeded") if here.find("Job", "alert") else 0
        )
    )
    eventually(lambda: "alert" in str(sync.status["rollout"].get("succeeded")))
    assert_silent(daemon, sync)

    first = uid(here, "Job", "migrate")
    here.kubectl("delete", "job", "migrate")
    eventually(lambda: (here.find("Job", "migrate") or {}).get("status", {}).get("failed"))
    assert (uid(here, "Job", "migrate") != first, value(here)) == (True, "one")
    sync.push(release("two", m.job("migrate")))
    assert value(here) == "two"


def test_a_hook_with_generate_name_runs_once_for_each_change(daemon, driftmend, sync, here):
    hook = argo(m.job("") | {"metadata": {"generateName": "migrate-"}}, hook="PreSync")
    sync.push(settings("one") | {"hook.yaml": hook})
    (first,) = here.names("Job")
    assert first.startswith("migrate-")
    assert_at_rest(daemon, sync)
    steps = previewed(driftmend, sync, settings("two"))
    (second,) = (name for name, step in steps.items() if step.get("hook") == "pre")
    sync.push(settings("two"))
    eventually(lambda: here.names("Job") == {second} != {first})


def test_weights_order_hooks_and_an_account_outlasts_its_job(app, served, here):
    def pre(base, weight):
        return helm_hook(base, "pre-install", weight=weight, delete_policy="hook-succeeded")

    account = m.manifest("v1", "ServiceAccount", "migrator", None)
    hooks = [pre(m.job("b"), "5"), pre(m.job("a"), "10"), pre(account, "-5")]
    hooks += [helm_hook(m.job("upgrade"), "pre-upgrade"), helm_hook(m.job("test"), "test")]
    served.publish(chart_files(hooks=hooks))
    with here.cluster.audit() as log:
        app.create(repo=served.url, chart="app")
        app.until()
        eventually(lambda: not here.names("Job") and not here.find("ServiceAccount", "migrator"))
    assert created(log)[1:] == ["migrator", "b", "a", "settings"]
    deleted = [each.name for each in writes(log) if each.verb == "delete"]
    assert deleted.index("migrator") > max(deleted.index("a"), deleted.index("b"))

    with here.cluster.audit() as log:
        served.publish(chart_files("2.0.0", hooks=hooks))
        eventually(lambda: version_in(here) == "2.0.0")
    assert created(log) == ["upgrade"]


def test_a_failed_hook_that_is_deleted_runs_again_only_by_force(
    daemon, driftmend, app, served, here
):
    hook = helm_hook(failing("migrate"), "pre-install", delete_policy="hook-failed")
    served.publish(chart_files(hook=hook))
    with here.cluster.audit() as log:
        app.create(repo=served.url, chart="app")
        assert "trigger --force" in app.fails("HookFailed")
        eventually(lambda: not here.names("Job"))
        app.fetch_now()
    assert created(log).count("migrate") == 1
    with here.cluster.audit() as log:
        driftmend("trigger", f"chart/{app.name}", "--force", code=None)
        app.fails("HookFailed")
    assert (created(log), version_in(here)) == (["migrate"], None)


def test_a_deletion_runs_its_hooks_around_the_waves_in_reverse(sync, here):
    objects = [m.annotated(m.configmap(f"wave{n}"), wave=str(n)) for n in (1, 2, 3)]
    objects += [argo(m.job("before"), hook="PreDelete"), argo(m.job("after"), hook="PostDelete")]
    sync.push({"all.yaml": objects}, deletionPolicy="Delete")
    assert not here.names("Job")
    with here.cluster.audit() as log:
        sync.delete()
        eventually(lambda: not sync.system.find("GitSync", sync.name))
    names = [each.name for each in writes(log) if each.resource in ("jobs", "configmaps")]
    assert list(dict.fromkeys(names)) == ["before", "wave3", "wave2", "wave1", "after"]


@pytest.mark.parametrize(
    ("annotations", "cause"),
    [
        ({"argocd.argoproj.io/hook": "PreSyn"}, "write PreSync"),
        ({"helm.sh/hook": "pre-instal"}, "write pre-install"),
        ({"driftmend.dev/wave": "first"}, "it must be a whole number"),
    ],
)
def test_a_misspelt_annotation_stops_the_commit(sync, here, annotations, cause):
    sync.push(settings("one"))
    files = settings("two") | {"hook.yaml": marked(m.job("migrate"), annotations)}
    message = sync.push_failing(files, "InvalidManifest")
    assert ("hook.yaml:" in message, cause in message, value(here)) == (True, True, "one")


def test_only_a_helm_hook_may_repeat_an_ordinary_object_which_then_comes_first(sync, here):
    needing = m.job("migrate", container={"envFrom": [{"configMapRef": {"name": "settings"}}]})
    twin = m.configmap("settings")
    hooks = [helm_hook(twin, "pre-install", weight="-1"), helm_hook(needing, "pre-install")]
    sync.push(settings("ordinary") | {"hooks.yaml": hooks})
    assert value(here) == "ordinary"
    files = {"hooks.yaml": m.annotated(twin, hook="pre")}
    assert "hooks.yaml:1" in sync.push_failing(files, "InvalidManifest")


def test_a_hook_waits_for_that_of_an_earlier_change_and_can_be_skipped(sync, here):
    endless = m.manifest(
        "v1", "Pod", "migrate", None, spec=m.deployment("a")["spec"]["template"]["spec"]
    )
    files = {"hook.yaml": m.annotated(endless, hook="pre")}
    sync.push_failing(settings("one") | files, "DependencyNotReady")
    eventually(lambda: here.get("Pod", "migrate")["status"]["phase"] == "Running")
    first = uid(here, "Pod", "migrate")
    sync.repo.commit(settings("two"))
    eventually(lambda: "of an earlier change is still running" in str(sync.status))
    assert uid(here, "Pod", "migrate") == first

    here.delete("Pod", "migrate")
    eventually(lambda: [pod for pod in here.all("Pod") if pod["metadata"]["uid"] != first])
    assert not here.find("ConfigMap", "settings")
    here.patch("Pod", "migrate", {"metadata": {"annotations": {"pulumi.com/skipAwait": "true"}}})
    sync.until("Synced")
    assert value(here) == "two"
