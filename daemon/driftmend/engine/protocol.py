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
    return orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE)


def pack_problem(problem: Problem) -> list[Any]:
    return [problem.reason, problem.message, _pack_origin(problem.origin)]


def unpack_problem(packed: list[Any]) -> Problem:
    reason, message, origin = packed
    return Problem(Reason(reason), message, _origin(*origin) if origin else None)


def pack_kind(kind: Kind) -> list[Any]:
    children = [str(child) for child in kind.children]
    return [str(kind.type), children, kind.scale, kind.crd, _pack_origin(kind.origin)]


def unpack_kind(packed: list[Any]) -> Kind:
    name, children, scale, crd, origin = packed
    return Kind(
        type=Type.parse(name),
        children=tuple(map(Type.parse, children)),
        scale=tuple(scale) if scale else None,
        crd=crd,
        origin=_origin(*origin),
    )


def pack_render(render: Render) -> Json:
    return {
        "intents": [_pack_intent(intent) for intent in render.intents],
        "problems": [pack_problem(problem) for problem in render.problems],
        "partial": render.partial,
        "exports": render.exports,
    }


def unpack_render(packed: Json) -> Render:
    return Render(
        intents=tuple(map(_unpack_intent, packed["intents"])),
        problems=tuple(map(unpack_problem, packed["problems"])),
        partial=packed["partial"],
        exports=packed["exports"],
    )


def _pack_intent(intent: Intent) -> list[Any]:
    return [
        tuple(intent.key),
        intent.api_version,
        intent.body.decode(),
        _pack_origin(intent.origin),
        intent.secret,
        intent.unknown,
        [tuple(key) for key in intent.depends_on],
    ]


def _unpack_intent(packed: list[Any]) -> Intent:
    key, api_version, body, origin, secret, unknown, depends_on = packed
    return Intent(
        key=_key(*key),
        api_version=sys.intern(api_version),
        body=body.encode(),
        origin=_origin(*origin),
        secret=tuple(map(tuple, secret)),
        unknown=tuple(map(tuple, unknown)),
        depends_on=tuple(_key(*other) for other in depends_on),
    )


def _pack_origin(origin: Origin | None) -> tuple[str, int] | None:
    return (origin.file, origin.line) if origin else None


# Renders are kept for every owner, so what they have in common is stored once.
_origin = lru_cache(maxsize=4096)(Origin)


def _key(group: str, kind: str, namespace: str, name: str) -> Key:
    return Key(sys.intern(group), sys.intern(kind), sys.intern(namespace), name)
