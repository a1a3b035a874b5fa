"""What a rollback changes, what it does not reach, and what became of it."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from driftmend.control.daemon import is_served
from driftmend.control.handle import Handle
from driftmend.core.duration import format_duration
from driftmend.core.objects.annotations import HOLD, InheritedControls, inherited_controls
from driftmend.core.objects.identity import GITSYNC, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import OWNER_LABEL, marked_owner
from driftmend.core.problems import DriftmendError, Reason
from driftmend.core.status.stored import StoredProblem, stored_pending, stored_problems
from driftmend.core.wording import short
from driftmend.kube.errors import ClusterError, is_passing, tolerating
from driftmend.owners.gitsync.stored import enforced_revision
from driftmend.owners.shared.children import recorded_kinds

_POLL = 0.2
_WITHOUT_LEASE = timedelta(seconds=10)
"""How long somebody who may not read the Lease waits for a daemon that may not exist."""


def foreseen(sync: Owner, hold: str) -> Json | None:
    """What a rollback to this commit will change, if a daemon has worked that out."""
    found: Json = sync.status.get("nextRollback") or {}
    is_this = (found.get("from"), found.get("to")) == (enforced_revision(sync), hold)
    return found if is_this and found.get("steps") else None


def recorded(sync: Owner, left: str | None, hold: str) -> Json | None:
    """What differs between the two commits, once a daemon has gone from the one to the other."""
    found: Json = sync.status.get("lastRollback") or {}
    return found if (found.get("from"), found.get("to")) == (left, hold) else None


def key_of(step: Json) -> Key:
    return Key(*(step["object"].get(part, "") for part in Key._fields))


def obstacles(sync: Owner, hold: str) -> list[StoredProblem]:
    """What a status that answers the hold has against it. A rollback needs no fetch."""
    beside: set[str] = {Reason.ROLLED_BACK}
    if enforced_revision(sync) == hold:
        beside.add(Reason.SOURCE_UNAVAILABLE)
    ours = set(Reason) - beside
    held = {step.subject for step in stored_pending(sync) if step.reason == Reason.SUSPENDED}
    return [
        each
        for each in stored_problems(sync)
        if each.reason in ours and (each.reason != Reason.SUSPENDED or each.subject in held)
    ]


async def nested_in(handle: Handle, sync: Owner) -> list[Owner] | None:
    """The GitSyncs below this one, at any depth. None if it has some that may not be listed."""
    if all(kind.group_kind != GITSYNC.group_kind for kind in recorded_kinds(sync)):
        return []
    for namespace in ("", sync.key.namespace):
        with tolerating(403):
            below: dict[Key | None, list[Owner]] = {}
            for item in await handle.client.items(handle.endpoint, namespace, OWNER_LABEL):
                below.setdefault(marked_owner(item), []).append(Owner.of(item))
            family = [sync]
            for parent in family:
                family += (each for each in below.pop(parent.key, ()) if each.key != sync.key)
            return family[1:]
    return None


async def unreached(handle: Handle, sync: Owner, difference: Json | None) -> list[str]:
    """The owners that got their earlier spec back, but may not act on it."""
    lines, kinds = [], handle.catalog.owner_endpoints
    for key in map(key_of, (difference or {}).get("steps") or ()):
        if key.group_kind in kinds and key != sync.key:
            with tolerating(403):
                found = await handle.client.get(kinds[key.group_kind], key)
                if found and InheritedControls().below(key, inherited_controls(found)).read_only:
                    lines.append(
                        f"{key} is suspended or in observe mode, so its children are not changed"
                    )
    return lines


async def answer(handle: Handle, hold: str, patience: timedelta) -> Owner | None:
    """The GitSync once a daemon has acted on the hold, for better or worse. None if none runs."""
    served = await is_served(handle.client, await handle.read())
    limit = min(patience, _WITHOUT_LEASE) if served is None else patience
    with suppress(TimeoutError):
        async with asyncio.timeout(limit.total_seconds()):
            return await _handled(handle, hold)
    if served is None:
        return None
    raise DriftmendError(
        f"the daemon has not applied commit {short(hold)} within {format_duration(patience)}; "
        f"{handle.key} stays held at it, and `driftmend why` shows its state"
    )


async def _handled(handle: Handle, hold: str) -> Owner | None:
    while True:
        try:
            sync = await handle.read()
            if sync.annotation(HOLD) != hold:
                raise DriftmendError(
                    f"somebody else has changed the rollback of {handle.key} in the meantime"
                )
            if _is_handled(sync, hold):
                return sync
            if await is_served(handle.client, sync) is False:
                return None
        except ClusterError as error:
            if not is_passing(error):
                raise
        await asyncio.sleep(_POLL)


def _is_handled(sync: Owner, hold: str) -> bool:
    if handled := sync.status.get("lastHandledHold"):
        return bool(handled == hold)
    # An older CRD drops that field, and then only a success can be recognised.
    is_held = any(each.reason == Reason.ROLLED_BACK for each in stored_problems(sync))
    return is_held and enforced_revision(sync) == sync.status.get("revision") == hold
