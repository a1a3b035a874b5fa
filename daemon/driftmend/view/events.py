"""The recent Events about one object."""

from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.status.records import CHANGES
from driftmend.core.status.stored import StoredStep, stored_steps
from driftmend.kube.endpoint import EVENTS
from driftmend.view.reader import Reader


@dataclass(frozen=True, slots=True)
class Event:
    time: str
    subject: Key
    warning: bool
    reason: str
    message: str
    steps: Sequence[StoredStep] = ()
    """What was put back, if it tells of drift. An older daemon gave that in words only."""
    omitted_steps: int = 0


async def events_about(reader: Reader, manifest: Json) -> list[Event]:
    """The newest first."""
    key, fields = Key.of(manifest), f"involvedObject.uid={manifest['metadata']['uid']}"
    found = await reader.items(EVENTS, key.namespace or "default", fields=fields) or []
    # Times are in whole seconds, and an Event's name ends in the nanosecond at which it began.
    found.sort(key=lambda event: (_time(event), event["metadata"]["name"]), reverse=True)
    return [event_of(event, key) for event in found]


def event_of(event: Json, subject: Key) -> Event:
    try:
        changes = orjson.loads(annotation(event, CHANGES) or "{}")
    except orjson.JSONDecodeError:  # garbled by hand; its message still says what happened
        changes = {}
    return Event(
        _time(event),
        subject,
        event.get("type") == "Warning",
        event.get("reason", ""),
        event.get("message", ""),
        stored_steps(changes, "steps"),
        dig_as(int, changes, "omitted"),
    )


def _time(event: Json) -> str:
    last = dig(event, "series", "lastObservedTime") or event.get("lastTimestamp")
    return f"{(last or event.get('eventTime') or event['metadata']['creationTimestamp'])[:19]}Z"
