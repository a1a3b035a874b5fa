"""Follows a tree to the cause at its root."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from driftmend.core.objects.annotations import FINALIZER
from driftmend.core.objects.health import WORKLOADS
from driftmend.core.objects.health.wait_for import SKIP_AWAIT
from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Op
from driftmend.core.problems import HOLDS, Reason
from driftmend.core.status.stored import stored_condition, stored_deletes
from driftmend.core.wording import listing
from driftmend.kube.endpoint import PODS
from driftmend.view.cause import Cause, driftmend, ended, joined, kubectl
from driftmend.view.fixes import Fault, what_waits, with_fix
from driftmend.view.holds import HeldStep, held_steps, standing_barriers
from driftmend.view.prune_causes import finalizer_cause, prune_cause
from driftmend.view.rows import State, is_seen
from driftmend.view.sync_causes import sync_cause
from driftmend.view.tree import Node
from driftmend.view.workload_causes import pod_cause, workload_cause


class _Weight(IntEnum):
    """Of two causes, the lighter is told first."""

    FAULT = 0
    HOLD = 1
    SIGN = 2
    """A warning about something that may still come up."""
    WAIT = 3
    DEPENDENCY = 4


@dataclass(frozen=True, slots=True)
class Why:
    headline: str
    sentence: str = ""
    next: str = ""
    trail: Sequence[Key] = ()
    """From the owner that was asked about to where the cause lies."""
    also: str = ""


class _Found(NamedTuple):
    weight: _Weight
    path: tuple[Node, ...]
    cause: Cause

    @property
    def trail(self) -> tuple[Key, ...]:
        return tuple(node.key for node in self.path)


def explain(tree: Node, above: Sequence[Owner], has_daemon: bool | None) -> Why:
    """`above` are the owner's ancestors, the nearest first."""
    assert tree.manifest is not None
    owner, steps = Owner.of(tree.manifest), held_steps(tree, above)
    is_ready = is_seen(owner) and stored_condition(owner, "Ready").status
    but = ", but not Synced" if stored_condition(owner, "Synced").status is False else ""
    but = ", but is to be pruned" if tree.to_be_pruned else but
    headline = f"{tree.key} is {f'Ready{but}' if is_ready else 'not Ready'}."
    found = sorted(_causes(tree, (), has_daemon), key=lambda each: each.weight)
    if is_ready:  # what is merely under way, as when an autoscaler adds a pod, is no news
        found = [each for each in found if each.weight <= _Weight.HOLD]
    prune, change = _waiting_prune(tree), _change_above(tree, above, steps)
    if not found:
        cause = change or prune or _held_up(above)
        return Why(headline, cause.sentence, cause.next) if cause else Why(headline)
    first = found[0]
    is_hold = first.weight is _Weight.HOLD
    cause, remark = (first.cause, change) if is_hold else _with_what_waits(first, above, steps)
    sentence = cause.sentence
    if sentence.startswith(f"{tree.key} "):  # the headline has just named it
        sentence = f"It{sentence.removeprefix(str(tree.key))}"
    also = [_also_failing(found, first.trail), _size_of_prune(owner)]
    for each in filter(None, (remark, prune if prune != first.cause else None)):
        also += (each.sentence, each.next)
    return Why(headline, sentence, cause.next, first.trail, " ".join(filter(None, also)))


def _with_what_waits(
    found: _Found, above: Sequence[Owner], steps: Sequence[HeldStep]
) -> tuple[Cause, Cause | None]:
    """The cause, with its fix if that is only held; and a remark on what else is held."""
    fault = Fault(found.cause, found.path, above)
    # To delete what fails ends the failure too, but nobody should be advised to.
    fix = fault.held_change(each for each in steps if each.step.operation != Op.DELETE)
    prune = fault.held_change(each for each in steps if each.step.operation == Op.DELETE)
    if found.weight not in (_Weight.FAULT, _Weight.SIGN):  # it may yet come up by itself
        return found.cause, fix or prune
    if fix := fix or fault.unrendered_change():
        return with_fix(found.cause, fix), prune
    return found.cause, prune or fault.barriers()


def _change_above(tree: Node, above: Sequence[Owner], steps: Sequence[HeldStep]) -> Cause | None:
    """An owner may be Ready as it was, while a change to it, or its prune, waits higher up."""
    ancestors = {owner.key for owner in above if is_seen(owner)}
    for held in reversed([each for each in steps if each.holder.key in ancestors]):
        step = held.step
        if step.subject == tree.key or (step.subject in ancestors and step.operation == Op.DELETE):
            barriers = joined(held.barriers)
            told = what_waits(held, step.differences)
            return Cause(f"{told} {barriers.sentence}", barriers.next)
    return None


def _size_of_prune(owner: Owner) -> str:
    """A message names only the first few."""
    count = stored_deletes(owner).count
    return f"In all, {count} objects are to be pruned." if count > 1 else ""


def _waiting_prune(tree: Node) -> Cause | None:
    owners = (Owner.of(node.manifest) for node in tree.walk() if node.is_owner and node.manifest)
    return next(filter(None, map(prune_cause, filter(is_seen, owners))), None)


def _held_up(above: Sequence[Owner]) -> Cause | None:
    is_synced = all(stored_condition(each, "Synced").status is not False for each in above)
    if is_synced or not (barriers := standing_barriers(above)):
        return None
    held = joined(barriers)
    return Cause(f"Changes to it may be held up. {held.sentence}", held.next)


def _also_failing(found: Sequence[_Found], told: Sequence[Key]) -> str:
    """Names the owner's failing children, but for the one that the cause lies in."""
    children = [f.trail[1] for f in found if f.weight is _Weight.FAULT and len(f.trail) > 1]
    others = [str(child) for child in dict.fromkeys(children) if child not in told]
    return f"{listing(others)} {'are' if others[1:] else 'is'} failing too." if others else ""


def _causes(node: Node, path: tuple[Node, ...], has_daemon: bool | None) -> list[_Found]:
    path = (*path, node)
    own = _own_cause(node, has_daemon)
    found = [_Found(own[0], path, own[1])] if own else []
    for child in () if node.is_skipped else node.children:
        found += _causes(child, path, has_daemon)
    if node.state is State.DEGRADED and all(each.weight is not _Weight.FAULT for each in found):
        # A warning that was only a sign explains a failure better than the deadline that passed.
        signs = [f._replace(weight=_Weight.FAULT) for f in found if f.weight is _Weight.SIGN]
        found += signs or [_Found(_Weight.FAULT, path, _as_stated(node, "is failing"))]
    elif node.state is not State.READY and not (found or _is_pod(node) or _is_only_held(node)):
        found.append(_Found(_Weight.WAIT, path, _as_stated(node, "is not ready yet")))
    return found


def _own_cause(node: Node, has_daemon: bool | None) -> tuple[_Weight, Cause] | None:
    if node.state is State.READY or node.is_old or node.manifest is None:
        return None
    if not _is_pod(node) and (cause := finalizer_cause(node.manifest)):
        return _Weight.HOLD, cause
    if node.is_owner:
        return _owner_cause(Owner.of(node.manifest), has_daemon)
    if _is_pod(node) and (cause := pod_cause(node)):
        return _Weight.FAULT if node.state is State.DEGRADED else _Weight.SIGN, cause
    if node.key.group_kind in WORKLOADS and (cause := workload_cause(node)):
        return _Weight.FAULT, cause
    return None


def _owner_cause(owner: Owner, has_daemon: bool | None) -> tuple[_Weight, Cause] | None:
    if owner.deleting and FINALIZER not in owner.finalizers:  # it waits for its children
        return None
    if not is_seen(owner):
        remedy = (
            f"If that lasts, read the daemon's log. It may lack a stack for {owner.key.kind}."
            if has_daemon
            else "Start a daemon with `driftmend run`, or reconcile once with `driftmend sync`."
        )
        return _Weight.HOLD, Cause(
            f"No daemon has reconciled the current spec of {owner.key}.", remedy
        )
    synced = stored_condition(owner, "Synced")
    if synced.status is not False:
        return None
    if synced.reason in HOLDS:
        return _Weight.HOLD, sync_cause(owner)
    is_stuck = stored_condition(owner, "Degraded").reason == synced.reason
    waits = synced.reason == Reason.DEPENDENCY_NOT_READY and not is_stuck
    return _Weight.DEPENDENCY if waits else _Weight.FAULT, sync_cause(owner)


def _as_stated(node: Node, state: str) -> Cause:
    detail = node.message or node.reason
    warning = next((event.message for event in node.events if event.warning), None)
    if node.message and node.reason not in node.message and not node.is_owner:
        detail = f"{node.reason}: {node.message}"
    sentence = f"{node.key} {state}: {ended(detail)}" if detail else f"{node.key} {state}."
    command = driftmend("status", node.key) if node.is_owner else kubectl("describe", node.key)
    remedy = f"See {command}." if node.state is State.DEGRADED else f"Wait, or see {command}."
    if not (node.is_owner or _is_pod(node) or node.key.group_kind in WORKLOADS):
        remedy += f' To continue without it, give it the annotation {SKIP_AWAIT}: "true".'
    return Cause(f"{sentence} Its last warning: {ended(warning)}" if warning else sentence, remedy)


def _is_only_held(node: Node) -> bool:
    """Its owner's status tells of that."""
    return (node.is_suspended or node.to_be_pruned) and node.state is State.HELD


def _is_pod(node: Node) -> bool:
    return node.key.group_kind == PODS.type.group_kind
