"""The gate's rules for deletes: nothing goes while it is needed, and every hold has a way out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from driftmend.core.objects.identity import CHART, CRD, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.managed import our_tree
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import dig
from driftmend.core.objects.protection import (
    HOLD_DATA,
    finalizers_of,
    may_be_pruned,
    must_survive,
    needs_cleanup,
)
from driftmend.core.plan.guard import PruneGuard, too_many
from driftmend.core.plan.losses import Losses, defined_by
from driftmend.core.plan.obstacles import obstacles
from driftmend.core.plan.order import FOUNDATIONS, Rank, must_be_gone_first, rank
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.usage import Usage
from driftmend.core.problems import Problem, Reason, Safeguard
from driftmend.core.render.hooks import is_made_on_install
from driftmend.core.translated import TRANSLATED_FROM, tool_of
from driftmend.core.wording import listing

_NOW = "to prune it now"


class Pruning:
    """Ask about `deletes` in their order, and tell `note_held` of each that does not run."""

    def __init__(
        self, plan: Plan, by_key: Mapping[Key, Step], guard: PruneGuard, owners: Sequence[Key]
    ) -> None:
        self._plan = plan
        self._owners = owners
        self._guard = guard
        unwanted = [step for step in plan.steps if step.is_prune]
        leaving = {step.key for step in unwanted if not is_meant_to_stay(step, plan, guard)}
        self._usage = Usage(plan, by_key, leaving)
        self.kept: list[Step] = []
        self.deletes: list[Step] = []
        for step in unwanted:
            users = self._usage.lasting(step) if step.key in leaving else ()
            if step.key in leaving and not users:
                self.deletes.append(step)
            else:
                self.kept.append(replace(step, needed_by=tuple(users)))
        self.deletes.sort(key=rank)
        self.losses = Losses(plan, guard, leaving)
        self._is_going = leaving.difference(step.key for step in self.kept).__contains__
        self._held: dict[object, Key] = {}
        """The first held delete, by its own key, by namespace and by kind."""
        self._held_cleanup: Step | None = None
        self._first_held: Step | None = None

    def obstructed(self, failed: Sequence[Step]) -> tuple[dict[Key, Problem], set[Key]]:
        """The failures that name what is in their way, and the deletes that may go ahead of all."""
        found, told = obstacles(failed, self.deletes), {}
        if Safeguard.OBSTACLE in self._guard.released:
            return {}, {key for keys in found.values() for key in keys}
        for step in failed:
            if step.problem and (keys := found.get(step.key)):
                names = listing([str(key) for key in keys[:4]])
                lead = f"{names} may be in the way, and would be pruned only afterwards; "
                lead += "to delete what is in the way first"
                way = self._guard.hold(Safeguard.OBSTACLE, step.problem.reason, "", keys[0], lead)
                assert way is not None
                told[step.key] = replace(
                    step.problem, related=keys[0], remedy=way.remedy, safeguard=way.safeguard
                )
        return told, set()

    @cached_property
    def too_many(self) -> Problem | None:
        return too_many(self._plan, self.deletes, self._guard)

    def wait(self, step: Step) -> Problem | None:
        """What has to happen first. Time may bring it."""
        return next(filter(None, self._waits(step)), None)

    def note_held(self, step: Step) -> None:
        for index in (step.key, step.key.namespace, step.key.group_kind):
            self._held.setdefault(index, step.key)
        self._first_held = self._first_held or step
        if self._held_cleanup is None and must_be_gone_first(step):
            self._held_cleanup = step

    def _waits(self, step: Step) -> Iterator[Problem | None]:
        if self._plan.succession.outlasts(step.key) and self._unready_successors:
            names = self._unready_successors
            until = f"{_listed(names)}, which replaced it, {_are(names)} healthy"
            yield self._wait(Safeguard.SUCCESSOR, step, until, names[0])
        if names := list(step.needed_by):
            until = f"{_listed(names)} {_are(names)} gone, as spec.dependsOn asks"
            yield self._wait(Safeguard.ORDER, step, until, names[0])
        if cleaning := next((live for at, live in self._cleaning if at < rank(step)), None):
            finalizers = listing(finalizers_of(cleaning.manifest))
            until = f"{cleaning.key} is gone, which waits for the finalizer {finalizers}"
            yield self._wait(Safeguard.ORDER, step, until, cleaning.key)
        if going := next((live for at, live in self._going if at.wave < rank(step).wave), None):
            until = f"{going.key}, of a later wave, is gone"
            yield self._wait(Safeguard.ORDER, step, until, going.key)
        users = self._usage.passing(step)
        if rolling := [key for key in users if not self._is_going(key)]:
            until = f"the rollout of {_listed(rolling)} is done"
            yield self._wait(Safeguard.ROLLOUT, step, until, rolling[0])
        if first := self._held_before(step, users):
            message = f"{step.key} is pruned after {first}"
            yield Problem(Reason.DEPENDENCY_NOT_READY, message, subject=step.key, related=first)

    def _wait(self, safeguard: Safeguard, step: Step, until: str, awaited: Key) -> Problem | None:
        message = f"{step.key} is pruned once {until}"
        return self._guard.hold(
            safeguard, Reason.DEPENDENCY_NOT_READY, message, step.key, _NOW, awaited
        )

    def _held_before(self, step: Step, users: Sequence[Key]) -> Key | None:
        """A delete that is held, and that still needs this child or lies within it."""
        if self._held_cleanup and rank(self._held_cleanup) < rank(step):
            return self._held_cleanup.key
        if self._first_held and rank(self._first_held).wave < rank(step).wave:
            return self._first_held.key
        places: list[object] = [*users]
        if step.key.group_kind in FOUNDATIONS and step.live:
            is_crd = step.key.group_kind == CRD.group_kind
            places.append(defined_by(step.live.manifest) if is_crd else step.key.name)
        return next(filter(None, map(self._held.get, places)), None)

    @cached_property
    def _unready_successors(self) -> list[Key]:
        plan = self._plan

        def needs_the_old_gone(step: Step) -> bool:
            failure = plan.health_of(step.live).failure if step.live else None
            return failure is not None and failure.reason == Reason.OWNED_BY_OTHER

        successors = (step for step in plan.steps if plan.succession.awaits(step.key))
        return sorted(s.key for s in successors if not (plan.is_ready(s) or needs_the_old_gone(s)))

    @cached_property
    def _terminating(self) -> list[tuple[Rank, Live]]:
        """The children that have been deleted but are still there, in order."""
        lives = self._plan.terminating(self._owners)
        ranked = ((rank(Step(Op.DELETE, live.key, live=live)), live) for live in lives)
        return sorted(ranked, key=lambda each: (each[0], each[1].key))

    @cached_property
    def _cleaning(self) -> list[tuple[Rank, Live]]:
        """The first of them that a controller has to clean up."""
        return [each for each in self._terminating if needs_cleanup(each[1].manifest)][:1]

    @cached_property
    def _going(self) -> list[tuple[Rank, Live]]:
        """The first of them, unless it waits for its users, as a PVC does for an earlier wave."""
        return [each for each in self._terminating if each[1].key.group_kind not in HOLD_DATA][:1]


def is_meant_to_stay(delete: Step, plan: Plan, guard: PruneGuard) -> bool:
    assert delete.live is not None
    if not guard.enabled or delete.new_owner or delete.key == plan.owner.key:
        return True
    manifest = delete.live.manifest
    is_upgrade = plan.owner.key.group_kind == CHART.group_kind and not plan.is_deletion
    if is_upgrade and is_made_on_install(manifest):
        return True
    # To turn `translate` on or off must not uninstall what the other tool, or we, have installed.
    if tool_of(manifest) in guard.translates:
        return True
    if (
        annotation(manifest, TRANSLATED_FROM)
        and not plan.is_deletion
        and (not guard.translates or _has_moved(delete.live, plan))
    ):
        return True
    return must_survive(manifest) or adopted_by(delete.live) is not None


def _has_moved(translated: Live, plan: Plan) -> bool:
    """Its resource now gives an owner that no handover reaches: a tenant, or another kind."""
    old, key = translated.manifest, translated.key
    wanted = (step.intent for step in plan.steps if step.intent and plan.is_owner(step.key))
    others = (
        i.manifest for i in wanted if (i.key.kind, i.key.namespace) != (key.kind, key.namespace)
    )
    return any(
        annotation(new, TRANSLATED_FROM) == annotation(old, TRANSLATED_FROM)
        and all(dig(new, "spec", name) == dig(old, "spec", name) for name in ("chart", "path"))
        for new in others
    )


def adopted_by(child: Live) -> Key | None:
    """The controller that has since made our child its own, as a SealedSecret does a Secret."""
    if child.controller is None or child.owner in (None, child.controller.key):
        return None
    manifest = child.manifest
    declared = dig(our_tree(manifest), "f:metadata", "f:ownerReferences")
    return None if declared or may_be_pruned(manifest) else child.controller.key


def _listed(keys: Sequence[Key]) -> str:
    return listing([str(key) for key in keys[:4]])


def _are(keys: Sequence[Key]) -> str:
    return "are" if keys[1:] else "is"
