"""The step from one desired state of a child to another, where no server can be asked.

The old desired state stands for the live object. What the planner leaves alone is left alone here.
"""

import re
from dataclasses import replace
from typing import Any, Protocol

from driftmend.core.diff.changes import Change, object_changes
from driftmend.core.diff.controllers import left_to_controllers
from driftmend.core.diff.estimate import is_same_amount
from driftmend.core.diff.frozen import as_it_is, is_frozen
from driftmend.core.diff.ignore import calls_for_replacement, carry, ignored
from driftmend.core.objects.health import HEALTHY, Health
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.live import Live
from driftmend.core.objects.ownership import without_ownership
from driftmend.core.objects.paths import Path, dig, dig_as, dotted
from driftmend.core.plan.cascade import may_replace
from driftmend.core.plan.judge import Judge
from driftmend.core.plan.left_alone import left_as_found, skipped
from driftmend.core.plan.plan import Op, Step, Update
from driftmend.core.render.hooks import RUN
from driftmend.core.render.intent import IfPresent, Intent
from driftmend.core.render.scope import is_built_in
from driftmend.core.render.secrets import map_leaves
from driftmend.core.wording import listing

_OF_LABELS = re.compile(r"\.(metadata|selector|nodeSelector)[.\[]")
_MAPS = ("labels", "annotations", "data", "Data")
_SELECTOR = ("spec.selector",)
_IMMUTABLE = {
    **dict.fromkeys(("Deployment", "DaemonSet", "ReplicaSet"), _SELECTOR),
    **dict.fromkeys(("RoleBinding", "ClusterRoleBinding"), ("roleRef",)),
    "StatefulSet": (
        *_SELECTOR,
        *("spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"),
    ),
    "Job": (*_SELECTOR, "spec.template", "spec.completionMode"),
    "PersistentVolumeClaim": ("spec.storageClassName", "spec.accessModes", "spec.volumeMode"),
    "PriorityClass": ("value", "preemptionPolicy"),
    "Secret": ("type",),
    "Service": ("spec.clusterIP",),
    "StorageClass": ("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
}
"""The well-known fields of built-in kinds. Only a server knows them all."""


class AllHealthy(Judge):
    def health_of(self, child: Live) -> Health:
        return HEALTHY


class Known(Protocol):
    """What the files tell of the cluster."""

    def has_schema(self, kind: Type) -> bool: ...

    def with_defaults(self, manifest: Json) -> Json: ...

    def replicas_of(self, key: Key) -> Path: ...

    def is_autoscaled(self, key: Key) -> bool: ...


def step_between(old: Intent | None, new: Intent, known: Known, *, moves: bool = False) -> Step:
    """With `moves`, the old one was another owner's."""
    if old is None:
        return skipped(new, None, is_child=False) or Step(Op.CREATE, new.key, new)
    same = Step(Op.SAME, new.key, _as_known(old, new), Live(old.manifest))
    if new.if_present is IfPresent.LEAVE:
        return left_as_found(new, same.live)
    if old.body == new.body and old.unknown == new.unknown:
        return same
    if new.hook and new.hook.runs and new.hook.phases:
        return replace(same, op=Op.REPLACE)
    before, after = _sides(old, new, known, moves)
    changes = tuple(each for each in object_changes(before, after) if _counts(new.key, each))
    # The server stores our labels and annotations, the version that we wrote, and a hook's run.
    is_marked_anew = moves or old.api_version != new.api_version or (new.hook and new.hook.phases)
    if not (changes or is_marked_anew or set(new.unknown) - set(old.unknown)):
        return same
    update = Update(after, None, False, after)
    step = replace(same, op=Op.UPDATE, changes=changes, update=update, adopts=moves, estimated=True)
    is_asked_for = not moves and calls_for_replacement(after, [each.path for each in changes])
    if is_asked_for or (_immutable(step) and may_replace(step, after)):
        return replace(step, op=Op.REPLACE)
    return step


def as_applied(old: Json, new: Json, known: Known) -> Json:
    """`new`, which it changes, with the values of `old` wherever a live one is left alone."""
    if is_frozen(new):
        new = as_it_is(new, old)
    key = Key.of(new)
    replicas = known.replicas_of(key)
    kept = ignored(new) + left_to_controllers(new, old)
    if known.is_autoscaled(key) or dig(new, *replicas) is None:
        kept.append(replicas)
    for selector in kept:
        carry(new, old, selector)
    return new


def doubt_about(step: Step, known: Known) -> str | None:
    """Why the server may make another step of this one, or of those below it."""
    if step.op is not Op.UPDATE or not step.changes:
        return None
    if paths := _immutable(step):
        return f"{step.key}: the server will likely refuse it, as {listing(paths)} is immutable"
    replicas = dotted(known.replicas_of(step.key))
    if any(change.path == replicas and change.old is None for change in step.changes):
        return f"{step.key}: {replicas} was not in Git, so it may have any value now"
    if not (step.adopts or known.has_schema(step.type)) and all(map(_may_be_default, step.changes)):
        paths = [change.path for change in step.changes]
        return f"{step.key} is unchanged if the server's defaults restore {listing(paths)}"
    return None


def _as_known(old: Intent, new: Intent) -> Intent:
    """What an existing child has waited for before, the cluster knows by now."""
    unknown = tuple(path for path in new.unknown if path not in old.unknown)
    awaits = tuple(each for each in new.awaits if each not in old.awaits) if unknown else ()
    return replace(new, unknown=unknown, awaits=awaits) if new.unknown or new.awaits else new


def _sides(old: Intent, new: Intent, known: Known, moves: bool) -> tuple[Json, Json]:
    before, after = old.manifest, as_applied(old.manifest, new.manifest, known)
    filled = known.with_defaults(before), known.with_defaults(after)
    for side, written in zip(filled, (before, after), strict=True):
        carry(side, written, known.replicas_of(new.key))  # its default holds only for a new object
    before, after = filled
    before["apiVersion"] = after["apiVersion"]
    dig_as(dict, after, "metadata", "annotations").pop(RUN, None)
    if new.unknown:
        before = map_leaves(before, lambda path, leaf: None if path in new.unknown else leaf)
    return (without_ownership(before), without_ownership(after)) if moves else (before, after)


def _counts(key: Key, change: Change) -> bool:
    """A built-in kind stores no null, no empty list and no empty map of strings,
    and one spelling of a quantity."""
    if not is_built_in(key.group_kind):
        return True
    unset: list[object] = [None, [], *([{}] if change.path.endswith(_MAPS) else [])]
    unset += ["Opaque"] if (key.kind, change.path) == ("Secret", "type") else []
    if change.old in unset and change.new in unset:
        return False
    return not is_same_amount(change.path, change.old, change.new)


def _may_be_default(change: Change) -> bool:
    given: Any = change.new if change.old is None else change.old
    is_field = change.path.startswith(("spec.", "type")) and not _OF_LABELS.search(change.path)
    is_simple = not (given and isinstance(given, dict | list))
    return is_field and None in (change.old, change.new) and is_simple


def _immutable(step: Step) -> list[str]:
    assert step.live is not None
    fields = _IMMUTABLE.get(step.key.kind, ()) if is_built_in(step.key.group_kind) else ()
    if step.key.group == "" and step.live.manifest.get("immutable") is True:
        fields = (*fields, "data", "binaryData", "immutable")
    paths = [change.path for change in step.changes]
    return [
        field
        for field in fields
        if any(path == field or path.startswith((f"{field}.", f"{field}[")) for path in paths)
    ]
