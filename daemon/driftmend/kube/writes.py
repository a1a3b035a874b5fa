"""The writes that bring an object to its manifest, wherever `kubectl apply` would."""

from collections.abc import Sequence

from driftmend.core.diff.nulls import without_refused_nulls
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.managed import PATCHER
from driftmend.core.objects.paths import dig_as
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, tolerating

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


def at_version(version: str) -> Json:
    """The operation with which a JSON patch conflicts with any other version."""
    return {"op": "replace", "path": "/metadata/resourceVersion", "value": version}


def setting_managed_fields(version: str, entries: Sequence[Json]) -> list[Json]:
    return [at_version(version), {"op": "add", "path": "/metadata/managedFields", "value": entries}]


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
        patch = setting_managed_fields(stored["metadata"]["resourceVersion"], kept)
        with tolerating(409):  # its controller has answered the change already
            return await client.patch(endpoint, key, patch, manager=PATCHER)
        stored = await client.get(endpoint, key) or {}
    return applied
