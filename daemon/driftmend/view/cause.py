"""One root cause, in the words that `why` prints."""

from dataclasses import dataclass

from driftmend.core.objects.identity import GITSYNC, SYSTEM_NAMESPACE, Key


@dataclass(frozen=True, slots=True)
class Cause:
    sentence: str
    next: str
    """What to do about it. Commands stand in backticks."""


def ended(text: str) -> str:
    return f"{text.strip().rstrip('.')}."


def driftmend(verb: str, key: Key) -> str:
    """The command that does `verb` to this owner."""
    at_home = key.group_kind == GITSYNC.group_kind and key.namespace == SYSTEM_NAMESPACE
    scope = "" if at_home else f" -n {key.namespace}"
    return f"`driftmend {verb} {key.kind.lower()}/{key.name}{scope}`"


def kubectl(verb: str, key: Key, flags: str = "") -> str:
    scope = f" -n {key.namespace}" if key.namespace else ""
    return f"`kubectl {verb} {key.kind.lower()}/{key.name}{scope}{flags}`"
