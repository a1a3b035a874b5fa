"""A daemon as a pod would run it: with a ServiceAccount token in a file, and behind a proxy."""

import asyncio
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from driftmend.core.objects.lease import lease_key
from tests.support.access import SYSTEM, Objects
from tests.support.cluster import Cluster, fresh_cluster
from tests.support.manifests import manifest
from tests.support.network import edited_kubeconfig
from tests.support.product import Daemon, Driftmend
from tests.support.proxy import Call, Proxy, hold
from tests.support.waiting import eventually

_RBAC = "rbac.authorization.k8s.io"
_IN_A_POD = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}


class Level(NamedTuple):
    megabytes: int
    tasks: int
    sockets: int
    descriptors: int
    processes: int


class Replica:
    def __init__(self, cluster: Cluster, folder: Path, *args: str | Path, broken: str = "") -> None:
        name = f"daemon-{uuid.uuid4().hex[:8]}"
        self.user = f"system:serviceaccount:{SYSTEM}:{name}"
        self.proxy = Proxy(cluster.sandbox)
        self.lives: list[Daemon] = []
        self._system, self._name, self._folder = Objects(cluster, SYSTEM), name, folder / name
        self._args, self._broken = args, broken
        self._offspring: set[tuple[int, str]] = set()

    def __enter__(self) -> "Replica":
        self._folder.mkdir(parents=True)
        name, system = self._name, self._system
        system.create(manifest("v1", "ServiceAccount", name, None))
        permissions = {
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": SYSTEM}],
        }
        system.create(manifest(f"{_RBAC}/v1", "ClusterRoleBinding", name, None, **permissions))
        self.rotate_token()
        self.proxy.__enter__()
        self.kubeconfig = edited_kubeconfig(
            system.cluster.daemon_kubeconfig,
            self._folder / "kubeconfig",
            server=self.proxy.url,
            user={"tokenFile": str(self._folder / "token")},
        )
        self.command = Driftmend(self.kubeconfig, self._folder)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if self.lives:
                self.proxy.rules.clear()
                self.proxy.come_up()
                self.stop()
        finally:
            self.proxy.__exit__()
        if failure and self.lives:
            lines = [line for line in self.daemon.text.splitlines() if '"tick"' not in line]
            print(f"The log of {self._name} ends:", *lines[-30:], sep="\n")

    @property
    def daemon(self) -> Daemon:
        return self.lives[-1]

    @property
    def is_running(self) -> bool:
        return bool(self.lives) and self.daemon.process.poll() is None

    def start(self, until: str | None = "serving") -> "Replica":
        script = Path(__file__).with_name("instrumented.py")
        always = ["--listen", "127.0.0.1:0", "--log-format", "json", "-vv"]
        process = subprocess.Popen(
            [sys.executable, "-P", script, "run", *always, *self._args],
            env=os.environ | self.command.env | _IN_A_POD | {"CHAOS_BREAK": self._broken},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
        )
        # Through a pipe, so that the log goes on while the daemon can write to no file.
        log_file = self._folder / f"{len(self.lives)}.log"
        log_file.touch()
        self._logger = threading.Thread(target=_copy, args=[process.stderr, log_file], daemon=True)
        self._logger.start()
        if self.lives:
            self.daemon.process.stdout.close()
        self.lives.append(Daemon(process, log_file))
        if until:
            self.daemon.wait_for(until)
        return self

    def stop(self) -> int:
        process = self.daemon.process
        process.send_signal(signal.SIGCONT)
        process.terminate()
        try:
            return process.wait(60)
        finally:
            process.kill()
            self._logger.join(5)

    def kill(self) -> None:
        self.descendants()
        self.daemon.kill()

    def kill_after_each_write(self, is_done: Callable[[], object]) -> list[Call]:
        """Lets each life make one write, until the work is done. Returns those that were taken."""

        async def and_die(_, forward):
            await forward()
            self.kill()
            raise ConnectionAbortedError

        def is_step(call):
            return call.is_write and "/events" not in call.path

        lease = self._system.path("coordination.k8s.io/v1/Lease", lease_key().name)
        while not is_done():
            assert len(self.lives) < 40
            self._system.cluster.request("DELETE", lease)
            self.proxy.rules.clear()
            self.proxy.on(is_step, and_die)
            self.proxy.on(is_step, hold(threading.Event()), times=math.inf)  # sent beside it
            self.start(until=None)
            eventually(lambda: not self.is_running or is_done())
        return [call for call in self.proxy.calls if is_step(call) and call.code in (200, 201)]

    def rotate_token(self) -> None:
        path = self._system.path("ServiceAccount", f"{self._name}/token")
        status, answer = self._system.cluster.request(
            "POST", path, {"spec": {"expirationSeconds": 86400}}
        )
        assert status == 201, answer
        self.token = answer["status"]["token"]
        (self._folder / "token.new").write_text(self.token)
        (self._folder / "token.new").replace(self._folder / "token")

    def descendants(self) -> list[int]:
        found = [self.daemon.process.pid]
        for pid in found:
            with suppress(OSError):
                for listing in Path(f"/proc/{pid}/task").glob("*/children"):
                    found += map(int, listing.read_text().split())
        self._offspring |= {(pid, born) for pid in found[1:] if (born := _birth(pid))}
        return found[1:]

    def _processes(self) -> int:
        """Also those whose parent was killed, which are nobody's descendants."""
        descendants = self.descendants()
        self._offspring = {(pid, born) for pid, born in self._offspring if _birth(pid) == born}
        return len({*descendants, *(pid for pid, _ in self._offspring)})

    def level(self) -> Level:
        process, targets = self.daemon.process, []
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                targets.append(os.readlink(link))
        pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
        process.send_signal(signal.SIGUSR1)
        return Level(
            pages * os.sysconf("SC_PAGE_SIZE") // 2**20,
            int(process.stdout.readline()),
            sum(target.startswith("socket:") for target in targets),
            len(targets),
            self._processes(),
        )


def _birth(pid: int) -> str | None:
    """When it started, which tells it from a successor with its id. None once it has ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return None if fields[0] == "Z" else fields[19]
    return None


def _copy(source, target: Path) -> None:
    with source, target.open("ab", buffering=0) as log:
        shutil.copyfileobj(source, log)


@contextmanager
def installed_cluster() -> Iterator[Cluster]:
    with fresh_cluster() as cluster, tempfile.TemporaryDirectory() as folder:
        Driftmend(cluster.daemon_kubeconfig, Path(folder))("install")
        # Left alone, the garbage collector takes up to 30 s to learn of the CRDs.
        restart(cluster, "kube-controller-manager")
        yield cluster


def restart(cluster: Cluster, name: str) -> None:
    asyncio.run(cluster.sandbox.restart(name))


def compact(cluster: Cluster) -> None:
    """Makes etcd forget every revision before the newest."""
    mark = {"metadata": {"annotations": {"compacted": uuid.uuid4().hex}}}
    written = Objects(cluster, "").patch("Namespace", "default", mark)
    cluster.etcdctl("compact", written["metadata"]["resourceVersion"])
