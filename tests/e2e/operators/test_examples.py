import base64
import json

import pytest

from tests.e2e.operators import database
from tests.e2e.operators.conftest import STACKS
from tests.e2e.operators.database import POSTGRES, password, server, store
from tests.support import manifests
from tests.support.access import Objects, conditions
from tests.support.authoring import ROOT, python, resource
from tests.support.shipped import may
from tests.support.waiting import eventually

TENANT = "platform.example.com/v1/Tenant"
BINDING = "rbac.authorization.k8s.io/v1/RoleBinding"


@pytest.mark.parametrize(("name", "lines", "tests"), [("postgres", 100, 3), ("tenant", 50, 2)])
def test_an_example_is_short_and_passes_its_own_tests(name, lines, tests):
    folder = ROOT / "examples" / name
    assert len((folder / "stacks" / f"{name}.py").read_text().splitlines()) < lines
    assert f"{tests} passed" in python("-m", "pytest", "-p", "no:cacheprovider", cwd=folder)


def test_both_get_ready_and_then_write_nothing_even_after_a_restart(operator, here, driftmend):
    team = Objects(here.cluster, f"{here.namespace}-team")
    with here.cluster.audit() as log:
        database.create(here)
        here.create(resource(TENANT, team.namespace, admins=["developers"], viewers=["support"]))
        here.until(POSTGRES, "db")
        here.until(TENANT, team.namespace)
    assert [each for each in log.requests if each.code == 403] == []
    assert team.names(BINDING) == {"tenant-admin", "tenant-view"}
    assert team.names("networking.k8s.io/v1/NetworkPolicy") == team.names("ResourceQuota")
    assert f"db.{here.namespace}.svc" in here.kubectl("get", "postgres")
    eventually(lambda: Objects(here.cluster, "default").events(team.namespace))

    places = (here.namespace, team.namespace, "default")
    quiet = operator.assert_silent(*places)
    assert [each for each in quiet.requests if each.name == "settings"] == []  # it is watched
    operator.assert_silent(*places, restart=True)

    team.delete(BINDING, "tenant-admin")
    eventually(lambda: team.find(BINDING, "tenant-admin"))
    assert "ResourceQuota" in driftmend("status", f"tenant/{team.namespace}", "-n", "any").stdout
    code, page = operator.lives[-1].get(f"/api/owner?kind=tenant&namespace=&name={team.namespace}")
    assert (code, "ResourceQuota" in page) == (200, True)
    here.delete(TENANT, team.namespace)
    eventually(lambda: not team.names(BINDING), timeout=120)
    assert "deletionTimestamp" not in here.get("Namespace", team.namespace)["metadata"]


def test_the_role_grants_no_more_than_the_stacks_declare(cluster):
    account = "system:serviceaccount:driftmend-system:driftmend"
    assert not may(cluster, account, "bind", "clusterroles.rbac.authorization.k8s.io")
    assert not may(cluster, account, "create", "clusterrolebindings.rbac.authorization.k8s.io")


def test_a_missing_config_map_is_awaited_and_a_changed_one_restarts(operator, here, driftmend):
    here.create(resource(POSTGRES, "db", config="settings"))
    awaited = f"waits for ConfigMap {here.namespace}/settings to exist"
    eventually(lambda: awaited in here.until(POSTGRES, "db", "Synced", "False")["message"])
    assert not here.find("StatefulSet", "db")
    here.create(manifests.configmap("settings", work_mem="4MB"))
    here.until(POSTGRES, "db")
    here.patch("ConfigMap", "settings", {"data": {"work_mem": "8MB"}})
    eventually(lambda: server(here)["args"] == ["postgres", "--work_mem=8MB"])

    here.delete("ConfigMap", "settings")
    here.until(POSTGRES, "db", "Synced", "False", "DependencyNotReady")
    here.delete("StatefulSet", "db")
    eventually(lambda: server(here)["args"] == ["postgres", "--work_mem=8MB"])
    eventually(lambda: here.get("StatefulSet", "db")["status"].get("readyReplicas"))
    here.until(POSTGRES, "db", "Available")
    told = " ".join(driftmend("why", "postgres/db", "-n", here.namespace, code=None).stdout.split())
    assert awaited in told
    assert "kubectl describe configmap/settings" in told


def test_its_own_condition_and_status_follow_the_backup(operator, here):
    database.create(here)
    here.until(POSTGRES, "db")
    assert here.until(POSTGRES, "db", "BackedUp", "False")["reason"] == "NotBackedUp"
    done = {"status": {"lastSuccessfulTime": "2030-01-31T03:00:09Z"}}
    here.patch("batch/v1/CronJob", "db-backup/status", done)
    here.until(POSTGRES, "db", "BackedUp")
    assert here.get(POSTGRES, "db")["status"]["lastBackup"] == "2030-01-31T03:00:09Z"


def test_the_password_lasts_and_appears_in_no_output(operator, here, driftmend, tmp_path):
    database.create(here)
    here.until(POSTGRES, "db")
    first, kept_in = password(here), store(here)
    here.patch(POSTGRES, "db", {"spec": {"image": "postgres:17.2"}})
    here.until(POSTGRES, "db")
    for name in ("db", kept_in):
        here.delete("Secret", name)
        eventually(lambda name=name: here.find("Secret", name))
    here.patch("Secret", "db", {"data": {"PGPASSWORD": "eA=="}}, "kubectl-edit")
    eventually(lambda: password(here) == first)
    here.until(POSTGRES, "db")

    operator.stop()
    here.patch("Secret", "db", {"data": {"PGPASSWORD": "eA=="}}, "kubectl-edit")
    scope = ("-n", here.namespace)
    shown = [
        driftmend("preview", "--all", *scope, *STACKS, "-v"),
        driftmend("status", "postgres/db", *scope, "-o", "json"),
    ]
    assert "data.PGPASSWORD" in shown[0].stdout
    here.delete("Secret", "db")
    operator.start()
    eventually(lambda: here.find("Secret", "db"))
    assert password(here) == first

    texts = [*(each.stdout + each.stderr for each in shown), *(d.text for d in operator.lives)]
    texts += (json.dumps(each) for each in (here.get(POSTGRES, "db"), here.all("Event")))
    for form in (first, json.dumps(first)[1:-1], base64.b64encode(first.encode()).decode()):
        assert not any(form in text for text in texts)

    here.delete(POSTGRES, "db")  # protect keeps it for the next of that name, like the volumes
    eventually(lambda: not here.find("Secret", "db"), timeout=120)
    here.create(resource(POSTGRES, "db", config="settings"))
    here.until(POSTGRES, "db")
    assert password(here) == first


def test_a_failed_migration_leaves_the_old_version_serving_and_corrected(operator, here):
    database.create(here)
    here.until(POSTGRES, "db")
    (old_job,) = here.names("Job")
    here.cluster.pause_node(here.namespace)
    here.patch(POSTGRES, "db", {"spec": {"image": "postgres:18"}})
    (job,) = eventually(lambda: here.names("Job") - {old_job})
    (pod,) = eventually(lambda: here.all("Pod", f"job-name={job}"))
    here.patch("Pod", f"{pod['metadata']['name']}/status", {"status": {"phase": "Failed"}})
    assert job in here.until(POSTGRES, "db", "Degraded")["message"]
    here.cluster.resume_node(here.namespace)
    status = here.get(POSTGRES, "db")["status"]
    assert conditions({"status": status})["Synced"]["message"].startswith(
        f"StatefulSet {here.namespace}/db waits for Job {here.namespace}/{job}"
    )
    assert server(here)["image"] == "postgres:17"
    assert here.get("StatefulSet", "db")["status"]["readyReplicas"] == 1
    operator.assert_silent(here.namespace)

    def drift():
        here.kubectl("set", "image", "statefulset/db", "postgres=by-hand:1")

    drift()
    eventually(lambda: server(here)["image"] == "postgres:17")

    # A daemon that never saw the old spec corrects it too. It also finds the password gone.
    operator.stop()
    drift()
    first, kept_in = password(here), store(here)
    backup = here.get("Secret", kept_in)["data"]
    here.delete("Secret", kept_in)
    operator.start()
    eventually(lambda: server(here)["image"] == "postgres:17")
    assert "is gone" in here.until(POSTGRES, "db", "Synced", "False", "ApplyFailed")["message"]
    assert (password(here), here.find("Secret", kept_in)) == (first, None)
    here.create(manifests.manifest("v1", "Secret", kept_in, None, data=backup))

    here.patch(POSTGRES, "db", {"spec": {"migration": "SELECT 2"}})
    here.until(POSTGRES, "db")
    assert (server(here)["image"], password(here)) == ("postgres:18", first)
    assert here.names("Job").isdisjoint({old_job, job})
