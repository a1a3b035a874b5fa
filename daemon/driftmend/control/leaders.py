"""Whether a daemon is alive, for a command that cannot wait to see its Lease renewed.

The API server's clock decides, so neither the daemon's nor this machine's need be right.
"""

from collections.abc import Iterable
from datetime import UTC, datetime

import structlog

from driftmend.core.objects.identity import Json, Type
from driftmend.core.objects.lease import holder, leader
from driftmend.core.objects.paths import dig_time
from driftmend.kube.client import Client
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError

log = structlog.get_logger()

_REVIEW = Type("authentication.k8s.io/v1", "SelfSubjectReview")
_REVIEWS = Endpoint(_REVIEW, "selfsubjectreviews", namespaced=False)


async def has_live_daemon(client: Client, leases: Iterable[Json | None]) -> bool:
    held = [lease for lease in leases if (named := holder(lease)) and named.is_daemon]

    def is_alive(now: datetime) -> bool:
        return any(leader(lease, now) for lease in held)

    # Where this machine's clock finds a recent renewal, the second request is saved.
    return bool(held) and (is_alive(datetime.now(UTC)) or is_alive(await _server_time(client)))


async def _server_time(client: Client) -> datetime:
    """The request of `kubectl auth whoami`: any user may send it, and it stores nothing."""
    review = {"apiVersion": _REVIEW.api_version, "kind": _REVIEW.kind, "metadata": {}}
    try:
        review = await client.create(_REVIEWS, review, dry_run=True)
    except ApiError as error:  # Kubernetes serves it since 1.28
        log.debug("cannot read the API server's clock", cause=str(error))
    return dig_time(review, "metadata", "creationTimestamp") or datetime.now(UTC)
