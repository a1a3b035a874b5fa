"""For our HTTP clients and servers: which host is local, whom to trust, waits and failures."""

import base64
import ipaddress
import os
import socket
import ssl
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from functools import cache

import aiohttp

LONGEST_WAIT = 3600
# macOS calls the first one TCP_KEEPALIVE.
_PROBES = {"TCP_KEEPIDLE": 15, "TCP_KEEPALIVE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def probing_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """With TCP keepalive, by which a quiet connection breaks 30 s after its peer has vanished."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _PROBES.items():
        if hasattr(socket, name):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return made


def trusting(ca: bytes, *, alone: bool = False) -> ssl.SSLContext:
    """Trusts these certificates, and unless `alone` the system's too. With none, the system's."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As in Go and curl, a server's own certificate or an intermediate may stand for its CA.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if ca:
        context.load_verify_locations(cadata=ca.decode("ascii", errors="ignore"))
    if not (ca and alone):
        context.load_default_certs()
    return context


@cache
def system_trust() -> ssl.SSLContext:
    """From Python 3.13, aiohttp's default refuses many a private CA that git and curl accept."""
    return trusting(b"")


def basic(username: str | None, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username or ''}:{password}".encode()).decode()


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that an answer asks to be left alone for, up to an hour."""
    value = headers.get("Retry-After", "0")
    try:
        wait = float(value) if value.isdecimal() else _seconds_until(value)
    except ValueError:
        return 0
    return min(max(wait, 0), LONGEST_WAIT)


def _seconds_until(date: str) -> float:
    return parsedate_to_datetime(date).timestamp() - time.time()


def cause_of(error: Exception) -> str:
    """aiohttp's own text holds the proxy's password, and addresses that differ each time."""
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"its certificate is not trusted: {error.certificate_error}"
    if isinstance(error, aiohttp.ClientSSLError | aiohttp.ClientConnectorDNSError):
        return str(error.os_error.strerror or error.os_error)
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    if isinstance(error, aiohttp.ClientConnectorError):
        return str(error.os_error) or "the connection was closed"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientResponseError):
        return "the answer is not valid HTTP"
    return str(error) or type(error).__name__
