"""A real Kubernetes control plane on loopback, for as long as a block lasts."""

import asyncio
import secrets
import shutil
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Self
from urllib.parse import quote

import aiohttp
from trustme import CA

from driftmend.core.problems import DriftmendError
from driftmend.kube.client import connect
from driftmend.kube.config import Target
from driftmend.programs.fetch import programs
from driftmend.programs.locking import try_lock
from driftmend.sandbox import audit, flags
from driftmend.sandbox.credentials import (
    ADMINS,
    CONTEXT,
    kubeconfig,
    user_certificate,
    write_secret,
)
from driftmend.sandbox.node import SimulatedNode
from driftmend.sandbox.processes import ProcessGroup
from driftmend.sandbox.reporting import NODE
from driftmend.sandbox.storage import CLASSES, DEFAULT_CLASS

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager")
ADMIN = "admin"
LOCK = "lock"
KUBECONFIG = "kubeconfig"

_CONTROLLER_MANAGER = "system:kube-controller-manager"
_NODE = "system:simulated-node"
_DEFAULT_NAMESPACE = "/api/v1/namespaces/default"
_START_SECONDS = 120


class Sandbox:
    """An empty cluster that keeps its files in `folder`, which it makes private.

    Without `controllers` there is only the API server: no controller manager, no simulated node.
    With `pinned`, programs on PATH are passed over.
    """

    server: str
    """The API server's URL, once it has started."""

    def __init__(
        self, folder: Path, *, controllers: bool = True, audit: bool = False, pinned: bool = False
    ) -> None:
        self.folder = folder.absolute()
        self.kubeconfig = self.folder / KUBECONFIG
        self.audit_log = self.folder / flags.AUDIT_LOG
        self.ca_file = self.folder / flags.CA_CERTIFICATE
        self.token = secrets.token_urlsafe(32)
        self._controllers = controllers
        self._audit = audit
        self._pinned = pinned
        self._authority = CA(path_length=0, organization_name=CONTEXT)
        """Its key never reaches the disk."""
        self._node: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        needed = PROGRAMS if self._controllers else PROGRAMS[:2]
        paths = await programs(*needed, pinned=self._pinned)
        async with AsyncExitStack() as stack:
            port = stack.enter_context(_reserved_port())
            self.server = f"https://127.0.0.1:{port}"
            try:
                self._claim_folder(stack)
            except OSError as error:
                raise DriftmendError(
                    f"cannot keep the sandbox in {self.folder}: {error.strerror}"
                ) from error
            await self._start(paths, port, stack)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def check(self) -> None:
        """Raises, with the cause, if a part of the sandbox has stopped."""
        self._processes.check()
        if self._node and self._node.done() and not self._node.cancelled():
            self._node.result()

    def kubeconfig_for(self, user: str, *, admin: bool = False) -> Path:
        """A kubeconfig for another user, who may do nothing unless `admin` or bound to a role."""
        login = user_certificate(self._authority, user, admin=admin)
        path = self.folder / f"{'admin' if admin else 'user'}-{quote(user, safe='')}.kubeconfig"
        return write_secret(path, kubeconfig(self.server, self._authority, user, login))

    def _claim_folder(self, stack: AsyncExitStack) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        if (lock := try_lock(self.folder / LOCK)) is None:
            raise DriftmendError(f"a sandbox is already running in {self.folder}")
        stack.enter_context(lock)
        self._drop_data()
        self.audit_log.unlink(missing_ok=True)
        stack.callback(self._drop_data)
        self._write_files()
        self._processes = ProcessGroup(self.folder, lock)
        stack.callback(self._processes.stop)

    def _drop_data(self) -> None:
        shutil.rmtree(self.folder / flags.ETCD_DATA, ignore_errors=True)
        self._drop_sockets()

    def _drop_sockets(self) -> None:
        for name in flags.SOCKETS:
            (self.folder / name).unlink(missing_ok=True)

    def _write_files(self) -> None:
        serving = self._authority.issue_cert("127.0.0.1", "localhost")
        files = {
            flags.CA_CERTIFICATE: self._authority.cert_pem.bytes(),
            flags.SERVER_CERTIFICATE: serving.cert_chain_pems[0].bytes(),
            flags.SERVER_KEY: serving.private_key_pem.bytes(),
            flags.SIGNING_KEY: CA().private_key_pem.bytes(),  # for tokens: any new key will do
            flags.TOKENS: f"{self.token},{ADMIN},{ADMIN},{ADMINS}\n".encode(),
            flags.AUDIT_POLICY: audit.policy(ignore=[_CONTROLLER_MANAGER, _NODE]),
            KUBECONFIG: kubeconfig(self.server, self._authority, ADMIN, self.token),
        }
        for name, content in files.items():
            write_secret(self.folder / name, content)

    async def _start(self, paths: dict[str, Path], port: int, stack: AsyncExitStack) -> None:
        etcd, apiserver, controllers = PROGRAMS
        self._processes.start(etcd, paths[etcd], flags.etcd())
        await self._wait(etcd, self._etcd_listens)

        self._processes.start(apiserver, paths[apiserver], flags.apiserver(port, audit=self._audit))
        await self._wait_for_paths(apiserver, "/readyz", _DEFAULT_NAMESPACE)

        if self._controllers:
            login = self.kubeconfig_for(_CONTROLLER_MANAGER, admin=True)
            arguments = flags.controller_manager(login.name)
            self._processes.start(controllers, paths[controllers], arguments)
            await self._start_node(stack)
            # No Pod is admitted before the controllers have made this account.
            await self._wait_for_paths(controllers, f"{_DEFAULT_NAMESPACE}/serviceaccounts/default")

    async def _wait_for_paths(self, name: str, *paths: str) -> None:
        async with aiohttp.ClientSession(
            self.server,
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=self.ca_file)),
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=aiohttp.ClientTimeout(total=5),
        ) as session:
            await self._wait(name, partial(_serves, session, *paths))

    async def _start_node(self, stack: AsyncExitStack) -> None:
        target = Target(self.kubeconfig_for(_NODE, admin=True))
        client = await stack.enter_async_context(connect(target))
        await client.create(CLASSES, DEFAULT_CLASS, manager=NODE)
        self._node = asyncio.create_task(SimulatedNode(client).run())
        stack.push_async_callback(_cancel, self._node)

    async def _etcd_listens(self) -> bool:
        return (self.folder / flags.ETCD_SOCKET).exists()

    async def _wait(self, name: str, up: Callable[[], Awaitable[bool]]) -> None:
        try:
            async with asyncio.timeout(_START_SECONDS):
                while not await up():
                    self.check()
                    await asyncio.sleep(0.05)
        except TimeoutError:
            raise DriftmendError(
                f"the sandbox's {name} was not ready after {_START_SECONDS} s: "
                f"{self._processes.likely_cause(name)}"
            ) from None


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()


async def _serves(session: aiohttp.ClientSession, *paths: str) -> bool:
    try:
        for path in paths:
            async with session.get(path) as response:
                await response.read()
                if response.status != 200:
                    return False
    except (aiohttp.ClientError, TimeoutError):
        return False
    return True


@contextmanager
def _reserved_port() -> Iterator[int]:
    """A free port, kept bound so that nothing takes it before the API server shares it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        # Set after the bind, or the kernel might pick a port that another sandbox shares.
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        yield holder.getsockname()[1]
