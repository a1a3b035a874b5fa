"""What the webhook endpoint may ask of a daemon, whether it leads or stands by."""

import structlog

from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.kube.errors import ClusterError
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.shared.logins import read_secret
from driftmend.runtime.runtime import Runtime
from driftmend.runtime.triggers import send_trigger

log = structlog.get_logger()


class Webhooks:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def is_enabled(self, key: Key) -> bool:
        return bool((sync := self._runtime.registry.served_owner(key)) and spec_of(sync).webhook)

    async def secret(self, key: Key) -> bytes | None:
        if not (sync := self._runtime.registry.served_owner(key)) or not (
            webhook := spec_of(sync).webhook
        ):
            return None
        cluster, field = self._runtime.cluster, "spec.webhook.secretRef"
        return (await read_secret(cluster, sync, webhook.secret_ref, field)).get("token")

    def fetch_now(self, key: Key) -> None:
        if self._runtime.lease.is_held:
            self._runtime.poller.request(key)
        else:
            self._runtime.background.detach(self._pass_on(key), f"webhook for {key}")

    async def _pass_on(self, key: Key) -> None:
        try:
            await send_trigger(self._runtime.cluster, GITSYNC, key)
        except ClusterError as error:
            log.warning("cannot forward a webhook to the leader", owner=key.ref, cause=str(error))
