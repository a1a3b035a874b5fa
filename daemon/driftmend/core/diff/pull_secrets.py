"""Keeps the `imagePullSecrets` that controllers add to a ServiceAccount, as OpenShift does.

The list is atomic: whoever wrote it last holds all of it. So only a record of the names that Git
gave can tell a controller's addition from a name that Git has dropped.
"""

from driftmend.core.diff.other_tools import is_controller
from driftmend.core.objects.identity import GroupKind, Json, Type
from driftmend.core.objects.managed import entries, is_ours
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import dig, dig_as

LISTED = "driftmend.dev/image-pull-secrets"

_ACCOUNT = GroupKind("", "ServiceAccount")
_FIELD = "imagePullSecrets"


def record_pull_secrets(manifest: Json) -> None:
    if Type.of(manifest).group_kind == _ACCOUNT and (names := _names(manifest)):
        _record(manifest, names)


def keep_pull_secrets(intent: Json, live: Json) -> bool:
    """Adds to the desired state what controllers have added. Tells whether it took live values."""
    if Type.of(intent).group_kind != _ACCOUNT or not isinstance(intent.get(_FIELD), list | None):
        return False
    wanted, found, record = _names(intent), _names(live), annotation(live, LISTED)
    if record is None and (not wanted or wanted == found):
        dig_as(dict, intent, "metadata", "annotations").pop(LISTED, None)  # not worth a write
        return False
    holders = [entry for entry in entries(live) if f"f:{_FIELD}" in dig_as(dict, entry, "fieldsV1")]
    # Once we have applied the additions, the list is ours again.
    if not any(is_controller(e) or (is_ours(e) and record is not None) for e in holders):
        return False
    from_git = {*wanted, *(record or "").split(",")}
    added = [name for name in found if name not in from_git]
    names = found if {*found} == {*wanted, *added} and added else [*wanted, *added]
    if added or not wanted:
        intent[_FIELD] = [{"name": name} for name in names]
    if added:
        _record(intent, wanted)
    return True


def _names(account: Json) -> list[str]:
    return [dig_as(str, item, "name") for item in dig_as(list, account, _FIELD)]


def _record(account: Json, names: list[str]) -> None:
    metadata = account["metadata"]
    metadata["annotations"] = (dig(metadata, "annotations") or {}) | {LISTED: ",".join(names)}
