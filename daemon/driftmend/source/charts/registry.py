"""One chart in an OCI registry: its tags, manifests and archives."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from yarl import URL

from driftmend.core.objects.paths import dig_as
from driftmend.network import is_loopback
from driftmend.source import limits
from driftmend.source.charts.credentials import Credentials
from driftmend.source.charts.http import Http, NotTlsError, Reply, is_same_origin, joined, shown
from driftmend.source.errors import SourceError

DIGEST = re.compile(r"sha256:[0-9a-f]{64}")

_ACCEPT = {"Accept": "application/vnd.oci.image.manifest.v1+json"}
_ARCHIVES = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_SMALL = 4 * limits.MIB
_MOST_PAGES = 200
_NEXT = re.compile(r'<([^>]+)>;\s*rel="?next')
_PARAMETER = re.compile(r'(\w+)="([^"]*)"')


class Registry:
    def __init__(self, http: Http, chart: URL, credentials: Credentials) -> None:
        self._http = http
        self._login = credentials.header(chart)
        self._name = chart.path.strip("/")
        self._api = chart.with_user(None).with_path(f"/v2/{self._name}/")
        self._authorization: str | None = None

    async def versions(self) -> list[str]:
        """A tag cannot hold a plus, so Helm writes it as an underscore."""
        tags, page = [], "tags/list?n=1000"
        for _ in range(_MOST_PAGES):
            if (reply := await self._get(page, _SMALL)).status == 404:
                break
            tags += dig_as(list, _json(reply), "tags")
            if not (found := _NEXT.search(reply.headers.get("Link", ""))):
                break
            page = found[1]
        else:
            raise SourceError(f"{shown(self._api)} has more than {_MOST_PAGES} pages of tags")
        return [str(tag).replace("_", "+") for tag in tags]

    async def manifest(self, version: str) -> tuple[str, str] | None:
        """The digests of the manifest and of the archive. `version` may be the former."""
        reply = await self._get(f"manifests/{version.replace('+', '_')}", _SMALL, _ACCEPT)
        if reply.status == 404:
            return None
        digest = digest_of(reply.checked())
        if DIGEST.fullmatch(version) and digest != version:
            raise wrong_digest(shown(reply.url), digest, version)
        for layer in dig_as(list, _json(reply), "layers"):
            archive = dig_as(str, layer, "digest")
            if dig_as(str, layer, "mediaType") in _ARCHIVES and DIGEST.fullmatch(archive):
                return digest, archive
        raise SourceError(f"{shown(reply.url)} is not a Helm chart")

    async def archive(self, digest: str) -> bytes:
        return (await self._get(f"blobs/{digest}", limits.ARCHIVE_BYTES)).checked()

    async def _get(self, path: str, most: int, headers: Mapping[str, str] | None = None) -> Reply:
        async def attempt() -> Reply:
            return await self._http.get(joined(self._api, path), most, self._header, headers)

        try:
            reply = await attempt()
        except NotTlsError:
            # As for Docker, only this machine may do without TLS.
            if not is_loopback(str(self._api.host)):
                raise
            self._api = self._api.with_scheme("http")
            reply = await attempt()
        if reply.status != 401 or not is_same_origin(reply.url, self._api):
            return reply
        challenge = reply.headers.get("WWW-Authenticate", "")
        is_bearer = challenge.lower().startswith("bearer")
        self._authorization = await self._token(challenge) if is_bearer else self._login
        return await attempt() if self._authorization else reply

    def _header(self, url: URL) -> str | None:
        """An archive is often a redirect to storage elsewhere."""
        return self._authorization if is_same_origin(url, self._api) else None

    async def _token(self, challenge: str) -> str:
        asked = dict(_PARAMETER.findall(challenge))
        query = {"service": asked.get("service", ""), "scope": f"repository:{self._name}:pull"}
        realm = joined(self._api, asked.get("realm", "")).update_query(query)
        login = self._login if _is_its_own(realm, self._api) else None
        reply = await self._http.get(
            realm, _SMALL, lambda u: login if is_same_origin(u, realm) else None
        )
        if reply.status != 200 and self._login and not login:
            raise SourceError(
                f"{self._api.host} wants the login sent to {shown(realm)}, which is another host"
            )
        answer = _json(reply)
        token = dig_as(str, answer, "token") or dig_as(str, answer, "access_token")
        if not re.fullmatch("[!-~]+", token):
            raise SourceError(f"{shown(realm)} gave no token")
        return f"Bearer {token}"


def digest_of(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def wrong_digest(what: str, found: str, wanted: str) -> SourceError:
    return SourceError(f"{what} has the wrong digest: it is {found}, and must be {wanted}")


def _json(reply: Reply) -> Any:
    try:
        return json.loads(reply.checked())
    except (ValueError, RecursionError):
        raise SourceError(f"{shown(reply.url)} did not answer as a registry does") from None


def _is_its_own(realm: URL, registry: URL) -> bool:
    """Docker Hub has its tokens at auth.docker.io, and registry.gitlab.com at gitlab.com."""
    host, ours = str(realm.host), str(registry.host)
    if realm.scheme not in ("https", registry.scheme):
        return False
    domain = ours.partition(".")[2]
    is_domain = "." in domain and not domain[-1].isdigit()
    return host == ours or (is_domain and domain in (host, host.partition(".")[2]))
