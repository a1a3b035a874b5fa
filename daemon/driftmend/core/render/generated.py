"""The Secret that keeps one owner's generated values.

It is a child like any other, and a value is unknown to the program until that child holds it. So no
value is used before it is stored. An entry's name ends in a digest of what it was made from, and it
goes only when another of the same name takes its place.
"""

import hashlib
import re
from collections.abc import Mapping

from driftmend.core.objects.identity import SECRET, SYSTEM_NAMESPACE, Json, Key
from driftmend.core.objects.protection import PRUNE
from driftmend.core.render.intent import IfPresent, Intent, canonical


def store_of(owner: Key) -> Key:
    name = f"driftmend.{owner.kind.lower()}.{owner.name[:160].rstrip('.-')}.{owner.digest}"
    return Key(*SECRET.group_kind, owner.namespace or SYSTEM_NAMESPACE, name)


def entry_of(name: str, inputs: Json) -> str:
    if not re.fullmatch(r"[-\w]{1,200}", name, re.ASCII):
        name = f"{re.sub(r'[^-A-Za-z0-9_]', '_', name[:100])}.{_digest(name.encode())}"
    return f"{name}.{_digest(canonical(inputs))}"


def name_in(entry: str) -> str:
    return entry.rpartition(".")[0]


def merged(stored: Mapping[str, str], fresh: Mapping[str, str]) -> dict[str, str]:
    """A stored value wins over a fresh one, unless it was made from other inputs."""
    names = set(map(name_in, fresh))
    lasting = {k: v for k, v in stored.items() if k in fresh or name_in(k) not in names}
    return {**fresh, **lasting}


def store_intent(owner: Key, data: Mapping[str, str], *, keep: bool) -> Intent:
    key = store_of(owner)
    metadata: Json = {"name": key.name, "namespace": key.namespace}
    if keep:
        metadata["annotations"] = {PRUNE: "false"}
    manifest = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
    # One that comes back from a backup may lack our marks.
    return Intent.of(manifest, if_present=IfPresent.ADOPT, is_internal=True)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]
