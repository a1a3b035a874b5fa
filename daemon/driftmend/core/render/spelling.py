"""Misspelt kinds, and misspelt fields of a Secret, as far as no cluster is needed to tell."""

from collections.abc import Iterable, Iterator

from driftmend.core.objects.built_in import BUILT_IN_KINDS
from driftmend.core.objects.identity import BUILT_IN_OWNERS, GroupKind, Json
from driftmend.core.objects.paths import Path, dig_as
from driftmend.core.wording import closest

_SECRET_FIELDS = ("apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData")
_METADATA_FIELDS = (
    *("name", "generateName", "namespace", "labels", "annotations", "finalizers"),
    *("ownerReferences", "uid", "resourceVersion", "generation", "selfLink", "managedFields"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
)
_ALIKE = 0.8


def kind_meant(written: GroupKind, defined: Iterable[GroupKind] = ()) -> str | None:
    """The right spelling, if it is wrong. Only kinds of the same group are compared."""
    known = (*BUILT_IN_KINDS, *BUILT_IN_OWNERS, *defined)
    kinds = [each.kind for each in known if each.group == written.group]
    if written.kind in kinds:
        return None
    if "." not in written.group:  # no CRD can add a kind to such a group
        return closest(written.kind, kinds, _ALIKE)
    word = written.kind.lower()
    return next((k for k in kinds if word in (k.lower() + end for end in ("", "s", "es"))), None)


def is_meant_as_secret(kind: GroupKind) -> bool:
    """Also under a wrong apiVersion such as `core/v1`, but not in the group of a CRD."""
    return "." not in kind.group and kind.kind.lower() in ("secret", "secrets")


def unknown_secret_fields(secret: Json) -> Iterator[Path]:
    yield from ((name,) for name in secret if name not in _SECRET_FIELDS)
    metadata = dig_as(dict, secret, "metadata")
    yield from (("metadata", name) for name in metadata if name not in _METADATA_FIELDS)


def advice_on(field: Path) -> str:
    """For one of the `unknown_secret_fields`."""
    name, is_nested = str(field[-1]), len(field) > 1
    if is_nested and name in _SECRET_FIELDS:
        return "indent it as far as metadata"
    if not is_nested and name in _METADATA_FIELDS:
        return "move it under metadata"
    meant = closest(name, _METADATA_FIELDS if is_nested else _SECRET_FIELDS, 0.7)
    return f"did you mean {meant}?" if meant else "values belong under data or stringData"
