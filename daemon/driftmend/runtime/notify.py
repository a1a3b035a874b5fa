"""Tells a webhook of owners that fail or recover, and of deploys. It holds up no reconcile."""

import html
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
from yarl import URL

from driftmend.core.objects.identity import GITSYNC, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.problems import DriftmendError, internal_error
from driftmend.core.status.conditions import timestamp
from driftmend.core.status.recovery import has_not_recovered
from driftmend.core.status.stored import items_at, stored_steps
from driftmend.core.wording import clip, short
from driftmend.network import retry_after, system_trust
from driftmend.owners.gitsync.history import commits_of
from driftmend.owners.gitsync.status import AWAITS
from driftmend.proxies import proxy_from_environment
from driftmend.runtime.outbox import Failure, Outbox

_TIMEOUT = aiohttp.ClientTimeout(total=10)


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
    return _heading(after.key, "degraded" if degraded else "recovered", line) | {
        "reason": now["reason"],
        "message": now["message"],
        "time": (now if degraded else after.condition("Ready"))["lastTransitionTime"],
    }


def deployed(before: Owner, after: Owner, now: datetime) -> Json | None:
    """When the newest entry of a GitSync's history becomes Ready, which is stored too."""
    history = items_at(dict, after.status, "history")
    if after.key.group_kind != GITSYNC.group_kind or not history or not history[0].get("ready"):
        return None
    if after.status.get(AWAITS):
        return None
    entry, earlier = history[0], items_at(dict, before.status, "history")
    was_ready = any(old.get("ready") and _deploy_of(old) == _deploy_of(entry) for old in earlier)
    has_awaited = before.status.get(AWAITS) and _deploy_of(entry) in map(_deploy_of, earlier[:1])
    if was_ready and not has_awaited:
        return None
    change = dig_as(dict, after.status, "lastChange")
    if change.get("to") not in commits_of(entry):  # the commit before it could not be read
        change = {}
    elif not change.get("steps"):  # a first commit with no objects
        return None
    revision, subject = entry["revision"], entry.get("subject", "")
    omitted = change.get("omitted", 0)
    lines = [f"{after.key} has deployed {short(revision)}: {subject}"]
    lines += (f"{step.operation} {step.subject}" for step in stored_steps(change, "steps"))
    lines += [f"and {omitted} more"] if omitted else []
    return _heading(after.key, "deployed", "\n".join(lines)) | {
        "reason": "Ready",
        "message": after.condition("Ready").get("message", ""),
        "time": timestamp(now),
        "revision": revision,
        "subject": subject,
        "previousRevision": change.get("from"),
        "changes": change.get("steps"),
        "omittedChanges": omitted,
    }


def _deploy_of(entry: Json) -> tuple[object, object]:
    """A commit that returns after another is deployed again, at another time."""
    return entry["revision"], entry.get("time")


def _heading(key: Key, event: str, text: str) -> Json:
    return {
        # Slack reads this field alone, and takes `<` for the start of a link or a mention.
        "text": html.escape(clip(text, 2500), quote=False),
        "event": event,
        "kind": key.kind,
        "namespace": key.namespace,
        "name": key.name,
    }


class Notifier:
    def __init__(self, url_file: Path, *, tells_deployed: bool) -> None:
        read_url(url_file)
        self._tells_deployed = tells_deployed
        self._url_file = url_file
        self.outbox = Outbox(self._post)

    def tell(self, before: Owner, after: Owner) -> None:
        deploy = deployed(before, after, datetime.now(UTC)) if self._tells_deployed else None
        for payload in filter(None, (news(before, after), deploy)):
            self.outbox.put(payload)

    async def _post(self, payload: Json) -> Failure | None:
        try:
            url = read_url(self._url_file)  # a mounted Secret can change
            proxy = proxy_from_environment(URL(url))
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT) as session,
                session.post(
                    url, json=payload, proxy=proxy, ssl=system_trust(), allow_redirects=False
                ) as response,
            ):
                if (status := response.status) < 300:
                    return None
                cause = f"the receiver answered {status}"
                return Failure(cause, status, retry_after(response.headers))
        except DriftmendError as error:
            return Failure(str(error))
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            return Failure(type(error).__name__)  # its text would hold the URL
        except Exception as error:  # a bug here must not end the daemon
            return Failure(internal_error(error))
