"""Patches an owner's status, and only when it has changed."""

import asyncio
import random
import re
from collections import defaultdict
from collections.abc import Callable

import structlog

from driftmend.core.diff.changes import changes
from driftmend.core.objects.identity import GroupKind, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.status.status import merge_patch
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, ClusterError
from driftmend.kube.installed import lacks_status
from driftmend.metrics import STATUS_WRITES

log = structlog.get_logger()

_TRIES = 5


class SupersededError(Exception):
    """The owner is gone or has a newer generation, so the pass must start again from the cache."""


class StatusError(ClusterError):
    pass


class StatusWriter:
    def __init__(self, cluster: Cluster) -> None:
        self.listeners: list[Callable[[Owner, Owner], None]] = []
        """Told of the owner as they last knew it, and as it is after a write."""
        self._told: dict[Key, Owner] = {}
        self._cluster = cluster
        self._dropped: defaultdict[GroupKind, set[str]] = defaultdict(set)

    async def write(self, owner: Owner, intend: Callable[[Owner], Json]) -> Owner:
        """Brings the status to `intend(owner)`, and returns the owner as it is then."""
        told = self._told.setdefault(owner.key, owner) if self.listeners else owner
        try:
            written = await self._write(owner, intend)
        except ClusterError:  # it may have taken effect, so `told` stays until one is answered
            STATUS_WRITES.labels(owner.key.kind, "failed").inc()
            raise
        STATUS_WRITES.labels(owner.key.kind, "skipped" if written is owner else "made").inc()
        self._told.pop(owner.key, None)
        for listener in self.listeners:
            listener(told if told.uid == owner.uid else owner, written)
        return written

    def forget(self, owner: Key) -> None:
        self._told.pop(owner, None)

    async def _write(self, owner: Owner, intend: Callable[[Owner], Json]) -> Owner:
        for attempt in range(_TRIES):
            intended = intend(owner)
            dropped = self._dropped[owner.key.group_kind]
            patch = merge_patch(owner.status, intended)
            if not (patch := {name: v for name, v in patch.items() if name not in dropped}):
                return owner
            try:
                return await self._patch(owner, patch)
            except ApiError as error:
                if error.code not in (404, 409):
                    raise StatusError(f"cannot write the status: {error}") from error
                if attempt > 1:  # out of step with a writer that is as quick as we are
                    await asyncio.sleep(random.uniform(0, 0.02 * attempt))
                owner = await self.confirm(owner)
                if error.code == 404:  # the same answer as for a deleted object, yet it exists
                    raise StatusError(lacks_status(owner.type)) from error
        raise StatusError(f"cannot write the status: others changed the resource {_TRIES} times")

    async def confirm(self, owner: Owner) -> Owner:
        """Reads the owner again, and makes sure that what we worked out still applies to it."""
        live = await self._cluster.read(owner.type, owner.key)
        fresh = Owner.of(live.manifest) if live else None
        if not fresh or fresh.inputs != owner.inputs:
            raise SupersededError
        # An earlier write of ours may have taken effect without our hearing of it.
        if fresh.status.get("enforcedRevision") != owner.status.get("enforcedRevision"):
            raise SupersededError
        return fresh

    async def _patch(self, owner: Owner, patch: Json) -> Owner:
        endpoint = await self._cluster.discovery.endpoint(owner.type)
        body = {"metadata": {"resourceVersion": owner.resource_version}, "status": patch}
        answer = await self._cluster.client.patch(endpoint, owner.key, body, subresource="status")
        self._cluster.cache.learn(answer)
        written = Owner.of(answer)
        for name in patch.keys() - written.status.keys():
            if patch[name] is not None and name not in self._dropped[owner.key.group_kind]:
                self._dropped[owner.key.group_kind].add(name)
                hint = "run `driftmend install` to update the CRD, and restart"
                log.warning(
                    "the server drops a status field", kind=owner.key.kind, field=name, hint=hint
                )
        if owner.status.get("conditions"):
            paths = [change.path for change in changes(owner.status, written.status)]
            log.info("status patched", owner=owner.key.ref, changed=_summary(paths))
        return written


def _summary(paths: list[str]) -> str:
    """A condition is named once, however many of its fields moved."""
    names = (re.sub(r"^conditions\[type=([^\]]*)\].*", r"\1", path) for path in paths)
    return ", ".join(dict.fromkeys(names))
