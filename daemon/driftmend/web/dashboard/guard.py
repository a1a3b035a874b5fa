"""Who may see the dashboard, and what a browser may do with it."""

import base64
import binascii
import hmac
import re
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web

from driftmend.core.problems import DriftmendError
from driftmend.network import is_loopback

Handler = Callable[[web.Request], Awaitable[web.Response]]

_SHORTEST_TOKEN = 16
_HOST = re.compile(r"(?:\[([0-9a-fA-F:]+)\]|([^:\[\]]+))(?::\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_OFF = (
    "The dashboard is off, because this address is not loopback and no token is set.\n"
    "Start driftmend with --dashboard-token-file FILE, or run `driftmend dashboard` on your own "
    "machine.\n"
)
_MISDIRECTED = (
    "Without a token, the dashboard answers only to localhost and loopback addresses.\n"
    "To serve it under another name, start driftmend with --dashboard-token-file FILE.\n"
)
_LOCKED = "The dashboard needs its token. Give it as the password, with any user name.\n"


def read_token(file: Path | None) -> str | None:
    if file is None:
        return None
    try:
        token = file.read_text(encoding="utf-8").strip()
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise DriftmendError(f"cannot read the dashboard's token from {file}: {cause}") from error
    if len(token) < _SHORTEST_TOKEN or not token.isprintable():
        raise DriftmendError(
            f"{file} must hold one line of at least {_SHORTEST_TOKEN} characters; "
            "make a token with `openssl rand -hex 24`"
        )
    return token


class Guard:
    def __init__(self, host: str, token: str | None) -> None:
        self._is_local = is_loopback(host)
        self._token = token.encode() if token else None

    def around(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.Response:
            refusal = self._refusal(request)
            response = await handler(request) if refusal is None else refusal
            response.headers.update(_HEADERS)
            return response

        return guarded

    def _refusal(self, request: web.Request) -> web.Response | None:
        if self._token:
            # No Host check here: a page that rebinds its own name to us still lacks the token.
            if hmac.compare_digest(_offered(request), self._token):
                return None
            challenge = {"WWW-Authenticate": 'Basic realm="driftmend", charset="UTF-8"'}
            return web.Response(status=401, text=_LOCKED, headers=challenge)
        if not self._is_local:
            return web.Response(status=403, text=_OFF)
        named = _HOST.fullmatch(request.headers.get("Host", ""))
        if named and is_loopback(named[1] or named[2]):
            return None
        return web.Response(status=421, text=_MISDIRECTED)


def _offered(request: web.Request) -> bytes:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    offered = value.strip().encode(errors="surrogateescape")
    if scheme.lower() == "bearer":
        return offered
    try:
        return base64.b64decode(offered).partition(b":")[2] if scheme.lower() == "basic" else b""
    except binascii.Error:
        return b""
