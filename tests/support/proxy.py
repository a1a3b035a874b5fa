"""An HTTPS proxy on loopback between one daemon and the real API server, which fails on request."""

import asyncio
import ssl
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from aiohttp import web
from yarl import URL

from driftmend.sandbox import flags
from driftmend.sandbox.control_plane import Sandbox

_PASSED_ON = ("Accept", "Authorization", "Content-Type", "Impersonate-User", "User-Agent")
_PASSED_BACK = ("Content-Type", "Retry-After", "Warning")


@dataclass
class Call:
    """A request. An action may change `query` before it passes the request on."""

    method: str
    path: str
    query: dict[str, str]
    body: bytes
    at: float = field(default_factory=time.monotonic)
    code: int | None = None
    """The server's own answer."""

    @property
    def is_lease(self) -> bool:
        return "/leases" in self.path

    @property
    def is_watch(self) -> bool:
        return "watch" in self.query

    @property
    def is_write(self) -> bool:
        """Leaves out the Lease."""
        return self.method != "GET" and "dryRun" not in self.query and not self.is_lease


Forward = Callable[[], Awaitable[web.StreamResponse]]
Action = Callable[[Call, Forward], Awaitable[web.StreamResponse]]


@dataclass
class Rule:
    matches: Callable[[Call], object]
    action: Action
    skip: int
    times: float
    hits: list[Call] = field(default_factory=list)


@dataclass(eq=False)
class _Stream:
    call: Call
    request: web.Request
    fate: str = "flowing"


class Proxy:
    def __init__(self, box: Sandbox) -> None:
        self.calls: list[Call] = []
        self.rules: list[Rule] = []
        self.expired: set[str] = set()
        """Tokens that are spoilt on their way, so that the server itself answers 401."""
        self.unauthorized = 0
        self._box = box
        self._down = False
        self._streams: set[_Stream] = set()
        self._busy: set[object] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> "Proxy":
        self._thread.start()
        self._run(self._open())
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def on(
        self, matches: Callable[[Call], object], action: Action, *, skip: int = 0, times: float = 1
    ) -> Rule:
        """After `skip` matching requests, the next `times` get the action."""
        self.rules.append(rule := Rule(matches, action, skip, times))
        return rule

    @contextmanager
    def stalled(self, matches: Callable[[Call], object], *, times: float = 1) -> Iterator[Rule]:
        """The next such requests wait for the end of the block."""
        go_on = threading.Event()
        rule = self.on(matches, hold(go_on), times=times)
        try:
            yield rule
        finally:
            go_on.set()
            self.rules.remove(rule)

    def go_down(self) -> None:
        self._down = True
        self._run(self._drop(busy_too=True))

    def come_up(self) -> None:
        self._down = False

    def close_idle_connections(self) -> None:
        self._run(self._drop(busy_too=False))

    def watched(self) -> set[str]:
        """The plurals whose events get through."""
        flowing = (each for each in list(self._streams) if each.fate == "flowing")
        return {each.call.path.rpartition("/")[2] for each in flowing}

    def spoilt_watches(self) -> int:
        return sum(each.fate != "flowing" for each in list(self._streams))

    def spoil_watches(self, fate: str, plurals: set[str]) -> int:
        """Returns how many there were.

        One that is `cut` breaks off in the middle of an event. A `silent` one gets no more events,
        and ends when the server ends it. A `half-open` one never ends.
        """
        return self._run(self._spoil(fate, plurals))

    def _run(self, work: Coroutine[Any, Any, Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _open(self) -> None:
        folder, trusted = self._box.folder, ssl.create_default_context(cafile=self._box.ca_file)
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(folder / flags.SERVER_CERTIFICATE, folder / flags.SERVER_KEY)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=trusted, limit=0), timeout=aiohttp.ClientTimeout()
        )
        self._server = web.Server(self._serve, access_log=None, handler_cancellation=True)
        self._listener = await self._loop.create_server(self._server, "127.0.0.1", 0, ssl=tls)
        self.url = f"https://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"

    async def _close(self) -> None:
        self._listener.close()
        await self._drop(busy_too=True)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._session.close()

    async def _drop(self, *, busy_too: bool) -> None:
        for connection in self._server.connections:
            if connection.transport and (busy_too or connection not in self._busy):
                connection.transport.abort()

    async def _spoil(self, fate: str, plurals: set[str]) -> int:
        flowing = [each for each in self._streams if each.fate == "flowing" or fate == "cut"]
        chosen = [each for each in flowing if each.call.path.rpartition("/")[2] in plurals]
        for stream in chosen:
            stream.fate = fate
            if fate == "cut" and (line := stream.request.transport):
                line.write(b'40\r\n{"type":"DELETED","object":{"ki')
                line.abort()
        return len(chosen)

    async def _serve(self, request: web.BaseRequest) -> web.StreamResponse:
        self._busy.add(request.protocol)
        try:
            body = await request.content.read()
            call = Call(request.method, request.rel_url.raw_path, dict(request.query), body)
            if self._down:
                raise ConnectionAbortedError
            self.calls.append(call)
            return await self._action_for(call)(call, lambda: self._forward(call, request))
        except (aiohttp.ClientError, OSError):
            if request.transport:
                request.transport.abort()
            return web.Response(status=502)
        finally:
            self._busy.discard(request.protocol)

    def _action_for(self, call: Call) -> Action:
        for rule in list(self.rules):
            if len(rule.hits) < rule.times and rule.matches(call):
                rule.skip -= 1
                if rule.skip < 0:
                    rule.hits.append(call)
                    return rule.action
        return lambda _, forward: forward()

    async def _forward(self, call: Call, request: Any) -> web.StreamResponse:
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        if headers.get("Authorization", "").removeprefix("Bearer ") in self.expired:
            headers["Authorization"] = "Bearer expired"
        url = URL(self._box.server + call.path, encoded=True).with_query(call.query)
        async with self._session.request(call.method, url, data=call.body, headers=headers) as far:
            call.code = far.status
            self.unauthorized += far.status == 401
            back = {name: far.headers[name] for name in _PASSED_BACK if name in far.headers}
            if not call.is_watch or far.status != 200:
                return web.Response(status=far.status, headers=back, body=await far.read())
            near = web.StreamResponse(headers=back)
            await near.prepare(request)
            await self._relay(_Stream(call, request), far, near)
            return near

    async def _relay(
        self, stream: _Stream, far: aiohttp.ClientResponse, near: web.StreamResponse
    ) -> None:
        self._streams.add(stream)
        try:
            async for chunk in far.content.iter_any():
                if stream.fate == "flowing":
                    await near.write(chunk)
        finally:
            try:
                if stream.fate == "half-open" and stream.request.transport:
                    await asyncio.Event().wait()  # until the daemon hangs up
            finally:
                self._streams.discard(stream)


def refuse(code: int, retry_after: int | None = None) -> Action:
    """The request never reaches the server."""

    async def action(call: Call, _: Forward) -> web.StreamResponse:
        status = {"kind": "Status", "status": "Failure", "code": code, "message": f"made-up {code}"}
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        return web.json_response(status, status=code, headers=headers)

    return action


async def lose_reply(_: Call, forward: Forward) -> web.StreamResponse:
    await forward()
    raise ConnectionAbortedError


def hold(until: threading.Event, then: Action | None = None) -> Action:
    async def action(call: Call, forward: Forward) -> web.StreamResponse:
        while not until.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        return await (then(call, forward) if then else forward())

    return action
