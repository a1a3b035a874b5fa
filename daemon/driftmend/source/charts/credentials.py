"""The logins in a Secret, each tied to the one host that may get it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from yarl import URL

from driftmend.core.objects.paths import dig_as
from driftmend.core.render.secrets import from_base64
from driftmend.network import basic
from driftmend.source.errors import SourceError
from driftmend.source.git.login import Login
from driftmend.source.git.url import redact

_DOCKER = ".dockerconfigjson"
_HUB = "registry-1.docker.io"
_HUB_NAMES = ("docker.io", "index.docker.io")


@dataclass(frozen=True, slots=True)
class Credentials:
    tenant: str = ""
    """The namespace of an owner that must not share the daemon's cache."""
    logins: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """The origin, and the header for it."""
    ca: bytes | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, tenant: str, repo: str | None, name: str, data: Mapping[str, bytes]
    ) -> "Credentials":
        """A password is for `repo` alone. A Docker configuration names its hosts itself."""
        logins = _docker_logins(name, data[_DOCKER]) if _DOCKER in data else {}
        rest = {key: value for key, value in data.items() if key != _DOCKER}
        login = Login.from_secret(name, rest) if rest else Login(name)
        if repo and repo.startswith(("https://", "http://", "oci://")):
            url = address_of(repo)
            if url.user or url.password:
                logins[_origin(url)] = basic(url.user, url.password or "")
            if login.password:
                logins[_origin(url)] = basic(login.username, login.password)
        return cls(tenant, tuple(sorted(logins.items())), login.ca)

    def header(self, url: URL) -> str | None:
        return dict(self.logins).get(_origin(url))

    def scope(self, url: URL) -> str:
        """What is cached from this address serves only those who would be let in the same way."""
        return hashlib.sha256(ascii((self.tenant, self.header(url))).encode()).hexdigest()[:32]


def address_of(repo: str) -> URL:
    """For a registry, that of its API, with the path of its charts."""
    try:
        url = URL(repo.rstrip("/"))
        is_valid = url.scheme in ("https", "http", "oci") and url.host and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not repo.isprintable():
        raise SourceError(
            f"repository {redact(repo)}: write it as https://HOST/... or oci://HOST/..."
        )
    if url.scheme != "oci":
        return url
    return url.with_scheme("https").with_host(_HUB if url.host in _HUB_NAMES else str(url.host))


def _origin(url: URL) -> str:
    return f"{url.scheme}://{url.host}:{url.port}"


def _docker_logins(name: str, data: bytes) -> dict[str, str]:
    try:
        hosts = dig_as(dict, json.loads(data), "auths")
    except ValueError:
        raise SourceError(f"Secret {name}: {_DOCKER} is not valid JSON") from None
    logins = {}
    for host, entry in hosts.items():
        username, _, password = from_base64(dig_as(str, entry, "auth")).partition(":")
        username = dig_as(str, entry, "username") or username
        if password := dig_as(str, entry, "password") or password:
            plain = host.removeprefix("https://")
            url = address_of(plain if "://" in plain else f"oci://{plain}")
            logins[_origin(url)] = basic(username, password)
    return logins
