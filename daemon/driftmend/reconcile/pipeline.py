"""One pass over one owner: render, policy, diff, gate, apply, prune, health, status."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from driftmend.core.objects.annotations import TRIGGER, InheritedControls
from driftmend.core.objects.identity import NAMESPACE, Json, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.gate import PruneGuard, Rules
from driftmend.core.plan.plan import Plan
from driftmend.core.plan.ttl_jobs import job_fields
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.core.status.conditions import Findings
from driftmend.core.status.status import (
    findings_of,
    intended_status,
    resource_fields,
    without_nulls,
)
from driftmend.core.wording import clip
from driftmend.engine import Engine
from driftmend.engine.code import fingerprint
from driftmend.kube.cluster import Cluster
from driftmend.owners.gitsync import status
from driftmend.owners.gitsync.handover import Handover
from driftmend.owners.gitsync.pick import Picked, pick
from driftmend.owners.gitsync.source import Sources
from driftmend.owners.gitsync.stored import deletes_children, prune_guard
from driftmend.planner.lineage import standing_of
from driftmend.planner.planner import Planner
from driftmend.planner.render import Renderer
from driftmend.reconcile.converge import Converged, Converger, Observer
from driftmend.reconcile.deletion import set_finalizer
from driftmend.reconcile.diagnosis import Diagnosis
from driftmend.reconcile.events import announce, emit
from driftmend.reconcile.status import StatusWriter
from driftmend.runtime.settings import Settings
from driftmend.source.git.repository import GitCache


@dataclass(frozen=True, slots=True)
class Outcome:
    owner: Owner
    """With the status that this pass has left."""
    plan: Plan
    findings: Findings
    again_at: float | None
    """When to pass again even if nothing happens, on the monotonic clock."""
    moved: Sequence[Key] = ()
    """Children that now come from another file."""


class Pipeline:
    def __init__(
        self,
        cluster: Cluster,
        engine: Engine,
        git: GitCache,
        observer: Observer,
        settings: Settings,
        *,
        is_daemon: bool,
    ) -> None:
        self._renderer = Renderer(engine, cluster.discovery)
        self.sources = Sources(cluster, git, self._renderer)
        self._handover = Handover(cluster.cache, self.sources)
        self.planner = Planner(cluster, engine, self._handover)
        # A commit that waits has a planner of its own, so that neither unsettles the other.
        self._outlook = Planner(cluster, engine, self._handover, outlook=True)
        self._cluster = cluster
        self._engine = engine
        schedule, self._fingerprint = settings.schedule, fingerprint(engine)
        self._daemon = self._fingerprint | {
            "schedule": str(schedule),
            "timezone": schedule.timezone,
        }
        self._is_daemon = is_daemon
        self._files: dict[Key, tuple[Render, dict[Key, str]]] = {}
        self._heartbeat = settings.heartbeat
        self._converger = Converger(cluster, self.planner, engine.kinds, observer)
        self._diagnosis = Diagnosis(cluster.client)
        self.status = StatusWriter(cluster)

    async def reconcile(self, owner: Owner, known: Sequence[Problem] = ()) -> Outcome | None:
        """`known` are problems of the owner itself. None means that the owner is gone."""
        inherited = standing_of(owner, self._cluster.cache, self._engine.kinds)
        if not owner.is_gitsync:
            return await self._resource(owner, inherited)
        if owner.deleting:
            return await self._deleted(owner, inherited)
        owner = await set_finalizer(self._cluster, owner, deletes_children(owner))
        return await self._gitsync(owner, inherited, known)

    def retry(self, owner: Key) -> None:
        self.planner.retry(owner)
        self._outlook.retry(owner)
        self._handover.forget(owner)

    async def report_breakdown(self, owner: Owner, cause: str) -> None:
        """Passes keep ending early, and the status of the last whole one must not stay Ready."""
        findings = Findings([Problem(Reason.APPLY_FAILED, clip(cause, 1000))])

        def intend(fresh: Owner) -> Json:
            status = intended_status(fresh, findings, {}, datetime.now(UTC), self._heartbeat)
            return status | {"observedGeneration": fresh.status.get("observedGeneration", -1)}

        await announce(self._cluster.client, owner, await self.status.write(owner, intend), ())

    async def forget(self, owner: Key) -> None:
        parts = (self.planner, self._outlook, self._renderer, self._converger, self._diagnosis)
        for part in (*parts, self._handover, self.status, self._engine, self._cluster.cache):
            part.forget(owner)
        self._files.pop(owner, None)
        await self.sources.forget(owner)

    async def _resource(self, owner: Owner, inherited: InheritedControls) -> Outcome:
        done = await self._converger.converge(
            owner, Rules(inherited=inherited, atomic=True), None, self._confirmed
        )
        fields = resource_fields(done.plan, self._engine.kinds[owner.key.group_kind])
        live = self._cluster.cache.get(owner.key)
        if live is None or live.owner is None:
            fields["sourceFile"] = None
        elif live.owner in self._files:
            fields["sourceFile"] = self._files[live.owner][1].get(owner.key)
        return await self._report(owner, done, await self._findings(done, inherited), fields)

    async def _gitsync(
        self, sync: Owner, inherited: InheritedControls, known: Sequence[Problem]
    ) -> Outcome:
        now, zone = datetime.now(UTC), self._signature(sync).get("timezone", "UTC")
        picked = await pick(sync, self.sources.of(sync), inherited, self._peer, zone, now)
        moved = self._note_files(sync, picked)

        async def record(plan: Plan) -> Owner:
            fields = picked.fields | status.before_applying(plan)
            fresh = await self._confirmed(plan)
            return await self.status.write(fresh, lambda o: without_nulls(o.status | fields))

        rules = Rules(prune_guard(sync, picked.revision), inherited)
        done = await self._converger.converge(sync, rules, picked.files, record)
        problems = [*known, *await self._with_outlook(sync, inherited, picked)]
        findings = await self._findings(done, inherited, problems, self._only_scaling(done, picked))
        fields = picked.fields | status.before_applying(done.plan)
        fields |= status.after_applying(done.plan, done.gated, findings, fields)
        outcome = await self._report(
            sync, done, findings, fields | {"reconciledBy": self._signature(sync)}
        )
        outcome = replace(outcome, moved=moved)
        if picked.overrides_window and not inherited.read_only:
            message = f"commit {picked.revision} was applied by force, outside its windows"
            await emit(
                self._cluster.client, outcome.owner, "WindowOverridden", message, warning=True
            )
        if picked.opens_at:
            # In steps, because the monotonic clock stands still while a machine sleeps.
            opens = time.monotonic() + min(
                (picked.opens_at - datetime.now(UTC)).total_seconds(), 300
            )
            return replace(outcome, again_at=min(opens, outcome.again_at or opens))
        return outcome

    async def _deleted(self, sync: Owner, inherited: InheritedControls) -> Outcome | None:
        """Needs no Git: the status has the kinds, and the children have our marks."""
        if deletes_children(sync) and not inherited.read_only:
            done = await self._converger.converge(sync, Rules(PruneGuard()), Render(), _as_it_is)
            if (done.gated.held or done.plan.problems) and not await self._is_doomed(sync):
                return await self._report(sync, done, await self._findings(done, inherited), {})
        await set_finalizer(self._cluster, sync, wanted=False)
        return None

    async def _is_doomed(self, sync: Owner) -> bool:
        """With its namespace go a tenant's rights, and waiting would block it for good."""
        if self._cluster.cache.scope.namespace:  # then the daemon goes with the namespace too
            return False
        home = await self._cluster.read(
            NAMESPACE, Key(*NAMESPACE.group_kind, "", sync.key.namespace)
        )
        return home is None or home.deleting

    async def _confirmed(self, plan: Plan) -> Owner:
        # A child that vanishes or loses its reference may be the first news of its owner's
        # deletion, and mending it would undo `kubectl delete --cascade=orphan`.
        owner = plan.owner
        return await self.status.confirm(owner) if owner.condition("Synced") else owner

    def _signature(self, sync: Owner) -> Json:
        """A single sync has no schedule of its own, and goes by the one that the daemon left."""
        stored = sync.status.get("reconciledBy") or {}
        theirs = {name: stored[name] for name in ("schedule", "timezone") if name in stored}
        return self._daemon if self._is_daemon else self._fingerprint | theirs

    def _note_files(self, sync: Owner, picked: Picked) -> list[Key]:
        render, before = self._files.get(sync.key, (None, {}))
        if picked.files is render or picked.files.problems:
            return []
        resources = (i for i in picked.files.intents if i.key.group_kind in self._engine.kinds)
        files = {intent.key: intent.origin.file for intent in resources if intent.origin}
        self._files[sync.key] = (picked.files, files)
        return [key for key, file in files.items() if before.get(key) != file]

    def _peer(self, key: Key) -> Owner | None:
        live = self._cluster.cache.get(key)
        return Owner.of(live.manifest) if live else None

    async def _with_outlook(
        self, sync: Owner, inherited: InheritedControls, picked: Picked
    ) -> list[Problem]:
        if picked.waiting is None:
            self._outlook.forget(sync.key)
            return picked.problems
        *others, wait = picked.problems
        outlook = status.outlook(await self._outlook.plan(sync, inherited, picked.waiting))
        return [*others, replace(wait, message=f"{wait.message}; {outlook}")]

    def _only_scaling(self, done: Converged, picked: Picked) -> set[Key]:
        """Children that an autoscaler moves, under a revision that has been Ready."""
        sync, scaled = done.plan.owner, self.planner.autoscalers
        if not scaled or not status.was_ready_at(sync, picked.revision):
            return set()
        touched = {step.key for step in done.applied}
        return {
            key
            for key, live in (done.plan.children or {}).items()
            if not live.health.ready and key not in touched
            if any(each in scaled for each in (key, *self._cluster.cache.descendants(key)))
        }

    async def _findings(
        self,
        done: Converged,
        inherited: InheritedControls,
        problems: Sequence[Problem] = (),
        scaling: set[Key] | None = None,
    ) -> Findings:
        causes = await self._diagnosis.causes(done.plan.owner.key, done.plan.children or {})
        return findings_of(done.plan, done.gated, inherited, causes, problems, scaling or ())

    async def _report(
        self, owner: Owner, done: Converged, findings: Findings, fields: Json
    ) -> Outcome:
        fields |= {"lastHandledTrigger": owner.annotation(TRIGGER)}
        if done.plan.children is not None and not self._cluster.cache.has_strays(owner.key):
            fields["shard"] = owner.shard or None
        if not owner.deleting:
            fields |= job_fields(done.plan)
        written = await self.status.write(
            done.plan.owner,
            lambda o: intended_status(o, findings, fields, datetime.now(UTC), self._heartbeat),
        )
        await announce(self._cluster.client, owner, written, done.applied)
        times = [self._diagnosis.next_look(owner.key), self._converger.resumes_at(owner.key)]
        return Outcome(written, done.plan, findings, min(filter(None, times), default=None))


async def _as_it_is(plan: Plan) -> Owner:
    return plan.owner
