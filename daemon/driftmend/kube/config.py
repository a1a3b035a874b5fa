"""Finds the kubeconfig and its context, as kubectl does."""

import os
from dataclasses import dataclass
from pathlib import Path

from driftmend.kube.errors import ClusterError
from driftmend.kube.kubeconfig import Context, Entry, context_in, current_context, read_file

_DEFAULT = "~/.kube/config"
_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True, slots=True)
class Target:
    """The user's choice of cluster: `--kubeconfig` and `--context`."""

    kubeconfig: Path | None = None
    context: str | None = None


def in_pod() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ


def find_context(target: Target, name: str | None) -> Context:
    """The context of that name, or with None the current one."""
    listed = os.environ.get("KUBECONFIG")
    configs = [read_file(file) for file in _files(target.kubeconfig, listed)]
    name = current_context(configs) if name is None else name
    # kubectl falls back even from a kubeconfig that was asked for. A typo in a CI job would then
    # deploy to the cluster that runs the job.
    if in_pod() and not (name or target.kubeconfig or listed):
        return _context_of_pod()
    if not configs:
        raise ClusterError(
            f"no kubeconfig at {listed or _DEFAULT}; pass --kubeconfig, "
            "or start a local cluster with `driftmend sandbox up`"
        )
    return context_in(configs, name)


def _files(chosen: Path | None, listed: str | None) -> list[Path]:
    if chosen and _is_absent(chosen):
        raise ClusterError(f"the kubeconfig {chosen} does not exist")
    if chosen:
        return [chosen]
    if not listed:  # a pod's user may be unable to enter the image's home directory
        return [Path(file) for file in [os.path.expanduser(_DEFAULT)] if os.path.exists(file)]
    files = [Path(os.path.expanduser(part)) for part in listed.split(os.pathsep) if part]
    return [file for file in files if not _is_absent(file)]


def _is_absent(file: Path) -> bool:
    """One that cannot be reached is there, and reading it says why."""
    try:
        file.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _context_of_pod() -> Context:
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    if not host or not port:
        raise ClusterError("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT must both be set")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    files = {"certificate-authority": "ca.crt", "tokenFile": "token", "namespace": "namespace"}
    fields = {field: str(_SERVICE_ACCOUNT / name) for field, name in files.items()}
    pod = Entry(fields | {"server": server}, Path("the pod's service account"))
    namespace = os.environ.get("POD_NAMESPACE")
    if not namespace and os.path.exists(fields["namespace"]):
        namespace = pod.content("namespace").decode().strip()
    return Context("", pod, pod, namespace or "default")
