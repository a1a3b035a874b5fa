"""Turns the property paths of Pulumi's resource options into those that annotations hold."""

import re
from typing import Any

from driftmend.core.objects.identity import SECRET, Json, Type
from driftmend.core.problems import DriftmendError

_PART = re.compile(
    r"""(?:^|\.)(?P<name>[^.\[\]",]+) | \["(?P<quoted>[^",\\]*)"\] | \[(?P<index>[0-9]+)\]
        | \[\*\]""",
    re.VERBOSE,
)
_Part = str | int | None
"""A field, a position in a list, or None for every item."""


def translated(option: str, path: str, manifest: Json) -> str:
    """The path as an annotation holds it, or `*` for all. One that would do nothing is refused."""
    try:
        parts = _parse(path)
        while parts and parts[-1] is None:
            parts.pop()
        if not parts and option == "ignore_changes":
            raise ValueError("is not supported; name the fields, such as spec")
        _check(parts, manifest)
    except ValueError as error:
        raise DriftmendError(f"the path {path!r} in {option} {error}") from None
    if parts[:1] == ["stringData"] and Type.of(manifest) == SECRET:
        parts[0] = "data"  # The one is folded into the other before anything is compared.
    return "".join(map(_spelt, parts)).removeprefix(".") or "*"


def _parse(path: str) -> list[_Part]:
    parts: list[_Part] = []
    at = 0
    while at < len(path) or not parts:
        part = _PART.match(path, at)
        if part is None:
            examples = 'spec.replicas, spec.ports[0], spec.ports[*].port or data["a.b"]'
            raise ValueError(f"cannot be read from character {at + 1}; write {examples}")
        at = part.end()
        if part["index"]:
            parts.append(int(part["index"]))
        else:
            parts.append(None if part["name"] == "*" else part["name"] or part["quoted"])
    return parts


def _check(parts: list[_Part], value: Any) -> None:
    if not parts:
        return
    part, rest = parts[0], parts[1:]
    if isinstance(value, list):
        if isinstance(part, str):
            raise ValueError(f"uses the key {part} on a list; put [*] or a position before it")
        for item in value if part is None else value[part : part + 1]:
            _check(rest, item)
    elif isinstance(value, dict):
        if not isinstance(part, str):
            raise ValueError("uses a list position on a map; name the keys")
        if part not in value:
            for field in value:
                if field.lower() == part.replace("_", "").lower() and "_" in part:
                    raise ValueError(f"must spell fields as the manifest does: {field}")
        _check(rest, value.get(part))


def _spelt(part: _Part) -> str:
    if not isinstance(part, str):
        return "[*]" if part is None else f"[{part}]"
    return f".{part}" if re.fullmatch(r"[^.\[\]\s*]+", part) else f'["{part}"]'
