"""The requests behind one answer. What may not be read becomes a note, not a failure."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from driftmend.control.leaders import has_live_daemon
from driftmend.control.traits import traits_of
from driftmend.core.objects.identity import SYSTEM_NAMESPACE, Json, Key, Type
from driftmend.core.objects.lease import HOLDER, LEASE, lease_key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import annotation
from driftmend.core.problems import DriftmendError
from driftmend.core.status.stored import items_at
from driftmend.core.wording import listing
from driftmend.kube.cluster import Cluster
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError
from driftmend.view.definitions import Definitions

NO_DAEMON = "no daemon holds the Lease, so nothing is being mended and all this may be out of date"

_LEASES = Endpoint(LEASE, "leases")
_USUAL = ("apps/v1/Deployment", "apps/v1/StatefulSet", "v1/Service", "v1/ConfigMap")


class NotFoundError(DriftmendError):
    """The user named an owner, or a kind, that the cluster does not have."""


@dataclass(frozen=True, slots=True)
class Reader:
    cluster: Cluster
    definitions: Definitions = field(default_factory=Definitions)
    notes: set[str] = field(default_factory=set)
    only: str | None = None
    """The namespace beyond which nothing is to be shown."""

    async def get(self, endpoint: Endpoint, key: Key) -> Json | None:
        try:
            return await self.cluster.client.get(endpoint, key)
        except ApiError as error:
            self._note_or_raise(error, endpoint, key.namespace)
            return None

    async def items(
        self, endpoint: Endpoint, namespace: str, *, labels: str = "", fields: str = ""
    ) -> list[Json] | None:
        """None if they may not be read."""
        try:
            return await self.cluster.client.items(endpoint, namespace, labels, fields)
        except ApiError as error:
            self._note_or_raise(error, endpoint, namespace)
            return None

    async def owner(self, key: Key) -> Owner | None:
        definition = self.definitions.owners.get(key.group_kind)
        found = await self.get(definition.endpoint, key) if definition else None
        return Owner.of(found) if found else None

    async def find(self, word: str, name: str, namespace: str | None) -> Owner:
        """Without a namespace, the one in its kind's default namespace, or else the only one."""
        try:
            kind = self.definitions.catalog.resolve(word)
        except DriftmendError as error:
            raise NotFoundError(str(error)) from None
        home = namespace or traits_of(kind.type.group_kind).default_namespace
        key = Key(*kind.type.group_kind, home if kind.namespaced else "", name)
        if home or not kind.namespaced:
            found = list(filter(None, [await self.cluster.client.get(kind, key)]))
        else:
            escaped = name.translate({ord(sign): f"\\{sign}" for sign in "\\,="})
            try:
                found = await self.cluster.client.items(kind, "", "", f"metadata.name={escaped}")
            except ApiError as error:
                raise pointing_to_n(error) from None
        if not found:
            raise NotFoundError(f"there is no {key}; `driftmend status` lists the owners")
        if len(found) > 1:
            places = listing(sorted(each["metadata"]["namespace"] for each in found), 5)
            raise NotFoundError(f"there is a {key} in each of {places}; choose one with -n")
        return Owner.of(found[0])

    def child_types(self, owner: Owner) -> Sequence[Type]:
        if traits_of(owner.key.group_kind).records_children:
            return [Type.parse(text) for text in items_at(str, owner.status, "kinds")]
        declared = self.definitions.owners[owner.key.group_kind].children
        if declared is None:
            self.notes.add("CRDs may not be read, so only the usual kinds of children are shown")
        return list(map(Type.parse, _USUAL)) if declared is None else declared

    async def has_daemon(self, namespace: str | None) -> bool | None:
        """Whether a daemon serves this namespace, or any. None if Leases may not be read."""
        is_known = True
        for place in dict.fromkeys((SYSTEM_NAMESPACE, namespace or "")):
            leases = await self._leases(place)
            is_known &= leases is not None or place != SYSTEM_NAMESPACE
            ours = (lease for lease in leases or () if annotation(lease, HOLDER))
            if await has_live_daemon(self.cluster.client, ours):
                return True
        unknown = "Leases may not be read, so it is not known whether a daemon runs"
        self.notes.add(NO_DAEMON if is_known else unknown)
        return False if is_known else None

    async def _leases(self, namespace: str) -> list[Json] | None:
        """None if they may not be read, which leaves no note here."""
        quiet = Reader(self.cluster)
        if not namespace:  # each node has a Lease too, so only ours are asked for
            return await quiet.items(_LEASES, "", fields=f"metadata.name={lease_key().name}")
        if (leases := await quiet.items(_LEASES, namespace)) is not None:
            return leases
        own = await quiet.get(_LEASES, lease_key(namespace))  # all that the daemon itself may do
        return [own] if own else None

    def _note_or_raise(self, error: ApiError, endpoint: Endpoint, namespace: str) -> None:
        place = f"in {namespace}" if namespace else "across the cluster"
        if error.code == 403:
            self.notes.add(f"{endpoint.plural} may not be read {place}, so they are left out")
        elif error.code in (404, 410) or error.code >= 500:
            self.notes.add(f"{endpoint.plural} {place} are left out: {error}")
        else:
            raise error


def pointing_to_n(error: ApiError) -> ApiError:
    """A refusal to list every namespace, with the way round it."""
    if error.code != 403:
        return error
    return ApiError(403, {"message": f"{error}; name a namespace with -n"})
