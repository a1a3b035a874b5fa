"""Webhooks from GitHub, GitLab and Gitea. One only starts a fetch: its payload is never parsed."""

import asyncio
import hmac
import re
import secrets
import time
from collections.abc import Awaitable, Callable

import structlog
from aiohttp import web
from aiohttp.http import HttpProcessingError

from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.web.bursts import Bursts
from driftmend.web.tokens import Tokens

BODY_BYTES = 25 * 2**20  # the most that GitHub sends
READ_SECONDS = 10.0
MOST_REQUESTS = 256
REFUSAL_SECONDS = 0.2
"""Every refusal takes this long, which hides whether a Secret was read for it."""

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
_EVENTS = ("X-GitHub-Event", "X-Gitea-Event")

log = structlog.get_logger()


def webhooks(
    secret_of: Callable[[Key], Awaitable[bytes | None]],
    fire: Callable[[Key], None],
    is_hooked: Callable[[Key], bool] | None = None,
) -> web.Application:
    """`is_hooked` says from memory whether a GitSync exists and has a webhook.

    Without it, a flood of made-up names can crowd out the first request that a GitSync ever gets.
    """
    receiver = _Receiver(Tokens(secret_of, is_hooked), Bursts(fire))
    settings = {"auto_decompress": False, "keepalive_timeout": READ_SECONDS, "lingering_time": 1}
    app = web.Application(handler_args=settings)
    app.add_routes([web.post("/hooks/{namespace}/{name}{slash:/?}", receiver.receive)])
    app.on_cleanup.append(receiver.close)
    return app


class _Receiver:
    def __init__(self, tokens: Tokens, bursts: Bursts) -> None:
        self._tokens = tokens
        self._bursts = bursts
        self._deadlines: dict[asyncio.Timeout, None] = {}

    async def receive(self, request: web.Request) -> web.Response:
        started = time.monotonic()
        try:
            async with asyncio.timeout(READ_SECONDS) as deadline:
                self._admit(deadline)
                try:
                    response = await self._answer(request)
                finally:
                    self._deadlines.pop(deadline, None)
        except TimeoutError:
            return _reply(408, "the request took too long")
        except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
            return _reply(400, "the body is cut short or malformed")
        if response.status in (401, 429):  # it no longer holds a place that a push may need
            await asyncio.sleep(started + REFUSAL_SECONDS - time.monotonic())
        return response

    async def close(self, _: web.Application) -> None:
        self._bursts.close()
        await self._tokens.close()

    def _admit(self, deadline: asyncio.Timeout) -> None:
        """The oldest request makes room, so that slow ones cannot keep the others out."""
        if len(self._deadlines) >= MOST_REQUESTS:
            oldest = next(iter(self._deadlines))
            del self._deadlines[oldest]
            if not oldest.expired():
                oldest.reschedule(0)
        self._deadlines[deadline] = None

    async def _answer(self, request: web.Request) -> web.Response:
        if (request.content_length or 0) > BODY_BYTES:
            return _too_large()
        namespace, name = request.match_info["namespace"], request.match_info["name"]
        key, token = Key(*GITSYNC.group_kind, namespace, name), None
        within_limit = self._tokens.spend()
        if _NAME.fullmatch(namespace) and _NAME.fullmatch(name):
            token = await self._tokens.of(key, within_limit=within_limit)
        # An unknown GitSync takes the same path, with a token that nobody has.
        token = token or secrets.token_bytes()
        digest, size = hmac.new(token, digestmod="sha256"), 0
        async for chunk in request.content.iter_any():
            if (size := size + len(chunk)) > BODY_BYTES:
                return _too_large()
            digest.update(chunk)
        if not _is_proven(request, token, digest.hexdigest()):
            if not within_limit:
                return _reply(429, "too many requests were refused; try again later")
            return _reply(401, "the signature or token is wrong, or there is no such webhook")
        if within_limit:
            self._tokens.refund()
        if any(request.headers.get(header) == "ping" for header in _EVENTS):
            return _reply(200, "pong")
        log.debug("webhook", owner=key.ref)
        self._bursts.push(key)
        return _reply(202, "accepted")


def _is_proven(request: web.Request, token: bytes, digest: str) -> bool:
    proofs = {
        "X-Hub-Signature-256": f"sha256={digest}".encode(),
        "X-Gitea-Signature": digest.encode(),
        "X-Gitlab-Token": token,
    }
    # Comparing digests hides the token's length too.
    blind = secrets.token_bytes()
    return any(
        hmac.compare_digest(
            hmac.digest(blind, request.headers[header].encode(errors="surrogateescape"), "sha256"),
            hmac.digest(blind, expected, "sha256"),
        )
        for header, expected in proofs.items()
        if header in request.headers
    )


def _too_large() -> web.Response:
    return _reply(413, f"the body is larger than {BODY_BYTES // 2**20} MiB")


def _reply(status: int, text: str) -> web.Response:
    headers = {"Retry-After": "10"} if status == 429 else None
    response = web.Response(status=status, text=f"{text}\n", headers=headers)
    response.force_close()
    return response
