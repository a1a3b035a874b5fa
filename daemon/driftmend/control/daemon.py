"""Whether anybody will act on an annotation, and whether they will do so now."""

from datetime import UTC, datetime

from driftmend.control.leaders import has_live_daemon
from driftmend.core.cron import ScheduleError
from driftmend.core.objects.lease import LEASE, lease_key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError
from driftmend.owners.gitsync.stored import enforced_revision
from driftmend.owners.shared.dependencies import named
from driftmend.owners.shared.windows import closed_window, windows_of

_LEASES = Endpoint(LEASE, "leases", True)


async def is_served(client: Client, owner: Owner) -> bool | None:
    """Whether a daemon leads for this owner's shard. None if the Leases may not be read."""
    answer: bool | None = False
    for key in dict.fromkeys(
        lease_key(place, owner.shard) for place in (None, owner.key.namespace)
    ):
        try:
            lease = await client.get(_LEASES, key)
        except ApiError as error:
            if error.code != 403:
                raise
            answer = None
            continue
        if await has_live_daemon(client, [lease]):
            return True
    return answer


def waits_for_window(sync: Owner) -> str | None:
    """Why the newest commit is not applied now, if a window is the reason."""
    newest = sync.status.get("fetchedRevision")
    if not newest or newest == enforced_revision(sync):
        return None
    try:
        windows = windows_of(sync, dig_as(str, sync.status, "reconciledBy", "timezone") or "UTC")
    except ScheduleError:  # `Synced` explains it
        return None
    closed = closed_window(sync, named(newest), windows, datetime.now(UTC))
    return closed.message if closed else None
