"""Fields that must become ours before an apply can remove them.

An apply removes only what we alone hold. A field that somebody added with kubectl would survive
it, and so would one that an adopted object had from `kubectl apply` and that Git has dropped since.
"""

from dataclasses import dataclass
from typing import Any

import orjson

from driftmend.core.diff.other_tools import is_rival, tracking_marks
from driftmend.core.objects.health import DEPLOYMENT, JOB, STATEFUL_SET
from driftmend.core.objects.identity import SECRET, GroupKind, Json, Key
from driftmend.core.objects.managed import (
    ABSENT,
    MANAGER,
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
from driftmend.core.objects.paths import dig
from driftmend.core.render.normalize import POD_TEMPLATES
from driftmend.core.render.secrets import LAST_APPLIED

ADOPTED = "driftmend-adopted"

_BY_HAND = ("kubectl", "before-first-apply", "k9s")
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
    return str(entry.get("manager", "")).startswith(_BY_HAND)


def mend(live: Json, sent: Json, replicas: Field) -> Takeover:
    """Takes over what people added to one of our children by hand."""
    listed = entries(live)
    by_hand = {field for entry in listed if is_by_hand(entry) for field in fields_of(entry)}
    removes = _blocking_defaults(live, sent)
    if added := {field for field in by_hand if value_at(sent, field) is ABSENT}:
        ours = {field for entry in listed if is_ours(entry) for field in fields_of(entry)}
        stay = _always_staying(live, replicas)
        theirs = [
            field
            for entry in listed
            if not is_ours(entry) and (not is_by_hand(entry) or entry.get("subresource") == "scale")
            for field in fields_of(entry)
        ]
        open_ended = [field_of("metadata")]
        if Key.of(live).group_kind == SECRET.group_kind:
            open_ended += [field_of("data"), field_of("stringData")]
        removes |= {
            field
            for field in added
            if value_at(live, field) is not ABSENT
            and not _touches(field, stay)
            and not any(is_within(other, field) for other in theirs)
            and (field in ours or not any(is_within(field, part) for part in open_ended))
        }
    return _taking(live, removes, removes, rest_to=None) if removes else Takeover()


def adopt(live: Json, sent: Json, replicas: Field) -> Takeover:
    """Takes over what the intent or the last apply names, and sets kubectl's other fields aside."""
    last, listed = _last_applied(live), entries(live)
    stay = [*_always_staying(live, replicas), field_of("metadata", "annotations", LAST_APPLIED)]
    held = {field for entry in listed if not is_ours(entry) for field in fields_of(entry)}
    named = {field for field in held if value_at(sent, field) is not ABSENT}
    deployed = {field for entry in listed if _deployed(entry) for field in fields_of(entry)}
    dropped = {field for field in deployed - named if value_at(last, field) is not ABSENT}
    others = held - named - dropped
    removes = {
        field
        for field in dropped
        # A map that is also home to something that stays must not go as a whole.
        if not _touches(field, stay) and not any(is_within(other, field) for other in others)
    }
    removes |= _blocking_defaults(live, sent) | (tracking_marks(live) - named)
    return _taking(live, named | removes, removes, rest_to=ADOPTED)


def _deployed(entry: Json) -> bool:
    return is_by_hand(entry) or is_rival(entry)


def _always_staying(live: Json, replicas: Field) -> list[Field]:
    kind = Key.of(live).group_kind
    stay = [replicas, field_of("status"), *_IMMUTABLE.get(kind, ())]
    if kind in POD_TEMPLATES:
        stay += [field_of(*map(str, POD_TEMPLATES[kind]), *_RESTART_STAMP), *_spec("selector")]
    return stay


def _touches(field: Field, stay: list[Field]) -> bool:
    """Whether removing `field` would remove, or reach into, something that stays."""
    return any(is_within(other, field) or is_within(field, other) for other in stay)


def _blocking_defaults(live: Json, sent: Json) -> set[Field]:
    """The defaulted `rollingUpdate` belongs to nobody, and makes any other strategy invalid."""
    name = _STRATEGIES.get(Key.of(live).group_kind, "")
    wanted, stored = dig(sent, "spec", name), dig(live, "spec", name, "rollingUpdate")
    if (
        stored is None
        or dig(wanted, "type") in (None, "RollingUpdate")
        or "rollingUpdate" in wanted
    ):
        return set()
    field = field_of("spec", name, "rollingUpdate")
    return {field, *((*field, f"f:{inner}") for inner in stored)}


def _last_applied(live: Json) -> Any:
    try:
        last = orjson.loads(annotation(live, LAST_APPLIED) or "{}")
    except orjson.JSONDecodeError:  # then it names nothing, and nothing is removed on its word
        return {}
    if isinstance(dig(last, "stringData"), dict):
        last["data"] = (last.get("data") or {}) | last["stringData"]
    return last


def _taking(live: Json, taken: set[Field], removes: set[Field], rest_to: str | None) -> Takeover:
    """Moves `taken` into our entry. With `rest_to`, kubectl's other fields go to that manager."""
    kept: list[Json] = []
    ours, rest = set(taken), set[Field]()
    for entry in live["metadata"].get("managedFields") or ():
        if entry.get("subresource") == "status":
            kept.append(entry)
        elif is_ours(entry):
            ours |= fields_of(entry)
        elif rest_to and (_deployed(entry) or entry.get("manager") == rest_to):
            rest |= fields_of(entry) - taken
        elif not rest_to and not is_by_hand(entry):
            kept.append(entry)
        elif left := fields_of(entry) - taken:
            kept.append(entry | {"fieldsV1": tree_of(left)})
    if rest_to and not (kept or ours or rest):
        # With no entry at all, the server would hand every field to `before-first-apply`.
        rest = {field_of("metadata", "labels", rest_to)}
    for manager, operation, fields in ((MANAGER, "Apply", ours), (rest_to, "Update", rest)):
        if fields:
            kept.append(
                {
                    "manager": manager,
                    "operation": operation,
                    "apiVersion": live["apiVersion"],
                    "fieldsType": "FieldsV1",
                    "fieldsV1": tree_of(fields),
                }
            )
    unchanged = not taken and not rest
    return Takeover(frozenset(removes), None if unchanged else tuple(kept))
