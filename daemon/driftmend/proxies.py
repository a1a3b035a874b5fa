"""Which proxy the environment names for an address, by the rules of Go, and so of kubectl."""

import os
import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from driftmend.network import is_loopback

_WITH_PORT = re.compile(r"(?:\[(?P<bracketed>.*)\]|(?P<host>[^:]*)):(?P<port>[^:]*)")


def proxy_from_environment(server: URL) -> str | None:
    named, host = _variable(f"{server.scheme}_proxy"), (server.raw_host or "").lower()
    entries = [entry.strip() for entry in _variable("no_proxy").lower().split(",")]
    if not named or is_loopback(host) or any(_covers(e, host, server.port) for e in entries):
        return None
    return named if "://" in named else f"http://{named}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _covers(entry: str, host: str, port: int | None) -> bool:
    """Whether one entry of NO_PROXY covers the host. Names are never resolved."""
    address = _address(host)
    if entry == "*":
        return True
    if "/" in entry:
        with suppress(ValueError):
            return address is not None and address in ip_network(entry, strict=False)
        return False
    if found := _WITH_PORT.fullmatch(entry):
        if found["port"] not in ("", str(port)):
            return False
        entry = found["bracketed"] or found["host"] or ""
    if address is not None:
        return address == _address(entry)
    if entry.startswith((".", "*.")):  # subdomains only
        return host.endswith(entry.removeprefix("*"))
    return bool(entry) and f".{host}".endswith(f".{entry}")


def _address(text: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(text)
        return getattr(address, "ipv4_mapped", None) or address
    return None
