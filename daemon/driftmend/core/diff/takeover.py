"""Fields that must become ours before an apply can remove them.

An apply removes only what we alone hold. A field that somebody added with kubectl would survive
it, and so would one that an adopted object had from `kubectl apply` and that Git has dropped since.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson

from driftmend.core.diff.options import Effect, asking_for
from driftmend.core.diff.other_tools import BY_HAND, is_other_tool, tracking_fields
from driftmend.core.objects.health import DEPLOYMENT, JOB, STATEFUL_SET
from driftmend.core.objects.identity import SECRET, GroupKind, Json, Key
from driftmend.core.objects.managed import (
    ABSENT,
    MANAGER,
    PATCHER,
    Field,
    entries,
    field_of,
    fields_of,
    is_ours,
    is_within,
    tree_of,
    value_at,
)
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.render.normalize import POD_TEMPLATES
from driftmend.core.render.secrets import LAST_APPLIED

ADOPTED = "driftmend-adopted"

_RESTART_STAMP = ("metadata", "annotations", "kubectl.kubernetes.io/restartedAt")


def _spec(*names: str) -> list[Field]:
    return [field_of("spec", name) for name in names]


_IMMUTABLE: dict[GroupKind, list[Field]] = {
    GroupKind("", "Service"): _spec(
        "clusterIP", "clusterIPs", "ipFamilies", "healthCheckNodePort", "loadBalancerClass"
    ),
    GroupKind("", "PersistentVolumeClaim"): [field_of("spec")],
    GroupKind("", "PersistentVolume"): _spec("claimRef", "nodeAffinity", "volumeMode"),
    GroupKind("", "Pod"): [field_of("spec")],
    GroupKind("", "ConfigMap"): [field_of("immutable")],
    SECRET.group_kind: [field_of("type"), field_of("immutable")],
    JOB: _spec("selector", "template", "completions", "completionMode", "podFailurePolicy"),
    STATEFUL_SET: _spec("selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"),
}
_STRATEGIES = {DEPLOYMENT: "strategy", STATEFUL_SET: "updateStrategy"}


@dataclass(frozen=True, slots=True)
class Takeover:
    removes: frozenset[Field] = frozenset()
    """What the apply removes only thanks to this takeover. A dry run does not show it."""
    managed_fields: tuple[Json, ...] | None = None
    """The entries to write before the apply, if they must change."""


def is_by_hand(entry: Json) -> bool:
    return str(entry.get("manager", "")).startswith((*BY_HAND, PATCHER))


def for_drift(live: Json, sent: Json, replicas: Field) -> Takeover:
    """Takes over what people added to one of our children by hand."""
    removes = _blocking_defaults(live, sent)
    added = {field for field in _held_by(live, is_by_hand) if value_at(sent, field) is ABSENT}
    if added and not asking_for(Effect.MERGE, sent):
        ours, theirs = _held_by(live, is_ours), _held_by(live, _is_controller)
        open_ended = _open_ended(live)
        removes |= {
            field
            for field in _removable(added, _always_staying(live, replicas), theirs)
            if value_at(live, field) is not ABSENT
            and (field in ours or not any(is_within(field, part) for part in open_ended))
        }
    if not removes:
        return Takeover()
    others = _other_entries(live, lambda e: fields_of(e) - removes if is_by_hand(e) else None)
    ours = _held_by(live, is_ours) | removes
    return Takeover(frozenset(removes), (*others, *_entry(live, MANAGER, "Apply", ours)))


def for_adoption(live: Json, sent: Json, replicas: Field) -> Takeover:
    """Takes over the desired and the last applied fields, and sets kubectl's others aside."""
    last = _last_applied(live)
    stay = [*_always_staying(live, replicas), field_of("metadata", "annotations", LAST_APPLIED)]
    held = _held_by(live, lambda entry: not is_ours(entry))
    named = {field for field in held if value_at(sent, field) is not ABSENT}
    unnamed = _held_by(live, _deployed) - named
    dropped = {field for field in unnamed if value_at(last, field) is not ABSENT}
    removes = _removable(dropped, stay, held - named - dropped)
    removes |= _blocking_defaults(live, sent) | (tracking_fields(live) - named)
    return Takeover(frozenset(removes), _adopted_entries(live, named | removes))


def _adopted_entries(live: Json, taken: set[Field]) -> tuple[Json, ...] | None:
    """`taken` becomes ours, and what else was deployed goes to the manager ADOPTED."""

    def is_replaced(entry: Json) -> bool:
        return _deployed(entry) or entry.get("manager") == ADOPTED

    ours, rest = _held_by(live, is_ours) | taken, _held_by(live, is_replaced) - taken
    others = _other_entries(live, lambda e: set() if is_replaced(e) else fields_of(e) - taken)
    if not (others or ours or rest):
        # With no entry at all, the server would hand every field to `before-first-apply`.
        rest = {field_of("metadata", "labels", ADOPTED)}
    new = (*_entry(live, MANAGER, "Apply", ours), *_entry(live, ADOPTED, "Update", rest))
    return (*others, *new) if taken or rest else None


def _held_by(live: Json, matches: Callable[[Json], bool]) -> set[Field]:
    return {field for entry in entries(live) if matches(entry) for field in fields_of(entry)}


def _is_controller(entry: Json) -> bool:
    """`kubectl scale` counts as one."""
    return not is_ours(entry) and (not is_by_hand(entry) or entry.get("subresource") == "scale")


def _deployed(entry: Json) -> bool:
    return is_by_hand(entry) or is_other_tool(entry)


def never_taken(live: Json, replicas: Field) -> list[Field]:
    """Where what others hold stays even if it clashes with the manifest."""
    return [*_always_staying(live, replicas), *_open_ended(live)]


def _open_ended(live: Json) -> list[Field]:
    is_secret = Key.of(live).group_kind == SECRET.group_kind
    return [field_of(n) for n in ("metadata", *(("data", "stringData") if is_secret else ()))]


def _always_staying(live: Json, replicas: Field) -> list[Field]:
    kind = Key.of(live).group_kind
    stay = [replicas, field_of("status"), *_IMMUTABLE.get(kind, ())]
    if kind in POD_TEMPLATES:
        stay += [field_of(*map(str, POD_TEMPLATES[kind]), *_RESTART_STAMP), *_spec("selector")]
    return stay


def _removable(fields: set[Field], stay: list[Field], others: set[Field]) -> set[Field]:
    """Those that neither lie in nor hold something that stays, and hold no field of others."""
    return {
        field
        for field in fields
        if not any(is_within(field, other) for other in stay)
        and not any(is_within(other, field) for other in (*stay, *others))
    }


def _blocking_defaults(live: Json, sent: Json) -> set[Field]:
    """The defaulted `rollingUpdate` belongs to nobody, and makes any other strategy invalid."""
    name = _STRATEGIES.get(Key.of(live).group_kind, "")
    wanted, stored = dig(sent, "spec", name), dig(live, "spec", name, "rollingUpdate")
    is_rolling = dig(wanted, "type") in (None, "RollingUpdate")
    if stored is None or is_rolling or "rollingUpdate" in wanted:
        return set()
    field = field_of("spec", name, "rollingUpdate")
    return {field, *((*field, f"f:{inner}") for inner in stored)}


def _last_applied(live: Json) -> Any:
    try:
        last = orjson.loads(annotation(live, LAST_APPLIED) or "{}")
    except orjson.JSONDecodeError:  # then it names nothing, and nothing is removed on its word
        return {}
    if isinstance(dig(last, "stringData"), dict):
        last["data"] = dig_as(dict, last, "data") | last["stringData"]
    return last


def _other_entries(live: Json, remaining: Callable[[Json], set[Field] | None]) -> list[Json]:
    """The entries but ours. `remaining` gives the fields that one keeps, or None for all."""
    kept = []
    for entry in live["metadata"].get("managedFields") or ():
        is_status = entry.get("subresource") == "status"
        if not is_status and is_ours(entry):
            continue
        if is_status or (fields := remaining(entry)) is None:
            kept.append(entry)
        elif fields:
            kept.append(entry | {"fieldsV1": tree_of(fields)})
    return kept


def _entry(live: Json, manager: str, operation: str, fields: set[Field]) -> list[Json]:
    """A list of one entry, or of none if it would hold no field."""
    entry = {"manager": manager, "operation": operation, "apiVersion": live["apiVersion"]}
    return [entry | {"fieldsType": "FieldsV1", "fieldsV1": tree_of(fields)}] if fields else []
