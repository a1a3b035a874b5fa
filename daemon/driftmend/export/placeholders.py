"""Puts stand-ins in the place of secret values. A stand-in is a number, and tells nothing."""

import base64
import hashlib
import re
from collections.abc import Callable, Collection
from typing import Any

from driftmend.core.objects.identity import SECRET, Json, Type
from driftmend.core.objects.paths import Path
from driftmend.core.render.intent import canonical
from driftmend.core.render.secrets import LAST_APPLIED, leaves, secret_paths, secret_values

SHORTEST_PART = 4
"""A shorter secret counts where it stands alone, but not inside every word that holds it."""

_WORD = "secret-stand-in-"
_STAND_IN = re.compile(rf"{_WORD}\d{{5,}}")
_ENCODED = base64.b64encode(_WORD[:15].encode()).decode()
_IDENTITY = ("name", "namespace", "uid", "ownerReferences", "resourceVersion", "generation")


class StandIns:
    """Gives equal values the same stand-in, so that a changed secret is still a change."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}

    def __call__(self, value: Any) -> str:
        return f"{_WORD}{self._numbers.setdefault(canonical(value), len(self._numbers) + 1):05}"


def edited(value: Any) -> str:
    """The stand-in of a secret that the export never saw."""
    return f"{_WORD}{0:05}"


def holds_stand_in(leaf: Any) -> bool:
    return isinstance(leaf, str) and (_WORD in leaf or leaf.startswith(_ENCODED))


def disguised(
    manifest: Json,
    stand_in: Callable[[Any], str],
    paths: Collection[Path] = (),
    values: Collection[str] = (),
) -> Json:
    """A copy without its own secrets, without what lies at `paths`, and without `values`."""
    is_secret = Type.of(manifest) == SECRET
    places = {*secret_paths(manifest), *paths}
    hidden = {value for value in (*secret_values(manifest), *values) if not holds_stand_in(value)}
    if not places and not hidden:
        return manifest
    places.add(("metadata", "annotations", LAST_APPLIED))
    parts = sorted((v for v in hidden if len(v) >= SHORTEST_PART), key=len, reverse=True)
    pattern = re.compile("|".join([_STAND_IN.pattern, *map(re.escape, parts)]))

    def without_parts(text: str) -> str:
        return pattern.sub(lambda m: m[0] if holds_stand_in(m[0]) else stand_in(m[0]), text)

    def fields(tree: Json) -> Json:
        """managedFields quotes the keys of list items, and the members of sets."""
        return {
            without_parts(name) if name[:2] in ("k:", "v:") else name: fields(below)
            for name, below in tree.items()
        }

    def walk(value: Any, path: Path, secret: bool) -> Any:
        if _identifies(path) or value is None:
            return value
        if path == ("metadata", "managedFields"):
            return [entry | {"fieldsV1": fields(entry.get("fieldsV1") or {})} for entry in value]
        secret = secret or path in places
        if isinstance(value, dict):
            return {name: walk(item, (*path, name), secret) for name, item in value.items()}
        if isinstance(value, list):
            return [walk(item, (*path, index), secret) for index, item in enumerate(value)]
        if secret and not _is_stand_in(value):
            text = stand_in(value)
            encode = is_secret and path[0] == "data"
            return base64.b64encode(text.encode()).decode() if encode else text
        if secret or not isinstance(value, str):
            return value
        return stand_in(value) if value in hidden else without_parts(value)

    result: Json = walk(manifest, (), False)
    return result


def replaced(value: Any, change: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    """A copy in which each leaf is what `change` makes of it."""
    if isinstance(value, dict):
        return {name: replaced(item, change, (*path, name)) for name, item in value.items()}
    if isinstance(value, list):
        return [replaced(item, change, (*path, index)) for index, item in enumerate(value)]
    return change(path, value)


def glossary(made: Json, meant: Json, salt: str) -> list[list[Any]]:
    """How to read what a stack `made` of stand-ins as the disguised intent that it is `meant` for.

    A stack joins, encodes and hashes its secrets, so the two differ. Only what was made of
    stand-ins and the stack's own code is digested, and never a value from Git or the cluster.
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

    result: Json = replaced(made, meaning)
    return result


def _place(path: Path) -> list[str]:
    """Without positions, which an edit elsewhere in a list would shift."""
    return [part for part in path if isinstance(part, str)]


def _digest(leaf: Any, salt: str) -> str:
    return hashlib.scrypt(canonical(leaf), salt=salt.encode(), n=2**12, r=8, p=1, dklen=16).hex()


def _is_stand_in(leaf: Any) -> bool:
    if isinstance(leaf, str) and leaf.startswith(_ENCODED):
        try:
            leaf = base64.b64decode(leaf, validate=True).decode()
        except ValueError:
            return False
    return isinstance(leaf, str) and bool(_STAND_IN.fullmatch(leaf))


def _identifies(path: Path) -> bool:
    """A password that happens to be a namespace's name must not rename the namespace."""
    match path:
        case ("apiVersion" | "kind",):
            return True
        case ("metadata", field):
            return field in _IDENTITY
        case ("metadata", "labels" | "annotations", str(name)):
            return name.startswith("driftmend.dev/")
    return False
