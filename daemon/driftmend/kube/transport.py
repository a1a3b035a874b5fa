"""Sends requests: credentials, timeouts, and waiting when the server asks for it."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import field
from datetime import UTC, datetime
from importlib.metadata import version

import aiohttp
import structlog
from yarl import URL

from driftmend.core.objects.identity import Json
from driftmend.core.objects.limits import decode
from driftmend.core.record import record
from driftmend.kube.access import Access, load_access
from driftmend.kube.config import Target
from driftmend.kube.errors import IN_FRONT, ApiError, ClusterError, UnreachableError
from driftmend.network import cause_of, probing_socket

log = structlog.get_logger()

_TIMEOUT = aiohttp.ClientTimeout(total=75, sock_connect=10)  # the server gives up after 60 s
_ATTEMPTS = 8
_LONGEST_WAIT = 30
_REMEMBERED_WARNINGS = 1000
_PAUSE_AFTER_FAILED_LOGIN = 5
_SIGNS_OF_THE_API = frozenset(("kind", "gitVersion", "groupVersion"))
_NOT_THE_API = f"what answers there is not a Kubernetes API server; {IN_FRONT}"

Guard = Callable[[], Awaitable[None]]


@record
class Request:
    method: str
    path: str
    """Already percent-encoded."""
    params: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = field(default=None, repr=False)
    content_type: str = "application/json"
    user: str | None = None
    """Whom to impersonate."""
    guard: Guard | None = None
    """Awaited before each attempt, and raises if the request must no longer be sent."""
    only_metadata: bool = False
    """For a list or a watch."""

    @property
    def writes(self) -> bool:
        return self.method != "GET" and "dryRun" not in self.params


class Transport:
    def __init__(self, target: Target, access: Access) -> None:
        self.on_reply: Callable[[str, int], None] = lambda method, code: None
        """Told of each reply's status; 0 is no reply."""
        self.has_answered = False
        """The server has replied at least once, and knew who we are."""
        self._target = target
        self._access = access
        self._reloading: asyncio.Task[None] | None = None
        self._login_failure: str | None = None
        self._next_login = 0.0
        self._warned: set[str] = set()
        self._proxy = None if _is_socks(access.proxy) else access.proxy
        self._session = aiohttp.ClientSession(
            connector=_connector(access.proxy),
            headers={
                "User-Agent": f"driftmend/{version('driftmend')}",
                "Accept": "application/json",
            },
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    @property
    def server(self) -> str:
        return self._access.server

    @property
    def namespace(self) -> str:
        """The one that kubectl would take without `-n`."""
        return self._access.context.namespace

    async def close(self) -> None:
        if self._reloading:
            self._reloading.cancel()
            await asyncio.gather(self._reloading, return_exceptions=True)
        await self._session.close()

    async def send(self, request: Request) -> bytes:
        async with self._exchange(request, _TIMEOUT) as response:
            return await response.read()

    async def ask(self, request: Request) -> Json:
        body = await self.send(request)
        with suppress(ValueError):
            if isinstance(reply := decode(body), dict) and not _SIGNS_OF_THE_API.isdisjoint(reply):
                return reply
        raise self._unreachable(_NOT_THE_API)

    async def lines(self, request: Request, silence: float) -> AsyncGenerator[bytes, None]:
        """An empty line once the reply begins, then its lines, however long they are.

        Fails after `silence` seconds without a byte.
        """
        timeout = aiohttp.ClientTimeout(sock_connect=10, sock_read=silence)
        async with self._exchange(request, timeout) as response:
            if response.content_type == "text/html":
                raise self._unreachable(_NOT_THE_API)
            yield (pending := b"")
            async for chunk in response.content.iter_any():
                *whole, pending = (pending + chunk).split(b"\n")
                for line in filter(None, whole):
                    yield line

    @asynccontextmanager
    async def _exchange(
        self, request: Request, timeout: aiohttp.ClientTimeout
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with await self._accepted(request, timeout) as response:
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            self.on_reply(request.method, 0)
            raise self._unreachable(cause_of(error)) from error

    def _unreachable(self, cause: str) -> UnreachableError:
        return UnreachableError(f"cannot reach the cluster at {self.server}: {cause}")

    async def _accepted(
        self, request: Request, timeout: aiohttp.ClientTimeout
    ) -> aiohttp.ClientResponse:
        attempt, reloaded = 0, False
        while True:
            attempt += 1
            access = self._access
            if access.expires and access.expires <= datetime.now(UTC):
                access = await self._reload(access)
            if request.guard:
                await request.guard()
            response = await self._open(request, access, timeout)
            self.on_reply(request.method, response.status)
            self.has_answered |= response.status != 401 and response.content_type != "text/html"
            self._note_warnings(response)
            if response.status < 300:
                return response
            async with response:
                error = ApiError.from_reply(response.status, await response.read(), self.server)
            wait = response.headers.get("Retry-After", "1" if response.status == 429 else "")
            if response.status == 401 and not reloaded:
                reloaded = True
                await self._reload(access)
            elif response.status == 401:
                raise self._refusal()
            elif wait.isdecimal() and attempt < _ATTEMPTS:
                await asyncio.sleep(min(int(wait), _LONGEST_WAIT))
            else:
                raise error

    async def _open(
        self, request: Request, access: Access, timeout: aiohttp.ClientTimeout
    ) -> aiohttp.ClientResponse:
        acting_as = (("Impersonate-User", request.user),) if request.user else access.acting_as
        headers = [("Content-Type", request.content_type), *acting_as]
        if request.only_metadata:
            form = "PartialObjectMetadata" + ("" if "watch" in request.params else "List")
            accepted = f"application/json;as={form};g=meta.k8s.io;v=v1,application/json"
            headers.append(("Accept", accepted))
        if access.authorization:
            headers.append(("Authorization", access.authorization))
        url = URL(access.server + request.path, encoded=True).with_query(request.params)
        try:
            return await self._session.request(
                request.method,
                url,
                data=request.body,
                headers=headers,
                timeout=timeout,
                ssl=access.tls,
                server_hostname=access.server_name,
                proxy=self._proxy,
                allow_redirects=False,
            )
        except aiohttp.ClientError:
            raise
        except ValueError:  # its text may quote the proxy's password
            cause = "a host name, or the proxy's user or password, has a form that cannot be sent"
            raise self._unreachable(cause) from None

    def _refusal(self) -> ClusterError:
        if self._login_failure:
            return UnreachableError(self._login_failure)
        cause = "did not accept our credentials"
        if not (self._access.authorization or self.server.startswith("https:")):
            cause = "wants credentials, which are sent only to an https:// server"
        return ApiError(401, {"message": f"{self.server} {cause}"})

    async def _reload(self, stale: Access) -> Access:
        """It outlives the request that began it: somebody may be signing in."""
        if self._access is stale and time.monotonic() >= self._next_login:
            if self._reloading is None or self._reloading.done():
                self._reloading = asyncio.create_task(self._load_again())
            await asyncio.shield(self._reloading)
        return self._access

    async def _load_again(self) -> None:
        """After a failure the old credentials stay in use, as the server may still take them."""
        try:
            self._access = await load_access(self._target, self._access)
        except ClusterError as error:
            if str(error) != self._login_failure:
                log.warning("cannot renew the credentials", cause=str(error))
            self._login_failure = str(error)
            self._next_login = time.monotonic() + _PAUSE_AFTER_FAILED_LOGIN
        else:
            self._login_failure = None

    def _note_warnings(self, response: aiohttp.ClientResponse) -> None:
        for warning in response.headers.getall("Warning", ()):
            if warning not in self._warned:
                if len(self._warned) >= _REMEMBERED_WARNINGS:
                    self._warned.clear()
                self._warned.add(warning)
                text = warning.removeprefix("299 - ").strip('"').replace('\\"', '"')
                log.warning("the API server warns", warning=text)


def _is_socks(proxy: URL | None) -> bool:
    return proxy is not None and proxy.scheme.startswith("socks")


def _connector(proxy: URL | None) -> aiohttp.TCPConnector:
    if proxy and _is_socks(proxy):
        from driftmend.kube.socks import SocksConnector  # slow to import, and rarely needed

        return SocksConnector(proxy, limit=0, keepalive_timeout=60)
    return aiohttp.TCPConnector(limit=0, keepalive_timeout=60, socket_factory=probing_socket)
