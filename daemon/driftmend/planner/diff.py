"""The step for one child: found locally where that settles it, and else by a dry run.

The child is the same if our field manager's fields equal the desired state, and nobody has
added a field by hand. It has drifted if they did and no longer do. In every other case the server
says what an apply would change.
"""

from collections.abc import Mapping
from dataclasses import replace

from driftmend.core.diff.changes import Change, essence, object_changes
from driftmend.core.diff.compare import Comparison, compare
from driftmend.core.diff.frozen import is_frozen
from driftmend.core.diff.ignore import IGNORE, calls_for_replacement
from driftmend.core.diff.immutable import Kept, guards_data, silently_kept
from driftmend.core.diff.other_tools import left_behind, without_tracking
from driftmend.core.diff.rejection import REPLACE, about, rejection, sounds_immutable
from driftmend.core.diff.rewrite import empties_a_field
from driftmend.core.objects.identity import GroupKind, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.ownership import annotation, without_ownership
from driftmend.core.objects.paths import dotted
from driftmend.core.plan.cascade import may_replace
from driftmend.core.plan.left_alone import left_as_found, note_on, skipped
from driftmend.core.plan.plan import Op, Step, Update
from driftmend.core.plan.ttl_jobs import has_run
from driftmend.core.problems import Problem, Reason
from driftmend.core.record import record
from driftmend.core.render.hooks import RUN
from driftmend.core.render.intent import Intent, canonical
from driftmend.core.render.kind import Kind
from driftmend.core.render.secrets import SECRET_PATHS
from driftmend.kube.cluster import Cluster
from driftmend.kube.errors import ApiError, UnknownKindError
from driftmend.planner.adoption import Adoption
from driftmend.planner.subject import Subject
from driftmend.planner.successor import refusal_of_new
from driftmend.planner.trial import Trial, try_update

_TRIES = 4
_OUR_SETTINGS = tuple(
    dotted(("metadata", "annotations", name)) for name in (SECRET_PATHS, IGNORE, REPLACE)
)
"""They say how we treat an object, so that an adopted one lacks them is no difference."""


class _OutdatedError(Exception):
    """The object changed between our reading it and the dry run."""


@record
class Child:
    intent: Intent
    cached: Live | None
    last: Step | None
    """Its step in the last plan."""
    autoscaled: bool
    read_first: bool
    """Without this, a child that is not cached is taken to be absent."""
    released_by: Key | None

    def failed(self, live: Live | None, problem: Problem) -> Step:
        op = Op.UPDATE if live else Op.CREATE
        return Step(op, self.intent.key, self.intent, live, problem=problem)


class Differ:
    def __init__(
        self, stacks: Mapping[GroupKind, Kind], adoption: Adoption, *, may_estimate: bool
    ) -> None:
        """With `may_estimate`, a dry run that is forbidden gives way to a local comparison."""
        self.had_to_estimate = False
        self._stacks = stacks
        self._adoption = adoption
        self._may_estimate = may_estimate

    async def step(self, subject: Subject, child: Child) -> Step:
        cluster, intent, live = subject.cluster, child.intent, child.cached
        # Somebody else's object is read anew, and with the owner's own permissions.
        read = child.read_first or (live is None and cluster.cache.get(intent.key) is not None)
        try:
            if unsupported := await _unsupported(cluster, child):
                return unsupported
            for tries_left in reversed(range(_TRIES)):
                if read or (live and live.type != intent.type):
                    live = await cluster.read(intent.type, intent.key)
                try:
                    return await self._against(subject, child, live, bool(tries_left))
                except _OutdatedError:
                    read = True
        except UnknownKindError as error:
            return child.failed(live, about(intent, Reason.APPLY_FAILED, str(error), ("kind",)))
        except ApiError as error:
            return child.failed(child.cached, rejected(intent, live, error))
        raise AssertionError("the last try cannot be outdated")

    def excuses(self, cluster: Cluster, error: ApiError) -> bool:
        """Whether a dry run was refused only because of who previews.

        What an owner's own service account may not do, the daemon may not do either.
        """
        excused = self._may_estimate and error.lacks_permission and not cluster.client.user
        self.had_to_estimate |= excused
        return excused

    async def _against(
        self, subject: Subject, child: Child, live: Live | None, may_retry: bool
    ) -> Step:
        owner, intent, key = subject.owner, child.intent, child.intent.key
        if (live is None or live.deleting) and has_run(owner, intent, child.last):
            return Step(Op.SAME, key, intent)
        if live is None:
            create = Step(Op.CREATE, key, intent, autoscaled=child.autoscaled)
            return skipped(intent, None, is_child=False) or create
        lost_its_labels = bool(child.cached and child.cached.uid == live.uid and not live.parent)
        adopts = not (live.is_child_of(owner.key, owner.uid) or lost_its_labels)
        if skip := skipped(intent, live, is_child=not adopts):
            return replace(skip, autoscaled=child.autoscaled)
        if adopts and (
            refused := await self._adoption.refusal(subject, intent, live, child.released_by)
        ):
            return left_as_found(intent) if intent.if_present else refused
        if live.deleting:
            message = f"{key} is being deleted, and is recreated once it is gone"
            return child.failed(None, Problem(Reason.DEPENDENCY_NOT_READY, message, subject=key))
        same = Step(Op.SAME, key, intent, live, adopts=adopts, autoscaled=child.autoscaled)
        same = replace(same, note=note_on(intent, live))
        if live.fault:
            problem = about(intent, Reason.APPLY_FAILED, f"in the cluster, {live.fault}")
            return replace(same, op=Op.UPDATE, problem=problem)
        if intent.hook and intent.hook.runs and intent.hook.phases:
            return await self._run_anew(subject.cluster, intent, live, same)
        return await self._compare(subject, child, live, same, may_retry)

    async def _run_anew(self, cluster: Cluster, intent: Intent, live: Live, same: Step) -> Step:
        if annotation(live.manifest, RUN) == annotation(intent.manifest, RUN):
            return same  # it has started, though the cache did not know
        refusal = await refusal_of_new(cluster, intent, live.manifest)
        return self._replacement(
            cluster, intent, replace(same, op=Op.UPDATE, adopts=False), refusal
        )

    async def _compare(
        self, subject: Subject, child: Child, live: Live, same: Step, may_retry: bool
    ) -> Step:
        cluster, intent = subject.cluster, child.intent
        found = self._comparison(intent, live, same)
        if intent.unknown:
            return _update(same, found)
        if not same.adopts and _is_known_same(child, found):
            return same
        step = None if subject.read_first else self._restoration(child, live, same, found)
        return step or await self._tried(cluster, intent, live, same, found, may_retry)

    async def _tried(
        self,
        cluster: Cluster,
        intent: Intent,
        live: Live,
        same: Step,
        found: Comparison,
        may_retry: bool,
    ) -> Step:
        try:
            trial = await try_update(cluster, live, found)
        except ApiError as error:
            if error.code in (404, 409) and may_retry:
                raise _OutdatedError from error
            step = _update(same, found)
            if not self.excuses(cluster, error):
                return await self._refused(cluster, intent, step, found, error)
        else:
            version = trial.after["metadata"].get("resourceVersion")
            if version != live.resource_version and may_retry:
                raise _OutdatedError
            step = _update(same, found, trial)
        if kept := silently_kept(found):
            return await self._only_anew(cluster, intent, _update(same, found), found, kept)
        if not same.adopts and _is_replaced_on_change(step, found):
            refusal = await refusal_of_new(cluster, intent, found.live)
            return self._replacement(cluster, intent, step, refusal)
        return step if _is_worth_applying(step, found, live) else same

    def _comparison(self, intent: Intent, live: Live, same: Step) -> Comparison:
        return compare(
            intent.manifest,
            live.manifest,
            replicas=self._replicas_path(intent),
            autoscaled=same.autoscaled,
            adopting=same.adopts,
        )

    def _restoration(self, child: Child, live: Live, same: Step, found: Comparison) -> Step | None:
        """The step for drift that needs no dry run: our fields were right, and are not now."""
        last, intent = child.last, child.intent
        if not (last and last.op is Op.SAME and last.live and last.intent == intent):
            return None
        if child.read_first or last.live.uid != live.uid or same.adopts or not _is_plain(found):
            return None
        if not self._comparison(intent, last.live, same).matches:
            return None
        step = _update(same, found)
        is_sure = step.changes and not _is_replaced_on_change(step, found)
        return replace(step, restores=True) if is_sure else None

    def rescales(self, step: Step) -> bool:
        if not (step.changes and step.intent):
            return False
        path = dotted(self._replicas_path(step.intent))
        return any(change.path == path for change in step.changes)

    def _replicas_path(self, intent: Intent) -> tuple[str, ...]:
        stack = self._stacks.get(intent.key.group_kind)
        return tuple(map(str, stack.scale)) if stack and stack.scale else ("spec", "replicas")

    async def _refused(
        self, cluster: Cluster, intent: Intent, step: Step, found: Comparison, error: ApiError
    ) -> Step:
        # A webhook may deny an update for any reason, so only a named path overrules it.
        is_overruled = error.is_denial and _is_replaced_on_change(step, found)
        if not (error.is_invalid or is_overruled) or guards_data(intent.key, error.causes):
            return replace(step, problem=rejected(intent, step.live, error))
        refusal = await refusal_of_new(cluster, intent, found.live)
        # Where a new object is refused too, it does not tell why the old one is.
        immutable = refusal is None or sounds_immutable(error.causes)
        if immutable and may_replace(step, found.sent):
            return self._replacement(cluster, intent, step, refusal)
        return replace(step, problem=rejected(intent, step.live, error, immutable=immutable))

    async def _only_anew(
        self, cluster: Cluster, intent: Intent, step: Step, found: Comparison, kept: Kept
    ) -> Step:
        change = Change(kept.path, kept.value, None)
        step = replace(step, changes=(change, *(c for c in step.changes if c.path != kept.path)))
        if may_replace(step, found.sent):
            refusal = await refusal_of_new(cluster, intent, found.live)
            return self._replacement(cluster, intent, step, refusal)
        cause = {"field": kept.path, "message": kept.why}
        return replace(step, problem=rejection(intent, None, 422, "", [cause], immutable=True))

    def _replacement(
        self, cluster: Cluster, intent: Intent, step: Step, refusal: ApiError | None
    ) -> Step:
        """The old object is deleted only if the server would take the new one."""
        if refusal and not self.excuses(cluster, refusal):
            return replace(step, problem=rejected(intent, step.live, refusal))
        return replace(step, op=Op.REPLACE)


def rejected(
    intent: Intent, live: Live | None, error: ApiError, *, immutable: bool = False
) -> Problem:
    stored = live.manifest if live else None
    return rejection(intent, stored, error.code, str(error), error.causes, immutable=immutable)


async def _unsupported(cluster: Cluster, child: Child) -> Step | None:
    intent, only = child.intent, cluster.cache.scope.namespace
    endpoint = await cluster.discovery.endpoint(intent.type)
    if endpoint.namespaced != bool(intent.key.namespace):
        # Until the objects are rendered again, or the CRD beside them has been replaced.
        cluster.discovery.forget(intent.api_version)
        scope = "namespaced" if endpoint.namespaced else "cluster-scoped"
        message = f"the CRD in the cluster makes this kind {scope}"
        return child.failed(None, about(intent, Reason.APPLY_FAILED, message))
    if not {"patch", "list"} <= endpoint.verbs:
        message = "objects of this kind cannot be listed and applied"
    elif only and intent.key.namespace != only:
        message = f"this daemon serves only the namespace {only} (--watch-namespace)"
    else:
        return None
    return child.failed(child.cached, about(intent, Reason.UNSUPPORTED_RESOURCE, message))


def _is_known_same(child: Child, found: Comparison) -> bool:
    """It matches, or the server has judged it the same and only a status has moved since."""
    if found.takeover.managed_fields or found.is_held_at_another_version():
        return False
    last, live = child.last, found.live
    return found.matches or bool(
        last
        and last.op is Op.SAME
        and not last.estimated
        and last.intent == child.intent
        and last.autoscaled == child.autoscaled
        and last.live
        and canonical(essence(last.live.manifest)) == canonical(essence(live))
    )


def _is_plain(found: Comparison) -> bool:
    """It differs, and an apply alone can be expected to undo that."""
    needs_more = found.takeover.managed_fields or found.is_held_at_another_version()
    return not (found.matches or needs_more or empties_a_field(found) or silently_kept(found))


def _is_replaced_on_change(step: Step, found: Comparison) -> bool:
    return calls_for_replacement(found.sent, [change.path for change in step.changes])


def _is_worth_applying(step: Step, found: Comparison, live: Live) -> bool:
    # An object whose labels and annotations were taken over by hand must become ours again.
    if step.adopts or live.owner is None or found.is_held_at_another_version():
        return True
    return bool(step.changes) or (not step.estimated and found.has_borrowed_fields())


def _update(same: Step, found: Comparison, trial: Trial | None = None) -> Step:
    after, patch = (trial.after, trial.patch) if trial else (found.estimate(), None)
    found = found.taking(trial.clashes) if trial and trial.clashes else found
    managed, adopts = found.takeover.managed_fields, same.adopts
    # A patch names the version itself, and the apply after it must not fail for a new status.
    exact = found.carries or (patch is None and (adopts or bool(managed)))
    sides = (found.live, after)
    if adopts:
        sides = (without_ownership(without_tracking(*sides)), without_ownership(after))
    changes = object_changes(*sides)
    if adopts:
        changes = tuple(change for change in changes if not change.path.startswith(_OUR_SETTINGS))
    if adopts and not is_frozen(found.sent):
        paths = left_behind(found.live, found.sent, found.takeover.removes)
        same = replace(same, left_behind=paths)
    return replace(
        same,
        op=Op.UPDATE,
        changes=changes,
        update=Update(found.sent, managed, exact, after, patch),
        editors=() if adopts else found.editors(),
        estimated=trial is None,
    )
