"""The address of a repository, kept apart from any credentials written into it."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from driftmend.core.wording import printable
from driftmend.source.errors import SourceError

SCHEMES = ("https", "http", "ssh", "git", "file")

_URL = re.compile(r"(.*?)://(?:(.*)@)?(.*)", re.DOTALL)
_HOSTED = re.compile(r"[a-z+]+://(?:.*@)?(\[[^\]]*\]|[^/:]*)(?::\d*)?(/.*)?", re.IGNORECASE)
_SCP = re.compile(r"(?:[^/]*@)?(\[[^\]]*\]|[^/:]+):(.*)")
_SSH = ("ssh", "git+ssh", "ssh+git")
_STRAY_LOGIN = re.compile(r"^[^/:@]*:[^/]*@(?=[^/@]+[:/])|^(?i:https?):?/+[^/]*@")
"""A login in an scp-style address, or in an HTTP one that lacks a slash or its colon."""


@dataclass(frozen=True, slots=True)
class Remote:
    address: str
    """Free of credentials, so fit for a command line."""
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @property
    def protocol(self) -> str:
        """One of SCHEMES."""
        if self.address.startswith("/"):
            return "file"
        scheme, found, _ = self.address.partition("://")
        return scheme if found and scheme not in _SSH else "ssh"

    @property
    def origin(self) -> str:
        """The scheme, host and port of an HTTP address."""
        return "/".join(self.address.split("/")[:3])


def redact(url: str) -> str:
    """The URL without credentials. An HTTP user name goes too, as it is often a token."""
    match = _URL.fullmatch(url)
    if match is None:
        return printable(_STRAY_LOGIN.sub("", url))
    scheme, login, rest = match.groups()
    if scheme == "file" or (scheme in _SSH and ":" not in (login or "")):
        return printable(url)
    return printable(f"{scheme}://{re.split('[?#]', rest)[0]}")


def identity(address: str) -> str:
    """Equal for the https, ssh and scp spellings of one repository, and for a folder's names."""
    if address.startswith("file://"):
        address = unquote(address.removeprefix("file://"))
    if found := _HOSTED.fullmatch(address) or _SCP.fullmatch(address):
        return f"{found[1]}/{(found[2] or '').strip('/')}".lower().removesuffix(".git")
    return os.path.realpath(address).removesuffix("/.git") if address.isprintable() else address


def is_same_repository(one: str, other: str) -> bool:
    """By any protocol. Two ports of one protocol are two servers."""
    is_comparable = _server(one)[0] == _server(other)[0]
    is_same = bool(one and other) and identity(one) == identity(other)
    return is_same and (not is_comparable or _server(one) == _server(other))


def is_same_host(one: str, other: str) -> bool:
    """By the same protocol and port, so that a login for the one is meant for the other."""
    return bool(_server(one)[1]) and _server(one) == _server(other)


def _server(address: str) -> tuple[str, str]:
    if found := _URL.fullmatch(address):
        return "ssh" if found[1] in _SSH else found[1], found[3].partition("/")[0].lower()
    return ("ssh", scp[1].lower()) if (scp := _SCP.fullmatch(address)) else ("file", "")


def parse_remote(url: str) -> Remote:
    if not url or not url.isprintable() or url != url.strip():
        raise _invalid(url, "the address is empty, or has control characters or spaces around it")
    if url.startswith("-"):
        raise _invalid(url, "an address must not start with '-'")
    if helper := re.match(r"[A-Za-z0-9+.-]*::", url):
        # What follows is a command line, which may hold anything.
        raise SourceError(f"repository '{helper[0]}...': remote helpers are not allowed")
    if match := _URL.fullmatch(url):
        return _with_scheme(url, *match.groups())
    if _STRAY_LOGIN.match(url):
        raise _invalid(url, "an address with a password must start with https://")
    is_ssh = ":" in url.partition("/")[0]
    return Remote(url if is_ssh else os.path.abspath(url))


def _with_scheme(url: str, scheme: str, login: str | None, rest: str) -> Remote:
    if scheme not in SCHEMES + _SSH:
        raise _invalid(url, f"the scheme must be one of {', '.join(SCHEMES)}")
    if scheme == "file":
        return Remote(url)
    if rest.startswith("-") or (scheme in _SSH and (login or "").startswith("-")):
        raise _invalid(url, "a host must not start with '-'")
    if scheme in _SSH and ":" not in (login or ""):
        return Remote(url)
    if re.search("[?#]", rest):
        raise _invalid(
            url, "the address must not have a query or fragment; the ref is a separate setting"
        )
    return Remote(url) if login is None else _with_login(url, scheme, login, rest)


def _with_login(url: str, scheme: str, login: str, rest: str) -> Remote:
    if not scheme.startswith("http"):
        raise _invalid(url, f"{scheme} takes no password in its address")
    username, colon, password = (unquote(part) for part in login.partition(":"))
    if "/" in login or not (username + password).isprintable():
        raise _invalid(url, "write '/' in credentials as %2F and '@' in a path as %40, on one line")
    return Remote(f"{scheme}://{rest}", username, password if colon else None)


def _invalid(url: str, cause: str) -> SourceError:
    return SourceError(f"repository {redact(url)!r}: {cause}")


def ref_name(ref: str | None) -> str:
    return (ref or "HEAD").removeprefix("refs/heads/")
