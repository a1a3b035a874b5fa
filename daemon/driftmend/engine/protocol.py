"""What the daemon and its workers say to each other: one JSON object a line.

Requests come in lists, and are answered in turn. One is `{"op": NAME, ...}`.
Its last answer holds `result`. Before that, a worker may send
`log` lines, say what it is `at`, and `ask` a question, which it gets one line in reply to. A line
that is not a JSON object is crash output, which is written by `faulthandler`.
"""

import struct
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.render.intent import Intent, Render
from driftmend.core.render.kind import Kind
from driftmend.core.render.report import NO_REPORT, Awaited, OwnCondition, Report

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


class Seen(NamedTuple):
    """The answer to a worker's question about one field of a live object."""

    value: Any
    is_of_unhealthy: bool
    """It is in the status of an object that is not healthy."""
    is_secret: bool


@dataclass(frozen=True, slots=True)
class PolicyPack:
    folder: Path
    main: Path
    config: Json
    """The level and the settings of each of its policies, as `--policy-pack-config` takes them."""


@dataclass(frozen=True, slots=True)
class Policy:
    """A policy that is not disabled."""

    name: str
    mandatory: bool
    of_stack: bool
    """It checks an owner's children as a whole."""
    origin: Origin


@dataclass(frozen=True, slots=True)
class Packs:
    packs: tuple[PolicyPack, ...] = ()
    policies: tuple[Policy, ...] = ()
    """Workers speak of a policy by its position here."""
    fingerprint: str = ""

    @classmethod
    def unpack(cls, report: Json) -> "Packs":
        return cls(
            tuple(PolicyPack(Path(at), Path(main), config) for at, main, config in report["packs"]),
            tuple(
                Policy(name, mandatory, of_stack, Origin(*origin))
                for name, mandatory, of_stack, origin in report["policies"]
            ),
            report["fingerprint"],
        )


def encode(message: object) -> bytes:
    """A dataclass goes as an object, from which an `unpack_` function makes it again."""
    return orjson.dumps(message, default=_plain, option=orjson.OPT_APPEND_NEWLINE)


def _plain(value: Any) -> list[Any]:
    if not isinstance(value, tuple):
        raise TypeError
    return list(value)  # orjson takes no named tuple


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
        reads=tuple(map(Type._make, sent["reads"])),
        binds=tuple(sent["binds"]),
    )


def pack_intent(intent: Intent) -> list[Any]:
    """As a list, in half the time of an object. Policies need no origin, so it is left out."""
    needs = [tuple(key) for key in intent.depends_on]
    body = intent.body.decode()
    return [tuple(intent.key), intent.api_version, body, intent.secret, intent.unknown, needs]


def pack_render(render: Render) -> list[Any]:
    rest = [
        (
            each.origin and (each.origin.file, each.origin.line),
            each.after,
            each.awaits,
            each.may_wait,
        )
        for each in render.intents
    ]
    intents, report = list(map(pack_intent, render.intents)), render.report
    told = None if report == NO_REPORT else report
    return [intents, rest, render.problems, render.partial, render.exports, told]


def unpack_render(sent: list[Any]) -> Render:
    intents, rest, problems, partial, exports, report = sent
    return Render(
        intents=tuple(map(_unpack_intent, intents, rest)),
        problems=tuple(map(unpack_problem, problems)),
        partial=partial,
        exports=exports,
        report=_unpack_report(report) if report else NO_REPORT,
    )


def _unpack_intent(sent: list[Any], rest: list[Any]) -> Intent:
    key, api_version, body, secret, unknown, depends_on = sent
    origin, after, awaits, may_wait = rest
    return Intent(
        key=_key(*key),
        api_version=sys.intern(api_version),
        body=body.encode(),
        origin=_origin(*origin),
        secret=tuple(map(tuple, secret)),
        unknown=tuple(map(tuple, unknown)),
        depends_on=_keys(depends_on),
        after=_keys(after),
        awaits=_awaited(awaits),
        may_wait=may_wait,
    )


def _unpack_report(sent: Json) -> Report:
    return Report(
        status=sent["status"],
        conditions=tuple(map(OwnCondition._make, sent["conditions"])),
        faults=tuple(map(unpack_problem, sent["faults"])),
        awaits=_awaited(sent["awaits"]),
        unknown=_awaited(sent["unknown"]),
        reads=_keys(sent["reads"]),
        generated=sent["generated"],
        keeps_generated=sent["keeps_generated"],
    )


def _awaited(sent: list[Any]) -> tuple[Awaited, ...]:
    return tuple(Awaited(_key(*key), tuple(path)) for key, path in sent)


def _keys(sent: list[Any]) -> tuple[Key, ...]:
    return tuple(_key(*key) for key in sent)


# Renders are kept for every owner, so what they have in common is stored once.
_origin = lru_cache(maxsize=4096)(Origin)


def _key(*parts: str) -> Key:
    return Key(*parts).interned()
