"""Turns the server's refusal of a child into one line that names the place and the cause."""

import re
from collections.abc import Sequence
from typing import Any

from driftmend.core.objects.health import STATEFUL_SET
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.paths import Path, dig, dotted
from driftmend.core.objects.protection import HOLD_DATA
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Intent
from driftmend.core.render.keyed_lists import Keyed, repeats
from driftmend.core.render.scope import is_built_in
from driftmend.core.render.secrets import scrub, secret_values
from driftmend.core.wording import clip, kubectl_name

REPLACE = "driftmend.dev/replace"

_IMMUTABLE = re.compile(
    "is immutable|may not change|cannot change roleRef|updates to .{1,40} are forbidden"
    "|updates to statefulset spec for fields other than"
)
_UNDECLARED = re.compile(r"(\.\S+): field not declared in schema")
_MISTYPED = re.compile(r"(\.\S+): expected (\w+)")
_REPEATED = re.compile(r"(\.\S+): duplicate entries for key \[(.*?)\](?: |$)")
_KEY = re.compile(r'(\w*)=("[^"]*"|[^,]*)')
_PART = re.compile(r"\[(\d+)\]|\[\w+=[^\]]*\]|\[([^\]]+)\]|([^.\[\]]+)")
_DUMPED_VALUE = re.compile(r"Invalid value: (?:\[\]\w+|[\w.]*)\{.*\}: ")
_LONGEST = 1000


def rejection(
    intent: Intent,
    live: Json | None,
    code: int,
    message: str,
    causes: Sequence[Json],
    *,
    immutable: bool = False,
) -> Problem:
    reason, field, remedy = Reason.APPLY_FAILED, "", ""
    path: Path = ()
    if found := _UNDECLARED.search(message):  # a typo, though the server answers 500
        reason, field = Reason.INVALID_MANIFEST, found[1]
        message = f"{field[1:]} is not a field of {intent.key.kind}; check the spelling"
    elif "typed patch object" in message and (found := _MISTYPED.search(message)):
        reason, field = Reason.INVALID_MANIFEST, found[1]
        message = f"{field[1:]} has the wrong type; it must be {_TYPES.get(found[2], found[2])}"
    elif "typed patch object" in message and (repeat := _repeat(message, intent.manifest)):
        reason, path = Reason.INVALID_MANIFEST, repeat[0]
        message = f"{dotted(path)} {repeat[1]}"
    elif code == 422 and causes:
        field = causes[0].get("field", "")
        message = "; ".join(sorted({cause_text(cause) for cause in causes}))
        if immutable:
            reason, remedy = Reason.IMMUTABLE_FIELD, _how_to_replace(intent)
    secrets = secret_values(intent.manifest, *([live] if live else []))
    message = clip(scrub(message, secrets), _LONGEST)
    return about(intent, reason, message, path or path_of(field, intent.manifest), remedy=remedy)


def sounds_immutable(causes: Sequence[Json]) -> bool:
    """For naming a refusal when a new object is refused too. No delete rests on it."""
    return any(_IMMUTABLE.search(cause.get("message", "")) for cause in causes)


def _repeat(message: str, manifest: Json) -> tuple[Path, str] | None:
    if not (found := _REPEATED.search(message)):
        return None
    path = path_of(found[1], manifest)
    # An item that leaves a key out has its default, which is then the value that the server names.
    keys = {name: _key_value(text) for name, text in _KEY.findall(found[2]) if name}
    return next(repeats(dig(manifest, *path), Keyed(keys), path), None)


def _key_value(text: str) -> str | int:
    return int(text) if text.isdecimal() else text.strip('"')


def _how_to_replace(intent: Intent) -> str:
    """A delete by hand passes no gate, so it is advised only where it can take no data along."""
    kind = intent.key.group_kind
    if kind in HOLD_DATA:
        return "undo the change, or move its data to an object of another name"
    annotate = f'annotate it with {REPLACE}: "true"'
    if kind == STATEFUL_SET:
        orphan = f"run `kubectl delete {kubectl_name(intent.key)} --cascade=orphan`"
        return (
            f"to recreate it and keep its pods and PersistentVolumeClaims, {annotate}, or {orphan}"
        )
    if not is_built_in(kind):
        return f"to have it deleted and recreated, {annotate}"
    by_hand = "delete it yourself, and driftmend recreates it"
    from_stack = intent.origin and intent.origin.file.endswith(".py")
    in_code = "if the stack is yours, give it the option replace_on_changes"
    return f"{by_hand}; or {in_code}" if from_stack else f"{by_hand}, or {annotate}"


def about(
    intent: Intent,
    reason: Reason,
    message: str,
    path: Path = (),
    *,
    related: Key | None = None,
    remedy: str = "",
) -> Problem:
    key, origin = intent.key, intent.origin and intent.origin.at(path)
    return Problem(reason, f"{key}: {message}", origin, subject=key, related=related, remedy=remedy)


def invalid(intent: Intent, faults: Sequence[tuple[Path, str]]) -> Problem:
    message = scrub("; ".join(text for _, text in faults), secret_values(intent.manifest))
    return about(intent, Reason.INVALID_MANIFEST, message, faults[0][0])


def failure(key: Key, error: Exception) -> Problem:
    return Problem(Reason.APPLY_FAILED, f"{key}: {clip(str(error), _LONGEST)}", subject=key)


_TYPES = {"string": "a string", "numeric": "a number", "list": "a list", "map": "a map"}


def cause_text(cause: Json) -> str:
    # A whole struct is dumped with Go's pointer addresses, which differ each time.
    message = _DUMPED_VALUE.sub("", " ".join(cause.get("message", "").split()))
    field = cause.get("field", "")
    return f"{field}: {message}" if field and field != "<nil>" else message


def path_of(field: str, value: Any) -> Path:
    """The server's spelling of a field as a path, as far as the manifest has it."""
    path: list[str | int] = []
    for part in _PART.finditer(field):
        step: str | int | None = int(part[1]) if part[1] else part[2] or part[3]
        if step is None and isinstance(value, list):
            keys = [pair.partition("=")[::2] for pair in part[0][1:-1].split(",")]
            step = next((i for i, item in enumerate(value) if _has(item, *keys[0])), None)
        if step is None:
            break
        path.append(step)
        value = dig(value, step)
    return tuple(path)


def _has(item: object, key: str, value: str) -> bool:
    return str(dig(item, key)) == value.strip('"')
