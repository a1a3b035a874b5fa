"""The recent Events about one object."""

from dataclasses import dataclass

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.paths import dig
from driftmend.kube.endpoint import EVENTS
from driftmend.view.reader import Reader


@dataclass(frozen=True, slots=True)
class Event:
    time: str
    subject: Key
    warning: bool
    reason: str
    message: str


async def events_about(reader: Reader, manifest: Json) -> list[Event]:
    """The newest first."""
    key, fields = Key.of(manifest), f"involvedObject.uid={manifest['metadata']['uid']}"
    found = await reader.items(EVENTS, key.namespace or "default", fields=fields) or []
    # Times are in whole seconds, and an Event's name ends in the nanosecond at which it began.
    found.sort(key=lambda event: (_time(event), event["metadata"]["name"]), reverse=True)
    return [
        Event(_time(e), key, e.get("type") == "Warning", e.get("reason", ""), e.get("message", ""))
        for e in found
    ]


def _time(event: Json) -> str:
    last = dig(event, "series", "lastObservedTime") or event.get("lastTimestamp")
    return f"{(last or event.get('eventTime') or event['metadata']['creationTimestamp'])[:19]}Z"
