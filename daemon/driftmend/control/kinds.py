"""Reads a kind as kubectl does, from the cluster's discovery. No stack is loaded."""

from dataclasses import dataclass

from driftmend.core.objects.identity import GITSYNC, GroupKind, Json
from driftmend.core.problems import DriftmendError
from driftmend.core.status.schema import CATEGORY
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ClusterError
from driftmend.kube.served import served_resources


@dataclass(frozen=True, slots=True)
class Served:
    endpoint: Endpoint
    names: frozenset[str]
    is_owner: bool

    @property
    def full_name(self) -> str:
        group, kind = self.endpoint.type.group_kind
        return f"{kind.lower()}.{group}".rstrip(".")

    def answers_to(self, text: str) -> bool:
        name, _, qualifier = text.lower().partition(".")
        group, _, version = self.endpoint.type.api_version.rpartition("/")
        return name in self.names and qualifier in ("", group, f"{version}.{group}")


@dataclass(frozen=True, slots=True)
class Catalog:
    served: list[Served]
    """Within a group, the preferred version comes first."""
    unread: list[str]
    """API versions that did not answer, as an aggregated API that is down does not."""

    @property
    def owners(self) -> dict[str, Served]:
        return {kind.full_name: kind for kind in reversed(self.served) if kind.is_owner}

    @property
    def owner_endpoints(self) -> dict[GroupKind, Endpoint]:
        return {kind.endpoint.type.group_kind: kind.endpoint for kind in self.owners.values()}

    def children_named(self, text: str) -> list[Endpoint]:
        """Each kind that answers to this name, at its preferred version, unless an owner does."""
        named = [kind for kind in self.served if kind.answers_to(text)]
        kinds: dict[str, Endpoint] = {}
        for kind in named:
            kinds.setdefault(kind.full_name, kind.endpoint)
        return [] if any(kind.is_owner for kind in named) else list(kinds.values())

    def resolve(self, text: str) -> Endpoint:
        """Only owners compete for a name, so another project's `Module` is no obstacle."""
        named = [kind for kind in reversed(self.served) if kind.answers_to(text)]
        owners = {kind.full_name: kind.endpoint for kind in named if kind.is_owner}
        if len(owners) == 1:
            return owners.popitem()[1]
        if owners:
            raise DriftmendError(f"{text} is ambiguous; write {' or '.join(sorted(owners))}")
        known = ", ".join(sorted(self.owners))
        if named:
            kind = named[-1].endpoint.type.kind
            raise DriftmendError(f"{kind} is not an owner; name its owner, which is one of {known}")
        unread = f" (no answer from {', '.join(self.unread)})" if self.unread else ""
        raise DriftmendError(f"the cluster has no kind {text!r}{unread}; the owners are {known}")


async def read_catalog(client: Client) -> Catalog:
    found, unread = await served_resources(client)
    catalog = Catalog([_served(*resource) for resource in found], unread)
    if not catalog.owners:
        raise ClusterError("the cluster has none of driftmend's kinds; run `driftmend install`")
    return catalog


def _served(endpoint: Endpoint, resource: Json) -> Served:
    kind = endpoint.type
    names = [kind.kind.lower(), resource["name"], resource.get("singularName")]
    return Served(
        endpoint,
        frozenset(filter(None, [*names, *(resource.get("shortNames") or ())])),
        CATEGORY in (resource.get("categories") or ()) or kind.group_kind == GITSYNC.group_kind,
    )
