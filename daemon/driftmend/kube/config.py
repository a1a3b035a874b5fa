"""Finds the cluster and the credentials for it, as kubectl does."""

import base64
import functools
import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

from driftmend.core.objects.identity import Json
from driftmend.kube.errors import ClusterError
from driftmend.kube.kubeconfig import Context, Entry, read_context
from driftmend.kube.plugins import log_in

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_TOKEN_FILE_LIFETIME = timedelta(minutes=1)

Headers = tuple[tuple[str, str], ...]
_Pem = bytes | tuple[Path, int] | None
"""A certificate or key itself, or its file and the time at which that was written."""


@dataclass(frozen=True, slots=True)
class Target:
    """The user's choice of cluster: `--kubeconfig` and `--context`."""

    kubeconfig: Path | None = None
    context: str | None = None


@dataclass(frozen=True, slots=True)
class Access:
    server: str
    tls: ssl.SSLContext
    authorization: str | None = field(repr=False)
    proxy: str | None = field(repr=False)
    server_name: str | None
    expires: datetime | None
    acting_as: Headers = ()
    """The kubeconfig's own `as` and its companions."""


def load_access(target: Target) -> Access:
    """Reads the credentials afresh. It blocks, and may run an exec plugin."""
    files = _kubeconfig_files(target)
    where = os.pathsep.join(map(str, files)) or "the pod's service account"
    try:
        return _access(read_context(files, target.context) if files else _context_of_pod())
    except Exception as error:  # a malformed file or a plugin may lead to any
        cause = getattr(error, "problem", None) or error  # a YAML error in full quotes the file
        raise ClusterError(f"cannot use {where}: {' '.join(str(cause).split())}") from error


def in_pod() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ


def context_namespace(target: Target) -> str:
    """The namespace that kubectl would take without `-n`, once `load_access` has worked."""
    if files := _kubeconfig_files(target):
        return read_context(files, target.context).namespace
    return (_SERVICE_ACCOUNT / "namespace").read_text().strip()


def _kubeconfig_files(target: Target) -> list[Path]:
    """The files to merge; none means that we run in a pod."""
    if target.kubeconfig:
        if not target.kubeconfig.exists():
            raise ClusterError(f"the kubeconfig {target.kubeconfig} does not exist")
        return [target.kubeconfig]
    named = os.environ.get("KUBECONFIG") or "~/.kube/config"
    candidates = [Path(part).expanduser() for part in named.split(os.pathsep) if part]
    files = [path for path in candidates if path.exists() and path.stat().st_size]
    if not files and (target.context or os.environ.get("KUBECONFIG") or not in_pod()):
        raise ClusterError(
            f"no kubeconfig at {named}; pass --kubeconfig, "
            "or start a local cluster with `driftmend sandbox up`"
        )
    return files


def _context_of_pod() -> Context:
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    if not host or not port:
        raise ClusterError("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT must both be set")
    if not (_SERVICE_ACCOUNT / "token").read_text().strip():
        raise ClusterError("its token file is empty")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = Entry({"server": server, "certificate-authority": "ca.crt"}, _SERVICE_ACCOUNT)
    return Context(cluster, Entry({"tokenFile": "token"}, _SERVICE_ACCOUNT))


def _access(context: Context) -> Access:
    cluster, user = context.cluster.fields, context.user.fields
    server, token_file = cluster["server"].rstrip("/"), context.user.path("tokenFile")
    token = user.get("token") or (token_file.read_text() if token_file else "")
    login = log_in(context, str(token).strip())  # a token file may end with a line break
    ca = certificate = key = None
    if server.startswith("https"):
        ca = _pem(context.cluster, "certificate-authority")
        certificate = login.certificate or _pem(context.user, "client-certificate")
        key = login.key or _pem(context.user, "client-key")
    return Access(
        server=server,
        tls=_tls(not cluster.get("insecure-skip-tls-verify"), ca, certificate, key),
        authorization=login.authorization or (None if login.certificate else _basic(user)),
        proxy=cluster.get("proxy-url"),
        server_name=cluster.get("tls-server-name"),
        expires=datetime.now(UTC) + _TOKEN_FILE_LIFETIME if token_file else login.expires,
        acting_as=_impersonation(user),
    )


def _basic(user: Json) -> str | None:
    if "username" not in user or "password" not in user:
        return None
    pair = f"{user['username']}:{user['password']}"
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


def _impersonation(user: Json) -> Headers:
    headers = [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for name, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(name, safe='')}", value) for value in values]
    return tuple((name, str(value)) for name, value in headers if value)


def _pem(entry: Entry, name: str) -> _Pem:
    if data := entry.fields.get(f"{name}-data"):
        return base64.b64decode(data)
    file = entry.path(name)
    return (file, file.stat().st_mtime_ns) if file else None


@functools.lru_cache(maxsize=4)
def _tls(verify: bool, ca: _Pem, certificate: _Pem, key: _Pem) -> ssl.SSLContext:
    # Connections are pooled by context, so unchanged files must give the same one.
    with _as_file(ca) as ca_file:
        context = ssl.create_default_context(cafile=ca_file)
    # Python 3.13 turns this on, and the CAs of older clusters, which kubectl accepts, fail it.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    with _as_file(certificate) as certificate_file, _as_file(key) as key_file:
        if certificate_file:
            context.load_cert_chain(certificate_file, key_file)
    return context


@contextmanager
def _as_file(pem: _Pem) -> Iterator[Path | None]:
    """`ssl` reads a key only from a file."""
    if not isinstance(pem, bytes):
        yield pem[0] if pem else None
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "pem")
        file.write_bytes(pem)
        yield file
