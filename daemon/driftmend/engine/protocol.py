"""What the daemon and its workers say to each other: one JSON object a line.

A request is `{"op": NAME, ...}`. Its last answer holds `result`. Before that, a worker may send
`log` lines, say what it is `at`, and `ask` a question, which it gets one line in reply to. A line
that is not a JSON object is crash output, which is written by `faulthandler`.
"""

import struct
import sys
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.render.intent import Intent, Render
from driftmend.core.render.kind import Kind

ORDER = struct.Struct("!cQ")
"""An order to the fork server, and the number of the worker that it concerns."""
FORK = b"F"
END = b"E"

EXITED = "Exited"
OUT_OF_MEMORY = "Out of memory"
"""First lines of crash output, beside those of `faulthandler` itself."""


class Finding(NamedTuple):
    """A violation as a worker tells it, with positions for the policy and the intent."""

    policy: int
    subject: int | None
    message: str
    broken: bool
    """The policy raised, hung or crashed."""


def encode(message: object) -> bytes:
    """A dataclass goes as an object. The `unpack_` functions make those of the core again."""
    return orjson.dumps(message, default=_plain, option=orjson.OPT_APPEND_NEWLINE)


def _plain(value: Any) -> str | list[Any]:
    if not isinstance(value, bytes | tuple):  # orjson takes no named tuple
        raise TypeError
    return value.decode() if isinstance(value, bytes) else list(value)


def unpack_problem(sent: Json) -> Problem:
    origin = sent["origin"] and _origin(**sent["origin"])
    return Problem(Reason(sent["reason"]), sent["message"], origin)


def unpack_kind(sent: Json) -> Kind:
    return Kind(
        type=Type(*sent["type"]),
        children=tuple(map(Type._make, sent["children"])),
        scale=tuple(sent["scale"]) if sent["scale"] else None,
        crd=sent["crd"],
        origin=_origin(**sent["origin"]),
    )


def unpack_render(sent: Json) -> Render:
    return Render(
        intents=tuple(map(_unpack_intent, sent["intents"])),
        problems=tuple(map(unpack_problem, sent["problems"])),
        partial=sent["partial"],
        exports=sent["exports"],
    )


def _unpack_intent(sent: Json) -> Intent:
    return Intent(
        key=_key(*sent["key"]),
        api_version=sys.intern(sent["api_version"]),
        body=sent["body"].encode(),
        origin=_origin(**sent["origin"]),
        secret=tuple(map(tuple, sent["secret"])),
        unknown=tuple(map(tuple, sent["unknown"])),
        depends_on=tuple(_key(*other) for other in sent["depends_on"]),
    )


# Renders are kept for every owner, so what they have in common is stored once.
_origin = lru_cache(maxsize=4096)(Origin)


def _key(group: str, kind: str, namespace: str, name: str) -> Key:
    return Key(sys.intern(group), sys.intern(kind), sys.intern(namespace), name)
