"""Plans one child: locally where that settles it, and else with the server as the judge."""

from collections.abc import Mapping
from dataclasses import replace

from driftmend.core.diff.changes import essence, object_changes
from driftmend.core.diff.compare import Comparison, compare
from driftmend.core.diff.ignore import calls_for_replacement
from driftmend.core.diff.rejection import REPLACE, about, rejection
from driftmend.core.objects.annotations import identity_of
from driftmend.core.objects.identity import GroupKind, Json
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.ownership import annotation, without_marks
from driftmend.core.plan.plan import Op, Step, Update
from driftmend.core.plan.ttl_jobs import has_run, job_hash
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Intent, canonical
from driftmend.core.render.kind import Kind
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, UnknownKindError
from driftmend.planner.adoption import Ownership

_TRIES = 4


class _OutdatedError(Exception):
    """The object changed between our reading it and the dry run."""


class StepPlanner:
    def __init__(
        self,
        cluster: Cluster,
        kinds: Mapping[GroupKind, Kind],
        ownership: Ownership,
        *,
        may_estimate: bool,
    ) -> None:
        """With `may_estimate`, a dry run that is forbidden gives way to a local comparison."""
        self.had_to_estimate = False
        self._cluster = cluster
        self._kinds = kinds
        self._ownership = ownership
        self._may_estimate = may_estimate

    async def plan(
        self,
        owner: Owner,
        intent: Intent,
        child: Live | None,
        *,
        look: bool,
        autoscaled: bool,
        last: Step | None,
    ) -> Step:
        """`child` is the cached child. Unless told to `look`, one that is not cached is absent."""
        cluster, live = self._cluster.acting_as(identity_of(owner)), child
        # Somebody else's object is read anew, and with the owner's own rights.
        look |= child is None and cluster.cache.get(intent.key) is not None
        try:
            endpoint = await cluster.discovery.endpoint(intent.type)
            if "patch" not in endpoint.verbs or "list" not in endpoint.verbs:
                message = "objects of this kind cannot be listed and applied"
                return _failed(intent, live, about(intent, Reason.UNSUPPORTED_RESOURCE, message))
            if (only := cluster.cache.scope.namespace) and intent.key.namespace != only:
                message = f"this daemon serves only the namespace {only} (--watch-namespace)"
                return _failed(intent, None, about(intent, Reason.UNSUPPORTED_RESOURCE, message))
            for tries_left in reversed(range(_TRIES)):
                if look or (live and live.type != intent.type):
                    live = await cluster.read(intent.type, intent.key)
                if (live is None or live.deleting) and _has_run(owner, intent, last):
                    return Step(Op.SAME, intent.key, intent)
                if live is None:
                    return Step(Op.CREATE, intent.key, intent)
                ours = live.is_child_of(owner.key, owner.uid)
                ours |= bool(child and child.uid == live.uid and live.parent is None)
                if not ours and (refusal := await self._ownership.refusal(owner, intent, live)):
                    return Step(Op.CREATE, intent.key, intent, problem=refusal)
                if live.deleting:
                    waiting = f"{intent.key} is being deleted, and is made again once it is gone"
                    return _failed(intent, None, Problem(Reason.DEPENDENCY_NOT_READY, waiting))
                same = Step(
                    Op.SAME, intent.key, intent, live, adopts=not ours, autoscaled=autoscaled
                )
                try:
                    return await self._differ(cluster, same, last, tries_left)
                except _OutdatedError:
                    look = True
        except UnknownKindError as error:
            return _failed(intent, live, about(intent, Reason.APPLY_FAILED, str(error), ("kind",)))
        except ApiError as error:
            return _failed(intent, child, rejected(intent, live, error))
        raise AssertionError("the last try cannot be outdated")

    def falls_back(self, error: ApiError) -> bool:
        lacks_right = error.code == 403 and " cannot " in str(error) and "User " in str(error)
        self.had_to_estimate |= self._may_estimate and lacks_right
        return self._may_estimate and lacks_right

    async def _differ(
        self, cluster: Cluster, same: Step, last: Step | None, tries_left: int
    ) -> Step:
        intent, live = same.intent, same.live
        assert intent is not None
        assert live is not None
        kind = self._kinds.get(intent.key.group_kind)
        found = compare(
            intent.manifest,
            live.manifest,
            replicas=tuple(map(str, kind.scale)) if kind and kind.scale else ("spec", "replicas"),
            autoscaled=same.autoscaled,
            adopting=same.adopts,
        )
        if intent.unknown:
            return _update(same, found)
        settled = found.matches or _was_same(last, same, found.live)
        if settled and not same.adopts and not found.takeover.managed_fields:
            return same
        try:
            answer = live.manifest if found.matches else await _dry_run(cluster, live, found.sent)
        except ApiError as error:
            if error.code in (404, 409) and tries_left:
                raise _OutdatedError from error
            step = _update(same, found)
            if cluster.client.user or not self.falls_back(error):
                return await self._refused(cluster, step, found, error)
        else:
            if answer["metadata"].get("resourceVersion") != live.resource_version and tries_left:
                raise _OutdatedError
            step = _update(same, found, answer)
        if not same.adopts and calls_for_replacement(found.sent, [c.path for c in step.changes]):
            return await self._replacement(cluster, step, intent)
        # An object whose marks were taken over by hand must become provably ours again.
        differs = any(change.old is not None or change.new != [] for change in step.changes)
        differs = differs or (not step.estimated and found.has_borrowed_fields())
        return step if differs or same.adopts or live.owner is None else same

    async def _refused(
        self, cluster: Cluster, step: Step, found: Comparison, error: ApiError
    ) -> Step:
        assert step.intent is not None
        problem = rejected(step.intent, step.live, error)
        if problem.reason is Reason.IMMUTABLE_FIELD:
            paths = [change.path for change in step.changes]
            if annotation(found.sent, REPLACE) == "true" or calls_for_replacement(
                found.sent, paths
            ):
                return await self._replacement(cluster, step, step.intent)
        elif error.code == 422 and found.takeover.removes:
            return step  # what a hand edit left behind clashes with the intent until it is ours
        return replace(step, problem=problem)

    async def _replacement(self, cluster: Cluster, step: Step, intent: Intent) -> Step:
        """The old object is deleted only if the server would take the new one."""
        endpoint = await cluster.discovery.endpoint(intent.type)
        try:
            await cluster.client.create(endpoint, intent.manifest, dry_run=True)
        except ApiError as error:
            only_because_of_the_old = error.code == 409 or "already allocated" in str(error)
            if not only_because_of_the_old and (cluster.client.user or not self.falls_back(error)):
                return replace(step, problem=rejected(intent, step.live, error))
        return replace(step, op=Op.REPLACE)


def rejected(intent: Intent, live: Live | None, error: ApiError) -> Problem:
    return rejection(intent, live.manifest if live else None, error.code, str(error), error.causes)


async def _dry_run(cluster: Cluster, live: Live, sent: Json) -> Json:
    manifest = sent | {"metadata": sent["metadata"] | {"uid": live.uid}}
    endpoint = await cluster.discovery.endpoint(live.type)
    return await cluster.client.apply(endpoint, manifest, dry_run=True)


def _failed(intent: Intent, live: Live | None, problem: Problem) -> Step:
    return Step(Op.UPDATE if live else Op.CREATE, intent.key, intent, live, problem=problem)


def _has_run(owner: Owner, intent: Intent, last: Step | None) -> bool:
    if job_hash(intent) is None:
        return False
    # It may be gone even before the status has recorded it.
    return has_run(owner, intent) or bool(last and last.op is Op.SAME and last.intent == intent)


def _was_same(last: Step | None, now: Step, live: Json) -> bool:
    """The server has judged this intent the same as this object; only a status has moved since."""
    return bool(
        last
        and last.op is Op.SAME
        and last.intent == now.intent
        and last.autoscaled == now.autoscaled
        and last.live
        and canonical(essence(last.live.manifest)) == canonical(essence(live))
    )


def _update(same: Step, found: Comparison, dry_run: Json | None = None) -> Step:
    after = found.estimate() if dry_run is None else found.after(dry_run)
    managed, adopts = found.takeover.managed_fields, same.adopts
    sides = map(without_marks, (found.live, after)) if adopts else (found.live, after)
    return replace(
        same,
        op=Op.UPDATE,
        changes=object_changes(*sides),
        update=Update(found.sent, managed, adopts or found.carries or bool(managed), after),
        editors=() if adopts else found.editors(),
        estimated=dry_run is None,
    )
