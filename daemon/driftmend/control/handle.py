"""One owner, or one child, in the cluster, as named on a command line."""

import difflib
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from driftmend.control.kinds import Catalog, read_catalog
from driftmend.control.traits import traits_of
from driftmend.core.objects.annotations import CONTROL_MANAGER
from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import marked_owner
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import listing
from driftmend.kube.client import Client, connect
from driftmend.kube.config import Target
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, tolerating

_TRIES = 20

Annotations = Mapping[str, str | None]
"""None removes one."""


@dataclass(frozen=True, slots=True)
class Handle:
    client: Client
    catalog: Catalog
    endpoint: Endpoint
    key: Key

    @property
    def is_owner(self) -> bool:
        return self.key.group_kind in self.catalog.owner_endpoints

    async def read(self) -> Owner:
        found = await self.client.get(self.endpoint, self.key)
        if found is None:
            raise DriftmendError(f"{self.key} does not exist{await self._hint()}")
        return Owner.of(found)

    async def annotate(self, decide: Callable[[Owner], Annotations]) -> tuple[Owner, Owner]:
        """The owner before and after. `decide` is asked again if the owner changes meanwhile."""
        for _ in range(_TRIES):
            before = await self.read()
            changes = {k: v for k, v in decide(before).items() if v != before.annotation(k)}
            if not changes:
                return before, before
            patch = {"resourceVersion": before.resource_version, "annotations": changes}
            with tolerating(404, 409):
                after = await self.client.patch(
                    self.endpoint, self.key, {"metadata": patch}, manager=CONTROL_MANAGER
                )
                return before, Owner.of(after)
        raise DriftmendError(f"{self.key} keeps changing, so nothing was written; try again")

    async def ancestors(self, owner: Owner) -> AsyncIterator[Owner]:
        """From its parent upwards."""
        kinds = self.catalog.owner_endpoints
        seen = {owner.key}
        while (key := Live(owner.manifest).parent) and key not in seen and key.group_kind in kinds:
            seen.add(key)
            if (found := await self.client.get(kinds[key.group_kind], key)) is None:
                return
            yield (owner := Owner.of(found))

    async def is_child(self) -> bool:
        with tolerating(403, 405):
            found = await self.client.get(self.endpoint, self.key)
            return bool(found and marked_owner(found))
        return False

    async def _hint(self) -> str:
        for namespace in ("", self.key.namespace):
            try:
                keys = [Key.of(o) for o in await self.client.items(self.endpoint, namespace)]
            except ApiError:
                continue  # permission to read one object is no permission to list
            if elsewhere := sorted(key.namespace for key in keys if key.name == self.key.name):
                return f"; pass -n, as there is one in {listing(elsewhere)}"
            nearby = [key.name for key in keys if key.namespace == self.key.namespace]
            if close := difflib.get_close_matches(self.key.name, nearby, 1):
                return f"; did you mean {close[0]}?"
            break
        return ""


@asynccontextmanager
async def open_handle(
    target: Target, kind: str, name: str, namespace: str | None, *, or_child: bool = False
) -> AsyncIterator[Handle]:
    async with connect(target) as client:
        catalog = await read_catalog(client)

        def handle(endpoint: Endpoint) -> Handle:
            group_kind = endpoint.type.group_kind
            home = (
                namespace or traits_of(group_kind).default_namespace or client.transport.namespace
            )
            key = Key(*group_kind, home if endpoint.namespaced else "", name)
            return Handle(client, catalog, endpoint, key)

        endpoints = (catalog.children_named(kind) if or_child else []) or [catalog.resolve(kind)]
        yield await _the_child([handle(endpoint) for endpoint in endpoints], kind)


async def _the_child(handles: list[Handle], typed: str) -> Handle:
    """Several groups may have a kind of one name, as Kubernetes and Knative have a Service."""
    children = [each for each in handles if await each.is_child()] if handles[1:] else []
    if children[1:]:
        types = (each.endpoint.type for each in children)
        names = (f"{t.kind.lower()}.{t.group_kind.group or 'v1.'}" for t in types)
        raise DriftmendError(f"{typed} is ambiguous; write {' or '.join(names)}")
    return (children or handles)[0]
