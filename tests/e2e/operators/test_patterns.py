"""What operators commonly do, beyond the two examples."""

import json
import subprocess

import pytest

from tests.e2e.operators.conftest import STACKS
from tests.support import manifests
from tests.support.access import conditions
from tests.support.authoring import resource
from tests.support.chart_servers import chart_repository
from tests.support.charts import chart_files
from tests.support.repo import write_files
from tests.support.shipped import allow
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("operator")

STORED, MIGRATED, LOGIN, EXPORTER, WRAPPER, PACKAGED = (
    f"operators.example.com/v1/{kind}"
    for kind in ("Stored", "Migrated", "Login", "Exporter", "Wrapper", "Packaged")
)
PLAN = "backup.example.com/v1/Plan"


def image(here):
    return here.get("Deployment", "it")["spec"]["template"]["spec"]["containers"][0]["image"]


def status(here, kind):
    return here.get(kind, "it")["status"]


def test_a_workload_that_names_its_claim_through_an_output_is_created(here):
    late = {"provisioner": "example.com/none", "volumeBindingMode": "WaitForFirstConsumer"}
    here.create(manifests.manifest("storage.k8s.io/v1", "StorageClass", "late", None, **late))
    here.cluster.pause_node(here.namespace)
    here.create(resource(STORED))
    eventually(lambda: here.find("Deployment", "it"))
    assert here.get("PersistentVolumeClaim", "it")["status"]["phase"] == "Pending"
    here.cluster.resume_node(here.namespace)
    here.until(STORED, "it")


def test_a_job_that_its_ttl_removed_is_remembered_and_a_random_default_kept(operator, here):
    here.create(resource(LOGIN, how="ignoring"))
    here.create(resource(MIGRATED))
    for version in ("1", "2"):
        here.patch(MIGRATED, "it", {"spec": {"version": version}})
        here.patch(LOGIN, "it", {"spec": {"version": version}})
        here.until(MIGRATED, "it")
        here.until(LOGIN, "it")
        eventually(lambda: not here.names("Job"))
        assert image(here) == f"app:{version}"
        assert here.get("Secret", "it")["data"] == here.get("Secret", "it-copy")["data"]
    assert status(here, MIGRATED)["outputs"]["finished"]
    assert len(status(here, MIGRATED)["remembered"]["jobs"]) == 1
    operator.assert_silent(here.namespace, restart=True)


def test_a_random_value_is_stopped_with_one_error(operator, here):
    with here.cluster.audit() as log:
        here.create(resource(LOGIN))
        message = here.until(LOGIN, "it", "Synced", "False", "RenderFailed")["message"]
    assert f"stringData.password of Secret {here.namespace}/it differs between two" in message
    assert len([each for each in log.writes if each.resource == "secrets"]) <= 4
    operator.assert_silent(here.namespace)


def test_exports_follow_an_unhealthy_child_and_the_wait_names_it(here):
    here.create(resource(EXPORTER))
    here.until(EXPORTER, "it")
    assert "outputs" not in status(here, EXPORTER)
    here.patch(EXPORTER, "it", {"spec": {"version": "missing"}})
    eventually(lambda: status(here, EXPORTER).get("outputs") == {"unavailable": 1})
    awaited = f"waits for status.readyReplicas of Deployment {here.namespace}/it"
    assert awaited in here.until(EXPORTER, "it", "Synced", "False")["message"]
    assert here.find("ConfigMap", "late")
    here.patch(EXPORTER, "it", {"spec": {"version": "2"}})
    here.until(EXPORTER, "it")
    assert "outputs" not in status(here, EXPORTER)


def answer(here, **fields):
    eventually(lambda: here.find(PLAN, "it"))
    here.patch(PLAN, "it/status", {"status": {"observedGeneration": 1, **fields}})


def test_a_wrapper_feeds_on_another_operators_status(operator, here):
    here.create(manifests.configmap("site", region="north"))
    here.create(resource(WRAPPER))
    answer(here, bucket="b1", ok=False)
    unready = here.until(WRAPPER, "it", "Ready", "False", "NotBackedUp")
    assert unready["message"] == "the condition BackedUp is False: the last run"
    assert here.get("ConfigMap", "it")["data"]["bucket"] == status(here, WRAPPER)["bucket"] == "b1"
    assert here.get("ConfigMap", "from-a-file")["data"] == {"greeting": "hello"}

    # Neither a new status nor another controller's condition disturbs it.
    old = "2020-01-01T00:00:00Z"
    mine = conditions(here.get(WRAPPER, "it"))["BackedUp"] | {"lastTransitionTime": old}
    listed = conditions(here.get(WRAPPER, "it")) | {
        "BackedUp": mine,
        "Audited": mine | {"type": "Audited"},
    }
    here.patch(WRAPPER, "it/status", {"status": {"conditions": list(listed.values())}})
    answer(here, bucket="b2")
    eventually(lambda: status(here, WRAPPER)["bucket"] == "b2")
    assert conditions(here.get(WRAPPER, "it"))["BackedUp"]["lastTransitionTime"] == old
    answer(here, ok=True)
    here.until(WRAPPER, "it")
    assert conditions(here.get(WRAPPER, "it"))["BackedUp"]["lastTransitionTime"] != old
    operator.assert_silent(here.namespace)

    here.patch(WRAPPER, "it", {"spec": {"how": "silent"}})
    here.until(WRAPPER, "it")
    assert {"BackedUp", "Audited"} & conditions(here.get(WRAPPER, "it")).keys() == {"Audited"}


def test_a_stack_makes_a_chart(here, servers, driftmend):
    allow(here, "deployer", configmaps="*", secrets="*")
    access = {"kind": "ClusterRole", "name": "driftmend-tenant"}
    daemon = {"kind": "ServiceAccount", "name": "driftmend", "namespace": "driftmend-system"}
    rbac = "rbac.authorization.k8s.io/v1"
    here.create(
        manifests.manifest(rbac, "RoleBinding", "d", None, roleRef=access, subjects=[daemon])
    )
    with chart_repository() as served:
        served.publish(chart_files())
        here.create(resource(PACKAGED, how=served.url))
        here.until(PACKAGED, "it")
        shown = driftmend("preview", "--all", "-n", here.namespace, *STACKS, "-o", "json").stdout
    assert {op: n for op, n in json.loads(shown)["summary"].items() if n} == {"same": 2}
    assert status(here, PACKAGED)["outputs"] == {"version": "1.0.0"}


def test_every_preview_sees_reads_values_files_and_the_cluster_scope(
    here, sync, driftmend, operator, tmp_path
):
    def files(region):
        tenant = resource("platform.example.com/v1/Tenant", f"{here.namespace}-t", admins=[region])
        database = resource("db.example.com/v1/Postgres", "db", config="site")
        site = manifests.configmap("site", region=region)
        return {"all.yaml": [site, resource(WRAPPER), database, tenant]}

    def changed(*words):
        steps = json.loads(driftmend(*words, *STACKS, "-o", "json").stdout)["steps"]
        return sorted(f"{s['op']} {s['kind']} {s['name']}" for s in steps if s["op"] != "same")

    sync.repo.commit(files("north"))
    sync.create(schedule="@every 1s")
    answer(here, bucket="b1", ok=True)
    sync.until()
    secret = here.get("Secret", "db")["data"]["PGPASSWORD"]
    assert changed("preview", "--all", "-n", here.namespace) == []

    write_files(sync.repo.path, files("south"))
    expected = [
        *("update ConfigMap it", "update ConfigMap site", "update RoleBinding tenant-admin"),
        *("update StatefulSet db", f"update Tenant {here.namespace}-t"),
    ]
    assert changed("preview", sync.repo.path) == expected
    assert "--region=south" in driftmend("render", sync.repo.path, *STACKS).stdout

    out = tmp_path / "export"
    exported = driftmend("export", sync.repo.path, "--out", out, *STACKS)
    assert "cannot run" not in exported.stderr
    assert not any(secret in f.read_text(errors="replace") for f in out.rglob("*") if f.is_file())
    shell = exported.stdout.splitlines()[1].replace("pulumi preview", "pulumi preview --json")
    steps = json.loads(subprocess.check_output(["sh", "-c", shell]))["steps"]
    names = ((s["op"], *s["urn"].rsplit("::", 1)) for s in steps if s["op"] != "same")
    found = (f"{op} {urn.rpartition(':')[2]} {name.rpartition('/')[2]}" for op, urn, name in names)
    assert sorted(found) == expected  # so 11211 has not become 11211.0
    sync.delete()


def test_a_password_whose_secret_is_not_made_yet_is_not_shown(here, sync, driftmend, tmp_path):
    kind = "operators.example.com/v1/Joined"
    sync.push({"late.yaml": resource(kind, "late", how="planted-old")})
    new = resource(kind, "new", version="generated", how="planted-for-new")
    files = {"late.yaml": resource(kind, "late", how="planted-next"), "new.yaml": new}
    write_files(sync.repo.path, files)
    driftmend("export", sync.repo.path, "--out", tmp_path / "out", *STACKS)
    texts = [f.read_text(errors="replace") for f in (tmp_path / "out").rglob("*") if f.is_file()]
    texts.append(driftmend("preview", sync.repo.path, *STACKS).stdout)
    assert "spec.how" in texts[-1]
    texts.append(driftmend("render", sync.repo.path / "new.yaml", *STACKS).stdout)
    assert not any("planted" in text for text in texts)
    sync.delete()
