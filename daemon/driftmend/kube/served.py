"""Every resource that the cluster serves, for the few callers that need them all."""

from typing import NamedTuple

from driftmend.concurrency import each
from driftmend.core.objects.identity import Json, Type
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint, root_of
from driftmend.kube.errors import ApiError
from driftmend.kube.transport import Request


class Resources(NamedTuple):
    found: list[tuple[Endpoint, Json]]
    """With its entry in discovery. Within a group, the preferred version comes first."""
    unread: list[str]
    """API versions that did not answer, as an aggregated API that is down does not."""


async def served_resources(client: Client) -> Resources:
    groups = (await client.send(Request("GET", "/apis")))["groups"]
    versions = [
        entry["groupVersion"]
        for group in groups
        for entry in (group.get("preferredVersion"), *group["versions"])
        if entry
    ]
    unread: list[str] = []

    async def read(api_version: str) -> list[tuple[Endpoint, Json]]:
        try:
            listing = await client.send(Request("GET", root_of(api_version)))
        except ApiError:
            unread.append(api_version)
            return []
        entries = (entry for entry in listing.get("resources") or () if "/" not in entry["name"])
        return [(_endpoint(api_version, entry), entry) for entry in entries]

    found = await each(list(dict.fromkeys(["v1", *versions])), read)
    return Resources([resource for some in found for resource in some], sorted(unread))


def _endpoint(api_version: str, entry: Json) -> Endpoint:
    kind, verbs = Type(api_version, entry["kind"]), frozenset(entry.get("verbs") or ())
    return Endpoint(kind, entry["name"], entry["namespaced"], verbs)
