"""Follows a tree to the cause at its root."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from driftmend.core.objects.health import WORKLOADS
from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Reason
from driftmend.core.wording import listing
from driftmend.kube.endpoint import PODS
from driftmend.view.cause import Cause, driftmend, ended, kubectl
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
    verdict: str
    sentence: str = ""
    next: str = ""
    trail: Sequence[Key] = ()
    """From the owner that was asked about to where the cause lies."""
    also: str = ""


_Found = tuple[_Weight, tuple[Key, ...], Cause]


def explain(tree: Node, above: Sequence[Owner], has_daemon: bool | None) -> Why:
    """`above` are the owner's ancestors."""
    assert tree.manifest is not None
    owner = Owner.of(tree.manifest)
    is_ready = is_seen(owner) and owner.condition("Ready").get("status") == "True"
    but = ", but not Synced" if owner.condition("Synced").get("status") == "False" else ""
    verdict = f"{tree.key} is {f'Ready{but}' if is_ready else 'not Ready'}."
    found = sorted(_causes(tree, (), has_daemon), key=lambda each: each[0])
    if is_ready:  # what is merely under way, as when an autoscaler adds a pod, is no news
        found = [each for each in found if each[0] <= _Weight.HOLD]
    if not found:
        # It may be Ready as it was, while a change to it waits higher up.
        for ancestor in above:
            if is_seen(ancestor) and ancestor.condition("Synced").get("status") == "False":
                cause = sync_cause(ancestor)
                return Why(verdict, f"Changes to it may be held up. {cause.sentence}", cause.next)
        return Why(verdict)
    _, trail, cause = found[0]
    faulty = (other[1] for other in found if other[0] is _Weight.FAULT)
    others = list(dict.fromkeys(str(t[1]) for t in faulty if t[1:] and t[1] not in trail))
    also = f"{listing(others)} {'are' if others[1:] else 'is'} failing too." if others else ""
    sentence = cause.sentence
    if sentence.startswith(f"{tree.key} "):
        sentence = f"It{sentence.removeprefix(str(tree.key))}"
    return Why(verdict, sentence, cause.next, trail, also)


def _causes(node: Node, trail: tuple[Key, ...], has_daemon: bool | None) -> Iterator[_Found]:
    trail = (*trail, node.key)
    below = [found for child in node.children for found in _causes(child, trail, has_daemon)]
    own = _own_cause(node, has_daemon)
    if own:
        yield own[0], trail, own[1]
    yield from below
    weights = [found[0] for found in below] + ([own[0]] if own else [])
    if node.state is State.DEGRADED and _Weight.FAULT not in weights:
        # A warning that was only a sign explains a failure better than the deadline that passed.
        signs = [(_Weight.FAULT, *found[1:]) for found in below if found[0] is _Weight.SIGN]
        yield from signs or [(_Weight.FAULT, trail, _as_stated(node, "is failing"))]
    elif node.state is not State.READY and not weights and not _is_pod(node):
        yield _Weight.WAIT, trail, _as_stated(node, "is not ready yet")


def _own_cause(node: Node, has_daemon: bool | None) -> tuple[_Weight, Cause] | None:
    if node.state is State.READY or node.is_old or node.manifest is None:
        return None
    if node.is_owner:
        return _owner_cause(Owner.of(node.manifest), has_daemon)
    if _is_pod(node) and (cause := pod_cause(node)):
        return _Weight.FAULT if node.state is State.DEGRADED else _Weight.SIGN, cause
    if node.key.group_kind in WORKLOADS and (cause := workload_cause(node)):
        return _Weight.FAULT, cause
    return None


def _owner_cause(owner: Owner, has_daemon: bool | None) -> tuple[_Weight, Cause] | None:
    if not is_seen(owner):
        remedy = (
            f"If that lasts, check that the daemon has a stack for {owner.key.kind}, and its log."
            if has_daemon
            else "Start a daemon with `driftmend run`, or reconcile once with `driftmend sync`."
        )
        return _Weight.HOLD, Cause(f"No daemon has looked at {owner.key} as it is now.", remedy)
    synced = owner.condition("Synced")
    if synced.get("status") != "False":
        return None
    if synced["reason"] in _HOLDS:
        return _Weight.HOLD, sync_cause(owner)
    is_stuck = owner.condition("Degraded").get("reason") == synced["reason"]
    waits = synced["reason"] == Reason.DEPENDENCY_NOT_READY and not is_stuck
    return _Weight.DEPENDENCY if waits else _Weight.FAULT, sync_cause(owner)


def _as_stated(node: Node, state: str) -> Cause:
    detail = node.message or node.reason
    warning = next((event.message for event in node.events if event.warning), None)
    sentence = f"{node.key} {state}: {ended(detail)}" if detail else f"{node.key} {state}."
    look = driftmend("status", node.key) if node.is_owner else kubectl("describe", node.key)
    remedy = f"See {look}." if node.state is State.DEGRADED else f"Wait, or see {look}."
    return Cause(f"{sentence} Its last warning: {ended(warning)}" if warning else sentence, remedy)


def _is_pod(node: Node) -> bool:
    return node.key.group_kind == PODS.type.group_kind
