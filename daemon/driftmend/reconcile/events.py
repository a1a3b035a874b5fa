"""Kubernetes Events, for changes of state only: a quiet cluster gets none."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice

import structlog

from driftmend.core.objects.identity import GITSYNC
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.plan.adopting import adoption_warnings
from driftmend.core.plan.advice import with_advice
from driftmend.core.plan.plan import Op, Step
from driftmend.core.problems import FREEZES
from driftmend.core.status.conditions import timestamp
from driftmend.core.status.records import changes_annotation
from driftmend.core.status.stored import stored_condition
from driftmend.core.wording import clip
from driftmend.kube.client import Client
from driftmend.kube.endpoint import EVENTS
from driftmend.kube.errors import ClusterError
from driftmend.metrics import DRIFT_CORRECTED

log = structlog.get_logger()

_MOST_STEPS = 10
_MOST_WARNINGS = 100


async def announce(client: Client, before: Owner, after: Owner, applied: Sequence[Step]) -> None:
    """Tells what one reconcile has changed."""
    # A stack's code may have changed too, but that leaves no editor and nothing missing.
    drifted = [step for step in applied if step.editors or step.relapsed or step.op is Op.CREATE]
    if drifted and _was_in_sync(before, after):
        for step in drifted:
            DRIFT_CORRECTED.labels(step.key.kind).inc()
        message = "; ".join(map(with_advice, drifted[:_MOST_STEPS]))
        changes = changes_annotation(drifted, _MOST_STEPS)
        await emit(client, after, "DriftMended", message, annotations=changes)
    for reason, message in islice(adoption_warnings(after.key, applied), _MOST_WARNINGS):
        log.warning("adopted from another tool", owner=after.key.ref, cause=message)
        await emit(client, after, reason, message, warning=True)
    if (revision := after.status.get("revision")) != before.status.get("revision"):
        chart = dig_as(dict, after.status, "chart")
        what = (
            f"chart {chart.get('name')} {chart.get('version')}" if chart else f"commit {revision}"
        )
        await emit(client, after, "Applied", f"{what} is applied in full")
    await _announce_state(client, before, after)


def _was_in_sync(before: Owner, after: Owner) -> bool:
    """It had applied this very spec and commit in full, so what had to be applied was drift."""
    inputs = ("observedGeneration", "enforcedRevision")
    unchanged = all(before.status.get(name) == after.status.get(name) for name in inputs)
    is_applying = after.key.group_kind == GITSYNC.group_kind and after.status.get("applying")
    if is_applying or after.status.get("observedGeneration") != after.generation:
        return False  # an unfinished reconcile has left the conditions of before
    synced = stored_condition(before, "Synced")
    is_applied = before.status.get("revision") == before.status.get("enforcedRevision")
    return unchanged and bool(synced.status or (synced.reason in FREEZES and is_applied))


async def _announce_state(client: Client, before: Owner, after: Owner) -> None:
    old, new = before.condition("Ready"), after.condition("Ready")
    if (old.get("status"), old.get("reason")) == (new.get("status"), new.get("reason")):
        return
    normal = new["reason"] in ("Ready", "Progressing", "Suspended", "DependencyNotReady")
    if not old and new["reason"] == "Progressing":
        return  # that is how every resource begins
    log.info("state changed", owner=after.key.ref, state=new["reason"], message=new["message"])
    await emit(client, after, new["reason"], new["message"], warning=not normal)


async def emit(
    client: Client,
    owner: Owner,
    reason: str,
    message: str,
    *,
    warning: bool = False,
    annotations: Mapping[str, str] | None = None,
) -> None:
    """The status already holds the news, so an Event that cannot be stored fails nothing."""
    now = timestamp(datetime.now(UTC))
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {
            "name": f"{owner.key.name[:230].rstrip('.-')}.{time.time_ns():x}",
            "namespace": owner.key.namespace or "default",
            "annotations": annotations,
        },
        "involvedObject": {
            "apiVersion": owner.type.api_version,
            "kind": owner.key.kind,
            "namespace": owner.key.namespace,
            "name": owner.key.name,
            "uid": owner.uid,
        },
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": clip(message, 1024),
        "source": {"component": "driftmend"},
        "reportingComponent": "driftmend",
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    try:
        await client.create(EVENTS, event)
    except ClusterError as error:
        log.warning("cannot record an Event", owner=owner.key.ref, cause=str(error))
