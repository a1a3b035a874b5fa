"""The Secret that keeps one owner's generated values.

It is a child like any other, and a value is unknown to the program until that child holds it. So no
value is used before it is stored. An entry's name ends in a digest of what it was made from, and it
gives way only to another of the same name. The one before is kept, for a person to fall back on.
"""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from driftmend.core.objects.identity import SECRET, SYSTEM_NAMESPACE, Json, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.objects.protection import PRUNE, must_survive
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import IfPresent, Intent, Render, canonical
from driftmend.core.status.remembered import Remembered


@lru_cache(maxsize=1024)
def store_of(owner: Key) -> Key:
    name = f"driftmend.{owner.kind.lower()}.{owner.name[:160].rstrip('.-')}.{owner.digest}"
    return Key(*SECRET.group_kind, owner.namespace or SYSTEM_NAMESPACE, name)


def entry_of(name: str, inputs: Json) -> str:
    if not re.fullmatch(r"[-\w]{1,200}", name, re.ASCII):
        name = f"{re.sub(r'[^-A-Za-z0-9_]', '_', name[:100])}.{_digest(name.encode())}"
    return f"{name}.{_digest(canonical(inputs))}"


def with_store(owner: Owner, made: Render, store: Live | None) -> Render:
    report, stored = made.report, store.manifest if store else {}
    if not report.generated and not store:
        return made
    data = _merged({k: v for k, v in dig_as(dict, stored, "data").items() if v}, report.generated)
    # A value that the program does not ask for now may be the one that was protected.
    has_others = not set(map(_name_in, data)) <= set(map(_name_in, report.generated))
    keep = report.keeps_generated or (has_others and must_survive(stored))
    return replace(made, intents=(_store_intent(owner.key, data, keep=keep), *made.intents))


def doubt_about(owner: Owner, can_remember: bool) -> Problem | None:
    """Why new values might overwrite the last copies of old ones, such as a database's password."""
    key = store_of(owner.key)
    if Remembered.stored(owner.status).has_generated:
        message = f"{key}, which held the generated values, is gone"
        anew = f"kubectl create secret generic {key.name} -n {key.namespace}"
        remedy = f"restore it from a backup, or get new values with `{anew}`"
        return Problem(Reason.APPLY_FAILED, message, subject=key, remedy=remedy)
    message = f"the CRD of {owner.key.kind} is too old for generated values"
    remedy = "run `driftmend install`"
    return (
        None if can_remember else Problem(Reason.APPLY_FAILED, message, subject=key, remedy=remedy)
    )


def _name_in(entry: str) -> str:
    return entry.rpartition(".")[0]


def _merged(stored: Mapping[str, str], fresh: Mapping[str, str]) -> dict[str, str]:
    """A stored value wins over a fresh one, unless it was made from other inputs."""
    names, data = set(map(_name_in, fresh)), {**fresh, **stored}
    for entry in sorted(stored.keys() - fresh.keys()):
        if _name_in(entry) in names and entry != (previous := f"{_name_in(entry)}.previous"):
            data[previous] = data.pop(entry)
    return data


def _store_intent(owner: Key, data: Mapping[str, str], *, keep: bool) -> Intent:
    key = store_of(owner)
    metadata: Json = {"name": key.name, "namespace": key.namespace}
    if keep:
        metadata["annotations"] = {PRUNE: "false"}
    manifest = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
    # One that comes back from a backup may lack our labels and annotations.
    return Intent.of(manifest, if_present=IfPresent.ADOPT, is_internal=True)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]
