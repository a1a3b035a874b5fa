"""Keeps what the cluster holds within what the rest of the code can handle.

The API server stores values nested 10,000 deep, and in a few raw fields text that is not Unicode.
orjson refuses both, and whatever recurses over a manifest fails long before that depth. So every
reply passes through `decode`, and every cached object through `dump` or else `trim`.
"""

import json
import re
from functools import cache
from typing import Any

import orjson

from driftmend.core.objects.paths import Path

NESTING = 100
"""Levels of maps and lists in one object, which is itself the first."""
_METADATA_NESTING = NESTING + 5
"""managedFields repeats the shape of the object, five levels further down."""
_REPLY_NESTING = NESTING + 20
"""More than an object in a list may have, so that `trim` still finds what is too deep."""
_ORJSON_NESTING = 254

_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_BRACKET_OR_REST = re.compile(rb'[][{}]|(?:[^][{}"]++|%b)++' % _STRING, re.DOTALL)
_STRING_OR_NUMBER = re.compile(rb"%b|-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?" % _STRING, re.DOTALL)


def dump(value: Any, levels: int = NESTING) -> bytes:
    """As `orjson.dumps`, which here also refuses a value that is nested deeper than `levels`."""
    # Inside enough lists, orjson's own fixed limit does the check, at no cost for each value.
    padding = _ORJSON_NESTING - levels
    padded = orjson.dumps(_nested_lists(padding), default=lambda _: value)
    return padded[padding:-padding]


@cache
def _nested_lists(levels: int) -> object:
    """Around a placeholder, for which orjson asks its `default`."""
    return [_nested_lists(levels - 1)] if levels else object()


def decode(body: bytes) -> Any:
    """As `orjson.loads`, but it takes any JSON, and what it returns can be dumped again."""
    try:
        value = orjson.loads(body)
        if body.count(b"{") + body.count(b"[") >= _REPLY_NESTING:
            dump(value, _REPLY_NESTING)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return orjson.loads(_STRING_OR_NUMBER.sub(_readable, _shallow(body)))
    return value


def _shallow(body: bytes) -> bytes:
    """Empties the maps and lists that lie too deep. No parser at hand could get that far."""
    kept, depth = bytearray(), 0
    for found in _BRACKET_OR_REST.finditer(body):
        piece = found[0]
        depth -= piece in (b"]", b"}")
        if depth < _REPLY_NESTING:
            kept += piece
        depth += piece in (b"[", b"{")
    return bytes(kept)


def _readable(found: re.Match[bytes]) -> bytes:
    """Broken text gets replacement characters, and a number that no float holds becomes null."""
    token = found[0]
    try:
        orjson.loads(token)
    except orjson.JSONDecodeError:
        if not token.startswith(b'"'):
            return b"null"
        text = json.loads(token.decode(errors="replace"))
        return orjson.dumps(re.sub("[\ud800-\udfff]", "\ufffd", text))
    return token


def trim(value: Any, faults: dict[Path, str], path: Path = ()) -> Any:
    """A copy of a manifest that is safe to use. Tells `faults` which fields were cut, and why.

    A field is a path such as `spec.securityContext`. An empty map or list stays one level past the
    limit, so that the copy is never taken for a whole object.
    """
    if not isinstance(value, dict | list):
        if _is_json(value):
            return value
        faults[path[:2]] = "holds a value that is not valid JSON; correct or remove it"
        return None
    if len(path) >= (_METADATA_NESTING if path[:1] == ("metadata",) else NESTING):
        faults[path[:2]] = f"is nested deeper than {NESTING} levels; flatten or remove it"
        return type(value)()
    if isinstance(value, list):
        return [trim(item, faults, (*path, index)) for index, item in enumerate(value)]
    return {
        trim(name, faults, path) or "": trim(item, faults, (*path, name))
        for name, item in value.items()
    }


def _is_json(scalar: object) -> bool:
    try:
        orjson.dumps(scalar)
    except orjson.JSONEncodeError:
        return False
    return True
