"""Whose child an object is, and the labels and annotations that make it so."""

import base64
import functools
import hashlib
from typing import NamedTuple

from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.managed import our_tree
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.objects.protection import must_survive

OWNER_LABEL = "driftmend.dev/owner"
OWNER_ANNOTATION = "driftmend.dev/owned-by"
ADOPT = "driftmend.dev/adopt"

_REFERENCE = ("apiVersion", "kind", "name", "uid")


class Controller(NamedTuple):
    """The object that a controller ownerReference points to."""

    key: Key
    uid: str


@functools.lru_cache(maxsize=1024)
def owner_label(owner: Key) -> str:
    """A label value holds 63 characters and a name up to 253, so the label is a digest."""
    digest = hashlib.sha256("/".join(owner).encode()).digest()
    return base64.b32encode(digest[:15]).decode().lower()


def annotation(manifest: Json, name: str) -> str | None:
    value = dig(manifest, "metadata", "annotations", name)
    return value if isinstance(value, str) else None


def marked_owner(manifest: Json) -> Key | None:
    """The owner that we ourselves wrote on this object.

    Controllers copy labels and annotations to what they make, so ours count only while our own
    managedFields entry holds it.
    """
    parts = (annotation(manifest, OWNER_ANNOTATION) or "").split("/")
    if len(parts) != len(Key._fields):
        return None
    owner = Key(*parts).interned()
    held = our_tree(manifest).get("f:metadata")
    if dig(held, "f:annotations", f"f:{OWNER_ANNOTATION}") is not None:
        return owner
    labelled = dig(manifest, "metadata", "labels", OWNER_LABEL) == owner_label(owner)
    return owner if labelled and f"f:{OWNER_LABEL}" in dig_as(dict, held, "f:labels") else None


def controller_of(manifest: Json) -> Controller | None:
    metadata = manifest["metadata"]
    for reference in dig_as(list, metadata, "ownerReferences"):
        if dig(reference, "controller"):
            version, kind, name, uid = [dig_as(str, reference, field) for field in _REFERENCE]
            key = Key(version.rpartition("/")[0], kind, metadata.get("namespace", ""), name)
            return Controller(key.interned(), uid)
    return None


def mark(manifest: Json, owner: Key, reference: Json | None) -> None:
    """Makes `manifest` a child of `owner`; with a reference, Kubernetes deletes it with it."""
    metadata = manifest["metadata"]
    metadata["labels"] = (metadata.get("labels") or {}) | {OWNER_LABEL: owner_label(owner)}
    metadata["annotations"] = (metadata.get("annotations") or {}) | {
        OWNER_ANNOTATION: "/".join(owner)
    }
    if reference and not must_survive(manifest):
        metadata["ownerReferences"] = [*(metadata.get("ownerReferences") or ()), reference]


def without_ownership(manifest: Json) -> Json:
    """For showing an adoption: our own labels and annotations need no mention."""
    metadata = {k: v for k, v in manifest["metadata"].items() if k != "ownerReferences"}
    for section, name in (("labels", OWNER_LABEL), ("annotations", OWNER_ANNOTATION)):
        metadata[section] = {k: v for k, v in metadata.get(section, {}).items() if k != name}
    return manifest | {"metadata": metadata}


def reference_to(owner: Json) -> Json:
    return {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }
