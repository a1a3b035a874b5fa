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
from driftmend.core.problems import Reason
from driftmend.core.status.stored import stored_condition
from driftmend.core.wording import listing
from driftmend.kube.endpoint import PODS
from driftmend.view.cause import Cause, driftmend, ended, kubectl
from driftmend.view.prune_causes import finalizer_cause, prune_cause
from driftmend.view.rows import State, is_seen
from driftmend.view.sync_causes import sync_cause
from driftmend.view.tree import Node
from driftmend.view.workload_causes import pod_cause, workload_cause

_HOLDS = (
    Reason.PRUNE_HELD,
    Reason.SUSPENDED,
    Reason.DRIFTED,
    Reason.WINDOW_CLOSED,
    Reason.ROLLED_BACK,
)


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
    trail: tuple[Key, ...]
    cause: Cause


def explain(tree: Node, above: Sequence[Owner], has_daemon: bool | None) -> Why:
    """`above` are the owner's ancestors."""
    assert tree.manifest is not None
    owner = Owner.of(tree.manifest)
    is_ready = is_seen(owner) and stored_condition(owner, "Ready").status
    but = ", but not Synced" if stored_condition(owner, "Synced").status is False else ""
    headline = f"{tree.key} is {f'Ready{but}' if is_ready else 'not Ready'}."
    found = sorted(_causes(tree, (), has_daemon), key=lambda each: each.weight)
    if is_ready:  # what is merely under way, as when an autoscaler adds a pod, is no news
        found = [each for each in found if each.weight <= _Weight.HOLD]
    prune = _waiting_prune(tree)
    if not found:
        return (
            Why(headline, prune.sentence, prune.next) if prune else _held_up_above(headline, above)
        )
    _, trail, cause = found[0]
    sentence = cause.sentence
    if sentence.startswith(f"{tree.key} "):  # the headline has just named it
        sentence = f"It{sentence.removeprefix(str(tree.key))}"
    also = [_also_failing(found, trail)]
    if trail[1:]:
        paused = (node.key for node in tree.walk() if node.is_suspended and node.key in trail)
        also += (
            f"{key} is suspended, so no commit changes it until {driftmend('resume', key)}."
            for key in paused
        )
    if prune and prune != cause:
        also += (prune.sentence, prune.next)
    return Why(headline, sentence, cause.next, trail, " ".join(filter(None, also)))


def _waiting_prune(tree: Node) -> Cause | None:
    owners = (Owner.of(node.manifest) for node in tree.walk() if node.is_owner and node.manifest)
    return next(filter(None, map(prune_cause, filter(is_seen, owners))), None)


def _held_up_above(headline: str, above: Sequence[Owner]) -> Why:
    """An owner may be Ready as it was, while a change to it waits higher up."""
    for ancestor in above:
        if is_seen(ancestor) and stored_condition(ancestor, "Synced").status is False:
            cause = sync_cause(ancestor)
            return Why(headline, f"Changes to it may be held up. {cause.sentence}", cause.next)
    return Why(headline)


def _also_failing(found: Sequence[_Found], told: Sequence[Key]) -> str:
    """Names the owner's failing children, but for the one that the cause lies in."""
    children = [f.trail[1] for f in found if f.weight is _Weight.FAULT and len(f.trail) > 1]
    others = [str(child) for child in dict.fromkeys(children) if child not in told]
    return f"{listing(others)} {'are' if others[1:] else 'is'} failing too." if others else ""


def _causes(node: Node, trail: tuple[Key, ...], has_daemon: bool | None) -> list[_Found]:
    trail = (*trail, node.key)
    own = _own_cause(node, has_daemon)
    found = [_Found(own[0], trail, own[1])] if own else []
    for child in () if node.is_skipped else node.children:
        found += _causes(child, trail, has_daemon)
    if node.state is State.DEGRADED and all(each.weight is not _Weight.FAULT for each in found):
        # A warning that was only a sign explains a failure better than the deadline that passed.
        signs = [f._replace(weight=_Weight.FAULT) for f in found if f.weight is _Weight.SIGN]
        found += signs or [_Found(_Weight.FAULT, trail, _as_stated(node, "is failing"))]
    elif node.state is not State.READY and not (found or _is_pod(node) or _is_only_paused(node)):
        found.append(_Found(_Weight.WAIT, trail, _as_stated(node, "is not ready yet")))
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
            f"If that lasts, check that the daemon has a stack for {owner.key.kind}, and its log."
            if has_daemon
            else "Start a daemon with `driftmend run`, or reconcile once with `driftmend sync`."
        )
        return _Weight.HOLD, Cause(f"No daemon has looked at {owner.key} as it is now.", remedy)
    synced = stored_condition(owner, "Synced")
    if synced.status is not False:
        return None
    if synced.reason in _HOLDS:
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
    look = driftmend("status", node.key) if node.is_owner else kubectl("describe", node.key)
    remedy = f"See {look}." if node.state is State.DEGRADED else f"Wait, or see {look}."
    if not (node.is_owner or _is_pod(node) or node.key.group_kind in WORKLOADS):
        remedy += f' To go on without it, give it the annotation {SKIP_AWAIT}: "true".'
    return Cause(f"{sentence} Its last warning: {ended(warning)}" if warning else sentence, remedy)


def _is_only_paused(node: Node) -> bool:
    """Its owner's status tells of that."""
    return node.is_suspended and node.state is State.HELD


def _is_pod(node: Node) -> bool:
    return node.key.group_kind == PODS.type.group_kind
