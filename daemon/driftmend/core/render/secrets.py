"""Knows which values are secret, and keeps them out of all that is shown, logged or stored.

A value is secret by its place (`secret_paths`), and stays so wherever it is repeated
(`secret_values`). Diffs, previews, messages and exports all go by these two. They differ in what
takes a secret's place: `HIDDEN` for people, a token for comparing, a placeholder in an export.
"""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import orjson

from driftmend.core.objects.identity import BUILT_IN_OWNERS, CHART, SECRET, Json, Key, Type
from driftmend.core.objects.ownership import OWNER_ANNOTATION, annotation
from driftmend.core.objects.paths import Path, dig
from driftmend.core.render.intent import Document, canonical
from driftmend.core.render.spelling import is_meant_as_secret, unknown_secret_fields

SECRET_PATHS = "driftmend.dev/secret-paths"
"""Stored on a child, so that a value stays hidden after the stack has stopped writing it."""
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
SECRET_DATA: tuple[Path, ...] = (("data",), ("stringData",))
HIDDEN = "[secret]"
SHORTEST_PART = 4
"""A shorter secret is hidden where it stands alone, but not inside every word that holds it."""

_TOKEN = "\0secret:"
_CREDENTIALS = re.compile(
    r"""(?sx)
    ^(?i:https?):?/.*@                                       # an HTTP user name is often a token
    | :[^:/@]*@                                              # a password
    | ^(?!file://)(?>.*?://)[^:]*:.*@                        # one that holds a slash
    | ^(?!(file|ssh|git\+ssh|ssh\+git)://)(?>.*?://).*[@?#]  # any other login, or a query
    """
)
"""Finds them in a repository's address."""
_SECRET_NAME = re.compile(
    r"(?i)(passw(or)?d|token|(api|private|secret(.?access)?).?key|client.?secret)$"
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:(?!\d+/)\S+@")


def secret_paths(manifest: Json) -> list[Path]:
    paths: list[Path] = []
    if is_meant_as_secret(Type.of(manifest).group_kind):
        paths += [*SECRET_DATA, ("metadata", "annotations", LAST_APPLIED)]
        paths += unknown_secret_fields(manifest)
    if Type.of(manifest).group_kind in BUILT_IN_OWNERS:
        addresses = (("spec", "repo"), ("spec", "inherited", "repo"))
        paths += (at for at in addresses if _CREDENTIALS.search(str(dig(manifest, *at))))
    return paths + recorded_secret_paths(manifest)


def recorded_secret_paths(manifest: Json) -> list[Path]:
    try:
        return [tuple(path) for path in orjson.loads(annotation(manifest, SECRET_PATHS) or "[]")]
    except (orjson.JSONDecodeError, TypeError):  # garbled by hand: any value may be secret
        return [(name,) for name in manifest if name not in ("apiVersion", "kind", "metadata")]


def likely_secret_paths(manifest: Json) -> list[Path]:
    """Of a Chart's own values. Only a render shows where they go, so names and forms decide."""
    values = dig(manifest, "spec", "values") if Type.of(manifest) == CHART else None

    def name_of(path: Path) -> str:
        is_entry = path[-1] == "value" and isinstance(path[-2], int)  # as in a container's env
        return str(dig(manifest, *path[:-1], "name") if is_entry else path[-1])

    return [
        path
        for path, leaf in leaves(values, ("spec", "values"))
        if isinstance(leaf, str)
        if _SECRET_NAME.search(name_of(path)) or _URL_PASSWORD.search(leaf)
    ]


def record_secret_paths(manifest: Json, paths: Iterable[Path]) -> None:
    if listed := sorted(set(paths), key=str):
        metadata = manifest["metadata"]
        metadata["annotations"] = (metadata.get("annotations") or {}) | {
            SECRET_PATHS: orjson.dumps(listed).decode()
        }


def secret_values(*manifests: Json) -> frozenset[str]:
    found: set[str] = set()
    for manifest in manifests:
        for path in secret_paths(manifest):
            values = [str(value) for _, value in leaves(dig(manifest, *path))]
            found.update(values)
            if path[:1] == ("data",) and Type.of(manifest) == SECRET:
                found.update(map(from_base64, values))
    return frozenset(found - {""})


def paths_holding(manifest: Json, values: frozenset[str]) -> list[Path]:
    """Where a manifest repeats any of these secret values."""
    return [path for path, leaf in leaves(manifest) if _holds(leaf, values)] if values else []


def values_at(documents: Iterable[Document]) -> frozenset[str]:
    """Those at their secret paths."""
    found = (dig(each.manifest, *path) for each in documents for path in each.secret)
    return frozenset(str(leaf) for value in found for _, leaf in leaves(value)) - {""}


def paths_from(sources: Iterable[Document], manifest: Json) -> tuple[Path, ...]:
    """Where an object that was made from these has their secrets, whole or parsed into pieces."""
    values = values_at(sources)
    return tuple(
        path
        for path, leaf in (leaves(manifest) if values else ())
        if path[0] == "spec" or path[1:2] in (("labels",), ("annotations",))
        if _holds(str(leaf), values) or ("values" in path and any(str(leaf) in v for v in values))
    )


def is_part_of(leaf: Any, values: Collection[str]) -> bool:
    """Whether one of these secrets is this value, or was built from it, as it is or in base64."""
    if not isinstance(leaf, str) or len(leaf) < SHORTEST_PART:
        return str(leaf) in values
    encoded = base64.b64encode(leaf.encode()).decode()
    return any(leaf in value or encoded in value for value in values)


def may_reveal(value: Any, values: Collection[str]) -> bool:
    """Errs on the safe side: any list or map may, and so may any piece of a secret."""
    if isinstance(value, str):
        return bool(value) and any(value in secret for secret in values)
    return isinstance(value, dict | list) and bool(value)


def masked(manifest: Json, values: frozenset[str], more: Sequence[Path] = ()) -> Json:
    """A copy whose secrets are tokens, which are equal when the values are. See `shown`."""
    paths = [*secret_paths(manifest), *more]
    repeated = frozenset() if Type.of(manifest) == SECRET else values
    if not paths and not repeated:
        return manifest

    def mask(path: Path, leaf: Any) -> Any:
        if is_within(path, paths) or _holds(leaf, repeated):
            return _TOKEN + hashlib.sha256(canonical(leaf)).hexdigest()
        return leaf

    result: Json = map_leaves(manifest, mask)
    return result


def is_token(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_TOKEN)


def shown(value: Any) -> Any:
    """A masked value as people see it. A token is a digest, so even that is not shown."""
    return map_leaves(value, lambda _, leaf: HIDDEN if is_token(leaf) else leaf)


def without_text(value: Any) -> Any:
    """Only the shape and the numbers of a value in which any text may be a secret."""
    return map_leaves(value, lambda _, leaf: HIDDEN if isinstance(leaf, str) else leaf)


def all_hidden(manifests: Sequence[Json]) -> list[Json]:
    """Also hides a value where another object repeats it, as an owner's spec does for its stack."""
    own = [secret_values(manifest) for manifest in manifests]
    made = [m for m in manifests if annotation(m, OWNER_ANNOTATION)]
    by_stacks = frozenset(value for value in secret_values(*made) if len(value) >= SHORTEST_PART)
    owners = {annotation(manifest, OWNER_ANNOTATION) for manifest in made}
    return [
        shown(masked(each, values | by_stacks if "/".join(Key.of(each)) in owners else values))
        for each, values in zip(manifests, own, strict=True)
    ]


def scrub(text: str, values: frozenset[str]) -> str:
    """Takes secret values out of a message, also where they stand escaped or on one line."""
    for value in sorted(values, key=lambda each: (-len(each), each)):
        escaped = (json.dumps(value, ensure_ascii=only)[1:-1] for only in (True, False))
        for form in (value, *escaped, " ".join(value.split())):
            if len(form) >= SHORTEST_PART:
                text = text.replace(form, HIDDEN)
            elif form:
                text = text.replace(f'"{form}"', HIDDEN)
    return text


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, part))
    elif value is not None:
        yield path, value


def map_leaves(value: Any, change: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    """A copy in which each leaf, null too, is what `change` makes of it."""
    if isinstance(value, dict):
        return {name: map_leaves(item, change, (*path, name)) for name, item in value.items()}
    if isinstance(value, list):
        return [map_leaves(item, change, (*path, index)) for index, item in enumerate(value)]
    return change(path, value)


def is_within(path: Path, places: Collection[Path]) -> bool:
    return any(path[:length] in places for length in range(len(path) + 1))


def _holds(leaf: Any, values: frozenset[str]) -> bool:
    return isinstance(leaf, str) and any(
        value in leaf if len(value) >= SHORTEST_PART else value == leaf for value in values
    )


def from_base64(value: str) -> str:
    """What is not base64 stays as it is."""
    try:
        return base64.b64decode(value).decode(errors="replace")
    except ValueError:
        return value
