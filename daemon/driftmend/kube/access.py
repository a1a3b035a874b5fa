"""Turns a context into all that a request needs: address, proxy, TLS and credentials."""

import functools
import re
import ssl
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

from yarl import URL

from driftmend.kube.config import Target, find_context
from driftmend.kube.errors import ClusterError
from driftmend.kube.kubeconfig import Context, Entry
from driftmend.kube.login import log_in
from driftmend.kube.login.credentials import Credentials
from driftmend.network import basic, system_trust, trusting
from driftmend.proxies import proxy_from_environment

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True, repr=False)
class Access:
    context: Context
    server: str
    """With its scheme, and with no password."""
    tls: ssl.SSLContext
    authorization: str | None
    proxy: URL | None
    server_name: str | None
    expires: datetime | None
    acting_as: Headers
    """The kubeconfig's own `as` and its companions."""


async def load_access(target: Target, before: Access | None = None) -> Access:
    """Reads the credentials afresh, and may run an exec plugin.

    With `before` it stays with that cluster, whatever `kubectl config use-context` did meanwhile.
    """
    context = find_context(target, before.context.name if before else target.context or None)
    cluster, url = context.cluster, _url(context.cluster)
    server = str(url.with_user(None).with_query(None).with_fragment(None)).rstrip("/")
    if before and server != before.server:
        raise cluster.error(f"its server is no longer {before.server}; start driftmend again")
    proxy, acting_as = _proxy(cluster, url), _impersonation(context.user)
    is_secure = url.scheme == "https"
    credentials = await log_in(context) if is_secure else Credentials()
    authorization = basic(url.user, url.password or "") if url.user else credentials.authorization
    if any(map(_CONTROL_CHARACTER.search, [authorization or "", *(v for _, v in acting_as)])):
        raise context.user.error("its token or a name that it acts as has a line break in it")
    return Access(
        context=context,
        server=server,
        tls=_tls(context, credentials) if is_secure else system_trust(),
        authorization=authorization,
        proxy=proxy,
        server_name=cluster.text("tls-server-name") or None,
        expires=credentials.expires,
        acting_as=acting_as,
    )


def _url(cluster: Entry) -> URL:
    if url := _parsed(cluster.text("server"), ("https", "http")):
        return url
    raise cluster.error("its server must be a URL such as https://kubernetes.example:6443")


def _proxy(cluster: Entry, server: URL) -> URL | None:
    own = cluster.text("proxy-url")
    if not (named := own or proxy_from_environment(server)):
        return None
    if not (proxy := _parsed(named, ("http", "https", "socks5", "socks5h"))):
        where = "proxy-url in the kubeconfig" if own else "the proxy in the environment"
        raise ClusterError(f"cannot use {where}: it must be an http://, https:// or socks5:// URL")
    if proxy.scheme.startswith("socks") and cluster.text("tls-server-name"):
        raise cluster.error("tls-server-name is not supported through a SOCKS proxy")
    return proxy


def _parsed(text: str, schemes: tuple[str, ...]) -> URL | None:
    with suppress(ValueError):  # its text may quote the password
        url = URL(text if "://" in text else f"http://{text}")
        if url.host and url.scheme in schemes:
            return url
    return None


def _impersonation(user: Entry) -> Headers:
    more = [("Impersonate-Uid", uid) for uid in [user.text("as-uid")] if uid]
    more += [("Impersonate-Group", group) for group in user.texts("as-groups")]
    for name in (extra := user.part("as-user-extra")).fields:
        more += [(f"Impersonate-Extra-{quote(name, safe='')}", v) for v in extra.texts(name)]
    if more and not user.text("as"):
        raise user.error("as-uid, as-groups and as-user-extra need `as`")
    return (("Impersonate-User", user.text("as")), *more) if user.text("as") else ()


def _tls(context: Context, credentials: Credentials) -> ssl.SSLContext:
    cluster = context.cluster
    verify, ca = not cluster.flag("insecure-skip-tls-verify"), cluster.pem("certificate-authority")
    if ca and not verify:
        raise cluster.error("it has both a certificate-authority and insecure-skip-tls-verify")
    try:
        tls = _tls_context(verify, ca, b"")
    except (ssl.SSLError, ValueError):
        raise cluster.error("its certificate-authority holds no certificate in PEM form") from None
    try:
        return _tls_context(verify, ca, credentials.identity) if credentials.identity else tls
    except ssl.SSLError:
        cause = "its client certificate and key must be a pair, in PEM form, with no passphrase"
        raise context.user.error(cause) from None
    except OSError as error:
        raise context.user.error(f"its key needs a temporary file: {error.strerror}") from None


@functools.lru_cache(maxsize=4)
def _tls_context(verify: bool, ca: bytes, identity: bytes) -> ssl.SSLContext:
    # Connections are pooled by context, so unchanged certificates must give the same one.
    context = trusting(ca, alone=True)
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if identity:
        with tempfile.NamedTemporaryFile() as file:  # `ssl` reads a key only from a file
            file.write(identity)
            file.flush()
            context.load_cert_chain(file.name, password="")
    return context
