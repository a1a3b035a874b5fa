"""Saves a filled cluster and its Git repository as text, and restores both.

A backup is restored into etcd itself. Through the API, every object would get a new uid, generation
and managedFields, and those are what a daemon recognises its children by.
"""

import json
import subprocess
from pathlib import Path

import yaml

from tests.support.access import SYSTEM, Objects
from tests.support.cluster import Cluster, Object
from tests.support.repo import Repo, write_files
from tests.support.waiting import eventually

FORMATS = Path(__file__).parent / "formats"
REPO = "deploy"
"""Every `spec.repo`. Statuses hold a digest of it, so it is relative to the daemon's folder."""

NAMESPACES = (SYSTEM, "shop", "pages", "legacy", "broken")
OWNER_KINDS = ("GitSync", "Module", "Memcached")

# Owners come before their children, or the garbage collector would take the children.
_ETCD_FOLDERS = {
    "GitSync": "driftmend.dev/gitsyncs",
    "Module": "driftmend.dev/modules",
    "Memcached": "cache.example.com/memcacheds",
    "ConfigMap": "configmaps",
    "Secret": "secrets",
    "Service": "services/specs",
    "Deployment": "deployments",
}


def objects_of(cluster: Cluster, *kinds: str) -> list[Object]:
    places = [Objects(cluster, namespace) for namespace in NAMESPACES]
    return [each for kind in kinds for place in places for each in place.all(kind)]


def save(cluster: Cluster, repo: Repo, folder: Path) -> None:
    system = Objects(cluster, SYSTEM)
    crds = system.all("CustomResourceDefinition")
    objects = [system.get("Namespace", name) for name in NAMESPACES]
    objects += objects_of(cluster, *_ETCD_FOLDERS)
    for each in (*crds, *objects):
        del each["metadata"]["resourceVersion"]
        if each["kind"] == "Deployment":
            del each["status"]  # Its pods are not saved, so it has to roll out again.
    history = repo.git("fast-export", "main") + "\n"
    write_files(folder, {"crds.yaml": crds, "objects.yaml": objects, "repository.txt": history})


def restore(folder: Path, cluster: Cluster, repo: Repo) -> None:
    history = (folder / "repository.txt").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], input=history, cwd=repo.path, check=True)
    repo.git("reset", "--quiet", "--hard")

    for crd in load(folder / "crds.yaml"):
        _put(cluster, "apiextensions.k8s.io/customresourcedefinitions", crd)
    eventually(lambda: _serves_owners(cluster))
    for each in load(folder / "objects.yaml"):
        _put(cluster, (_ETCD_FOLDERS | {"Namespace": "namespaces"})[each["kind"]], each)
    eventually(lambda: all(map(_is_rolled_out, objects_of(cluster, "Deployment"))))


def load(file: Path) -> list[Object]:
    return list(yaml.load_all(file.read_text(), yaml.CSafeLoader))


def _put(cluster: Cluster, etcd_folder: str, stored: Object) -> None:
    metadata = stored["metadata"]
    parts = ("/registry", etcd_folder, metadata.get("namespace"), metadata["name"])
    cluster.etcdctl("put", "/".join(filter(None, parts)), value=json.dumps(stored).encode())


def _serves_owners(cluster: Cluster) -> bool:
    try:
        return objects_of(cluster, *OWNER_KINDS) == []
    except LookupError:
        return False


def _is_rolled_out(deployment: Object) -> bool:
    return deployment["status"].get("availableReplicas") == deployment["spec"]["replicas"]
