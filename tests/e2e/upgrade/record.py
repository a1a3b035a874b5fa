"""Fills a cluster by running a release, and saves it as the fixtures of that release's format."""

import argparse
import tempfile
from pathlib import Path

from tests.e2e.upgrade.backup import FORMATS, REPO, save
from tests.support import manifests as m
from tests.support.access import SYSTEM, Objects
from tests.support.cluster import Cluster, fresh_cluster
from tests.support.product import Driftmend
from tests.support.repo import Repo
from tests.support.waiting import eventually

_PORTS = [{"name": "http", "containerPort": 80}]
_PAGES = {f"pages/{number}.yaml": m.configmap(f"page-{number}") for number in range(8)}


def _gitsync(name: str, **spec: object) -> m.Object:
    return m.gitsync(name, REPO, path=name, defaultNamespace=name, **spec)


_FIRST_COMMIT = _PAGES | {
    # The GitSync `root` applies a Namespace and the GitSync `shop`.
    "root/shop.yaml": [m.namespace_named("shop"), _gitsync("shop", deletionPolicy="Delete")],
    "shop/web.yaml": m.module("web", replicas=2, ports=_PORTS),
    "shop/carts.yaml": m.memcached("carts", size=2),
    "shop/frozen.yaml": m.memcached("frozen", size=1),
    "shop/plain.yaml": [m.deployment("plain", replicas=1), m.service("plain")],
    "shop/settings.yaml": m.configmap("settings", key="one"),
    "shop/login.yaml": m.secret("login", password="correct-horse-battery"),
    "shop/migrate.yaml": m.job("migrate", ttlSecondsAfterFinished=0),
    "legacy/settings.yaml": m.configmap("settings", key="one"),
    "broken/settings.yaml": m.configmap("settings", key="one"),
}
_SECOND_COMMIT = dict.fromkeys(list(_PAGES)[1:]) | {
    "shop/settings.yaml": m.configmap("settings", key="two"),
    "legacy/settings.yaml": m.configmap("settings", key="two"),
    "broken/settings.yaml": m.configmap("settings", key="two"),
    "broken/carts.yaml": m.memcached("carts", size=5),
}


def fill(cluster: Cluster, repo: Repo, driftmend: Driftmend) -> None:
    system, shop = Objects(cluster, SYSTEM), Objects(cluster, "shop")
    driftmend("install")
    first = repo.commit(_FIRST_COMMIT, "Open the shop")
    system.create(m.gitsync("root", REPO, path="root"))
    for name in ("pages", "legacy", "broken"):
        system.create(m.namespace_named(name))
        system.create(_gitsync(name))

    with driftmend.running("--schedule", "@every 1s", cwd=repo.path.parent) as daemon:
        for name in ("root", "shop", "pages", "legacy", "broken"):
            system.until("GitSync", name)
        eventually(lambda: not shop.find("Job", "migrate"))

        second = repo.commit(_SECOND_COMMIT, "Change the settings and remove most pages")
        system.until("GitSync", "pages", "Synced", "False", "PruneHeld")
        system.until("GitSync", "broken", "Synced", "False", "InvalidManifest")
        for name in ("root", "shop", "legacy"):
            eventually(lambda n=name: system.get("GitSync", n)["status"]["revision"] == second)
        driftmend("rollback", "legacy", "--to", first)
        system.until("GitSync", "legacy", "Synced", "False", "RolledBack")

        driftmend("suspend", "memcached/frozen", "-n", "shop", "--reason", "An incident")
        shop.until("Memcached", "frozen", "Synced", "False", "Suspended")
        shop.patch("Deployment", "frozen", {"spec": {"replicas": 3}}, "kubectl-edit")
        eventually(lambda: shop.get("Memcached", "frozen")["status"]["readyReplicas"] == 3)
        daemon.scheduled_runs(3)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/record-format", description=__doc__)
    parser.add_argument("checkout", type=Path, help="of the release, installed in its own .venv")
    parser.add_argument("format", type=int, help="the number of the new folder in formats/")
    args = parser.parse_args()
    python, target = args.checkout.absolute() / ".venv/bin/python", FORMATS / str(args.format)
    if not python.exists():
        parser.error(f"there is no {python}; run scripts/test --quick in that checkout first")
    if target.exists():
        parser.error(f"{target} exists, and what a release has stored never changes")

    with tempfile.TemporaryDirectory() as name, fresh_cluster() as cluster:
        folder = Path(name)
        repo = Repo(folder / REPO)
        release = Driftmend(cluster.daemon_kubeconfig, folder, (python, "-BPm", "driftmend"))
        fill(cluster, repo, release)
        save(cluster, repo, target)
    print(f"Recorded {target}")


if __name__ == "__main__":
    main()
