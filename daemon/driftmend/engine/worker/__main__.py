"""The fork server: loads the SDK, policies and stacks once, then forks workers on request."""

import fcntl
import gc
import os
import signal
import socket
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from driftmend.core.objects.identity import Json, Type
from driftmend.core.problems import DriftmendError, Origin, Problem, Reason
from driftmend.engine import protocol
from driftmend.engine.worker.link import Link
from driftmend.engine.worker.postponed import import_pulumi
from driftmend.engine.worker.transcript import Transcript

if TYPE_CHECKING:
    from driftmend.engine.worker.policies.runner import PolicyRunner

_THREAD = "starts a thread on import, which workers cannot inherit"
_COMMON = (Type("v1", "Service"), Type("apps/v1", "Deployment"))


def main() -> None:
    orders = socket.socket(fileno=int(sys.argv[1]))
    orders.set_inheritable(False)
    link = Link(int(sys.argv[2]))
    _settle_temporary_folder()
    # Nearly all that imports allocate stays for good, so collecting meanwhile only costs time.
    gc.disable()
    with _ended_by_hangup(orders):
        import_pulumi()
        report, serve = _load(link)
    gc.freeze()
    gc.set_threshold(10_000)  # by default, a single render would start several collections
    gc.enable()
    link.send({"result": report})

    def work(descriptor: int) -> None:
        orders.close()
        link.close()
        serve(descriptor)

    _follow_orders(orders, work)


def _settle_temporary_folder() -> None:
    """Importing Pulumi asks for one, which fails on a full disk, though no render needs a file."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:  # A stack that does write there gets the disk's own error.
        tempfile.tempdir = os.environ.get("TMPDIR") or "/tmp"


@contextmanager
def _ended_by_hangup(orders: socket.socket) -> Iterator[None]:
    """Has the kernel end this process if the daemon dies while a file's import is stuck."""
    flags = fcntl.fcntl(orders, fcntl.F_GETFL)
    fcntl.fcntl(orders, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(orders, fcntl.F_SETFL, flags | os.O_ASYNC)
    yield
    fcntl.fcntl(orders, fcntl.F_SETFL, flags)


def _load(link: Link) -> tuple[Json, Callable[[int], None]]:
    from driftmend.engine.worker import sdk
    from driftmend.engine.worker.loader import Stacks
    from driftmend.engine.worker.serving import serve

    # What needs no settings comes first, as the daemon may still be busy with its own imports.
    sdk.install()
    sdk.warm(_COMMON)
    settings = link.receive()
    stacks = Stacks([Path(folder) for folder in settings["folders"]])
    link.report_crashes()
    link.send({"roots": list(map(str, stacks.roots))})
    try:
        policies = _load_policies(link, settings)
    except DriftmendError as error:
        link.send({"refused": str(error).encode(errors="replace").decode()})
        link.exit()
    for file in stacks.files():
        if str(file) in settings["skip"]:
            continue
        link.send({"loading": str(file)})
        with link.deadline(settings["load_timeout"]), Transcript(link) as transcript:
            stacks.load(file, transcript.trace)
        if threading.active_count() > 1:
            problem = Problem(Reason.RENDER_FAILED, f"the file {_THREAD}", Origin(str(file)))
            link.send({"fatal": problem})
            link.exit()
    link.send({"loading": ""})
    kinds = [definition.kind for definition in stacks.definitions.values()]
    sdk.warm({child for kind in kinds for child in (*kind.children, *kind.reads)})
    report = {
        "kinds": kinds,
        "problems": stacks.problems,
        "fingerprint": stacks.fingerprint(),
        "policies": policies.report(),
    }
    return report, partial(serve, stacks, policies, settings)


def _load_policies(link: Link, settings: Json) -> "PolicyRunner":
    from driftmend.engine.worker.policies.pack import Pack
    from driftmend.engine.worker.policies.runner import PolicyRunner

    packs = []
    for folder in settings["packs"]:
        link.send({"loading": folder, "pack": True})
        with link.deadline(settings["load_timeout"]), Transcript(link):
            packs.append(Pack.load(Path(folder)))
        if threading.active_count() > 1:
            raise DriftmendError(f"{packs[-1].main}: the policy pack {_THREAD}")
    link.send({"loading": ""})
    return PolicyRunner(packs, tuple(settings["config"]), settings["timeout"])


def _follow_orders(orders: socket.socket, work: Callable[[int], None]) -> None:
    # A worker is reaped only on order, so its process id cannot pass to another process before.
    workers: dict[int, int] = {}
    try:
        while True:
            data, descriptors, _, _ = socket.recv_fds(orders, protocol.ORDER.size, 1)
            if not data:
                return
            order, number = protocol.ORDER.unpack(data)
            if order == protocol.FORK:
                workers[number] = _fork(work, descriptors[0])
            elif number in workers:
                _end([workers.pop(number)])
    finally:
        _end(list(workers.values()))


def _fork(work: Callable[[int], None], descriptor: int) -> int:
    pid = os.fork()
    if pid == 0:
        try:
            os.setpgid(0, 0)  # Programs that a stack starts are ended along with its worker.
            work(descriptor)
        except Exception:
            traceback.print_exc()
        finally:
            Link.exit()
    os.close(descriptor)
    return pid


def _end(pids: list[int]) -> None:
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    for pid in pids:
        os.waitpid(pid, 0)


if __name__ == "__main__":
    main()
    Link.exit()  # Tearing the SDK's modules down would keep the daemon waiting.
