"""A real control plane for plain, synchronous tests."""

import asyncio
import json
import os
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from driftmend.programs.catalog import KUBERNETES, SANDBOX_KUBERNETES
from driftmend.programs.fetch import program
from driftmend.sandbox.control_plane import ADMIN, Sandbox
from driftmend.sandbox.flags import ETCD_SOCKET
from driftmend.sandbox.node import PAUSE_ANNOTATION
from tests.support.audit import Recording, record
from tests.support.connections import Connections
from tests.support.servers import check_servers_allowed

Object = dict[str, Any]
Objects = list[Object]

SERVER_VERSION = os.environ.get(SANDBOX_KUBERNETES) or KUBERNETES
"""The Kubernetes that this run tests against."""

MERGE_PATCH = "application/merge-patch+json"
PAUSED = {PAUSE_ANNOTATION: "paused"}
"""As the annotations of one Pod, claim or Service, what `pause_node` is to a namespace."""


class RestartableSandbox(Sandbox):
    async def restart(self, name: str) -> None:
        """Kills a program as a crash would, and starts it again with the same data and address."""
        process = self._processes.running.pop(name)
        process.kill()
        process.wait()
        if name == "etcd":
            self._drop_sockets()
        program, *arguments = process.args
        self._processes.start(name, program, arguments)
        await self._wait_for_paths(name, "/readyz", "/api/v1/namespaces/default")


class Cluster:
    """Acts as the user `admin`. Give the product `daemon_kubeconfig`, so that it is audited."""

    def __init__(self, box: RestartableSandbox, kubectl: Path) -> None:
        self.sandbox = box
        self.kubeconfig = box.kubeconfig
        self.daemon_kubeconfig = box.kubeconfig_for("driftmend", admin=True)
        self.kubectl_path = kubectl
        self.connections = Connections(box.server, box.ca_file)

    def user_kubeconfig(self, name: str) -> Path:
        """For the User `name`, who has no permissions until a role is bound, and who is audited."""
        return self.sandbox.kubeconfig_for(name)

    def kubectl(
        self,
        *args: str | Path,
        input: str | None = None,  # noqa: A002
        check: bool = True,
    ) -> subprocess.CompletedProcess[str]:
        cache = self.sandbox.folder / "kubectl-cache"
        done = subprocess.run(
            [self.kubectl_path, f"--kubeconfig={self.kubeconfig}", f"--cache-dir={cache}", *args],
            input=input or "",
            capture_output=True,
            text=True,
            timeout=180,
        )
        if check and done.returncode:
            raise AssertionError(f"kubectl {' '.join(map(str, args))} failed: {done.stderr}")
        return done

    def etcdctl(self, *args: str, value: bytes = b"") -> bytes:
        """Goes behind the API server's back."""
        etcdctl = asyncio.run(program("etcd", pinned=True)).with_name("etcdctl")
        return subprocess.check_output(
            [etcdctl, f"--endpoints=unix://{ETCD_SOCKET}", *args],
            cwd=self.sandbox.folder,
            env={},
            input=value,
        )

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        content_type: str | None = None,
        params: dict[str, str] | None = None,
    ) -> tuple[int, Any]:
        """The status and the JSON of the answer. A PATCH is a merge patch unless told otherwise."""
        default_type = MERGE_PATCH if method.upper() == "PATCH" else "application/json"
        headers = {
            "Authorization": f"Bearer {self.sandbox.token}",
            "Content-Type": content_type or default_type,
            "User-Agent": "tests",  # The server names the field manager after it.
        }
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        target = f"{path}?{urlencode(params)}" if params else path
        with self.connections.one() as link:
            link.request(method.upper(), target, data, headers)
            response = link.getresponse()
            text = response.read().decode()
        is_json = "json" in response.getheader("Content-Type", "")
        return response.status, json.loads(text) if is_json else text

    def get(
        self, api_version: str, plural: str, name: str, namespace: str | None = None
    ) -> Object | None:
        status, found = self.request("GET", f"{_path(api_version, plural, namespace)}/{name}")
        assert status in (200, 404), found
        return found if status == 200 else None

    def list(
        self,
        api_version: str,
        plural: str,
        namespace: str | None = None,
        selector: str | None = None,
    ) -> Objects:
        params = {"labelSelector": selector} if selector else None
        status, found = self.request("GET", _path(api_version, plural, namespace), params=params)
        assert status == 200, found
        return found["items"]

    def create(self, plural: str, body: Object, namespace: str | None = None) -> Object:
        status, made = self.request("POST", _path(body["apiVersion"], plural, namespace), body)
        assert status == 201, made
        return made

    def new_namespace(self) -> str:
        name = f"test-{uuid.uuid4().hex[:10]}"
        self.create("namespaces", {"apiVersion": "v1", "metadata": {"name": name}})
        return name

    def audit(self) -> AbstractContextManager[Recording]:
        """Records the requests of everyone but the test itself and the control plane."""
        return record(self.sandbox.audit_log, lambda user: user != ADMIN)

    def pause_node(self, namespace: str) -> None:
        """From now on its new Pods and claims stay Pending, and LoadBalancers get no address."""
        self._annotate(namespace, "paused")

    def resume_node(self, namespace: str) -> None:
        self._annotate(namespace, None)

    def _annotate(self, namespace: str, value: str | None) -> None:
        patch = {"metadata": {"annotations": {PAUSE_ANNOTATION: value}}}
        status, answer = self.request("PATCH", f"/api/v1/namespaces/{namespace}", patch)
        assert status == 200, answer


@contextmanager
def fresh_cluster(*, controllers: bool = True) -> Iterator[Cluster]:
    """A cluster of the test's own. It takes seconds to start, so prefer the `cluster` fixture."""
    check_servers_allowed()
    started: Future[Cluster] = Future()
    finished: Future[None] = Future()
    stop = threading.Event()

    async def serve(folder: Path) -> None:
        kubectl = await program("kubectl", pinned=True)
        async with RestartableSandbox(
            folder, controllers=controllers, audit=True, pinned=True
        ) as box:
            cluster = Cluster(box, kubectl)
            with closing(cluster.connections):
                started.set_result(cluster)
                await asyncio.to_thread(stop.wait)
            box.check()

    def run(folder: Path) -> None:
        try:
            finished.set_result(asyncio.run(serve(folder)))
        except BaseException as error:
            (finished if started.done() else started).set_exception(error)

    with tempfile.TemporaryDirectory(prefix="driftmend-cluster-") as folder:
        thread = threading.Thread(target=run, args=[Path(folder)], name="sandbox", daemon=True)
        thread.start()
        try:
            cluster = started.result()
            assert cluster.request("GET", "/version")[1]["gitVersion"] == f"v{SERVER_VERSION}"
            yield cluster
        finally:
            stop.set()
            thread.join()
        finished.result()


def is_before(version: str) -> bool:
    """Whether this run tests against a Kubernetes older than that, such as "1.34"."""
    ours, other = ([int(part) for part in each.split(".")] for each in (SERVER_VERSION, version))
    return ours < other


def _path(api_version: str, plural: str, namespace: str | None) -> str:
    root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"
