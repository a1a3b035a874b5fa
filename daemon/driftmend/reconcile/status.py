"""Patches an owner's status, and only when it has changed.

Each patch names the version that it was computed from. After a conflict the owner is read again
and the status computed again, unless the owner has changed so that the reconcile must start over.
"""

import asyncio
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta

import structlog

from driftmend.core.objects.annotations import TRIGGER
from driftmend.core.objects.identity import GroupKind, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.orphans import orphaning_fields
from driftmend.core.plan.plan import Plan, Step
from driftmend.core.plan.ttl_jobs import job_fields
from driftmend.core.problems import CONDITIONS, Problem, Reason
from driftmend.core.render.policy import Violation
from driftmend.core.status.conditions import Findings
from driftmend.core.status.status import desired_status, last_checked, merge_patch, without_nulls
from driftmend.core.status.stored import stored_advisories
from driftmend.core.status.verdict import Basis, with_verdict
from driftmend.core.wording import clip
from driftmend.kube.errors import ApiError, ClusterError
from driftmend.kube.installed import lacks_status
from driftmend.metrics import STATUS_WRITES
from driftmend.reconcile.controls import SupersededError
from driftmend.reconcile.events import announce, emit
from driftmend.reconcile.kind import Context, Desired, Outcome
from driftmend.reconcile.registry import Registry

log = structlog.get_logger()

_TRIES = 5


class StatusWriter:
    def __init__(self, registry: Registry, heartbeat: timedelta | None, *, is_daemon: bool) -> None:
        self.listeners: list[Callable[[Owner, Owner], None]] = []
        """Told of the owner as they last knew it, and as it is after a write."""
        self.unstorable: defaultdict[GroupKind, set[str]] = defaultdict(set)
        """The status fields that each kind's CRD lacks. Writing one would never settle."""
        self._registry = registry
        self._heartbeat = heartbeat
        self._is_daemon = is_daemon

    async def report(
        self,
        context: Context,
        outcome: Outcome,
        before: Owner,
        applied: Sequence[Step],
        basis: Basis | None,
    ) -> None:
        """Writes the status, and then the Events for what has changed since `before`."""
        fields = self._shared_fields(context, has_children=outcome.plan.children is not None)
        if not outcome.plan.problems:
            fields |= outcome.plan.succession.fields | orphaning_fields(outcome.plan.orphaning)
        if outcome.plan.rollout and not context.inherited.read_only:
            fields |= outcome.plan.rollout.fields
        if not before.deleting:
            fields |= job_fields(outcome.plan) | context.kind.status(context, outcome)

        def desired() -> Json:
            status = self._desired(context, outcome.findings, fields)
            # A single sync from another installation must not rewrite every status.
            return with_verdict(context.owner.status, status, basis, renews=self._is_daemon)

        await self._write(context, desired)
        _note_for_metrics(context, outcome.plan.violations)
        await _tell(context, outcome, before, applied)

    async def report_progress(
        self, context: Context, outcome: Outcome, before: Owner, applied: Sequence[Step]
    ) -> None:
        """For an unfinished reconcile: what is stored before a step, and the Events."""
        desired, plan = outcome.desired, outcome.plan
        fields = context.kind.before_apply(desired, plan) if desired.fields else {}
        fields |= plan.rollout.fields if plan.rollout else {}
        if fields and not context.inherited.read_only:
            await self._write(context, lambda: without_nulls(context.owner.status | fields))
        await _tell(context, outcome, before, applied)

    def has_news(self, context: Context) -> bool:
        """Whether a field is due that says nothing about the children."""
        stored, now = context.owner.status, context.clock.now()
        fields = self._shared_fields(context, has_children=True)
        fields["lastCheckedTime"] = last_checked(stored, now, self._heartbeat)
        return any(stored.get(name) != value for name, value in fields.items())

    def uphold(self, context: Context) -> None:
        """In place of a report that would change nothing."""
        STATUS_WRITES.labels(context.owner.key.kind, "skipped").inc()
        told = stored_advisories(context.owner)
        _note_for_metrics(context, [Violation(v.policy, False, v.subject, v.message) for v in told])

    async def report_error(self, context: Context, cause: str) -> None:
        before = context.owner
        findings = Findings([Problem(Reason.APPLY_FAILED, clip(cause, 1000))])

        def desired() -> Json:
            observed = context.owner.status.get("observedGeneration", -1)
            return self._desired(context, findings, {}) | {"observedGeneration": observed}

        await self._write(context, desired)
        await announce(context.cluster.client, before, context.owner, ())

    async def before_apply(self, context: Context, desired: Desired, plan: Plan) -> None:
        rollout = plan.rollout if plan.rollout and plan.rollout.change else None
        rollout = None if context.inherited.read_only else rollout
        if context.owner.deleting and not rollout:
            return
        # A child that vanishes or loses its reference may be the first news of its owner's
        # deletion, and making it again would undo `kubectl delete --cascade=orphan`. And an edit
        # may outrun the suspension that was to protect it.
        if context.owner.condition("Synced"):
            await _read_again(context)
        fields = context.kind.before_apply(desired, plan)
        if rollout:
            fields = fields | rollout.fields
        if plan.succession.old:
            fields = fields | plan.succession.fields
        if plan.orphaning:
            fields = fields | orphaning_fields(plan.orphaning)
        if fields:
            await self._write(context, lambda: without_nulls(context.owner.status | fields))
        if rollout and rollout.is_ahead_of(context.owner.status):
            raise ClusterError(
                f"the CRD of {context.owner.key.kind} is too old to record waves and hooks; "
                "run `driftmend install`"
            )

    def note_source_files(self, context: Context, desired: Desired) -> list[Key]:
        """Keeps each child owner's file for its status. Returns those whose file is another now."""
        render, (last, before) = desired.render, context.state.source_files or (None, {})
        if render is None or render.problems or render == last:
            return []
        owners = (i for i in render.intents if i.key.group_kind in self._registry.kinds)
        files = {intent.key: intent.origin.file for intent in owners if intent.origin}
        context.state.source_files = (render, files)
        return [key for key, file in files.items() if before.get(key) != file]

    def _shared_fields(self, context: Context, *, has_children: bool) -> Json:
        owner, cache = context.owner, context.cluster.cache
        fields: Json = {"lastHandledTrigger": owner.annotation(TRIGGER)}
        if has_children and not cache.has_strays(owner.key):
            fields["shard"] = owner.shard or None
        live = cache.get(owner.key)
        if live is None or live.owner is None:
            fields["sourceFile"] = None
        elif (parent := self._registry.states.get(live.owner)) and parent.source_files:
            fields["sourceFile"] = parent.source_files[1].get(owner.key)
        return fields

    def _desired(self, context: Context, findings: Findings, fields: Json) -> Json:
        now = context.clock.now()
        status = desired_status(context.owner, findings, fields, now, self._heartbeat)
        lacking = self.unstorable[context.owner.key.group_kind]
        context.state.unstored = {name: status[name] for name in lacking & status.keys()} or None
        return status

    async def _write(self, context: Context, desired: Callable[[], Json]) -> None:
        state, kind = context.state, context.owner.key.kind
        # A write that fails may take effect all the same, and the listeners must not miss that.
        before = state.before_unknown_write = state.before_unknown_write or context.owner
        try:
            was_needed = await self._patch_until_stored(context, desired)
        except ClusterError:
            STATUS_WRITES.labels(kind, "failed").inc()
            raise
        STATUS_WRITES.labels(kind, "made" if was_needed else "skipped").inc()
        state.before_unknown_write = None
        for listener in self.listeners:
            listener(before, context.owner)

    async def _patch_until_stored(self, context: Context, desired: Callable[[], Json]) -> bool:
        lacking = self.unstorable[context.owner.key.group_kind]
        for attempt in range(_TRIES):
            patch = merge_patch(context.owner.status, desired())
            patch = {name: value for name, value in patch.items() if name not in lacking}
            if not patch:
                return attempt > 0
            try:
                await _patch(context, patch)
            except ApiError as error:
                await _after_refusal(context, error, attempt)
            else:
                if dropped := _dropped(context.owner, patch) - lacking:
                    lacking |= dropped
                    _warn_of(context.owner, dropped)
                    context.state.unstored = {name: patch[name] for name in dropped}
                return True
        raise ClusterError(f"cannot write the status: others changed the resource {_TRIES} times")


def _note_for_metrics(context: Context, violations: Sequence[Violation]) -> None:
    stored = {each["type"]: each["status"] for each in context.owner.status.get("conditions") or ()}
    statuses = (stored.get(name, "Unknown") for name in CONDITIONS)
    context.state.conditions = tuple(map(sys.intern, statuses))
    context.state.violations = violations or ()


async def _tell(context: Context, outcome: Outcome, before: Owner, applied: Sequence[Step]) -> None:
    client = context.cluster.client
    await announce(client, before, context.owner, applied)
    for reason, message in outcome.desired.warnings:
        await emit(client, context.owner, reason, message, warning=True)


async def _patch(context: Context, patch: Json) -> None:
    owner, cluster = context.owner, context.cluster
    endpoint = await cluster.discovery.endpoint(owner.type)
    body = {"metadata": {"resourceVersion": owner.resource_version}, "status": patch}
    answer = await cluster.client.patch(endpoint, owner.key, body, subresource="status")
    context.owner = Owner.of(cluster.cache.learn(answer).manifest)
    if owner.status.get("conditions"):
        changed = ", ".join(sorted(_changed(owner, context.owner)))
        log.info("status patched", owner=owner.key.ref, changed=changed)


async def _after_refusal(context: Context, error: ApiError, attempt: int) -> None:
    if error.code not in (404, 409):
        raise ClusterError(f"cannot write the status: {error}") from error
    if attempt > 1:  # out of step with a writer that is as quick as we are
        await asyncio.sleep(random.uniform(0, 0.02 * attempt))
    await _read_again(context)
    if error.code == 404:  # the same answer as for a deleted object, yet it exists
        raise ClusterError(lacks_status(context.owner.type)) from error


async def _read_again(context: Context) -> None:
    """Makes sure that what this reconcile has worked out still applies to the owner."""
    owner = context.owner
    live = await context.cluster.read(owner.type, owner.key)
    fresh = Owner.of(live.manifest) if live else None
    if not fresh or fresh.inputs != owner.inputs:
        raise SupersededError
    # An earlier write of ours may have taken effect without our hearing of it.
    if any(fresh.status.get(name) != owner.status.get(name) for name in context.kind.checkpoint):
        raise SupersededError
    context.owner = fresh


def _dropped(written: Owner, patch: Json) -> set[str]:
    return {name for name in patch.keys() - written.status.keys() if patch[name] is not None}


def _warn_of(owner: Owner, dropped: set[str]) -> None:
    hint = "run `driftmend install` to update the CRD, and restart"
    for name in sorted(dropped):
        log.warning("the server drops a status field", kind=owner.key.kind, field=name, hint=hint)


def _changed(before: Owner, after: Owner) -> Iterator[str]:
    """The fields of the status, and each condition by its type."""
    for name, value in merge_patch(before.status, after.status).items():
        if name == "conditions":
            yield from (it["type"] for it in value or () if it != before.condition(it["type"]))
        elif isinstance(value, dict) and name in before.status:
            yield from (f"{name}.{inner}" for inner in value)
        else:
            yield name
