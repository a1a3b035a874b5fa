"""Asks the server about the creates and deletes of a preview, which the daemon would just try."""

from dataclasses import replace

from driftmend.concurrency import each
from driftmend.core.diff.rejection import failure
from driftmend.core.objects.identity import (
    CHART,
    CRD,
    GITSYNC,
    NAMESPACE,
    SYSTEM_NAMESPACE,
    GroupKind,
    Key,
)
from driftmend.core.objects.paths import dig
from driftmend.core.plan.gate import Gated
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.hooks import Stage
from driftmend.core.render.intent import Intent
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError
from driftmend.kube.writes import apply_manifest
from driftmend.planner.diff import Differ, rejected
from driftmend.preview.schemas import Schemas

_ADMISSION = "admissionregistration.k8s.io"


class DryRun:
    """A dry run cannot see what the same change brings, so a refusal for that is no error."""

    def __init__(self, differ: Differ, uninstalled: set[GroupKind]) -> None:
        self._differ = differ
        self._new: set[Key] = set()
        self._redefined = set(uninstalled)
        self._schemas = Schemas()
        self.unchecked: set[Key] = set()
        """Objects that the server refused only for want of what the change itself brings."""
        self.undeletable: set[Key] = set()
        """Objects that this user may not delete, which says nothing about the daemon."""
        if GITSYNC.group_kind in uninstalled:
            self._new.add(Key(*NAMESPACE.group_kind, "", SYSTEM_NAMESPACE))

    async def verified(self, plan: Plan, cluster: Cluster) -> Plan:
        """`cluster` acts as the plan's owner."""
        for step in plan.steps:
            if step.intent and step.op is not Op.SAME and not step.problem:
                self._new.add(step.key)
                if step.type == CRD:
                    self._schemas.add(step.intent.manifest)
                    spec = step.intent.manifest.get("spec")
                    self._redefined.add(
                        GroupKind(str(dig(spec, "group")), str(dig(spec, "names", "kind")))
                    )
        coming = [s for s in plan.steps if s.intent and s.op is not Op.SAME and not s.problem]
        first = min((_stage(step) for step in coming), default=None)
        has_charts = any(step.key.group_kind == CHART.group_kind for step in coming)

        async def verified(step: Step) -> Step:
            # An operator of an earlier wave may bring the kind, and so may a Chart beside it.
            may_come = has_charts or (first is not None and first < _stage(step))
            if may_come and step.problem and not await cluster.discovery.any_version(step.type):
                return self._by_schema(step)
            return await self._verified(cluster, step)

        return replace(plan, steps=tuple(await each(plan.steps, verified)))

    async def deletes(self, plan: Plan, gated: Gated, cluster: Cluster) -> tuple[Plan, bool]:
        """The plan with each refusal of a delete or a replace, and whether there was any."""
        going = (*gated.allowed, *(entry.step for entry in gated.held if not entry.why.is_fault))
        steps = [s for s in going if s.op in (Op.DELETE, Op.REPLACE) and not s.problem]
        guards = {s.key.name for s in steps if s.op is Op.DELETE and s.key.group == _ADMISSION}
        refusals = await each(steps, lambda step: self._refusal(cluster, step, bool(guards)))
        problems = {s.key: problem for s, problem in zip(steps, refusals, strict=True) if problem}
        noted = (
            replace(s, problem=problems[s.key]) if s.key in problems else s for s in plan.steps
        )
        return replace(plan, steps=tuple(noted)), bool(problems)

    async def _refusal(self, cluster: Cluster, step: Step, guards_go_first: bool) -> Problem | None:
        if step.live is None:
            return None
        try:
            endpoint = await cluster.discovery.endpoint(step.live.type)
            await cluster.client.delete(endpoint, step.key, uid=step.live.uid, dry_run=True)
        except ApiError as error:
            if error.lacks_permission and not cluster.client.user:
                self.undeletable.add(step.key)
            elif guards_go_first and not error.lacks_permission:
                self.unchecked.add(step.key)
            elif error.code not in (404, 409):  # somebody has just deleted it
                return failure(step.key, error)
        return None

    async def _verified(self, cluster: Cluster, step: Step) -> Step:
        intent = step.intent
        if step.key.group_kind in self._redefined:
            by_server = step.problem and step.problem.reason is not Reason.OWNED_BY_OTHER
            return self._by_schema(step) if by_server and not step.invalid else step
        if intent is None or step.op is not Op.CREATE or step.problem or intent.unknown:
            return step
        try:
            endpoint = await cluster.discovery.endpoint(intent.type)
            await apply_manifest(cluster.client, endpoint, intent.manifest, dry_run=True)
        except ApiError as error:
            if self._awaits_new(error, step.key):
                self.unchecked.add(step.key)
                return replace(step, problem=await _refusal_elsewhere(cluster, intent, error))
            if not self._differ.excuses(cluster, error):
                return replace(step, problem=rejected(intent, None, error))
        return step

    def _by_schema(self, step: Step) -> Step:
        """Its CRD comes with the change, so the server's verdict does not count."""
        self.unchecked.add(step.key)
        intent = step.intent
        return replace(step, problem=self._schemas.problem_of(intent) if intent else None)

    def _awaits_new(self, error: ApiError, subject: Key) -> bool:
        missed = error.missing_names
        return bool(missed) and any(
            key.name in missed and key != subject and key.namespace in ("", subject.namespace)
            for key in self._new
        )


async def _refusal_elsewhere(cluster: Cluster, intent: Intent, lack: ApiError) -> Problem | None:
    """An object whose namespace is yet to come is valid there if it is valid in any other."""
    if intent.key.namespace not in lack.missing_names:
        return None
    manifest, endpoint = intent.manifest, await cluster.discovery.endpoint(intent.type)
    manifest["metadata"]["namespace"] = "default"
    try:
        if await cluster.client.get(endpoint, Key.of(manifest)) is None:
            await apply_manifest(cluster.client, endpoint, manifest, dry_run=True)
    except ApiError as error:  # what admission says there is about another namespace
        if error.is_invalid or error.is_malformed_apply:
            return rejected(intent, None, error)
    return None


def _stage(step: Step) -> Stage:
    return (step.intent.stage if step.intent else None) or Stage()
