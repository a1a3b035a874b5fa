"""Replaces an export's secret values by placeholders, which are numbered and tell nothing.

`core.render.secrets` says what is secret. The text of a placeholder and the form of a glossary
are stored in the exports that users keep, so neither may change.
"""

import base64
import hashlib
import re
from collections.abc import Callable, Collection
from typing import Any

from driftmend.core.objects.identity import SECRET, Json, Type
from driftmend.core.objects.paths import Path
from driftmend.core.render.intent import canonical
from driftmend.core.render.secrets import (
    LAST_APPLIED,
    SHORTEST_PART,
    is_within,
    leaves,
    map_leaves,
    secret_paths,
    secret_values,
)

_WORD = "secret-stand-in-"
_PLACEHOLDER = re.compile(rf"{_WORD}\d{{5,}}")
_ENCODED = base64.b64encode(_WORD[:15].encode()).decode()
_IDENTITY = ("name", "namespace", "uid", "ownerReferences", "resourceVersion", "generation")


class Placeholders:
    """Gives equal values the same placeholder, so that a changed secret is still a change."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}

    def __call__(self, value: Any) -> str:
        return f"{_WORD}{self._numbers.setdefault(canonical(value), len(self._numbers) + 1):05}"


def unseen_placeholder(value: Any) -> str:
    """The placeholder of a secret that the export never saw."""
    return f"{_WORD}{0:05}"


def holds_placeholder(leaf: Any) -> bool:
    return isinstance(leaf, str) and (_WORD in leaf or leaf.startswith(_ENCODED))


def redacted(
    manifest: Json,
    placeholder: Callable[[Any], str],
    paths: Collection[Path] = (),
    values: Collection[str] = (),
) -> Json:
    """A copy without its own secrets, without what lies at `paths`, and without `values`."""
    places = {*secret_paths(manifest), *paths}
    hidden = {
        value for value in (*secret_values(manifest), *values) if not holds_placeholder(value)
    }
    if not places and not hidden:
        return manifest
    places.add(("metadata", "annotations", LAST_APPLIED))
    parts = sorted((v for v in hidden if len(v) >= SHORTEST_PART), key=len, reverse=True)
    pattern = re.compile("|".join([_PLACEHOLDER.pattern, *map(re.escape, parts)]))

    def without_parts(text: str) -> str:
        return pattern.sub(lambda m: m[0] if holds_placeholder(m[0]) else placeholder(m[0]), text)

    def hide(path: Path, leaf: Any) -> Any:
        if leaf is None or _identifies(path) or _is_placeholder(leaf):
            return leaf
        if is_within(path, places):
            text, encode = placeholder(leaf), path[0] == "data" and Type.of(manifest) == SECRET
            return base64.b64encode(text.encode()).decode() if encode else text
        if not isinstance(leaf, str):
            return leaf
        return placeholder(leaf) if leaf in hidden else without_parts(leaf)

    result: Json = map_leaves(manifest, hide)
    for entry in result["metadata"].get("managedFields") or ():
        entry["fieldsV1"] = _hidden_in_fields(entry.get("fieldsV1") or {}, without_parts)
    return result


def _hidden_in_fields(tree: Json, hide: Callable[[str], str]) -> Json:
    """managedFields quotes the keys of list items, and the members of sets."""
    return {
        hide(name) if name[:2] in ("k:", "v:") else name: _hidden_in_fields(below, hide)
        for name, below in tree.items()
    }


def glossary(made: Json, meant: Json, salt: str) -> list[list[Any]]:
    """How to read what a stack `made` of placeholders as the redacted manifest it is `meant` for.

    A stack joins, encodes and hashes its secrets, so the two differ. Only what was made of
    placeholders and the stack's own code is digested, and never a value from Git or the cluster.
    """
    wanted = dict(leaves(meant))
    return [
        [_place(path), _digest(leaf, salt), wanted[path]]
        for path, leaf in leaves(made)
        if path in wanted and canonical(wanted[path]) != canonical(leaf)
    ]


def translated(made: Json, entries: list[list[Any]], salt: str) -> Json:
    places = {tuple(place) for place, _, _ in entries}
    meanings = {(tuple(place), digest): meant for place, digest, meant in entries}

    def meaning(path: Path, leaf: Any) -> Any:
        place = tuple(_place(path))
        return meanings.get((place, _digest(leaf, salt)), leaf) if place in places else leaf

    result: Json = map_leaves(made, meaning)
    return result


def _place(path: Path) -> list[str]:
    """Without positions, which an edit elsewhere in a list would shift."""
    return [part for part in path if isinstance(part, str)]


def _digest(leaf: Any, salt: str) -> str:
    return hashlib.scrypt(canonical(leaf), salt=salt.encode(), n=2**12, r=8, p=1, dklen=16).hex()


def _is_placeholder(leaf: Any) -> bool:
    if isinstance(leaf, str) and leaf.startswith(_ENCODED):
        try:
            leaf = base64.b64decode(leaf, validate=True).decode()
        except ValueError:
            return False
    return isinstance(leaf, str) and bool(_PLACEHOLDER.fullmatch(leaf))


def _identifies(path: Path) -> bool:
    """A password that happens to be a namespace's name must not rename the namespace."""
    match path:
        case ("apiVersion" | "kind", *_):
            return True
        case ("metadata", "labels" | "annotations", str(name), *_):
            return name.startswith("driftmend.dev/")
        case ("metadata", field, *_):
            return field in _IDENTITY or field == "managedFields"
    return False
