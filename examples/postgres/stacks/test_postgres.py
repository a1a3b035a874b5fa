import postgres  # noqa: F401  (render finds the kinds that have been imported)

from driftmend import render


def manifest(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def rendered(*live, **spec):
    db = manifest("db.example.com/v1", "Postgres", "orders", spec={"config": "tuning", **spec})
    children = render(db, live=live)
    return {child["kind"]: child for child in children}, children.status


def test_the_server_gets_the_settings_of_the_config_map():
    children, _ = rendered(manifest("v1", "ConfigMap", "tuning", data={"work_mem": "8MB"}))
    (server,) = children["StatefulSet"]["spec"]["template"]["spec"]["containers"]
    assert server["args"] == ["postgres", "--work_mem=8MB"]


def test_a_new_image_gets_a_new_migration_and_keeps_the_password():
    (old, _), (new, _) = rendered(), rendered(image="postgres:17.2")
    assert new["Job"]["metadata"]["name"] != old["Job"]["metadata"]["name"]
    assert new["Secret"]["data"]["PGPASSWORD"] == old["Secret"]["data"]["PGPASSWORD"] is not None


def test_the_status_tells_of_the_last_backup():
    done = {"lastSuccessfulTime": "2030-01-31T03:00:09Z"}
    _, status = rendered(manifest("batch/v1", "CronJob", "orders-backup", status=done))
    assert (status["host"], status["lastBackup"]) == ("orders.default.svc", "2030-01-31T03:00:09Z")
    assert [(c["type"], c["status"]) for c in status["conditions"]] == [("BackedUp", "True")]
