"""Downloads from a chart repository or a registry. A header goes only where its sender says."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import NamedTuple

import aiohttp
from multidict import CIMultiDictProxy
from yarl import URL

from driftmend.core.wording import clip, printable
from driftmend.network import cause_of, system_trust, trusting
from driftmend.proxies import proxy_from_environment
from driftmend.source.errors import SourceError
from driftmend.source.limits import MIB

_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=30)
_MOST_REDIRECTS = 10

Authorization = Callable[[URL], str | None]
"""The header for a request to this address."""


class NotTlsError(SourceError):
    """The server speaks plain HTTP."""


class Reply(NamedTuple):
    status: int
    headers: CIMultiDictProxy[str]
    body: bytes
    url: URL
    """Where the redirects ended."""

    def checked(self) -> bytes:
        if self.status == 200:
            return self.body
        hint = ": authentication failed" if self.status in (401, 403) else ""
        raise SourceError(f"{shown(self.url)} answered {self.status}{hint}")


class Http:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def get(
        self, url: URL, most: int, login: Authorization, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """Follows redirects. `most` is the limit in bytes."""
        for _ in range(_MOST_REDIRECTS):
            if url.scheme not in ("http", "https") or not url.host:
                raise SourceError(f"{shown(url)} is not an http or https address")
            sent = dict(headers or {})
            if authorization := login(url):
                sent["Authorization"] = authorization
            reply = await self._once(url.with_user(None), most, sent)
            if reply.status not in (301, 302, 303, 307, 308) or "Location" not in reply.headers:
                return reply
            url = joined(url, reply.headers["Location"])
        raise SourceError(f"{shown(url)} redirects more than {_MOST_REDIRECTS} times")

    async def _once(self, url: URL, most: int, headers: Mapping[str, str]) -> Reply:
        proxy, body = proxy_from_environment(url), bytearray()
        try:
            async with self._session.get(
                url, headers=headers, allow_redirects=False, proxy=proxy
            ) as response:
                if response.status == 200:
                    _check_size(url, response.content_length or 0, most)
                    async for chunk in response.content.iter_any():
                        body += chunk
                        _check_size(url, len(body), most)
                return Reply(response.status, response.headers, bytes(body), url)
        except (aiohttp.ClientError, TimeoutError) as error:
            is_plain = isinstance(error, aiohttp.ClientConnectorSSLError)
            failure = NotTlsError if is_plain else SourceError
            raise failure(f"cannot reach {shown(url)}: {cause_of(error)}") from None


@asynccontextmanager
async def open_http(ca: bytes | None) -> AsyncIterator[Http]:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=trusting(ca) if ca else system_trust()),
        timeout=_TIMEOUT,
        # An archive that is sent as gzip-encoded must still match its digest.
        auto_decompress=False,
        headers={"User-Agent": f"driftmend/{version('driftmend')}", "Accept-Encoding": "identity"},
        cookie_jar=aiohttp.DummyCookieJar(),
    ) as session:
        yield Http(session)


def is_same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


def joined(base: URL, text: str) -> URL:
    try:
        # A signed address is valid only as it is written.
        url = base.join(URL(text, encoded=text.isascii() and " " not in text))
        _ = url.port
    except ValueError:
        raise SourceError(f"{shown(base)} names an address that is not valid") from None
    return url


def shown(url: URL) -> str:
    """Without a login or a query, which may be a signature."""
    host = url.raw_authority.rpartition("@")[2]
    return clip(printable(f"{url.scheme}://{host}{url.raw_path}"), 300)


def _check_size(url: URL, size: int, most: int) -> None:
    if size > most:
        raise SourceError(f"{shown(url)} is larger than the limit of {most // MIB} MiB")
