"""Manifests and checks for tests of what a delete takes along, and of the way out of a hold."""

import json
import re
import shlex
from typing import Any

from tests.support.access import Objects, Sync
from tests.support.manifests import Object, annotated, configmap, deployment, manifest
from tests.support.product import Driftmend
from tests.support.repo import Content, write_files

CLAIM = "PersistentVolumeClaim"
CLEANUP = "example.com/cleanup"
STAYS = {"stays.yaml": configmap("stays")}


def claim(name: str, namespace: str | None = None, size: str = "1Gi", **more: Any) -> Object:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return manifest("v1", CLAIM, name, namespace, spec=spec | more)


def volume(name: str, **more: Any) -> Object:
    """One that fits a `claim`."""
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
    spec |= {"hostPath": {"path": "/data"}}
    return manifest("v1", "PersistentVolume", name, None, spec=spec | more)


def database(name: str, size: str = "1Gi", when_deleted: str = "Delete", **more: Any) -> Object:
    """A StatefulSet of two pods, each with a claim. `more` is as for `deployment`."""
    more |= {
        "replicas": 2,
        "volumeClaimTemplates": [claim("data", size=size)],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": when_deleted},
    }
    return deployment(name, **more) | {"kind": "StatefulSet"}


def relabelled(workload: Object, app: str) -> Object:
    """With another selector, and leave to be replaced for it."""
    workload["spec"]["selector"]["matchLabels"] = {"app": app}
    workload["spec"]["template"]["metadata"]["labels"] = {"app": app}
    return annotated(workload, replace="true")


def with_metadata(base: Object, **metadata: Any) -> Object:
    return base | {"metadata": base["metadata"] | metadata}


def uids(here: Objects, kind: str) -> dict[str, str]:
    """Of those that nobody has deleted."""
    listed = (each["metadata"] for each in here.all(kind))
    return {each["name"]: each["uid"] for each in listed if "deletionTimestamp" not in each}


def why(driftmend: Driftmend, sync: Sync) -> str:
    return " ".join(driftmend("why", f"gitsync/{sync.name}", code=None).stdout.split())


def follow(driftmend: Driftmend, advice: str) -> str:
    """Runs the `approve` that the advice names."""
    named = re.search("`driftmend (approve [^`]+)`", advice)
    assert named, advice
    return driftmend(*shlex.split(named[1])).stdout


def previewed(driftmend: Driftmend, sync: Sync, files: dict[str, Content]) -> dict[str, Object]:
    """The steps for these changes to the checkout, by the names of their objects."""
    write_files(sync.repo.path, files)
    report = json.loads(driftmend("preview", sync.repo.path, "--output=json", code=None).stdout)
    sync.repo.git("checkout", "--", ".")
    return {step["name"]: step for step in report["steps"]}
