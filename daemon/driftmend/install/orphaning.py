"""Deletes the CRDs, and with them every owner, in such a way that no child goes too."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

import orjson

from driftmend.concurrency import each
from driftmend.controller.leader import LEASES, Lease
from driftmend.controller.tasks import Background
from driftmend.core.objects.annotations import FINALIZER
from driftmend.core.objects.identity import CRD, SYSTEM_NAMESPACE, GroupKind, Json, Key, Type
from driftmend.core.objects.lease import HOLDER, lease_key
from driftmend.core.objects.ownership import annotation
from driftmend.core.plan.plan import Op
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import listing, plural
from driftmend.install import rbac
from driftmend.install.base import MANAGER
from driftmend.install.daemon import Update
from driftmend.install.definitions import group_kind, installed_crds, stored_type
from driftmend.install.removal import remove
from driftmend.kube.client import Client
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import NAMESPACES, Endpoint
from driftmend.kube.errors import tolerating
from driftmend.kube.installed import children_of
from driftmend.kube.transport import Guard, Request

_LEASE_DURATION = timedelta(seconds=30)
_STALL_TIMEOUT = 120
"""Seconds without progress. The garbage collector may take 30 to learn of a new kind."""


async def delete_crds(cluster: Cluster) -> AsyncIterator[Update]:
    """It can be interrupted at any point, and run again."""
    crds = await installed_crds(cluster)
    if not crds:
        return
    kinds = {group_kind(crd) for crd in crds}
    owners = await _served(cluster, [stored_type(crd) for crd in crds])
    children = await _served(cluster, [child for crd in crds for child in children_of(crd)])
    async with _holding_leases(cluster.client) as check:
        cluster = cluster.guarded(check)
        orphans = [await _orphan_all(cluster.client, e, kinds) for e in {*children, *owners}]
        yield f"{plural(sum(orphans), 'child', 'children')} orphaned"
        await _delete_owners(cluster.client, owners)
        endpoint = await cluster.discovery.endpoint(CRD)
        for crd in crds:
            async for done in remove(cluster, rbac.user_roles(crd)):
                yield done
            await cluster.client.delete(endpoint, Key.of(crd), uid=crd["metadata"]["uid"])
            yield Op.DELETE, Key.of(crd)


async def _served(cluster: Cluster, kinds: Sequence[Type]) -> list[Endpoint]:
    found = [await cluster.discovery.any_version(kind) for kind in dict.fromkeys(kinds)]
    return [endpoint for endpoint in found if endpoint]


@asynccontextmanager
async def _holding_leases(client: Client) -> AsyncIterator[Guard]:
    """Holds every daemon's Lease, since one that works would put the owner references back."""
    stored = await client.items(LEASES)
    keys = {Key.of(lease) for lease in stored if annotation(lease, HOLDER)}
    if await client.get(NAMESPACES, Key("", "Namespace", "", SYSTEM_NAMESPACE)):
        keys.add(lease_key())
    leases = {key: Lease(client, key, _LEASE_DURATION, is_daemon=False) for key in sorted(keys)}
    background, terms = Background(), dict[Key, int]()

    async def check() -> None:
        for key, lease in leases.items():
            if not lease.is_held or lease.term != terms[key]:
                raise DriftmendError(f"the {key} was lost halfway; run this again")

    async with AsyncExitStack() as stack:
        for key, lease in leases.items():
            stack.push_async_callback(lease.release)
            stack.push_async_callback(background.stop)
            while not await lease.claim():
                if lease.other and lease.was_renewed:
                    raise DriftmendError(
                        f"{lease.other.identity} still runs, and holds the {key}; "
                        "no owner or CRD was touched; stop it and run this again"
                    )
                await asyncio.sleep(0.3)
            terms[key] = lease.term
            background.spawn(lease.keep(lambda: None))
        yield check


async def _orphan_all(client: Client, endpoint: Endpoint, owners: set[GroupKind]) -> int:
    """Takes references to owners, and our finalizer, off one kind. Counts the orphans."""
    orphans: set[Key] = set()

    async def send(change: tuple[Key, Json]) -> None:
        key, metadata = change
        with tolerating(404, 409):  # the next round sees what became of it
            await client.patch(endpoint, key, {"metadata": metadata}, manager=MANAGER)
            if "ownerReferences" in metadata:
                orphans.add(key)

    for _ in range(10):
        changes = [
            (Key.of(item), metadata)
            async for page in client.pages(endpoint)
            for item in page["items"]
            if (metadata := _orphaning_patch(item["metadata"], owners))
        ]
        if not changes:
            return len(orphans)
        await each(changes, send)
    raise DriftmendError(f"{changes[0][0]} keeps changing; nothing was deleted; run this again")


def _orphaning_patch(metadata: Json, owners: set[GroupKind]) -> Json | None:
    kept = {
        "ownerReferences": [
            reference
            for reference in metadata.get("ownerReferences", ())
            if Type.of(reference).group_kind not in owners
        ],
        "finalizers": [name for name in metadata.get("finalizers", ()) if name != FINALIZER],
    }
    changed = {name: rest for name, rest in kept.items() if rest != metadata.get(name, [])}
    return changed | {"resourceVersion": metadata["resourceVersion"]} if changed else None


async def _delete_owners(client: Client, owners: Sequence[Endpoint]) -> None:
    """Others may have hung objects of any kind on an owner, and only the collector knows those."""
    options = orjson.dumps({"propagationPolicy": "Orphan"})

    async def delete(owner: tuple[Endpoint, Key]) -> None:
        with tolerating(404):
            await client.send(Request("DELETE", owner[0].item(owner[1]), body=options))

    fewest, deadline = float("inf"), 0.0
    while left := {
        (endpoint, Key.of(item)): "deletionTimestamp" in item["metadata"]
        for endpoint in owners
        for item in await client.items(endpoint)
    }:
        await each([owner for owner, deleting in left.items() if not deleting], delete)
        if len(left) < fewest:
            fewest, deadline = len(left), time.monotonic() + _STALL_TIMEOUT
        elif time.monotonic() > deadline:
            raise DriftmendError(
                f"finalizers still hold {listing([str(key) for _, key in left])}, so the CRDs "
                "stay; see metadata.finalizers there, and run this again"
            )
        await asyncio.sleep(1)
