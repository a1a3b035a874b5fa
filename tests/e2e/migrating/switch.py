"""The steps of the migration guide, and what must hold after each."""

import json

from tests.support import manifests as m
from tests.support.access import SYSTEM, Objects, Sync, conditions
from tests.support.controlling import annotate
from tests.support.settling import writes
from tests.support.waiting import eventually

KINDS = ("Deployment", "ReplicaSet", "Pod", "ConfigMap", "Secret", "Service")
ONLY_UNADOPTED = "objects that equal their manifests are not adopted yet"


def applied_by(manager: str, here: Objects, objects: list, section: str, marks: dict) -> None:
    """Server-side, with the tool's own tracking marks."""
    for each in objects:
        metadata = each["metadata"] | {section: each["metadata"].get(section, {}) | marks}
        path = here.path(f"{each['apiVersion']}/{each['kind']}", metadata["name"])
        body, form = each | {"metadata": metadata}, "application/apply-patch+yaml"
        code, answer = here.cluster.request("PATCH", path, body, form, {"fieldManager": manager})
        assert code == 201, answer


def observe(sync: Sync, **spec) -> None:
    root = m.gitsync(sync.name, sync.repo.url, path="root", schedule="@every 1s", **spec)
    sync.system.create(m.annotated(root, mode="observe", adopt="true"))


def switch(sync: Sync) -> None:
    annotate(sync.system, "GitSync", sync.name, mode=None)


def owners(cluster) -> dict[str, dict]:
    system = Objects(cluster, SYSTEM)
    found = (each for kind in ("GitSync", "Chart") for each in system.all(kind))
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in found}


def differences(cluster, count: int) -> list[str]:
    """What all owners report once there are so many, but for objects that only lack our marks."""

    def reported() -> list[list[str]]:
        found = owners(cluster).values()
        assert len(found) == count, [
            (o["metadata"]["name"], conditions(o).get("Synced")) for o in found
        ]
        for each in found:
            assert conditions(each).get("Synced", {}).get("reason") in ("Synced", "Drifted"), each
        problems = (p for each in found for p in each["status"].get("problems", ()))
        # A parent repeats, a moment later, that an owner below it has found a difference.
        own = (problem["message"] for problem in problems if problem["reason"] != "ChildHeld")
        return [[message for message in own if message != ONLY_UNADOPTED]]

    return eventually(reported)[0]


def until_all_ready(cluster) -> None:
    def ready() -> bool:
        for each in owners(cluster).values():
            assert "driftmend.dev/mode" not in each["metadata"].get("annotations", {})
            found = conditions(each).get("Ready", {})
            assert found.get("status") == "True", each.get("status")
            assert found["observedGeneration"] == each["metadata"]["generation"]
        return True

    eventually(ready)


def running(here: Objects) -> dict:
    """What a restart, a replace or a new value would change."""

    def rolled_out() -> bool:
        return all(each["status"].get("readyReplicas") for each in here.all("Deployment"))

    eventually(rolled_out)
    found = (
        each for kind in KINDS for each in here.all(kind) if "helm.sh" not in each.get("type", "")
    )
    return {
        (each["kind"], each["metadata"]["name"]): (
            each["metadata"]["uid"],
            each.get("spec"),
            each.get("data"),
        )
        for each in found
    }


def writes_to(log, namespace: str) -> list:
    return [each for each in writes(log) if each.namespace == namespace]


def assert_no_more_writes(daemon, cluster) -> None:
    daemon.scheduled_runs(3)
    with cluster.audit() as log:
        daemon.scheduled_runs(8)
    assert (writes(log), log.dry_runs) == ([], [])


def steps_in(done) -> dict[str, dict]:
    return {f"{each['kind']}/{each['name']}": each for each in json.loads(done.stdout)["steps"]}
