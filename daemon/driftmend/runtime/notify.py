"""Tells a webhook when an owner becomes Degraded or is Ready again. It holds up no reconcile."""

import asyncio
import html
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import structlog

from driftmend.core.backoff import Backoff
from driftmend.core.objects.identity import Json
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError, internal_error
from driftmend.core.status.recovery import has_not_recovered
from driftmend.core.wording import clip
from driftmend.metrics import NOTIFICATIONS

log = structlog.get_logger()

_BACKLOG = 1000
_DELAYS = (0, *Backoff(1, 30, 5).delays(3))


def read_url(file: Path) -> str:
    """The URL is a secret in itself, so no message quotes it."""
    try:
        url = file.read_text(encoding="utf-8-sig").strip()
        parts = urlsplit(url)
    except OSError as error:
        raise DriftmendError(f"cannot read {file}: {error.strerror}") from error
    except ValueError:
        parts = None
    if not parts or parts.scheme not in ("http", "https") or not parts.hostname or "\n" in url:
        raise DriftmendError(f"{file} must hold one http:// or https:// URL")
    return url


def news(before: Owner, after: Owner) -> Json | None:
    """Judged by the stored status, so neither a restart nor a new leader repeats anything."""
    now, degraded = after.condition("Degraded"), has_not_recovered(after)
    if degraded == has_not_recovered(before):
        return None
    line = (
        f"{after.key} is degraded: {now['message']}" if degraded else f"{after.key} has recovered"
    )
    return {
        # Slack reads this field alone, and takes `<` for the start of a link or a mention.
        "text": html.escape(clip(line, 2500), quote=False),
        "event": "degraded" if degraded else "recovered",
        "kind": after.key.kind,
        "namespace": after.key.namespace,
        "name": after.key.name,
        "reason": now["reason"],
        "message": now["message"],
        "time": (now if degraded else after.condition("Ready"))["lastTransitionTime"],
    }


class Notifier:
    def __init__(self, url_file: Path) -> None:
        read_url(url_file)
        self._url_file = url_file
        self._backlog: asyncio.Queue[Json] = asyncio.Queue(_BACKLOG)

    def tell(self, before: Owner, after: Owner) -> None:
        if payload := news(before, after):
            try:
                self._backlog.put_nowait(payload)
            except asyncio.QueueFull:
                NOTIFICATIONS.labels("dropped").inc()
                log.warning("a notification is dropped: too many wait", owner=after.key.ref)

    async def run(self) -> None:
        timeout = aiohttp.ClientTimeout(total=10)
        async with aiohttp.ClientSession(timeout=timeout, trust_env=True) as session:
            while True:
                payload = await self._backlog.get()
                for delay in _DELAYS:
                    await asyncio.sleep(delay)
                    if (cause := await self._post(session, payload)) is None:
                        break
                    log.warning("cannot send a notification", name=payload["name"], cause=cause)
                NOTIFICATIONS.labels("failed" if cause else "sent").inc()

    async def _post(self, session: aiohttp.ClientSession, payload: Json) -> str | None:
        try:
            url = read_url(self._url_file)  # a mounted Secret can change
            async with session.post(url, json=payload, allow_redirects=False) as response:
                return None if response.status < 300 else f"the receiver answered {response.status}"
        except DriftmendError as error:
            return str(error)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            return type(error).__name__  # its text would hold the URL
        except Exception as error:  # a bug here must not end the daemon
            return internal_error(error)
