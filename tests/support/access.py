"""Reads and changes objects by kind and name, and waits for owners' conditions."""

import functools
from collections.abc import Mapping
from typing import Any

from tests.support import manifests
from tests.support.cluster import Cluster, Object
from tests.support.repo import Content, Repo
from tests.support.waiting import eventually

SYSTEM = "driftmend-system"
OWNER_LABEL = "driftmend.dev/owner"

_API_VERSIONS = {
    "Chart": "driftmend.dev/v1alpha1",
    "ClusterRole": "rbac.authorization.k8s.io/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "Deployment": "apps/v1",
    "GitSync": "driftmend.dev/v1alpha1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "Job": "batch/v1",
    "Memcached": "cache.example.com/v1alpha1",
    "Module": "driftmend.dev/v1alpha1",
    "ReplicaSet": "apps/v1",
    "StatefulSet": "apps/v1",
}


class Objects:
    """One namespace. A kind is `ConfigMap` or, if uncommon, `example.com/v1/Widget`."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self.cluster = cluster
        self.namespace = namespace

    def path(self, kind: str, name: str = "") -> str:
        root, plural, namespaced = _endpoint(self.cluster, kind)
        scope = f"/namespaces/{self.namespace}" if namespaced else ""
        return f"{root}{scope}/{plural}/{name}".rstrip("/")

    def find(self, kind: str, name: str) -> Object | None:
        status, found = self.cluster.request("GET", self.path(kind, name))
        assert status in (200, 404), found
        return found if status == 200 else None

    def get(self, kind: str, name: str) -> Object:
        found = self.find(kind, name)
        assert found, f"there is no {kind} {name}"
        return found

    def all(self, kind: str, selector: str = "") -> list[Object]:
        """Each with its `apiVersion` and `kind`, which the server leaves out of a list's items."""
        page = self._ask("GET", self.path(kind), params={"labelSelector": selector})
        typed = {"apiVersion": page["apiVersion"], "kind": page["kind"].removesuffix("List")}
        return [typed | each for each in page["items"]]

    def names(self, kind: str) -> set[str]:
        return {each["metadata"]["name"] for each in self.all(kind)}

    def create(self, body: Object) -> Object:
        return self._ask("POST", self.path(f"{body['apiVersion']}/{body['kind']}"), body)

    def patch(self, kind: str, name: str, patch: Object, manager: str = "tests") -> Object:
        """A merge patch. `name` may end in a subresource, as in `web/scale`."""
        return self._ask("PATCH", self.path(kind, name), patch, params={"fieldManager": manager})

    def delete(self, kind: str, name: str) -> None:
        self._ask("DELETE", self.path(kind, name))

    def kubectl(self, *args: str, **settings: Any) -> str:
        return self.cluster.kubectl("--namespace", self.namespace, *args, **settings).stdout

    def events(self, name: str) -> list[Object]:
        ours = [e for e in self.all("Event") if e["source"].get("component") == "driftmend"]
        return [event for event in ours if event["involvedObject"]["name"] == name]

    def until(
        self, kind: str, name: str, type_: str = "Ready", status: str = "True", reason: str = ""
    ) -> Object:
        """The condition, once it has this status and reason for the owner's current generation."""

        def reached() -> Object:
            owner = self.get(kind, name)
            found = conditions(owner).get(type_, {})
            assert found.get("status") == status, owner.get("status")
            assert reason in ("", found["reason"]), owner["status"]
            assert found["observedGeneration"] == owner["metadata"]["generation"]
            return found

        return eventually(reached)

    def _ask(self, method: str, path: str, body: Any = None, **more: Any) -> Object:
        status, answer = self.cluster.request(method, path, body, **more)
        assert status < 300, answer
        return answer


class Sync:
    """A GitSync of `repo`, named as the namespace in which it places its objects."""

    def __init__(self, cluster: Cluster, repo: Repo, namespace: str) -> None:
        self.name = namespace
        self.repo = repo
        self.system = Objects(cluster, SYSTEM)

    def create(self, **spec: Any) -> None:
        spec = {"repo": self.repo.url, "defaultNamespace": self.name} | spec
        self.system.create(manifests.gitsync(self.name, **spec))

    def configure(self, **spec: Any) -> None:
        self.system.patch("GitSync", self.name, {"spec": spec})

    def delete(self) -> None:
        self.system.delete("GitSync", self.name)

    @property
    def live(self) -> Object:
        return self.system.get("GitSync", self.name)

    @property
    def status(self) -> Object:
        return self.live.get("status", {})

    def until(self, type_: str = "Ready", status: str = "True", reason: str = "") -> Object:
        """The condition, once it is so with the repository's head fetched."""

        def fetched() -> None:
            assert self.status.get("fetchedRevision") == self.repo.head, self.status

        if reason != "SourceUnavailable":
            eventually(lambda: fetched() is None)
        if status == "True" and type_ in ("Ready", "Synced"):
            eventually(self._applied)
        return self.system.until("GitSync", self.name, type_, status, reason)

    def push(self, files: Mapping[str, Content], **spec: Any) -> str:
        """Commits, and waits until a running daemon has applied it all."""
        revision = self._commit(files, spec)
        self.until("Synced")
        return revision

    def push_failing(self, files: Mapping[str, Content], reason: str, **spec: Any) -> str:
        """Commits, and returns the message with which `Synced` turns False for this reason."""
        self._commit(files, spec)
        return self.until("Synced", "False", reason)["message"]

    def _commit(self, files: Mapping[str, Content], spec: Object) -> str:
        revision = self.repo.commit(files)
        if not self.system.find("GitSync", self.name):
            self.create(**{"schedule": "@every 200ms"} | spec)
        elif spec:
            self.configure(**spec)
        return revision

    def _applied(self) -> bool:
        status = self.status
        assert status.get("revision") == self.repo.head, status
        return True


def conditions(owner: Object) -> dict[str, Object]:
    return {entry["type"]: entry for entry in owner.get("status", {}).get("conditions", ())}


def remove_owners(cluster: Cluster) -> None:
    """Deletes every owner and what GitSyncs and Charts applied: `sync` serves a whole cluster."""
    syncs = [*_all(cluster, "GitSync", ""), *_all(cluster, "Chart", "")]
    kinds = {kind for sync in syncs for kind in sync.get("status", {}).get("kinds", ())}
    for kind in ("GitSync", "Chart", "Memcached", "Module"):
        _remove_all(cluster, kind, "")
    for kind in sorted(kinds, key=lambda kind: kind.endswith("CustomResourceDefinition")):
        _remove_all(cluster, kind, OWNER_LABEL)


def _all(cluster: Cluster, kind: str, selector: str) -> list[Object]:
    try:
        root, plural, _ = _endpoint(cluster, kind)
    except LookupError:
        return []  # a test of a kind that the cluster does not serve
    status, found = cluster.request("GET", f"{root}/{plural}", params={"labelSelector": selector})
    return found["items"] if status == 200 else []


def _remove_all(cluster: Cluster, kind: str, selector: str) -> None:
    for each in _all(cluster, kind, selector):
        name, namespace = each["metadata"]["name"], each["metadata"].get("namespace", "")
        path = Objects(cluster, namespace).path(kind, name)
        if each["metadata"].get("finalizers"):
            cluster.request("PATCH", path, {"metadata": {"finalizers": None}})
        cluster.request("DELETE", path, {"propagationPolicy": "Background"})


@functools.cache
def _endpoint(cluster: Cluster, kind: str) -> tuple[str, str, bool]:
    api_version, _, kind = kind.rpartition("/")
    api_version = api_version or _API_VERSIONS.get(kind, "v1")
    root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    status, found = cluster.request("GET", root)
    for resource in found["resources"] if status == 200 else ():
        if resource["kind"] == kind and "/" not in resource["name"]:
            return root, resource["name"], resource["namespaced"]
    raise LookupError(f"the cluster does not serve {api_version}/{kind}")
