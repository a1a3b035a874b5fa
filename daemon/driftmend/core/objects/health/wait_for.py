"""Pulumi's annotations that say when a child is healthy."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from driftmend.core.objects.health.verdict import (
    HEALTHY,
    UNSEEN,
    Failure,
    Health,
    conditions_in,
    is_set,
    is_stale,
    is_unseen,
)
from driftmend.core.objects.identity import Json
from driftmend.core.objects.ownership import annotation
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import brief, clip

SKIP_AWAIT = "pulumi.com/skipAwait"
WAIT_FOR = "pulumi.com/waitFor"

_CONDITION = re.compile(r"condition=(?P<name>[^=\s]+)(=(?P<value>[^=\s]+))?")
_JSONPATH = re.compile(r"jsonpath=\{(?P<path>.+?)\}(=(?P<value>[^{].*))?")
_FORMS = "write condition=NAME[=VALUE], jsonpath={.PATH}[=VALUE], or a JSON list of them"
_LONGEST = 1024
_MOST = 32
_NAME = re.compile(
    r"""("[^"]*"|'[^']*')|(?<!\.)\.((?:[\w/-]|\\\.)*(?:[/-]|\\\.)(?:[\w/-]|\\\.)*)"""
)
"""A quoted text, or else a field that only kubectl lets stand bare, such as `.a\\.io/b-c`."""


class WaitForError(DriftmendError):
    """An annotation that cannot be understood."""


class Check(NamedTuple):
    text: str
    holds: Callable[[Json], bool]


def is_skipped(manifest: Json) -> bool:
    return annotation(manifest, SKIP_AWAIT) == "true"


def wait_for_fault(manifest: Json) -> str | None:
    try:
        _checks(annotation(manifest, WAIT_FOR) or "")
    except WaitForError as error:
        return str(error)
    return None


def awaited(manifest: Json, usual: Health) -> Health | None:
    """None without the annotation. `usual` is its health by the rule of its kind."""
    try:
        if not (checks := _checks(annotation(manifest, WAIT_FOR) or "")):
            return None
        unmet = next((check for check in checks if not check.holds(manifest)), None)
    except WaitForError as error:
        return Health(usual.available, failure=Failure("InvalidWaitFor", str(error)))
    if unmet is None:
        return replace(usual, waiting=UNSEEN) if is_unseen(manifest) else HEALTHY
    return still_waiting(usual, f"it waits for {clip(unmet.text, 200)}")


def still_waiting(usual: Health, what: str) -> Health:
    """What the child itself says is kept, as it may be why the wait does not end."""
    waiting = f"{what} ({usual.waiting})" if usual.waiting else what
    return replace(usual, waiting=waiting, storage_class="")


@lru_cache(256)
def _checks(text: str) -> tuple[Check, ...]:
    if not (text := text.strip()):
        return ()
    try:
        listed = json.loads(text) if text.startswith("[") else [text]
    except (ValueError, RecursionError):
        raise WaitForError(f"{WAIT_FOR}: the list is not valid JSON; {_FORMS}") from None
    if not 0 < len(listed) <= _MOST:
        raise WaitForError(f"{WAIT_FOR}: the list must have 1 to {_MOST} entries")
    return tuple(map(_check, listed))


def _check(text: object) -> Check:
    if isinstance(text, str) and len(text) <= _LONGEST:
        if found := _CONDITION.fullmatch(text):
            return Check(text, partial(_has_condition, found["name"], found["value"] or "True"))
        if found := _JSONPATH.fullmatch(text):
            return Check(text, partial(_has_value, _compiled(found["path"]), found["value"]))
    raise WaitForError(f"{WAIT_FOR}: {brief(text)} is not understood; {_FORMS}")


def _has_condition(name: str, status: str, manifest: Json) -> bool:
    stated = conditions_in(manifest.get("status"))
    named = (found for found in stated if str(found.get("type")).lower() == name.lower())
    return any(is_set(found, status) and not is_stale(found, manifest) for found in named)


def _compiled(path: str) -> Any:
    import jsonpath  # few objects need it

    def bracketed(found: re.Match[str]) -> str:
        return found[1] or f"[{json.dumps(found[2].replace(chr(92), ''))}]"

    lead = f"{WAIT_FOR}: the path {brief(path)}"
    bare = _NAME.sub(r"\2", path)
    # Every child is judged in the daemon's one thread, so a path must not be able to take long.
    if bare.count("..") > 1 or re.search(r"\w\s*\(|.\$|,", bare):
        raise WaitForError(f"{lead} may have one `..`, and no function, union or `$` in a filter")
    standard = "$" + _NAME.sub(bracketed, path.strip().removeprefix("$"))
    try:
        return jsonpath.compile(standard, strict=True)
    except (jsonpath.JSONPathError, RecursionError, ValueError) as error:
        cause = error.args[0] if isinstance(error, jsonpath.JSONPathError) else "it is too complex"
        raise WaitForError(f"{lead} is not valid JSONPath: {cause}") from None


def _has_value(path: Any, wanted: str | None, manifest: Json) -> bool:
    """As in Pulumi, the first match counts."""
    import jsonpath

    try:
        match = path.match(manifest)
    except jsonpath.JSONPathError as error:
        raise WaitForError(f"{WAIT_FOR}: {error.args[0]}") from None
    if match is None or match.obj is None or wanted is None:
        return match is not None and match.obj is not None
    if isinstance(match.obj, dict | list):
        raise WaitForError(f"{WAIT_FOR}: a list or a map cannot equal {brief(wanted)}")
    return wanted == (match.obj if isinstance(match.obj, str) else json.dumps(match.obj))
