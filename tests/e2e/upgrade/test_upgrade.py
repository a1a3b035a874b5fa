"""record.py tells what the release was given, and so what these clusters hold."""

import json
from urllib.parse import urlencode

from tests.e2e.upgrade.backup import OWNER_KINDS, load, objects_of
from tests.support.access import SYSTEM, Objects, conditions
from tests.support.controlling import reconcile_once
from tests.support.dashboard import dashboard, fetch
from tests.support.settling import writes

OFTEN = ("--schedule", "@every 300ms")
OWNERS = {"gitsyncs", "modules", "memcacheds"}
CAUSES = {
    ("gitsync", SYSTEM, "pages"): "7 of 8 children would be deleted",
    ("gitsync", SYSTEM, "broken"): "spec.size is 5; it must be from 1 to 3",
    ("memcached", "shop", "frozen"): "An incident",
}


def key_of(owner):
    return owner["kind"], owner["metadata"]["namespace"], owner["metadata"]["name"]


def released_owners(backup):
    stored = load(backup / "objects.yaml")
    return {key_of(each): each for each in stored if each["kind"] in OWNER_KINDS}


def meaning_of(owner):
    """The status without its wording, and without what names the daemon that wrote it."""
    status = owner["status"] | {"reconciledBy": None}
    for name in ("conditions", "failures"):
        status[name] = [entry | {"message": None} for entry in status.get(name, ())]
    return status


def reconcile_all(cluster, daemon):
    """An answered trigger proves that the daemon did not just overlook an owner."""
    daemon.scheduled_runs(2)
    for kind, namespace, name in map(key_of, objects_of(cluster, *OWNER_KINDS)):
        reconcile_once(Objects(cluster, namespace), kind, name)
    daemon.scheduled_runs(2)


def assert_only_statuses_change(cluster, driftmend, backup):
    with cluster.audit() as log, driftmend.running(*OFTEN) as daemon:
        reconcile_all(cluster, daemon)
    others = [w for w in writes(log) if w.resource not in OWNERS or w.subresource != "status"]
    assert others == []
    assert daemon.log(level="error") == []

    live = {key_of(each): meaning_of(each) for each in objects_of(cluster, *OWNER_KINDS)}
    for key, owner in released_owners(backup).items():
        released = meaning_of(owner)
        assert {name: live[key].get(name) for name in released} == released, key


def test_no_child_is_written_before_or_after_install(cluster, driftmend, backup):
    assert_only_statuses_change(cluster, driftmend, backup)
    with cluster.audit() as log:
        driftmend("install")
    assert {write.resource for write in log.writes} <= {"customresourcedefinitions"}
    assert_only_statuses_change(cluster, driftmend, backup)


def test_the_released_statuses_display_before_a_new_daemon_has_run(cluster, driftmend, backup):
    reasons = {
        key: conditions(owner)["Ready"]["reason"] for key, owner in released_owners(backup).items()
    }
    reasons["GitSync", SYSTEM, "legacy"] = "RolledBack"  # Ready, but not Synced

    def shown(text):
        return {
            (o["kind"], o["namespace"], o["name"]): o["reason"] for o in json.loads(text)["owners"]
        }

    with cluster.audit() as log, dashboard(driftmend) as address:
        assert shown(driftmend("status", "--output", "json").stdout) == reasons
        assert shown(fetch(f"{address}/api/owners")[1]) == reasons
        assert "spec.replicas is 3, not 1" in driftmend("status", "memcached/frozen").stdout
        for (kind, namespace, name), cause in CAUSES.items():
            assert cause in driftmend("why", f"{kind}/{name}", "-n", namespace, code=None).stdout
            query = urlencode({"kind": kind, "namespace": namespace, "name": name})
            code, text, _ = fetch(f"{address}/api/owner?{query}")
            assert code == 200, text
            assert cause in json.dumps(json.loads(text)["why"])
    assert log.writes == []
