"""The writes that bring an object to its manifest, wherever `kubectl apply` would."""

import orjson

from driftmend.core.diff.nulls import without_refused_nulls
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.managed import PATCHER
from driftmend.core.objects.paths import dig_as
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, tolerating
from driftmend.kube.transport import Request

_TRIES = 4


async def apply_manifest(
    client: Client, endpoint: Endpoint, manifest: Json, *, dry_run: bool = False
) -> Json:
    """A server-side apply, without the nulls that the schema does not allow."""
    while True:
        try:
            return await client.apply(endpoint, manifest, dry_run=dry_run)
        except ApiError as error:
            fewer = without_refused_nulls(manifest, error.causes) if error.is_invalid else manifest
            if fewer == manifest:
                raise
            manifest = fewer


async def send_patch(
    client: Client, endpoint: Endpoint, key: Key, patch: tuple[Json, ...], *, dry_run: bool = False
) -> Json:
    params = {"fieldManager": PATCHER} | ({"dryRun": "All"} if dry_run else {})
    body, style = orjson.dumps(patch), "application/json-patch+json"
    return await client.send(Request("PATCH", endpoint.item(key), params, body, style))


def at_version(version: str) -> Json:
    """The operation with which a JSON patch conflicts with any other version."""
    return {"op": "replace", "path": "/metadata/resourceVersion", "value": version}


async def drop_patcher(client: Client, endpoint: Endpoint, applied: Json) -> Json:
    """Removes the managedFields entry that a patch has left, now that an apply holds its fields.

    If the entry stays, the next plan takes it for that of a hand edit.
    """
    key, stored = Key.of(applied), applied
    for _ in range(_TRIES):
        listed = dig_as(list, stored, "metadata", "managedFields")
        kept = [entry for entry in listed if entry.get("manager") != PATCHER]
        if kept == listed:
            break
        drop = {"op": "add", "path": "/metadata/managedFields", "value": kept}
        with tolerating(409):  # its controller has answered the change already
            version = at_version(stored["metadata"]["resourceVersion"])
            return await send_patch(client, endpoint, key, (version, drop))
        stored = await client.get(endpoint, key) or {}
    return applied
