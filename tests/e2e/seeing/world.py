"""One cluster and one daemon, with every trouble that `why` has to name, all at the same time."""

import base64
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from tests.support import manifests as m
from tests.support.access import SYSTEM, Objects, Sync
from tests.support.cluster import Cluster, fresh_cluster
from tests.support.git_servers import https_server
from tests.support.product import Daemon, Driftmend
from tests.support.repo import Repo, write_files
from tests.support.waiting import eventually

SECRET_VALUE = "correct-horse-battery"
GIT_PASSWORD = "a-stale-password"
URL_PASSWORD = "password-in-a-url"
CLOSED = [{"action": "allow", "schedule": "0 0 29 2 *", "duration": "1s"}]
"""Sync windows that are all but never open."""
STACK = """\
import pulumi
import pulumi_kubernetes as k8s

from driftmend import Resource, Spec, stack


class BannerSpec(Spec):
    columns: int = 1


@stack("example.com/v1", "Banner", children=["v1/ConfigMap"], short_names=["bn"])
def banner(site: Resource[BannerSpec]) -> None:
    width = 120 // site.spec.columns
    page = k8s.core.v1.ConfigMap(site.name, data={"width": str(width)})
    pulumi.export("configMap", page.metadata.name)
"""


@dataclass(frozen=True)
class World:
    cluster: Cluster
    driftmend: Driftmend
    daemon: Daemon
    shop: Sync
    """Healthy, and the only one that tests commit to."""

    def within(self, namespace: str) -> Objects:
        return Objects(self.cluster, namespace)

    def report(self, kind: str, namespace: str, name: str) -> dict[str, Any]:
        query = urlencode({"kind": kind, "namespace": namespace, "name": name})
        status, text = self.daemon.get(f"/api/owner?{query}")
        assert status == 200, text
        return json.loads(text)


@contextmanager
def troubled_world(folder: Path) -> Iterator[World]:
    write_files(
        folder,
        {"stacks/banner.py": STACK, "levels.json": json.dumps({"no-privileged": "mandatory"})},
    )
    stacks = ("--stacks", folder / "stacks")
    private = Repo(folder / "private")
    private.commit({"a.yaml": m.configmap("a")})
    with fresh_cluster() as cluster, https_server(private) as server:
        driftmend = Driftmend(cluster.daemon_kubeconfig, folder)
        driftmend("install", *stacks)
        system = Objects(cluster, SYSTEM)
        for name in ("shop", "pods", "full", "policy", "frozen", "pruned", "tenant", "observed"):
            system.create(m.namespace_named(name))
        login = {"password": GIT_PASSWORD, "ca.crt": server.ca.decode()}
        system.create(m.secret("git-login", **login))
        system.create(m.gitsync("locked", server.url, secretRef={"name": "git-login"}))
        system.create(m.gitsync("in-url", server.url.replace("//", f"//ci:{URL_PASSWORD}@")))
        with driftmend.running(*stacks, "--policy-config", folder / "levels.json") as daemon:
            shop = Sync(cluster, Repo(folder / "shop"), "shop")
            _shop(shop)
            _failing_pods(cluster, folder)
            _held_syncs(cluster, folder)
            shop.until()
            yield World(cluster, driftmend, daemon, shop)


def banner(name: str, columns: int) -> dict[str, Any]:
    return m.manifest("example.com/v1", "Banner", name, None, spec={"columns": columns})


def _shop(shop: Sync) -> None:
    files = {
        "apps/carts.yaml": m.memcached("carts", size=2),
        "apps/web.yaml": m.module("web", replicas=2, ports=[{"name": "h", "containerPort": 80}]),
        "apps/sale.yaml": banner("sale", 3),
        "login.yaml": m.secret("login", password=SECRET_VALUE),
    }
    shop.repo.commit(files, "Open the shop")
    shop.create(schedule="@every 1s")


def _failing_pods(cluster: Cluster, folder: Path) -> None:
    pods, full = Objects(cluster, "pods"), Objects(cluster, "full")
    cluster.pause_node("pods")
    limited = {"resources": {"limits": {"memory": "64Mi"}}}
    pods.create(m.module("hungry", workerSettings=limited))
    for name in ("crashing", "homeless", "keyless", "unmounted", "web"):
        pods.create(m.module(name))
    pods.create(banner("narrow", 0))
    hard = {"hard": {"pods": "0"}}
    full.create(m.manifest("v1", "ResourceQuota", "small", None, spec=hard))
    full.patch("ResourceQuota", "small/status", {"status": hard | {"used": {"pods": "0"}}})
    full.create(m.memcached("big"))
    pulling = Sync(cluster, Repo(folder / "pulling"), "default")
    pulling.repo.commit({"api.yaml": m.module("api", replicas=2, image=m.MISSING_IMAGE)})
    pulling.create(schedule="0 3 * * *", timezone="Europe/Berlin")

    def looping(reason: str, code: int) -> dict[str, Any]:
        ended = {"terminated": {"reason": reason, "exitCode": code}}
        return {"state": _waiting("CrashLoopBackOff"), "lastState": ended, "restartCount": 4}

    _as_kubelet(pods, "crashing", looping("Error", 3))
    _as_kubelet(pods, "hungry", looping("OOMKilled", 137))
    missing = _waiting("CreateContainerConfigError", 'secret "db-login" not found')
    _as_kubelet(pods, "keyless", {"state": missing})
    pod = _as_kubelet(pods, "unmounted", {"state": _waiting("ContainerCreating")})
    event = {
        "involvedObject": {"kind": "Pod"} | {k: pod[k] for k in ("name", "namespace", "uid")},
        "type": "Warning",
        "reason": "FailedMount",
        "message": 'MountVolume.SetUp failed for volume "tls" : secret "web-tls" not found',
    }
    pods.create(m.manifest("v1", "Event", "unmounted.1", None, **event))
    verdict = "0/3 nodes are available: 3 Insufficient cpu. preemption: 0/3 nodes are available."
    unscheduled = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    name = _pod_of(pods, "homeless")["metadata"]["name"]
    conditions = [unscheduled | {"message": verdict}]
    pods.patch("Pod", f"{name}/status", {"status": {"conditions": conditions}})


def _waiting(reason: str, message: str = "") -> dict[str, Any]:
    return {"waiting": {"reason": reason, "message": message}}


def _pod_of(pods: Objects, module: str) -> dict[str, Any]:
    return eventually(
        lambda: [p for p in pods.all("Pod") if p["metadata"]["name"].startswith(f"{module}-")]
    )[0]


def _as_kubelet(pods: Objects, module: str, state: dict[str, Any]) -> dict[str, Any]:
    pod = _pod_of(pods, module)
    spec = pod["spec"]["containers"][0]
    container = {"name": spec["name"], "image": spec["image"], "imageID": "", "restartCount": 0}
    status = {"containerStatuses": [container | {"ready": False} | state]}
    pods.patch("Pod", f"{pod['metadata']['name']}/status", {"status": status})
    return pod["metadata"]


def _held_syncs(cluster: Cluster, folder: Path) -> None:
    names = ("policy", "frozen", "pruned", "tenant")
    policy, frozen, pruned, tenant = (Sync(cluster, Repo(folder / n), n) for n in names)
    privileged = m.deployment("agent", container={"securityContext": {"privileged": True}})
    policy.repo.commit({"agent.yaml": privileged})
    maps = {f"{number}.yaml": m.configmap(f"page-{number}") for number in range(8)}
    pruned.repo.commit(maps)
    frozen.repo.commit({"cache.yaml": m.memcached("cache", size=1)}, "Add a cache")
    tenant.repo.commit({"a.yaml": m.configmap("a")})
    tenant.create(serviceAccountName="deployer")
    for sync in (policy, pruned, frozen):
        sync.create()
    observed = Objects(cluster, "observed")
    observed.create(m.memcached("watched", size=1))

    pruned.until()
    pruned.repo.commit(dict.fromkeys(list(maps)[1:]))
    pruned.configure(schedule="@hourly")  # any change has it fetch
    frozen.until()
    frozen.repo.commit({"cache.yaml": m.memcached("cache", size=3)}, "Grow the cache")
    frozen.configure(windows=CLOSED)
    observed.until("Memcached", "watched")
    mode = {"metadata": {"annotations": {"driftmend.dev/mode": "observe"}}}
    observed.patch("Memcached", "watched", mode)
    eventually(lambda: _scaled_and_reported(observed))


def _scaled_and_reported(observed: Objects) -> bool:
    """The daemon may hear of the edit before it hears of the mode, and correct it."""
    observed.patch("Deployment", "watched", {"spec": {"replicas": 2}}, "kubectl-edit")
    return "Drifted" in str(observed.get("Memcached", "watched")["status"])


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
